#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shardring/migration/redis/scripts.hpp"
#include "shardring/migration/storage.hpp"
#include "shardring/store/redis_connection.hpp"
#include "shardring/store/redis_info.hpp"
#include "shardring/util/parse.hpp"

namespace shardring::detail {

/// A server's identity, and how it makes its keys durable.
class RedisServer {
public:
    using Wait = std::function<void()>;

    explicit RedisServer(RedisConnection& connection) : connection_(connection) {}

    /// A promotion keeps the process, but changes the id of its history.
    [[nodiscard]] ServerState state() {
        const RedisInfo replication(connection_, "replication");
        if (replication["role"] != "master")
            fail(ErrorCode::unsupported, connection_.name(),
                 " is a replica; give the address of its primary");
        return {
            concat(RedisInfo(connection_, "server")["run_id"], " ", replication["master_replid2"]),
            static_cast<std::uint32_t>(replication.number("connected_slaves"))};
    }

    void check_saving() {
        const std::string_view command = save_command();
        if (command.empty()) return;
        if (RedisInfo(connection_, "persistence")[status_field(command)] != "ok")
            fail(ErrorCode::not_durable, connection_.name(),
                 " failed to save the last time; see its log, mend that, and run ", command);
        if (const RedisReply reply = trial({command}); is_forbidden(reply)) refuse(command, reply);
    }

    /// A save that is under way may have begun too early, so it waits for one of its own.
    void save(const Wait& wait) {
        const std::string_view command = save_command();
        if (command.empty()) return;
        for (bool started = false;; wait()) {
            const RedisInfo info(connection_, "persistence");
            if (info["rdb_bgsave_in_progress"] != "0" || info["aof_rewrite_in_progress"] != "0" ||
                info["aof_rewrite_scheduled"] != "0")
                continue;
            if (started && info[status_field(command)] == "ok") return;
            if (started)
                fail(ErrorCode::not_durable, connection_.name(),
                     " failed to save; see its log, mend that, run ", command, " and resume");
            const RedisReply reply = connection_.ask({command});
            started = !reply.is_error;
            if (reply.is_error && reply.text->find("in progress") == std::string::npos &&
                reply.text->find("child process") == std::string::npos)
                refuse(command, reply);
        }
    }

    void replicate(const Wait& wait) {
        RedisInfo now(connection_, "replication");
        const std::uint64_t offset = now.number("master_repl_offset");
        for (bool asked = false;; asked = true) {
            const std::uint64_t count = now.number("connected_slaves");
            std::uint64_t level = 0;
            for (std::uint64_t i = 0; i < count; ++i)
                level += now.number(concat("slave", i), "offset") >= offset ? 1U : 0U;
            if (level == count) return;
            if (asked) wait();
            connection_.ask(
                {"WAIT", concat(count), "20"});  // has them report at once, if it is allowed
            now = RedisInfo(connection_, "replication");
        }
    }

    /// Those that a migration runs, in scripts too.
    void check_commands() {
        std::string forbidden;
        for (std::string_view words :
             {"DEL @",      "DUMP @",        "HEXISTS @ f",   "HGETALL @",    "HINCRBY @ f 1",
              "HSET @ f v", "HSETNX @ f v",  "INFO",          "LRANGE @ 0 0", "MEMORY USAGE @",
              "MGET @",     "PEXPIRETIME @", "RESTORE @ 0 v", "SADD @ v",     "SCAN 0",
              "SCARD @",    "SMEMBERS @",    "SPOP @",        "TIME",         "TYPE @",
              "UNLINK @",   "XRANGE @ - +",  "ZRANGE @ 0 0"}) {
            std::vector<std::string_view> command;
            for (; !words.empty();
                 words.remove_prefix(std::min(words.find(' '), words.size() - 1) + 1))
                command.push_back(words[0] == '@' ? "shardring:noted"
                                                  : words.substr(0, words.find(' ')));
            if (is_forbidden(trial(command))) forbidden += concat(" ", command[0]);
        }
        if (!forbidden.empty())
            fail(ErrorCode::unsupported, connection_.name(),
                 " forbids the migrator these commands, which it must be allowed:", forbidden);
    }

    /// Whether the user may read and write these keys.
    [[nodiscard]] bool may_move(const std::vector<Row>& rows) const {
        std::vector<std::string_view> command{"MGET"};
        for (const Row& row : rows) command.emplace_back(row.key);
        if (is_forbidden(trial(command))) return false;
        command.front() = "UNLINK";
        return !is_forbidden(trial(command));
    }

    /// The setting decides, since a subscriber may be reconnecting just now. Where that is hidden,
    /// any subscription counts that may be to such events.
    [[nodiscard]] std::vector<std::string> readers_of_deletes() {
        const auto flags = setting("notify-keyspace-events");
        if (flags && (flags->find_first_of("KE") == std::string::npos ||
                      flags->find_first_of("Ag") == std::string::npos))
            return {};
        const std::string database = concat("@", connection_.address().database, "__:");
        const RedisReply channels =
            connection_.ask({"PUBSUB", "CHANNELS", concat("__key*", database, "*")});
        std::string names;
        for (const RedisReply& channel : channels.items) {
            if (names.size() < 200 &&
                (channel.text->starts_with("__keyspace") || channel.text->ends_with("__:del")))
                names += concat(quote(*channel.text), ", ");
        }
        const RedisInfo stats(connection_, "stats");
        if (!flags && names.empty() && stats.number("pubsub_patterns") == 0 &&
            (!channels.is_error || stats.number("pubsub_channels") == 0))
            return {};
        return {concat("the subscribers of its keyspace events (", names,
                       "notify-keyspace-events is ", flags ? quote(*flags) : "hidden", ")")};
    }

    void check_eviction() {
        const RedisInfo memory(connection_, "memory");
        if (memory.number("maxmemory") != 0 && memory["maxmemory_policy"].starts_with("allkeys"))
            fail(ErrorCode::unsupported, connection_.name(), " has the maxmemory-policy ",
                 printable(memory["maxmemory_policy"]),
                 ", so it would evict its own guard; choose noeviction or a volatile policy, or if "
                 "it is a cache, resize it without a migration, as docs/caching.md shows");
    }

    /// Nothing unless it is known to be lower than by default.
    [[nodiscard]] std::optional<std::uint64_t> longest_argument() {
        const auto most = parse_integer<std::uint64_t>(setting("proto-max-bulk-len").value_or(""));
        return most && *most < (512U << 20U) ? most : std::nullopt;
    }

    /// The code of each. None where the server does not tell.
    [[nodiscard]] std::vector<std::string> function_libraries() {
        std::vector<std::string> libraries;
        const RedisReply listed = connection_.ask({"FUNCTION", "LIST", "WITHCODE"});
        libraries.reserve(listed.items.size());
        for (const RedisReply& library : listed.items)
            libraries.push_back(library.items.back().text.value_or(""));
        return libraries;
    }

    /// A key that is evicted from either side fails the verification, so a server that evicts needs
    /// a tenth of its memory to spare.
    void check_room(std::uint64_t arriving) {
        const RedisInfo memory(connection_, "memory");
        const std::uint64_t most = memory.number("maxmemory");
        const bool evicts = memory["maxmemory_policy"].starts_with("volatile");
        const std::uint64_t usable = evicts ? most / 10 * 9 : most;
        const std::uint64_t used = memory.number("used_memory");
        if (most == 0 || used + arriving <= usable || (arriving == 0 && !evicts)) return;
        if (arriving != 0)
            fail(ErrorCode::limit_exceeded, connection_.name(), " would receive about ", arriving,
                 " bytes, and has room for ", usable - std::min(usable, used),
                 "; raise its maxmemory");
        fail(ErrorCode::limit_exceeded, connection_.name(),
             " is so near its maxmemory that it may evict keys while they move; until the move has "
             "ended, raise that, or set its maxmemory-policy to noeviction");
    }

private:
    /// Queued and discarded, a command is checked but not run. It has a connection of its own,
    /// which is dropped with the transaction open. Without MULTI, a script asks for it.
    [[nodiscard]] RedisReply trial(std::vector<std::string_view> command) const {
        RedisConnection own(connection_.address());
        RedisPipeline multi;
        multi.add({"MULTI"});
        std::string digest;
        if (own.send(multi).front().is_error) {
            digest = *own.command({"SCRIPT", "LOAD", lua::may_run}).text;
            command.insert(command.begin(), {"EVALSHA", digest, "0"});
        }
        RedisPipeline pipeline;
        pipeline.add(command);
        return std::move(own.send_without_reconnecting(pipeline).front());
    }

    static bool is_forbidden(const RedisReply& reply) {
        return reply.is_error &&
               (reply.text->starts_with("ERR unknown") || reply.text->starts_with("NOPERM"));
    }

    /// Nothing where CONFIG is forbidden.
    std::optional<std::string> setting(std::string_view name) {
        const RedisReply reply = connection_.ask({"CONFIG", "GET", name});
        return reply.items.size() == 2 ? reply.items[1].text : std::nullopt;
    }

    /// Empty for a server that never saves, or that saves each write before it answers.
    std::string_view save_command() {
        if (RedisInfo(connection_, "persistence")["aof_enabled"] == "1")
            return setting("appendfsync") == "always" ? "" : "BGREWRITEAOF";
        const auto schedule = setting("save");
        // One that never saves would load our snapshot, guard and all, after every later restart.
        if (!schedule)
            fail(ErrorCode::not_durable, connection_.name(),
                 " does not say whether it saves, so it cannot be told to; allow CONFIG GET");
        return schedule->empty() ? "" : "BGSAVE";
    }

    static std::string_view status_field(std::string_view command) {
        return command == "BGSAVE" ? "rdb_last_bgsave_status" : "aof_last_bgrewrite_status";
    }

    [[noreturn]] void refuse(std::string_view command, const RedisReply& reply) const {
        fail(ErrorCode::not_durable, connection_.name(),
             " does not let the migrator save the copy (", printable(*reply.text), "); allow ",
             command, " and CONFIG GET");
    }

    RedisConnection& connection_;
};

}  // namespace shardring::detail
