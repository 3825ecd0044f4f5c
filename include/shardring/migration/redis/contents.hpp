#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "shardring/core/fingerprint.hpp"
#include "shardring/migration/row.hpp"
#include "shardring/store/redis_connection.hpp"

namespace shardring::detail {

/// Throws on any error but the two which mean that a key has just changed.
inline std::vector<RedisReply> read_keys(RedisConnection& connection, const RedisPipeline& reads) {
    if (reads.size() == 0) return {};
    std::vector<RedisReply> replies = connection.send(reads);
    for (const RedisReply& reply : replies) {
        if (reply.is_error && !reply.text->starts_with("WRONGTYPE") &&
            *reply.text != "ERR no such key")
            connection.refuse(*reply.text);
    }
    return replies;
}

[[nodiscard]] inline std::vector<Row*> pointers_to(std::vector<Row>& rows) {
    std::vector<Row*> all;
    all.reserve(rows.size());
    for (Row& row : rows) all.push_back(&row);
    return all;
}

inline std::vector<RedisReply> read_each(RedisConnection& connection, std::string_view command,
                                         const std::vector<Row*>& rows) {
    RedisPipeline reads;
    for (const Row* row : rows) reads.add({command, row->key});
    return read_keys(connection, reads);
}

/// Checksums of keys that are not strings. They go by content, since equal keys can DUMP
/// differently.
class RedisContents {
public:
    RedisContents(RedisConnection& connection, bool fields_expire)
        : connection_(connection), fields_expire_(fields_expire) {}

    /// A key that is gone gets no value.
    void read(const std::vector<Row*>& rows) {
        const std::vector<RedisReply> types = read_each(connection_, "TYPE", rows);
        RedisPipeline reads;
        for (std::size_t i = 0; i < rows.size(); ++i)
            reads.add(content_command(*types[i].text, rows[i]->key));
        std::vector<RedisReply> contents = read_keys(connection_, reads);
        std::vector<std::size_t> hashes;
        for (std::size_t i = 0; i < rows.size(); ++i) {
            const std::string& type = *types[i].text;
            RedisReply& content = contents[i];
            if (type == "none" || (content.items.empty() && !content.text && type != "stream"))
                continue;
            if (type == "hash" && fields_expire_ && !content.is_error) hashes.push_back(i);
            rows[i]->value = concat(type, type == "vectorset" ? sum_vectors(rows[i]->key, content)
                                                              : checksum(type, content));
        }
        RedisPipeline expiries;
        for (const std::size_t i : hashes) expiries.add(expiry_command(rows[i]->key, contents[i]));
        const std::vector<RedisReply> times = read_keys(connection_, expiries);
        for (std::size_t i = 0; i < hashes.size(); ++i)
            set_expiring_apart(*rows[hashes[i]], contents[hashes[i]], times[i]);
    }

private:
    using Words = std::vector<std::string_view>;

    static Words content_command(const std::string& type, std::string_view key) {
        if (type == "hash") return {"HGETALL", key};
        if (type == "set") return {"SMEMBERS", key};
        if (type == "zset") return {"ZRANGE", key, "0", "-1", "WITHSCORES"};
        if (type == "list") return {"LRANGE", key, "0", "-1"};
        if (type == "stream") return {"XRANGE", key, "-", "+"};
        if (type == "vectorset") return {"VRANDMEMBER", key, "2147483647"};
        return {"DUMP", key};  // another module's type
    }

    Words expiry_command(std::string_view key, const RedisReply& hash) {
        field_count_ = concat(hash.items.size() / 2);
        Words command{"HPEXPIRETIME", key, "FIELDS", field_count_};
        for (std::size_t i = 0; i < hash.items.size(); i += 2)
            command.emplace_back(*hash.items[i].text);
        return command;
    }

    /// Two reads of such fields would differ with no write between. A hash that has no others
    /// expires with the last.
    static void set_expiring_apart(Row& row, const RedisReply& hash, const RedisReply& times) {
        RedisReply lasting;
        std::int64_t last = 1;
        for (std::size_t i = 0; i < times.items.size(); ++i) {
            last = std::max(last, times.items[i].integer);
            if (times.items[i].integer == -1)
                lasting.items.insert(lasting.items.end(),
                                     {hash.items[2 * i], hash.items[2 * i + 1]});
            if (const std::int64_t time = times.items[i].integer; time > 0) {
                ExpiringParts& parts = row.expiring_parts;
                parts.checksum +=
                    in_order({concat(time), 0, {hash.items[2 * i], hash.items[2 * i + 1]}});
                if (parts.expires_at == 0 || time < parts.expires_at) parts.expires_at = time;
            }
        }
        row.value = concat("hash", checksum("hash", lasting));
        if (lasting.items.empty()) row.expires_at = last;
    }

    /// Its DUMP has the links of a graph, which differ after a RESTORE.
    std::uint64_t sum_vectors(std::string_view key, const RedisReply& members) {
        RedisPipeline reads;
        for (const RedisReply& member : members.items) {
            reads.add({"VEMB", key, *member.text, "RAW"});
            reads.add({"VGETATTR", key, *member.text});
        }
        const std::vector<RedisReply> found = read_keys(connection_, reads);
        std::uint64_t sum = 0;
        for (std::size_t i = 0; i < members.items.size(); ++i)
            sum += in_order({members.items[i].text, 0, {found[2 * i], found[2 * i + 1]}});
        return sum;
    }

    static std::uint64_t checksum(const std::string& type, const RedisReply& content) {
        // The last ten bytes of a DUMP depend on the server's version.
        if (content.text)
            return Xxh3{}(std::string_view(*content.text).substr(0, content.text->size() - 10));
        if (type != "hash" && type != "set" && type != "zset") return in_order(content);
        const std::size_t width = type == "set" ? 1 : 2;
        std::uint64_t sum = 0;
        for (std::size_t i = 0; i + width <= content.items.size(); i += width) {
            Fingerprint member;
            member.add(*content.items[i].text);
            if (type == "hash") member.add(*content.items[i + 1].text);
            // Versions of Redis print one score with different digits.
            if (type == "zset")
                member.add(bits_of(std::strtod(content.items[i + 1].text->c_str(), nullptr) + 0.0));
            sum += member.value();
        }
        return sum;
    }

    static std::uint64_t in_order(const RedisReply& reply) {
        Fingerprint result;
        result.add(reply.text.value_or(""));
        for (const RedisReply& item : reply.items) result.add(in_order(item));
        return result.value();
    }

    RedisConnection& connection_;
    bool fields_expire_;
    std::string field_count_;
};

}  // namespace shardring::detail
