#pragma once

#include <chrono>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardring/core/node.hpp"
#include "shardring/migration/gate.hpp"
#include "shardring/migration/redis/scripts.hpp"
#include "shardring/store/attempt.hpp"
#include "shardring/store/redis_connection.hpp"

namespace shardring {

/// Each node's id, and its server. Redis 7 or Valkey, standalone.
using RedisAddresses = std::map<std::string, RedisAddress>;

namespace detail {

using RedisWords = std::vector<std::string_view>;

inline void refuse_reserved_key(std::string_view key) {
    if (key.starts_with(lua::reserved_prefix))
        fail(ErrorCode::bad_argument, "the key ", quote(key),
             " starts with the prefix that the guard uses");
}

/// One node's server, and the scripts that it has been sent.
class RedisShard {
public:
    RedisShard(std::string id, RedisAddress address)
        : connection(std::move(address)), id_(std::move(id)) {}

    [[nodiscard]] const std::string& id() const { return id_; }

    /// The result of one of the migrator's scripts.
    RedisReply run(const std::string& script, const RedisWords& arguments) {
        RedisWords words{"0", id_};
        words.insert(words.end(), arguments.begin(), arguments.end());
        RedisReply answer = std::move(call(script, std::span(&words, 1), false).front());
        static_cast<void>(word_of(answer));
        answer.items.resize(2);
        return std::move(answer.items[1]);
    }

    /// The result of one that checks the epoch.
    RedisReply run(const std::string& script, const ShardCall& by, RedisWords arguments) {
        const std::string epoch = concat(by.epoch);
        const std::string expected = concat(by.expected);
        arguments.insert(arguments.begin(), {epoch, expected});
        return run(script, arguments);
    }

    /// One answer for each call. The script is sent once, and again if the server has forgotten it.
    /// With `is_write`, a failure after sending is `ErrorCode::outcome_unknown`.
    std::vector<RedisReply> call(const std::string& script, std::span<const RedisWords> calls,
                                 bool is_write) {
        std::string& digest = digests_[&script];
        const auto load = [&] {
            digest = connection.command({"SCRIPT", "LOAD", script}).text.value_or("");
        };
        if (digest.empty()) load();
        std::vector<RedisReply> answers = send(digest, calls, is_write);
        for (std::size_t i = 0; i < answers.size(); ++i) {
            if (!answers[i].is_error || !answers[i].text->starts_with("NOSCRIPT")) continue;
            load();
            answers[i] = std::move(send(digest, calls.subspan(i, 1), is_write).front());
        }
        return answers;
    }

    /// Throws for an error, and for a word that stands for one.
    [[nodiscard]] std::string word_of(const RedisReply& answer) const {
        if (answer.is_error) connection.refuse(*answer.text);
        std::string word = answer.items.at(0).text.value_or("");
        check(word, answer.items.back());
        return word;
    }

    RedisConnection connection;

private:
    std::vector<RedisReply> send(const std::string& digest, std::span<const RedisWords> calls,
                                 bool is_write) {
        RedisPipeline pipeline;
        for (const RedisWords& arguments : calls) {
            RedisWords words{"EVALSHA", digest};
            words.insert(words.end(), arguments.begin(), arguments.end());
            pipeline.add(words);
        }
        connection.open();
        std::vector<RedisReply> answers;
        const auto error = attempt(ErrorCode::store_unavailable, [&] {
            answers = connection.send_without_reconnecting(pipeline);
        });
        if (error && is_write)
            fail(ErrorCode::outcome_unknown,
                 "the command may or may not have been applied on node ", quote(id_), ": ",
                 error->cause());
        if (error) raise(*error);
        return answers;
    }

    void check(const std::string& word, const RedisReply& result) const {
        if (word == "fenced") fail(ErrorCode::fenced, "node ", quote(id_), " has a newer migrator");
        if (word == "forgot")
            fail(ErrorCode::shard_forgot, "node ", quote(id_), " has forgotten its gate");
        if (word == "unenrolled")
            fail(ErrorCode::shard_forgot, "node ", quote(id_), " (", connection.name(),
                 ") serves nothing: it was never enrolled, or was flushed; enrol it if it should "
                 "hold "
                 "no rows yet, and else mark it lost");
        if (word == "refused")
            fail(ErrorCode::bad_argument, "node ", quote(id_),
                 " applied nothing: ", printable(*result.text));
        if (word == "lapsed")
            fail(ErrorCode::timed_out, "the freeze on node ", quote(id_), " has lapsed");
        if (word == "evicted")
            fail(ErrorCode::shard_forgot, "node ", quote(id_),
                 " has evicted its noted keys; set maxmemory-policy to noeviction, and resume");
        if (word == "other")
            fail(ErrorCode::bad_argument, connection.name(), " is enrolled as node ",
                 quote(*result.text), ", not ", quote(id_), "; check the addresses");
    }

    std::string id_;
    /// By the address of each script, which is a constant.
    std::map<const std::string*, std::string> digests_;
};

class RedisShardMap {
public:
    explicit RedisShardMap(const RedisAddresses& addresses) {
        for (const auto& [id, address] : addresses) shards_.try_emplace(id, id, address);
    }

    template <class Node>
    [[nodiscard]] RedisShard& of(const Node& node) {
        const std::string id =
            id_from<std::conditional_t<ShardNode<Node>, Node, std::string>>(node);
        const auto found = shards_.find(id);
        if (found == shards_.end())
            fail(ErrorCode::unknown_node, "node ", quote(id), " has no Redis address");
        return found->second;
    }

    void limit_timeouts(std::chrono::milliseconds deadline) {
        for (auto& entry : shards_) entry.second.connection.limit_timeout(deadline);
    }

private:
    std::map<std::string, RedisShard> shards_;
};

}  // namespace detail
}  // namespace shardring
