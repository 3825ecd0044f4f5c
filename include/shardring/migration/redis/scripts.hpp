#pragma once

#include <string_view>

#include "shardring/util/standard.hpp"

// The migrator's scripts. Redis runs each script as one step. A shard keeps its
// `ShardGuard` and its node's id in the hash "shardring:guard", and the noted keys in the set
// "shardring:noted". Every script takes the node's id first, and answers with a word and a result.
namespace shardring::detail::redis_scripts {

inline constexpr std::string_view reserved_prefix = "shardring:";

/// Lets a script run on a server that is at `maxmemory`.
inline constexpr std::string_view even_when_full = "#!lua flags=allow-oom\n";
inline constexpr std::string_view only_with_room = "#!lua\n";

/// Then: a key and a dump.
inline constexpr std::string_view try_dump =
    "return {'ok', redis.pcall('RESTORE', ARGV[2], 1, ARGV[3], 'REPLACE', 'ABSTTL')}";

/// Takes only a command, which it does not run.
inline constexpr std::string_view may_run = R"(
local known, allowed = pcall(redis.acl_check_cmd, unpack(ARGV))
return known and allowed or redis.error_reply('NOPERM it is not allowed'))";

/// Redis 7.0 does not say which command of a script it has refused.
inline constexpr std::string_view naming_errors = R"(
local function call(name, ...)
    local reply = redis.pcall(name, ...)
    if type(reply) == 'table' and reply.err then error({err = reply.err .. ' (' .. name .. ')'}) end
    return reply
end
)";

inline constexpr std::string_view enrol = R"(
local node = call('HGET', 'shardring:guard', 'node')
if node and node ~= ARGV[1] then return {'other', node} end
if not node then
    call('DEL', 'shardring:noted')
    call('HSET', 'shardring:guard', 'node', ARGV[1], 'min_version', ARGV[2], 'epoch', 0,
               'first', 0, 'last', 0, 'mode', 0, 'noted', 0)
end
return {'ok'})";

inline constexpr std::string_view read_guard = R"(
local node, epoch, min_version, first, last, mode, noted, lapses = unpack(call('HMGET', 'shardring:guard',
    'node', 'epoch', 'min_version', 'first', 'last', 'mode', 'noted', 'lapses'))
if not node then return {'unenrolled'} end
if node ~= ARGV[1] then return {'other', node} end
local function now()
    local time = call('TIME')
    return time[1] * 1000 + math.floor(time[2] / 1000)
end
local lapsed = mode == '2' and lapses and now() > tonumber(lapses)
if lapsed then mode = '1' end
)";

/// Then: the cluster's id.
inline constexpr std::string_view join = R"(
call('HSETNX', 'shardring:guard', 'cluster', ARGV[2])
return {'ok'})";

inline constexpr std::string_view show_guard =
    "return {'ok', {epoch, min_version, first, last, mode}}";

/// Then: the minimum version.
inline constexpr std::string_view fence = R"(
if tonumber(ARGV[2]) > tonumber(min_version) then call('HSET', 'shardring:guard', 'min_version', ARGV[2]) end
return {'ok'})";

/// Then: the epoch. The rest follow this.
inline constexpr std::string_view check_epoch = R"(
if tonumber(ARGV[2]) < tonumber(epoch) then return {'fenced'} end
if ARGV[2] ~= epoch then call('HSET', 'shardring:guard', 'epoch', ARGV[2]) end
)";

/// Then: the minimum version, the first and last transfer, the mode, and for how long a freeze
/// holds.
inline constexpr std::string_view set_gate = R"(
if ARGV[6] == '3' and tonumber(mode) < 2 then return {'lapsed'} end
if ARGV[6] == '2' then call('HSET', 'shardring:guard', 'lapses', string.format('%d', now() + ARGV[7])) end
if tonumber(ARGV[3]) > tonumber(min_version) then min_version = ARGV[3] end
if ARGV[6] == '0' or (ARGV[6] == '1' and tonumber(mode) < 2 and not lapsed) then
    call('UNLINK', 'shardring:noted')
    noted = 0
end
call('HSET', 'shardring:guard', 'min_version', min_version, 'first', ARGV[4], 'last', ARGV[5],
           'mode', ARGV[6], 'noted', noted)
return {'ok'})";

/// Then: a limit. The count tells whether the set was evicted.
inline constexpr std::string_view take_noted = R"(
if call('SCARD', 'shardring:noted') ~= tonumber(noted) then return {'evicted'} end
local keys = call('SPOP', 'shardring:noted', ARGV[3])
if #keys > 0 then call('HINCRBY', 'shardring:guard', 'noted', -#keys) end
return {'ok', keys})";

/// Then: keys that were taken off the list, but that a drain has no room for.
inline constexpr std::string_view note_again = R"(
for at = 3, #ARGV do
    call('HINCRBY', 'shardring:guard', 'noted', call('SADD', 'shardring:noted', ARGV[at]))
end
return {'ok'})";

/// Then: keys, each with the value that it must still have. It answers with the places of the
/// others.
inline constexpr std::string_view erase_unchanged = R"(
local changed = {}
for at = 3, #ARGV, 2 do
    local key, value = ARGV[at], ARGV[at + 1]
    if redis.pcall(value:sub(1, 1) == 's' and 'GET' or 'DUMP', key) == value:sub(2) then
        call('UNLINK', key)
    else
        changed[#changed + 1] = (at - 3) / 2
    end
end
return {'ok', changed})";

/// Then: commands, each after the number of its words.
inline constexpr std::string_view run_commands = R"(
local at = 3
while at <= #ARGV do
    local words = tonumber(ARGV[at])
    call(unpack(ARGV, at + 1, at + words))
    at = at + words + 1
end
return {'ok'})";

}  // namespace shardring::detail::redis_scripts
