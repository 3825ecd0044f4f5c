#pragma once

#include <string_view>

#include "shardring/util/standard.hpp"

// The migrator's scripts. Redis runs each script as one step. A shard keeps its
// `ShardGuard` and its node's id in the hash "shardring:guard", and the noted keys in the set
// "shardring:noted". Every script takes the node's id first, and answers with a word and a result.
namespace shardring::detail::lua {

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

/// Then: the epoch, and the one that the shard must remember. The rest follow this.
inline constexpr std::string_view check_epoch = R"(
if tonumber(epoch) < tonumber(ARGV[3]) then return {'forgot'} end
if tonumber(ARGV[2]) < tonumber(epoch) then return {'fenced'} end
if ARGV[2] ~= epoch then call('HSET', 'shardring:guard', 'epoch', ARGV[2]) end
)";

/// Then: the minimum version, the first and last transfer, the mode, and for how long a freeze
/// holds.
inline constexpr std::string_view set_gate = R"(
if ARGV[7] == '3' and tonumber(mode) < 2 then return {'lapsed'} end
if ARGV[7] == '2' then call('HSET', 'shardring:guard', 'lapses', string.format('%d', now() + ARGV[8])) end
if tonumber(ARGV[4]) > tonumber(min_version) then min_version = ARGV[4] end
if ARGV[7] == '0' or (ARGV[7] == '1' and tonumber(mode) < 2 and not lapsed) then
    call('UNLINK', 'shardring:noted')
    noted = 0
end
call('HSET', 'shardring:guard', 'min_version', min_version, 'first', ARGV[5], 'last', ARGV[6],
           'mode', ARGV[7], 'noted', noted)
return {'ok'})";

/// Then: a limit. The count tells whether the set was evicted.
inline constexpr std::string_view take_noted = R"(
if call('SCARD', 'shardring:noted') ~= tonumber(noted) then return {'evicted'} end
local keys = call('SPOP', 'shardring:noted', ARGV[4])
if #keys > 0 then call('HINCRBY', 'shardring:guard', 'noted', -#keys) end
return {'ok', keys})";

/// Then: keys that were taken off the list, but that a drain has no room for.
inline constexpr std::string_view note_again = R"(
for at = 4, #ARGV do
    call('HINCRBY', 'shardring:guard', 'noted', call('SADD', 'shardring:noted', ARGV[at]))
end
return {'ok'})";

/// Then: keys, and for each the string or dump and the time of expiry that it must still have. It
/// answers with the places of the others.
inline constexpr std::string_view erase_unchanged = R"(
local count, same, changed = (#ARGV - 3) / 3, {}, {}
local strings = call('MGET', unpack(ARGV, 4, 3 + count))
local any_expire = call('INFO', 'keyspace'):find('expires=[1-9]')
for i = 1, count do
    local key, value, time = ARGV[3 + i], ARGV[2 + count + 2 * i], ARGV[3 + count + 2 * i]
    if (strings[i] or call('DUMP', key)) == value
        and (time == 'any' or tonumber(time) == (any_expire and math.max(call('PEXPIRETIME', key), 0) or 0)) then
        same[#same + 1] = key
    else
        changed[#changed + 1] = i - 1
    end
end
if #same > 0 then call('UNLINK', unpack(same)) end
return {'ok', changed})";

/// Then: the keys to store, each with its time of expiry, its dump, and its age. One without a dump
/// is deleted.
inline constexpr std::string_view store = R"(
local ARGV = ARGV
for at = 4, #ARGV, 4 do
    if ARGV[at + 2] == '' then
        call('UNLINK', ARGV[at])
    else
        restore(ARGV[at], ARGV[at + 1], ARGV[at + 2], ARGV[at + 3])
    end
end
return {'ok'})";

/// Then: keys, each with its age. Nothing but RESTORE sets that.
inline constexpr std::string_view set_ages = R"(
for at = 4, #ARGV, 2 do
    local dump = call('DUMP', ARGV[at])
    if dump then restore(ARGV[at], math.max(call('PEXPIRETIME', ARGV[at]), 0), dump, ARGV[at + 1]) end
end
return {'ok'})";

/// An age is seconds of idle time, or "f" and a count of uses.
inline constexpr std::string_view restoring = R"(
local function restore(key, expiry, dump, age)
    local counts = age:byte() == 102
    local reply = redis.pcall('RESTORE', key, expiry, dump, 'REPLACE', 'ABSTTL', counts and 'FREQ' or 'IDLETIME', counts and age:sub(2) or age)
    if reply.err then error({err = reply.err .. ' (RESTORE)'}) end
end
)";

}  // namespace shardring::detail::lua
