#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "shardring/core/reassignment.hpp"
#include "shardring/placement/parts/point_table.hpp"

// The points that a balance has handed to other nodes. docs/mapping.md has the rule.
namespace shardring {

/// While `holder` is a member with at least this weight, it has the only point at `position`.
struct HandedPoint {
    std::uint64_t position;
    std::string holder;
    /// In millionths, and above 0. A node's handed points have these spread evenly up to its
    /// weight, so that it sheds them in step with its own.
    std::uint64_t least_weight;
};

namespace detail {

/// `no_node` while the point is not in force.
[[nodiscard]] inline NodeIndex holder_of(const HandedPoint& point, const Roster& roster) {
    const NodeIndex node = roster.find(point.holder);
    return node != no_node && roster[node].weight >= point.least_weight ? node : no_node;
}

/// `handed` is sorted by position.
template <std::unsigned_integral Hash>
[[nodiscard]] PointTable<Hash> with_handed(const PointTable<Hash>& own,
                                           std::span<const HandedPoint> handed,
                                           const Roster& roster) {
    std::vector<Point<Hash>> points(own.size() + handed.size());
    Point<Hash>* out = points.data();
    std::size_t next = 0;
    for (const HandedPoint& point : handed) {
        const NodeIndex holder = holder_of(point, roster);
        if (holder == no_node) continue;
        for (; next < own.size() && own.positions()[next] <= point.position; ++next) {
            if (own.positions()[next] < point.position)
                *out++ = {own.positions()[next], own.owners()[next]};
        }
        *out++ = {static_cast<Hash>(point.position), holder};
    }
    for (; next < own.size(); ++next) *out++ = {own.positions()[next], own.owners()[next]};
    return PointTable<Hash>({points.data(), out});
}

/// Those of `handed` that are in force, and the points that end the arcs of `owners`.
template <std::unsigned_integral Hash>
[[nodiscard]] std::vector<HandedPoint> handed_after(const PointTable<Hash>& points,
                                                    std::span<const HandedPoint> handed,
                                                    const Roster& roster,
                                                    std::span<const ArcOwner> owners) {
    std::vector<HandedPoint> all;
    for (std::size_t i = owners.size(); i-- > 0;) {
        const Roster::Entry& holder = roster[roster.require(owners[i].id)];
        if (holder.weight == 0)
            fail(ErrorCode::bad_weight, "node ", quote(holder.id),
                 " has weight 0, so it holds no point");
        const std::uint64_t position =
            points.positions()[points.point_of(static_cast<Hash>(owners[i].hash))];
        all.push_back({position, holder.id, 1 + mix(position) % holder.weight});
    }
    for (const HandedPoint& point : handed) {
        if (holder_of(point, roster) != no_node) all.push_back(point);
    }
    // Of those at one position, the newest is the first, and stays.
    std::ranges::stable_sort(all, {}, &HandedPoint::position);
    const auto same_position = [](const HandedPoint& a, const HandedPoint& b) {
        return a.position == b.position;
    };
    all.erase(std::unique(all.begin(), all.end(), same_position), all.end());
    return all;
}

}  // namespace detail
}  // namespace shardring
