#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <future>
#include <iterator>
#include <string_view>
#include <utility>
#include <vector>

#include "shardring/migration/redis/scan.hpp"

namespace shardring::detail {

/// The pages of a scan, with what is wanted of their keys. A thread reads each page ahead, so that
/// several servers and the migrator all work at once.
class RedisPager {
public:
    /// No key is larger than `largest`, unless that is 0.
    RedisPager(const RedisAddress& address, RedisScan keys, std::uint64_t largest = 0)
        : connection_(address), keys_(std::move(keys)), largest_(largest) {}

    /// Before Redis 7.2, reading a key resets its age. The checksums of arriving keys then come
    /// with that age as their hint, so that it can be set again.
    [[nodiscard]] RowPage next(const Selection& selection, std::size_t limit,
                               std::uint64_t most_bytes) {
        if (!ahead_.valid()) read_ahead(selection, limit, most_bytes);
        auto [rows, rest] = ahead_.get();
        keys_.put_back(rest);
        if (!keys_.ended()) read_ahead(selection, limit, most_bytes);
        return {std::move(rows), ahead_.valid() ? "more" : ""};
    }

private:
    /// The rows that fit, and the others.
    using Page = std::pair<std::vector<Row>, std::vector<Row>>;

    void read_ahead(const Selection& selection, std::size_t limit, std::uint64_t most_bytes) {
        std::vector<Row> rows =
            keys_.next(limit, [&](std::string_view key) { return selection.contains(key); });
        const bool deletes = selection.order == Order::for_deleting;
        const bool keeps_ages = reads_touch_ && !deletes && selection.wanted == Wanted::checksums &&
                                std::ranges::any_of(rows, [&](const Row& row) {
                                    return selection.role(row.key) == RowRole::arrives;
                                });
        const bool is_quick = rows.empty() || selection.wanted == Wanted::keys;
        ahead_ =
            std::async(is_quick ? std::launch::deferred : std::launch::async, &RedisPager::read,
                       this, std::move(rows), selection.wanted, most_bytes, deletes, keeps_ages);
    }

    Page read(std::vector<Row> rows, Wanted wanted, std::uint64_t most_bytes, bool deletes,
              bool keeps_ages) {
        RedisRowReader reader(connection_);
        if (wanted != Wanted::values && wanted != Wanted::checksums) {
            if (wanted != Wanted::keys) reader.measure(rows, 0);
            for (Row& row : rows) {
                row.value.emplace();
                // MEMORY USAGE leaves out a key's places in the tables of keys and of expiry times.
                row.size += wanted == Wanted::keys ? 0 : 80;
            }
            return {std::move(rows), std::vector<Row>()};
        }
        const bool all_fit = largest_ != 0 && largest_ * rows.size() <= most_bytes;
        const auto end =
            rows.begin() +
            static_cast<std::ptrdiff_t>(all_fit ? rows.size() : reader.measure(rows, most_bytes));
        std::vector<Row> rest(std::make_move_iterator(end), std::make_move_iterator(rows.end()));
        rows.erase(end, rows.end());
        if (wanted == Wanted::values || keeps_ages) reader.read_ages(rows);
        wanted == Wanted::values ? reader.read_dumps(rows)
                                 : reader.read_checksums(rows, deletes ? 256 : 0);
        std::erase_if(rows, [](const Row& row) { return !row.value; });
        return {std::move(rows), std::move(rest)};
    }

    RedisConnection connection_;
    RedisScan keys_;
    std::uint64_t largest_;
    bool reads_touch_ = connection_.ask({"CLIENT", "NO-TOUCH", "on"}).is_error;
    /// Last, since its end waits for the thread.
    std::future<Page> ahead_;
};

}  // namespace shardring::detail
