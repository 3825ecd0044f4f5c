#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "shardring/core/hasher.hpp"
#include "shardring/core/limits.hpp"
#include "shardring/placement/parts/point_table.hpp"

// Where a ring puts each node's points. docs/mapping.md has the rule.
namespace shardring::detail {

[[nodiscard]] inline std::uint64_t point_count(const Roster::Entry& entry, std::uint32_t vnodes) {
    if (entry.weight == 0) return 0;
    if (!entry.positions.empty()) return entry.positions.size();
    // In two parts, since weight times vnodes can pass 64 bits.
    const std::uint64_t fraction = (entry.weight % million * vnodes + million / 2) / million;
    return std::max<std::uint64_t>(1, entry.weight / million * vnodes + fraction);
}

[[nodiscard]] inline std::uint64_t point_count(const Roster& roster, std::uint32_t vnodes) {
    std::uint64_t total = 0;
    for (const Roster::Entry& entry : roster)
        total += std::min<std::uint64_t>(point_count(entry, vnodes), limits::points + 1);
    return total;
}

/// Too many points, or an explicit position past `highest_hash`.
[[nodiscard]] inline Refusal refuse_points(const Roster& roster, std::uint32_t vnodes,
                                           std::uint64_t highest_hash) {
    const Roster::Entry* heaviest = roster.begin();
    for (const Roster::Entry& entry : roster) {
        if (point_count(entry, vnodes) > point_count(*heaviest, vnodes)) heaviest = &entry;
        if (!entry.positions.empty() && entry.positions.back() > highest_hash)
            return refusal(ErrorCode::bad_argument, "node ", quote(entry.id), " has position ",
                           entry.positions.back(), ", past the 32 bits of the hasher");
    }
    if (point_count(roster, vnodes) <= limits::points) return {};
    return refusal(ErrorCode::limit_exceeded, "the ring would pass its limit of ", limits::points,
                   " points; of its ", roster.size(), " nodes, ", quote(heaviest->id),
                   " has the most (", point_count(*heaviest, vnodes),
                   "): lower vnodes, or divide every weight, in every list, by one fixed factor");
}

/// Whether most of the weight is on nodes with too few points to get their share.
[[nodiscard]] inline bool is_too_light(const Roster& roster, std::uint32_t vnodes) {
    std::uint64_t light = 0;
    for (const Roster::Entry& entry : roster) {
        if (entry.positions.empty() && point_count(entry, vnodes) < std::min(32U, vnodes / 4))
            light += entry.weight;
    }
    return roster.weighted_size() > 1 && 2 * light > roster.total_weight();
}

/// A stored ring that is too light already can still be edited, and any node can leave.
[[nodiscard]] inline Refusal refuse_light(const Roster& before, const Roster& after,
                                          std::uint32_t vnodes) {
    if (!is_too_light(after, vnodes) || is_too_light(before, vnodes)) return {};
    const std::vector<NodeIndex> earlier = after.indexes_in(before);
    for (NodeIndex node = 0; node < after.size(); ++node) {
        if (after[node].weight == 0 ||
            (earlier[node] != no_node && before[earlier[node]].weight == after[node].weight))
            continue;
        std::uint64_t factor = 10;
        while (after.total_weight() * factor < million / 2 * after.weighted_size()) factor *= 10;
        return refusal(ErrorCode::bad_weight,
                       "these weights are too light for a ring, which gives weight 1 only ", vnodes,
                       " points, so its load would be uneven; multiply every weight, in every "
                       "list, by one fixed factor, such as ",
                       factor);
    }
    return {};
}

/// Hashes the labels "id#0", "id#1" and so on. Returns the end of what it wrote.
template <KeyHasher Hasher>
Point<HashOf<Hasher>>* write_hashed_labels(const Hasher& hasher, const std::string& id,
                                           std::size_t count, NodeIndex owner,
                                           Point<HashOf<Hasher>>* out) {
    // Ten labels at a time, one for each last digit. Hashing bytes that were only just written
    // stalls the processor; this way most were written a while ago.
    const std::size_t prefix = id.size() + 1;
    const std::size_t stride = prefix + 8;
    std::string labels(10 * stride, '#');
    for (std::size_t last = 0; last < 10; ++last) id.copy(&labels[last * stride], id.size());
    for (std::size_t tens = 0; tens * 10 < count; ++tens) {
        std::array<char, 8> digits{};
        char* end = digits.data();
        if (tens > 0) end = std::to_chars(end, end + digits.size(), tens).ptr;
        const auto width = static_cast<std::size_t>(end - digits.data());
        for (std::size_t last = 0; last < 10; ++last) {
            char* number = &labels[last * stride + prefix];
            std::memcpy(number, digits.data(), digits.size());
            number[width] = static_cast<char>('0' + last);
        }
        for (std::size_t last = 0; last < 10 && tens * 10 + last < count; ++last)
            *out++ = {hasher(std::string_view(&labels[last * stride], prefix + width + 1)), owner};
    }
    return out;
}

template <KeyHasher Hasher>
Point<HashOf<Hasher>>* write_points(const Hasher& hasher, const std::string& id, std::size_t count,
                                    NodeIndex owner, Point<HashOf<Hasher>>* out) {
    static_assert(PlacesPoints<Hasher> || !NamesPoint<Hasher>,
                  "a hasher's point must be a const member that takes (std::string_view id, "
                  "std::size_t index), and returns the same type as its operator()");
    if constexpr (PlacesPoints<Hasher>) {
        for (std::size_t index = 0; index < count; ++index)
            *out++ = {hasher.point(std::string_view(id), index), owner};
        return out;
    } else {
        return write_hashed_labels(hasher, id, count, owner, out);
    }
}

/// The points of `after`. Those of a node that has the same ones in `before` are taken from
/// `points`, and only the others are hashed. Without `before`, all are.
template <KeyHasher Hasher>
[[nodiscard]] PointTable<HashOf<Hasher>> ring_points(const Hasher& hasher, std::uint32_t vnodes,
                                                     const Roster* before,
                                                     const PointTable<HashOf<Hasher>>& points,
                                                     const Roster& after) {
    using Hash = HashOf<Hasher>;
    const auto total = static_cast<std::size_t>(point_count(after, vnodes));
    std::vector<NodeIndex> renamed =
        before != nullptr ? before->indexes_in(after) : std::vector<NodeIndex>();
    std::vector<NodeIndex> kept_from(after.size(), no_node);
    std::size_t missing = total;
    for (NodeIndex old = 0; old < renamed.size(); ++old) {
        NodeIndex& node = renamed[old];
        if (node != no_node &&
            point_count((*before)[old], vnodes) == point_count(after[node], vnodes) &&
            (*before)[old].positions == after[node].positions) {
            kept_from[node] = old;
            missing -= static_cast<std::size_t>(point_count(after[node], vnodes));
        } else {
            node = no_node;
        }
    }
    std::vector<Point<Hash>> added(missing);
    Point<Hash>* out = added.data();
    for (NodeIndex node = 0; node < after.size(); ++node) {
        if (kept_from[node] != no_node || after[node].weight == 0) continue;
        const Roster::Entry& entry = after[node];
        for (const std::uint64_t position : entry.positions)
            *out++ = {static_cast<Hash>(position), node};
        if (entry.positions.empty())
            out = write_points(hasher, entry.id,
                               static_cast<std::size_t>(point_count(entry, vnodes)), node, out);
    }
    return points.updated(renamed, total, added);
}

}  // namespace shardring::detail
