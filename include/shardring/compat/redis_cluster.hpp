#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "shardring/compat/parts/builder.hpp"
#include "shardring/compat/parts/crc16.hpp"
#include "shardring/compat/parts/key_encoding.hpp"
#include "shardring/core/hash_tag.hpp"
#include "shardring/placement/parts/slotted.hpp"
#include "shardring/util/parse.hpp"

namespace shardring::compat {

inline constexpr std::uint32_t redis_slot_count = 16384;

/// What CLUSTER KEYSLOT answers.
[[nodiscard]] inline std::uint32_t redis_slot(std::string_view key) {
    return detail::crc_16(hash_tag(key)) % redis_slot_count;
}

/// The slot is the top 14 bits of a hash, so a partition is a slot.
struct RedisHasher : detail::TextKeys<RedisHasher> {
    [[nodiscard]] std::uint32_t operator()(std::string_view key) const {
        return redis_slot(key) << 18;
    }
};

/// The slot table in a CLUSTER NODES reply. Its nodes are the "ip:port" of the masters; one that
/// is failed or has no address counts only if it lists slots. A migrating slot is still its
/// source's. It reads a nodes.conf too. Where masters without an address would share the name ":0",
/// the later ones have their cluster id after it.
class RedisCluster : public Slotted<std::string, RedisHasher> {
public:
    explicit RedisCluster(std::string_view cluster_nodes) : Slotted({}) {
        detail::ContinuumBuilder<std::string, RedisHasher> masters;
        std::vector<NodeIndex> owners(redis_slot_count, no_node);
        cluster_nodes = detail::without_byte_order_mark(cluster_nodes);
        if (cluster_nodes.find_first_not_of(" \t\r\n") == std::string_view::npos)
            detail::fail(ErrorCode::bad_format, "the CLUSTER NODES text is empty");
        for (const std::string_view line : split(cluster_nodes, "\r\n")) {
            const std::vector<std::string_view> fields = split(line, " \t");
            if (fields.empty() || fields[0] == "vars") continue;  // the end of a nodes.conf
            if (fields.size() < 8 || fields[1].find(':') == std::string_view::npos ||
                !fields[7].ends_with("connected")) {
                detail::fail(ErrorCode::bad_format, detail::quote(line),
                             " is not a line of CLUSTER NODES");
            }
            const std::vector<std::string_view> flags = split(fields[2], ",");
            const auto is = [&flags](std::string_view flag) {
                return std::find(flags.begin(), flags.end(), flag) != flags.end();
            };
            if (fields.size() == 8 && (!is("master") || is("fail") || is("noaddr"))) continue;
            std::string name(fields[1].substr(0, fields[1].find('@')));
            if (is("noaddr") && masters.has_node(name)) name += detail::concat("/", fields[0]);
            const NodeIndex node = masters.add_distinct_node(name);
            for (std::size_t i = 8; i < fields.size(); ++i) {
                if (!fields[i].starts_with('[')) claim(fields[i], node, owners);
            }
        }
        set_slots(masters.membership(), owners);
    }

private:
    static std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
        std::vector<std::string_view> words;
        for (std::size_t start = 0;
             (start = text.find_first_not_of(separators, start)) != std::string_view::npos;
             start += words.back().size()) {
            words.push_back(text.substr(start, text.find_first_of(separators, start) - start));
        }
        return words;
    }

    static void claim(std::string_view entry, NodeIndex node, std::vector<NodeIndex>& owners) {
        const std::size_t dash = entry.find('-');
        const auto first = detail::parse_integer<std::uint32_t>(entry.substr(0, dash));
        const auto last = dash == std::string_view::npos
                              ? first
                              : detail::parse_integer<std::uint32_t>(entry.substr(dash + 1));
        if (!first || !last || *first > *last || *last >= redis_slot_count) {
            detail::fail(ErrorCode::bad_format, detail::quote(entry),
                         " is not a slot or a range of slots from 0 to 16383");
        }
        for (std::uint32_t slot = *first; slot <= *last; ++slot) {
            if (owners[slot] != no_node)
                detail::fail(ErrorCode::bad_format, "slot ", slot, " is listed twice");
            owners[slot] = node;
        }
    }
};

}  // namespace shardring::compat
