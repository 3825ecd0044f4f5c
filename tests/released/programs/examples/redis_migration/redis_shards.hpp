#pragma once

// Redis 7 servers as the shards of a ring: the storage side of docs/migration.md. Each call is one
// script, which Redis runs as one step. A shard holds:
//   row:KEY   the value, with its expiry
//   index     each key behind its hash in hex, sorted, so that a scan reads only the arcs that move
//   guard     epoch, min_version, transfer and mode, as in ShardGuard
//   noted     the index entries written while the gate is tracking
#include <map>
#include <shardring/migration/migrator.hpp>
#include <shardring/migration/router.hpp>
#include <shardring/store/redis_connection.hpp>
#include <string>
#include <vector>

namespace redis_shards {

using namespace shardring;
using Map = Ring<std::string>;
using Addresses = std::map<std::string, RedisAddress>;

inline constexpr std::string_view shared_lua = R"(
    local function guard(field) return tonumber(redis.call('HGET', 'guard', field) or 0) end
    local function row_of(entry) return 'row:' .. string.sub(entry, 17) end
    local function store(entry, present, value, expires_at)
        if present == '0' then
            redis.call('DEL', row_of(entry))
            return redis.call('ZREM', 'index', entry)
        end
        redis.call('SET', row_of(entry), value)
        redis.call('ZADD', 'index', 0, entry)
        if expires_at ~= '0' then redis.call('PEXPIREAT', row_of(entry), expires_at) end
    end
    local function rows(entries)
        local found = {}
        for i, entry in ipairs(entries) do
            found[i] = {entry, redis.call('GET', row_of(entry)), redis.call('PEXPIRETIME', row_of(entry))}
        end
        return found
    end
)";

/// Connections to all shards. Not thread-safe: one for each thread.
class Shards {
public:
    explicit Shards(const Addresses& addresses) {
        for (const auto& [name, address] : addresses) connections_.emplace(name, address);
    }

    // For routers.

    Verdict get(const std::string& node, Ticket ticket, Row& row) {
        return serve(node, ticket, "read", row);
    }

    /// A row without a value is deleted.
    Verdict put(const std::string& node, Ticket ticket, Row row) {
        return serve(node, ticket, "write", row);
    }

    // For the migrator.

    void set_gate(const std::string& node, std::uint64_t epoch, const Gate& gate) {
        run_fenced(node, epoch, R"(
            redis.call('HSET', 'guard', 'min_version', math.max(guard('min_version'), tonumber(ARGV[2])),
                       'transfer', ARGV[3], 'mode', ARGV[4])
            if tonumber(ARGV[4]) <= 1 then redis.call('DEL', 'noted') end)",
                   {std::to_string(gate.min_version), std::to_string(gate.transfer),
                    std::to_string(static_cast<int>(gate.mode))});
    }

    /// The cursor is the last index entry that was read.
    RowPage scan(const std::string& node, std::uint64_t epoch, const Selection<Map>& selection,
                 const std::string& cursor, std::size_t limit) {
        if (selection.transfer.parts.empty())
            throw Error(ErrorCode::unsupported, "these shards are indexed for one hasher");
        std::vector<std::string> arguments{std::to_string(limit)};
        for (const auto& arc : selection.transfer.parts) {
            const std::string end = arc.last + 1 == 0 ? "g" : hex(arc.last + 1);
            if (cursor >= end) continue;
            arguments.push_back(cursor < hex(arc.first) ? "[" + hex(arc.first) : "(" + cursor);
            arguments.push_back("(" + end);
        }
        const RedisReply reply = run_fenced(node, epoch, R"(
            local entries = {}
            for i = 3, #ARGV, 2 do
                for _, entry in ipairs(redis.call('ZRANGEBYLEX', 'index', ARGV[i], ARGV[i + 1], 'LIMIT', 0, ARGV[2] - #entries)) do
                    entries[#entries + 1] = entry
                end
            end
            return rows(entries))",
                                            arguments);
        return {rows_of(reply),
                reply.items.size() < limit ? "" : reply.items.back().items[0].text.value_or("")};
    }

    std::vector<Row> drain(const std::string& node, std::uint64_t epoch, std::size_t limit) {
        return rows_of(run_fenced(node, epoch, "return rows(redis.call('SPOP', 'noted', ARGV[2]))",
                                  {std::to_string(limit)}));
    }

    void write(const std::string& node, std::uint64_t epoch, std::span<const Row> rows) {
        std::vector<std::string> arguments;
        for (const Row& row : rows) append(arguments, row);
        run_fenced(node, epoch, "for i = 2, #ARGV, 4 do store(unpack(ARGV, i, i + 3)) end",
                   arguments);
    }

private:
    static std::string hex(std::uint64_t hash) {
        std::string digits(16, '0');
        for (std::size_t i = 16; i-- > 0; hash /= 16) digits[i] = "0123456789abcdef"[hash % 16];
        return digits;
    }

    static void append(std::vector<std::string>& arguments, const Row& row) {
        arguments.insert(arguments.end(), {hex(Xxh3{}(row.key)) + row.key, row.value ? "1" : "0",
                                           row.value.value_or(""), std::to_string(row.expires_at)});
    }

    static std::vector<Row> rows_of(const RedisReply& reply) {
        std::vector<Row> rows;
        rows.reserve(reply.items.size());
        for (const RedisReply& row : reply.items)
            rows.push_back({row.items[0].text.value_or("").substr(16), row.items[1].text,
                            std::max<std::int64_t>(0, row.items[2].integer)});
        return rows;
    }

    /// The check and the read or write are one script, so no write can slip past a gate.
    Verdict serve(const std::string& node, Ticket ticket, const char* access, Row& row) {
        std::vector<std::string> arguments{std::to_string(ticket.version),
                                           std::to_string(ticket.transfer), access};
        append(arguments, row);
        const RedisReply reply = run(node, R"(
            if tonumber(ARGV[1]) < guard('min_version') then return 'stale' end
            local mode = tonumber(ARGV[2]) == guard('transfer') and guard('mode') or 0
            if mode == 3 or (mode == 2 and ARGV[3] == 'write') then return 'wait' end
            if ARGV[3] == 'write' then
                store(unpack(ARGV, 4, 7))
                if mode == 1 then redis.call('SADD', 'noted', ARGV[4]) end
            end
            return rows({ARGV[4]}))",
                                     arguments);
        if (reply.text) return reply.text == "stale" ? Verdict::stale : Verdict::wait;
        row = rows_of(reply).front();
        return Verdict::ok;
    }

    RedisReply run_fenced(const std::string& node, std::uint64_t epoch, const std::string& lua,
                          std::vector<std::string> arguments) {
        arguments.insert(arguments.begin(), std::to_string(epoch));
        RedisReply reply = run(node, R"(
            if tonumber(ARGV[1]) < guard('epoch') then return 'fenced' end
            if tonumber(ARGV[1]) > guard('epoch') then redis.call('HSET', 'guard', 'epoch', ARGV[1]) end
            )" + lua,
                               arguments);
        if (reply.text) throw Error(ErrorCode::fenced, node + " has a newer migrator");
        return reply;
    }

    RedisReply run(const std::string& node, const std::string& lua,
                   const std::vector<std::string>& arguments) {
        const std::string script = std::string(shared_lua) + lua;
        std::vector<std::string_view> command{"EVAL", script, "0"};
        command.insert(command.end(), arguments.begin(), arguments.end());
        return connections_.at(node).command(command);
    }

    std::map<std::string, RedisConnection> connections_;
};

/// What an application uses: a key-value store over the shards, right while they are resharded.
class Client {
public:
    Client(const SharedMap<Layout<Map>>& shared, const Addresses& addresses)
        : cache_(shared), shards_(addresses) {}

    std::optional<std::string> get(const std::string& key) {
        Row row{key};
        route(cache_, key, Access::read, [&](const std::string& node, Ticket ticket) {
            return shards_.get(node, ticket, row);
        });
        return row.value;
    }

    void put(const Row& row) {
        route(cache_, row.key, Access::write, [&](const std::string& node, Ticket ticket) {
            return shards_.put(node, ticket, row);
        });
    }

private:
    MapCache<Layout<Map>> cache_;
    Shards shards_;
};

}  // namespace redis_shards
