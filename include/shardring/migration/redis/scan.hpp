#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardring/migration/redis/key_list.hpp"
#include "shardring/migration/redis/rows.hpp"
#include "shardring/util/function_ref.hpp"

namespace shardring::detail {

using RedisKeyTest = FunctionRef<bool(std::string_view)>;

/// One pass over the keys of a database. It asks for each page ahead, on a connection of its own,
/// so that the server works while we do.
class RedisScan {
public:
    /// It leaves out the `skipped` keys, and those with the prefix `spared` unless that is empty.
    explicit RedisScan(const RedisAddress& address, std::set<std::string> skipped = {},
                       std::string_view spared = lua::reserved_prefix)
        : connection_(address), skipped_(std::move(skipped)), spared_(spared) {
        ask_ahead();
    }

    /// Goes through keys that are known already.
    RedisScan(const RedisAddress& address, RedisKeyList known)
        : connection_(address), known_(std::move(known)) {}

    [[nodiscard]] bool ended() const { return scanned_all_ && found_.empty(); }

    /// Up to `limit` rows that have only their keys.
    [[nodiscard]] std::vector<Row> next(std::size_t limit, RedisKeyTest selects) {
        for (int calls = 0; calls < 16 && found_.size() < limit && !scanned_all_; ++calls) {
            const auto see = [&](std::string& key) {
                if ((spared_.empty() || !key.starts_with(spared_)) && !skipped_.contains(key) &&
                    selects(key))
                    found_.push_back(std::move(key));
            };
            known_ ? recall_some(see) : scan_some(see);
        }
        std::vector<Row> rows(std::min(limit, found_.size()));
        for (Row& row : rows) {
            row.key = std::move(found_.front());
            found_.pop_front();
        }
        return rows;
    }

    /// Gives these again later.
    void put_back(std::span<Row> rows) {
        for (Row& row : rows) found_.push_back(std::move(row.key));
    }

private:
    void ask_ahead() {
        if (cursor_ == "0") run_ = run_id();
        RedisPipeline pipeline;
        pipeline.add({"SCAN", cursor_, "COUNT", "2000"});
        connection_.post(pipeline);
    }

    void recall_some(FunctionRef<void(std::string&)> see) {
        for (int i = 0; i < 1000 && !known_->ended(); ++i) {
            std::string key = known_->next();
            see(key);
        }
        scanned_all_ = known_->ended();
    }

    void scan_some(FunctionRef<void(std::string&)> see) {
        RedisReply reply;
        const auto collect = [&] { reply = std::move(connection_.collect(1).front()); };
        // The server may have restarted while nobody was waiting for it.
        if (attempt(ErrorCode::store_unavailable, collect)) {
            ask_ahead();
            collect();
        }
        if (reply.is_error) connection_.refuse(*reply.text);
        cursor_ = *reply.items[0].text;
        // After a restart or a failover, the cursor has skipped keys, so we go round again.
        scanned_all_ = cursor_ == "0" && run_id() == run_;
        if (!scanned_all_) ask_ahead();
        for (RedisReply& key : reply.items[1].items) see(*key.text);
    }

    std::string run_id() { return std::string(RedisInfo(connection_, "server")["run_id"]); }

    RedisConnection connection_;
    std::set<std::string> skipped_;
    std::string_view spared_;
    std::optional<RedisKeyList> known_;
    std::string run_;
    std::string cursor_ = "0";
    bool scanned_all_ = false;
    /// Selected keys that are yet to be given.
    std::deque<std::string> found_;
};

/// Calls `use` on each page of the selected keys.
inline void for_each_page(const RedisAddress& address, RedisKeyTest selects,
                          FunctionRef<void(std::vector<Row>&)> use) {
    for (RedisScan scan(address); !scan.ended();) {
        if (std::vector<Row> rows = scan.next(1000, selects); !rows.empty()) use(rows);
    }
}

}  // namespace shardring::detail
