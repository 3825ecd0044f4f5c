#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardring/migration/redis/rows.hpp"
#include "shardring/migration/redis/scripts.hpp"
#include "shardring/migration/redis/server.hpp"
#include "shardring/util/function_ref.hpp"

namespace shardring::detail {

/// One pass over the keys of a database, in pages of a bounded size.
class RedisScan {
public:
    RedisScan() = default;
    explicit RedisScan(std::set<std::string> skipped) : skipped_(std::move(skipped)) {}

    [[nodiscard]] bool ended() const { return scanned_all_ && found_.empty(); }

    [[nodiscard]] std::vector<Row> next(RedisConnection& connection, Wanted wanted,
                                        std::size_t limit, std::uint64_t most_bytes,
                                        FunctionRef<bool(std::string_view)> selects) {
        for (int calls = 0; calls < 16 && found_.size() < limit && !scanned_all_; ++calls) {
            if (cursor_ == "0") run_ = run_of(connection);
            RedisReply reply = connection.command({"SCAN", cursor_, "COUNT", concat(limit)});
            cursor_ = *reply.items[0].text;
            // After a restart or a failover, the cursor has skipped keys, so we go round again.
            scanned_all_ = cursor_ == "0" && run_of(connection) == run_;
            for (RedisReply& key : reply.items[1].items) {
                if (!key.text->starts_with(redis_scripts::reserved_prefix) &&
                    !skipped_.contains(*key.text) && selects(*key.text))
                    found_.push_back({std::move(*key.text)});
            }
        }
        std::vector<Row> rows = std::exchange(found_, {});
        RedisRowReader reader(connection);
        const std::size_t fitting =
            wanted == Wanted::keys ? rows.size() : reader.measure(rows, most_bytes);
        if (wanted != Wanted::values && wanted != Wanted::checksums) {
            for (Row& row : rows) {
                row.value.emplace();
                // MEMORY USAGE leaves out a key's places in the tables of keys and of expiry times.
                row.size += wanted == Wanted::keys ? 0 : 80;
            }
            return rows;
        }
        std::ranges::move(std::span(rows).subspan(fitting), std::back_inserter(found_));
        rows.resize(fitting);
        reader.read(rows, wanted);
        std::erase_if(rows, [](const Row& row) { return !row.value; });
        return rows;
    }

private:
    static std::string run_of(RedisConnection& connection) {
        return std::string(RedisInfo(connection, "server")["run_id"]);
    }

    std::set<std::string> skipped_;
    std::string run_;
    std::string cursor_ = "0";
    bool scanned_all_ = false;
    /// Selected keys that are yet to be read.
    std::vector<Row> found_;
};

}  // namespace shardring::detail
