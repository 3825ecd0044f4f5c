#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardring/core/hash_tag.hpp"
#include "shardring/migration/redis/shard.hpp"
#include "shardring/migration/router.hpp"

// Needs hiredis.
namespace shardring {

/// Runs single commands through a shard's guard, for a router of your own. Not thread-safe.
class RedisGuard {
public:
    using Words = std::vector<std::string_view>;

    explicit RedisGuard(const RedisAddresses& addresses) : shards_(addresses) {}

    /// `reply` is set if the verdict is `ok`. An error reply from Redis has `is_error`.
    template <class Node>
    Verdict run(const Node& node, Ticket ticket, Access access, std::string_view key,
                const Words& command, RedisReply& reply) {
        // Without flags, Redis decides command by command what a full server may run.
        static const std::string script =
            detail::concat(detail::redis_scripts::read_guard, detail::redis_scripts::serve);
        if (key.starts_with(detail::redis_scripts::reserved_prefix))
            detail::fail(ErrorCode::bad_argument, "the key ", detail::quote(key),
                         " starts with the prefix that the guard uses");
        detail::check_limit(command.size(), 7900, "words in one guarded command");
        const std::string version = detail::concat(ticket.version);
        const std::string transfer = detail::concat(ticket.transfer);
        Words arguments{version, transfer, access == Access::write ? "1" : "0", key};
        arguments.insert(arguments.end(), command.begin(), command.end());
        auto [word, result] = shards_.of(node).run(script, arguments, access == Access::write);
        if (word == "stale" || word == "wait")
            return word == "stale" ? Verdict::stale : Verdict::wait;
        reply =
            word == "integer"
                ? RedisReply{{}, detail::parse_integer<std::int64_t>(*result.text).value_or(0), {}}
                : std::move(result);
        return Verdict::ok;
    }

    template <class Node>
    [[nodiscard]] RedisConnection& connection(const Node& node) {
        return shards_.of(node).connection;
    }

private:
    detail::RedisShardMap shards_;
};

/// What an application uses: any command on one key, sent to the right shard while keys move.
/// Keep one for each thread.
template <Savable D>
    requires Distributor<D, std::string>
class RedisClient {
public:
    using Words = std::vector<std::string_view>;

    RedisClient(MapCache<Layout<D>>& cache, const RedisAddresses& addresses,
                RouteOptions options = {})
        : router_(cache, options), guard_(addresses) {}

    /// With one copy a write is applied once, or is `ErrorCode::outcome_unknown`. With more, it
    /// must be one that is safe to repeat. An error reply is `ErrorCode::bad_argument`.
    RedisReply command(const Words& words) {
        if (words.empty()) detail::fail(ErrorCode::bad_argument, "a Redis command needs a name");
        const auto [access, key] = classify(words);
        if (access == Access::write && router_.layout().map.replication().copies > 1 &&
            !is_safe_to_repeat(words)) {
            detail::fail(ErrorCode::unsupported, detail::quote(words[0]),
                         " is not safe to repeat in this form, so it needs a layout with one copy");
        }
        RedisReply first;
        bool answered = false;
        router_.route(
            std::string(hash_tag(key)), access,
            [&, access = access, &key = key](const typename D::node_type& node, Ticket ticket) {
                RedisReply reply;
                const Verdict verdict = guard_.run(node, ticket, access, key, words, reply);
                if (reply.is_error)
                    detail::fail(ErrorCode::bad_argument, "node ",
                                 detail::quote(shardring::node_id(node)), " refuses ",
                                 detail::quote(words[0]), ": ", detail::printable(*reply.text));
                if (verdict == Verdict::ok && !std::exchange(answered, true))
                    first = std::move(reply);
                return verdict;
            });
        return first;
    }

private:
    struct Shape {
        Access access;
        /// Where the one key stands; 0 if that depends on the arguments.
        std::size_t key_at;
    };

    static std::string upper(std::string_view word) {
        std::string text(word);
        for (char& letter : text)
            letter =
                letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 'a' + 'A') : letter;
        return text;
    }

    /// The server knows which commands write, and where their keys are.
    std::pair<Access, std::string> classify(const Words& words) {
        const std::string name = upper(words[0]);
        auto known = shapes_.find(name);
        if (known == shapes_.end()) known = shapes_.emplace(name, learn(name)).first;
        const Shape shape = known->second;
        if (shape.key_at != 0 && shape.key_at < words.size())
            return {shape.access, std::string(words[shape.key_at])};
        if (shape.key_at == 0 && words.size() == 2 &&
            (name == "DEL" || name == "UNLINK" || name == "EXISTS"))
            return {shape.access, std::string(words[1])};
        Words question{"COMMAND", "GETKEYS"};
        question.insert(question.end(), words.begin(), words.end());
        const RedisReply keys = ask(question);
        if (keys.items.size() != 1) {
            detail::fail(ErrorCode::unsupported,
                         "only a command on exactly one key can be routed, and this ",
                         detail::quote(name), " has ", keys.items.size(),
                         keys.is_error ? ": " + detail::printable(*keys.text) : "");
        }
        return {shape.access, *keys.items[0].text};
    }

    Shape learn(const std::string& name) {
        const RedisReply reply = ask({"COMMAND", "INFO", name});
        if (reply.is_error || reply.items.at(0).items.empty())
            detail::fail(ErrorCode::bad_argument, "Redis does not know the command ",
                         detail::quote(name));
        // These reach into other databases or servers, where no guard sees them.
        if (name == "MOVE" || name == "MIGRATE")
            detail::fail(ErrorCode::unsupported, detail::quote(name), " cannot be routed");
        const std::vector<RedisReply>& info = reply.items[0].items;
        const auto has = [&info](std::string_view flag) {
            return std::ranges::any_of(
                info[2].items, [flag](const RedisReply& item) { return item.text == flag; });
        };
        // PFCOUNT is called read-only, but stores its result in the key.
        const bool reads =
            (has("readonly") && name != "PFCOUNT") || name == "OBJECT" || name == "XINFO";
        const bool fixed = !has("movablekeys") && info[3].integer == info[4].integer;
        return {reads ? Access::read : Access::write,
                fixed ? static_cast<std::size_t>(info[3].integer) : 0};
    }

    /// Any node that is up can answer.
    RedisReply ask(const Words& question) {
        RedisPipeline pipeline;
        pipeline.add(question);
        Error failure(ErrorCode::no_nodes, "the layout has no node that is not lost");
        for (const auto& entry : router_.layout().map.all_nodes()) {
            if (router_.layout().map.is_lost(entry.first)) continue;
            RedisReply reply;
            const auto error = detail::attempt(ErrorCode::store_unavailable, [&] {
                reply = std::move(guard_.connection(entry.second).send(pipeline).front());
            });
            if (!error) return reply;
            failure = *error;
        }
        detail::raise(failure);
    }

    static bool is_safe_to_repeat(const Words& words) {
        constexpr std::array<std::string_view, 22> safe{
            "SET",     "SETEX",  "PSETEX",  "SETRANGE", "SETBIT",    "DEL",    "UNLINK", "HSET",
            "HMSET",   "HDEL",   "SADD",    "SREM",     "ZADD",      "ZREM",   "LSET",   "PFADD",
            "PFCOUNT", "EXPIRE", "PEXPIRE", "EXPIREAT", "PEXPIREAT", "PERSIST"};
        const std::string name = upper(words[0]);
        const bool increments = name == "ZADD" && std::any_of(words.begin() + 2, words.end(),
                                                              [](std::string_view word) {
                                                                  return upper(word) == "INCR";
                                                              });
        return std::ranges::count(safe, name) > 0 && !increments;
    }

    Router<D> router_;
    RedisGuard guard_;
    std::map<std::string, Shape> shapes_;
};

}  // namespace shardring
