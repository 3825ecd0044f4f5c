#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "shardring/migration/parts/findings.hpp"
#include "shardring/migration/postgres/shard.hpp"

namespace shardring::detail {

/// The databases that one run moves rows among, which must agree on how to read them.
class PostgresParty {
public:
    /// A run begins by opening each one's gate under its first epoch.
    void join(const std::string& id, PostgresShard& shard, std::uint64_t epoch) {
        if (epoch != epoch_) members_.clear();
        epoch_ = epoch;
        members_[id] = &shard;
    }

    /// Nothing is copied yet, so a change that has reached all of them is carried over.
    void begin_wave(const std::string& id, PostgresShard& source) {
        members_[id] = &source;
        for (const auto& member : members_) {
            on_node(member.first, [&] {
                member.second->pinned().renew();
                member.second->forget_cutover();
            });
        }
        check_schemas();
    }

    void check_schemas() const {
        for (const auto& [id, shard] : members_) {
            const Schema& schema = shard->pinned().get();
            if (!schema.refusals.empty())
                fail(ErrorCode::schema_mismatch, "on node ", quote(id), ", ",
                     printable(schema.refusals.front()));
            check_same_schema(id, schema, members_.begin()->first,
                              members_.begin()->second->pinned().get());
        }
    }

    /// `md5` until the first wave, for the cleaning that an earlier version may have left.
    [[nodiscard]] sql::Hash hash() const {
        for (const auto& member : members_) {
            if (!member.second->may_have_md5_digest()) return sql::Hash::sha256;
        }
        return members_.empty() ? sql::Hash::sha256 : sql::Hash::md5;
    }

private:
    std::uint64_t epoch_ = 0;
    std::map<std::string, PostgresShard*> members_;
};

}  // namespace shardring::detail
