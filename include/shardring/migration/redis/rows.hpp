#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardring/migration/redis/contents.hpp"
#include "shardring/migration/redis/server.hpp"

namespace shardring::detail {

/// Fills in the rows of some keys; one that is gone gets no value. That is not one step, but a key
/// that changes meanwhile is noted.
class RedisRowReader {
public:
    explicit RedisRowReader(RedisConnection& connection) : connection_(connection) {}

    /// Each value is the key's checksum. A string of under `kept_bytes` becomes the hint.
    void read_checksums(std::vector<Row>& rows, std::size_t kept_bytes = 0) {
        if (rows.empty()) return;
        std::vector<std::string_view> get{"MGET"};
        for (const Row& row : rows) get.emplace_back(row.key);
        RedisPipeline pipeline;
        pipeline.add(get);
        std::vector<RedisReply> texts = std::move(read_keys(connection_, pipeline)[0].items);
        std::vector<Row*> others;
        for (std::size_t i = 0; i < rows.size(); ++i) {
            std::optional<std::string>& text = texts[i].text;
            if (!text) others.push_back(&rows[i]);
            if (text) rows[i].value.emplace("s").append(view_of(little_endian(Xxh3{}(*text))));
            if (text && text->size() < kept_bytes) rows[i].hint = std::move(*text);
        }
        const RedisInfo keyspace(connection_, "keyspace");
        RedisContents(connection_,
                      keyspace.any("subexpiry") || keyspace.any("keys_with_volatile_items"))
            .read(others);
        if (keyspace.any("expires")) read_expiry(rows);
    }

    /// Each hint is the key's age, as the scripts take it; 0 where the server does not tell.
    /// Reading anything else may reset it.
    void read_ages(std::vector<Row>& rows) {
        if (rows.empty()) return;
        const bool counts = RedisInfo(connection_, "memory")["maxmemory_policy"].ends_with("lfu");
        RedisPipeline pipeline;
        for (const Row& row : rows) pipeline.add({"OBJECT", counts ? "FREQ" : "IDLETIME", row.key});
        const std::vector<RedisReply> ages = connection_.send(pipeline);
        for (std::size_t i = 0; i < rows.size(); ++i)
            rows[i].hint = concat(counts && !ages[i].is_error ? "f" : "", ages[i].integer);
    }

    /// Each value is the key's DUMP.
    void read_dumps(std::vector<Row>& rows) {
        if (rows.empty()) return;
        std::vector<RedisReply> dumps = read_each(connection_, "DUMP", pointers_to(rows));
        for (std::size_t i = 0; i < rows.size(); ++i) rows[i].value = std::move(dumps[i].text);
        if (RedisInfo(connection_, "keyspace").any("expires")) read_expiry(rows);
    }

    /// All three. The checksum is read before the dump, so a write in between cannot pass for what
    /// was copied.
    void read_noted(std::vector<Row>& rows) {
        read_ages(rows);
        std::vector<Row> sums = rows;
        read_checksums(sums);
        read_dumps(rows);
        for (std::size_t i = 0; i < rows.size(); ++i) {
            Row& row = rows[i];
            // A hash whose fields have all expired can still be dumped. A key that is back is
            // noted.
            if (!sums[i].value) row = {row.key};
            row.checksum = sums[i].value.value_or("gone");
            // A hash may go with its last field, before the time that it must be restored with.
            if (row.value && sums[i].expires_at != row.expires_at)
                row.hint += concat(" ", std::exchange(row.expires_at, sums[i].expires_at));
        }
    }

    /// Gives each row that lacks a hint its string or its dump as one, and drops it unless it still
    /// has its checksum. The dump is read first, so that it is no newer than the checksum.
    void read_unchanged(std::vector<Row>& rows) {
        const auto is_read = [](const Row& row) { return !row.hint.empty(); };
        const std::span<Row> unread(std::partition(rows.begin(), rows.end(), is_read), rows.end());
        std::vector<Row> now;
        std::vector<Row*> collections;
        for (Row& row : unread) {
            now.push_back({row.key});
            if (!is_string(row)) collections.push_back(&row);
        }
        std::vector<RedisReply> dumps = read_each(connection_, "DUMP", collections);
        for (std::size_t i = 0; i < dumps.size(); ++i)
            collections[i]->hint = std::move(dumps[i].text).value_or("");
        read_checksums(now, std::numeric_limits<std::size_t>::max());
        auto found = now.begin();
        for (Row& row : unread) {
            if (is_string(row)) row.hint = std::move(found->hint);
            if ((found++)->value != row.checksum) row.checksum.clear();
        }
        std::erase_if(rows, [](const Row& row) { return row.checksum.empty(); });
    }

    /// Sets each row's size, and returns how many of the first fit in `most` bytes; at least one.
    std::size_t measure(std::vector<Row>& rows, std::uint64_t most) {
        RedisPipeline pipeline;
        for (const Row& row : rows) pipeline.add({"MEMORY", "USAGE", row.key, "SAMPLES", "1000"});
        const std::vector<RedisReply> sizes = read_keys(connection_, pipeline);
        std::size_t fitting = 0;
        std::uint64_t bytes = 0;
        for (std::size_t i = 0; i < rows.size(); ++i) {
            fitting += bytes < most ? 1U : 0U;
            bytes += rows[i].size = static_cast<std::uint64_t>(sizes[i].integer);
        }
        return fitting;
    }

private:
    /// A collection's checksum has its type and up to 20 digits, so it is hardly ever this short.
    /// If it is, the key only stays.
    static bool is_string(const Row& row) { return row.checksum.size() == 9; }

    void read_expiry(std::vector<Row>& rows) {
        const std::vector<RedisReply> times =
            read_each(connection_, "PEXPIRETIME", pointers_to(rows));
        for (std::size_t i = 0; i < rows.size(); ++i) {
            if (times[i].integer == -2) rows[i].value.reset();
            std::int64_t& expiry = rows[i].expires_at;
            if (times[i].integer > 0 && (expiry == 0 || times[i].integer < expiry))
                expiry = times[i].integer;
        }
    }

    RedisConnection& connection_;
};

}  // namespace shardring::detail
