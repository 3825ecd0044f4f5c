#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "shardring/migration/redis/scan.hpp"
#include "shardring/migration/redis/server.hpp"
#include "shardring/migration/redis/shard.hpp"

// Whether one server can take another's keys, found by trying.
namespace shardring::detail {

inline constexpr std::string_view redis_probe = "shardring:probe";

/// Why `to` cannot restore a dump of `from`; nothing if it can. With a time in the past, RESTORE
/// checks a dump and stores nothing.
[[nodiscard]] inline std::optional<std::string> cannot_restore(RedisShard& from, RedisShard& to) {
    static const std::string script = concat(lua::even_when_full, lua::try_dump);
    const RedisReply dump = from.connection.command({"DUMP", "shardring:guard"});
    if (!dump.text) return {};
    const RedisReply reply = to.run(script, {redis_probe, *dump.text});
    if (!reply.is_error || reply.text->find("payload") == std::string::npos) return {};
    return concat("node ", quote(to.id()), " cannot restore what node ", quote(from.id()),
                  " dumps, as it runs an older or another kind of server");
}

/// Copies one key under our own name for a moment, and throws unless the copy would verify.
inline void rehearse(RedisShard& from, RedisShard& to, const std::string& key,
                     const std::string& type) {
    if (type == "TSDB-TYPE")
        fail(ErrorCode::unsupported, "time series, such as ", quote(key),
             ", cannot move, since a dump leaves out their compaction rules; keep them on node ",
             quote(from.id()), " by listing their tags, or build them again afterwards");
    const auto checksum = [](RedisShard& shard, std::string_view name) {
        std::vector<Row> rows{{std::string(name)}};
        RedisRowReader(shard.connection).read_checksums(rows);
        return rows[0].value;
    };
    const auto original = checksum(from, key);
    const RedisReply dump = from.connection.command({"DUMP", key});
    if (!dump.text || checksum(from, key) != original) return;
    const RedisReply reply =
        to.connection.ask({"RESTORE", redis_probe, "60000", *dump.text, "REPLACE"});
    const auto copy = checksum(to, redis_probe);
    to.connection.command({"UNLINK", redis_probe});
    if (reply.is_error)
        fail(ErrorCode::unsupported, "node ", quote(to.id()), " cannot restore keys of the type ",
             quote(type), ", such as ", quote(key), " (", printable(*reply.text),
             "); load the module that node ", quote(from.id()), " has for them");
    if (copy != original)
        fail(
            ErrorCode::unsupported, "keys of the type ", quote(type), ", such as ", quote(key),
            ", change when they are restored, so their copy cannot be verified; keep them on node ",
            quote(from.id()),
            " by listing their tags, or delete them and build them again afterwards");
}

inline void refuse_long_arguments(RedisShard& from, RedisShard& to, RedisKeyTest selects) {
    const auto most = RedisServer(to.connection).longest_argument();
    if (!most) return;
    for_each_page(from.connection.address(), selects, [&](std::vector<Row>& rows) {
        RedisRowReader(from.connection).measure(rows, 0);
        const Row& row = *std::ranges::max_element(rows, {}, &Row::size);
        if (row.size > *most)
            fail(ErrorCode::limit_exceeded, "node ", quote(to.id()), " would not take the key ",
                 quote(row.key), ", of about ", row.size, " bytes; raise its proto-max-bulk-len");
    });
}

/// Tries the selected keys on both servers, unless the user may have any key.
inline void refuse_forbidden_keys(RedisShard& from, RedisShard& to, RedisKeyTest selects) {
    for (RedisShard* shard : {&from, &to}) {
        const RedisServer server(shard->connection);
        if (server.may_move({{"\x01 any key \x02"}})) continue;
        for_each_page(from.connection.address(), selects, [&](std::vector<Row>& rows) {
            if (!server.may_move(rows))
                fail(ErrorCode::unsupported, "node ", quote(shard->id()),
                     " does not let the migrator read and write all keys that move; allow it ~*");
        });
    }
}

/// Rehearses one key of each module's type among the selected ones.
inline void rehearse_module_types(RedisShard& from, RedisShard& to, RedisKeyTest selects) {
    if (from.connection.command({"INFO", "modules"}).text->find("module:") == std::string::npos)
        return;
    std::set<std::string> known{"none", "string", "hash", "list", "set", "zset", "stream"};
    for_each_page(from.connection.address(), selects, [&](std::vector<Row>& rows) {
        const std::vector<RedisReply> types = read_each(from.connection, "TYPE", pointers_to(rows));
        for (std::size_t i = 0; i < rows.size(); ++i) {
            if (known.insert(*types[i].text).second)
                rehearse(from, to, rows[i].key, *types[i].text);
        }
    });
}

/// All of the above, for one source of an arrival.
inline void check_route(RedisShard& from, RedisShard& to, RedisKeyTest selects,
                        Findings& findings) {
    findings.check(from.id(), [&] { RedisServer(from.connection).check_room(0); });
    findings.check(to.id(), [&] {
        if (const auto why = cannot_restore(from, to))
            fail(ErrorCode::unsupported, *why, "; give it the same version");
        if (const auto why = cannot_restore(to, from)) findings.add(ErrorCode::one_way, *why);
        refuse_forbidden_keys(from, to, selects);
        refuse_long_arguments(from, to, selects);
        rehearse_module_types(from, to, selects);
    });
}

}  // namespace shardring::detail
