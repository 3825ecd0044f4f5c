#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardring/cache/client.hpp"
#include "shardring/cache/connection_pool.hpp"
#include "shardring/store/redis_connection.hpp"
#include "shardring/store/redis_info.hpp"

// Needs hiredis and POSIX sockets.
namespace shardring {

struct RedisServersOptions {
    /// For connecting, and for each read and write.
    std::chrono::milliseconds timeout{1000};
    /// Empty for none.
    std::string user{};
    std::string password{};
    /// A flush empties it, so keep nothing else in it.
    std::uint32_t database = 0;
};

/// A `ShardedCache`'s client for standalone Redis servers. A node is "host:port". Threads may share
/// it. Keys and values are any bytes, and are stored as given. One that is larger than the server's
/// `proto-max-bulk-len` is a `std::invalid_argument`.
///
/// Each write also stores the server's run id under `run_key`. A database that has another run's id
/// came from a disk or from a replica, and may hold old values, so it is flushed.
class RedisServers {
public:
    /// Not a key that you may use.
    static constexpr std::string_view run_key = "shardring:cache-run";

    RedisServers() = default;
    explicit RedisServers(RedisServersOptions options) : options_(std::move(options)) {}

    [[nodiscard]] std::optional<CacheEntry> get(const std::string& node, std::string_view key) {
        return std::move(get_many(node, std::span(&key, 1)).front());
    }

    [[nodiscard]] std::vector<std::optional<CacheEntry>> get_many(
        const std::string& node, std::span<const std::string_view> keys) {
        std::vector<std::optional<CacheEntry>> entries(keys.size());
        if (keys.empty()) return entries;
        std::ranges::for_each(keys, check_key);
        // Unlike GET, it takes a key of another type for a miss.
        Words values{"MGET"};
        values.insert(values.end(), keys.begin(), keys.end());
        RedisPipeline pipeline;
        pipeline.add(values);
        for (const std::string_view key : keys) pipeline.add({"PTTL", key});
        std::vector<RedisReply> replies = send(node, std::move(pipeline), values);
        for (std::size_t i = 0; i < keys.size(); ++i) {
            std::optional<std::string>& value = replies[0].items.at(i).text;
            const std::int64_t left = replies[i + 1].integer;
            if (!value) continue;
            entries[i] = {std::move(*value), left >= 0
                                                 ? std::optional(std::chrono::seconds(left / 1000))
                                                 : std::nullopt};
        }
        return entries;
    }

    void set(const std::string& node, std::string_view key, const CacheEntry& entry) {
        store(node, {"SET", key, entry.value}, entry.ttl);
    }

    /// Only if the key is absent.
    void add(const std::string& node, std::string_view key, const CacheEntry& entry) {
        store(node, {"SET", key, entry.value, "NX"}, entry.ttl);
    }

    void erase(const std::string& node, std::string_view key) {
        check_key(key);
        send_one(node, {"DEL", key});
    }
    void flush(const std::string& node) { send_one(node, {"FLUSHDB", "ASYNC"}); }

private:
    using Words = std::vector<std::string_view>;

    struct Link {
        RedisConnection connection;
        std::string run_id{};
    };

    static void check_key(std::string_view key) {
        if (key == run_key)
            throw std::invalid_argument(
                detail::concat("shardring: the key ", run_key, " is the cache's own"));
    }

    static bool is_full(const RedisReply& reply) {
        return reply.is_error && reply.text->starts_with("OOM ");
    }

    /// The server would hang up on a larger word, which looks like an outage.
    static void check_size(RedisConnection& connection, std::size_t size) {
        constexpr std::uint64_t least_limit = std::uint64_t{1} << 20;
        constexpr std::uint64_t usual_limit = std::uint64_t{512} << 20;
        if (size <= least_limit) return;
        const RedisReply setting = connection.ask({"CONFIG", "GET", "proto-max-bulk-len"});
        const auto given =
            setting.items.size() == 2
                ? detail::parse_integer<std::uint64_t>(setting.items[1].text.value_or(""))
                : std::nullopt;
        if (size > given.value_or(usual_limit))
            throw std::invalid_argument(
                detail::concat("shardring: ", connection.name(), " takes keys and values of up to ",
                               given.value_or(usual_limit), " bytes, and not ", size));
    }

    static void flush_if_reloaded(Link& link) {
        link.run_id = detail::RedisInfo(link.connection, "server")["run_id"];
        if (link.run_id.empty()) link.connection.refuse("INFO gives no run_id");
        const auto writer = link.connection.command({"GET", run_key}).text;
        if (writer && *writer != link.run_id) link.connection.command({"FLUSHDB", "ASYNC"});
    }

    /// `words` include the pipeline's longest.
    std::vector<RedisReply> send(const std::string& node, RedisPipeline pipeline,
                                 const Words& words) {
        const auto connect = [&] {
            const detail::HostAndPort at = detail::host_and_port(node);
            return Link{RedisConnection({at.host, at.port, options_.user, options_.password,
                                         options_.timeout, options_.database})};
        };
        std::vector<RedisReply> replies;
        pool_.with(node, connect, [&](Link& link) {
            RedisConnection& connection = link.connection;
            if (connection.open()) flush_if_reloaded(link);
            // With every value, so that eviction cannot leave values without it.
            if (words[0] == "SET") pipeline.add({"SET", run_key, link.run_id});
            check_size(connection, std::ranges::max(words, {}, [](std::string_view word) {
                                       return word.size();
                                   }).size());
            replies = connection.send_without_reconnecting(pipeline);
            for (const RedisReply& reply : replies) {
                if (reply.is_error && !is_full(reply)) connection.refuse(*reply.text);
            }
        });
        if (is_full(replies[0]))
            throw NotStored(
                detail::concat("shardring: Redis at ", detail::printable(node), " is full"));
        return replies;
    }

    void send_one(const std::string& node, const Words& words) {
        RedisPipeline pipeline;
        pipeline.add(words);
        send(node, std::move(pipeline), words);
    }

    void store(const std::string& node, Words words, std::optional<std::chrono::seconds> ttl) {
        check_key(words[1]);
        const std::string seconds =
            ttl ? detail::concat(std::max<std::int64_t>(ttl->count(), 1)) : "";
        if (ttl) words.insert(words.end(), {"EX", seconds});
        send_one(node, words);
    }

    RedisServersOptions options_;
    detail::ConnectionPool<Link> pool_;
};

}  // namespace shardring
