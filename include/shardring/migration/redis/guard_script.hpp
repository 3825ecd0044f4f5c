#pragma once

#include <string_view>

#include "shardring/util/standard.hpp"

namespace shardring {

/// The script through which applications reach a Redis shard, in any language. Its arguments and
/// answers are stable, and docs/databases/redis.md describes them.
inline constexpr std::string_view redis_guard_script =
    R"(local call, type, unpack, ARGV = redis.pcall, type, unpack, ARGV
local guard = call('HMGET', 'shardring:guard', 'node', 'min_version', 'first', 'last', 'mode', 'lapses')
if guard.err then return {'refused', 'HMGET shardring:guard: ' .. guard.err} end
if not guard[1] then return {'unenrolled'} end
if guard[1] ~= ARGV[1] then return {'other', guard[1]} end
if tonumber(ARGV[2]) < tonumber(guard[2]) then return {'stale'} end

local transfer, together, mode = tonumber(ARGV[3]), ARGV[4] == 'transaction', guard[5]
if transfer < tonumber(guard[3]) or transfer > tonumber(guard[4]) then mode = '0' end
local may = redis.acl_check_cmd
local ends, count, at, last = {}, 0, 5, #ARGV
while at <= last do
    local stop = at + ARGV[at]
    if not (stop > at and stop <= last and stop - at <= 7900 and stop % 1 == 0) then
        return {'refused', 'ERR each command must follow the number of its words, from 1 to 7900'}
    end
    if together and not may(unpack(ARGV, at + 1, stop)) then
        return {'refused', 'NOPERM this user may not run ' .. ARGV[at + 1] .. ' on these keys'}
    end
    count = count + 1
    ends[count], at = stop, stop + 1
end

-- While keys move, one that the caller has left out would be lost, so the server is asked too.
local written = KEYS
for i = 1, mode ~= '0' and count or 0 do
    local found = call('COMMAND', 'GETKEYSANDFLAGS', unpack(ARGV, (ends[i - 1] or 4) + 2, ends[i]))
    for _, key in ipairs(found) do
        if key[2][1] and key[2][1].ok ~= 'RO' then written[#written + 1] = key[1] end
    end
end
local writes = #written > 0
-- A write that could not be noted would be lost.
if writes and not (may('SADD', 'shardring:noted', '') and may('HINCRBY', 'shardring:guard', '', 1) and may('TIME')) then
    return {'refused', 'NOPERM a writer needs +sadd +hincrby +time ~shardring:guard ~shardring:noted'}
end
if mode == '2' and writes and guard[6] then
    local time = redis.call('TIME')
    if time[1] * 1000 + math.floor(time[2] / 1000) > tonumber(guard[6]) then mode = '1' end
end
if mode == '3' or (mode == '2' and writes) then return {'wait'} end

-- After a script's first write, Redis no longer heeds maxmemory. So we ask it first.
local room = writes and count > 1 and call('HINCRBY', 'shardring:guard', 'noted', 0)
if type(room) == 'table' and room.err:match('^OOM') then
    for i = 1, count do
        local name = ARGV[(ends[i - 1] or 4) + 2]:upper()
        if name ~= 'DEL' and name ~= 'UNLINK' then return {'refused', room.err} end
    end
end

-- Lua rounds numbers from 2^53 on.
local function is_rounded(reply)
    if type(reply) == 'number' then return reply >= 2^53 or reply <= -2^53 end
    for i = 1, type(reply) == 'table' and #reply or 0 do
        if type(reply[i]) ~= 'string' and is_rounded(reply[i]) then return true end
    end
end
local function exact(name, key, field)
    if name == 'HINCRBY' then return call('HGET', key, field) end
    if name == 'INCR' or name == 'INCRBY' or name == 'DECR' or name == 'DECRBY' then return call('GET', key) end
    return {err = 'INEXACT ' .. name .. ' ran, but its reply has a number past 2^53, which a script would round'}
end

local answer = {'ok'}
at = 6
for i = 1, count do
    local reply = call(unpack(ARGV, at, ends[i]))
    local kind = type(reply)
    if (kind == 'number' or (kind == 'table' and not reply.ok)) and is_rounded(reply) then
        reply = exact(ARGV[at]:upper(), ARGV[at + 1], ARGV[at + 2])
    end
    answer[i + 1], at = reply, ends[i] + 2
end
for i = 1, mode == '1' and #written or 0 do
    if call('SADD', 'shardring:noted', written[i]) == 1 then redis.call('HINCRBY', 'shardring:guard', 'noted', 1) end
end
return answer
)";

}  // namespace shardring
