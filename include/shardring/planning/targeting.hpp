#pragma once

#include <cstddef>
#include <vector>

#include "shardring/placement/range_map.hpp"
#include "shardring/planning/query.hpp"

namespace shardring {

enum class Reach {
    none,
    one,
    some,
    all,  ///< Scatter-gather: every node that owns a chunk, and more than one.
};

template <ShardNode Node>
struct Targets {
    /// Ordered by id.
    std::vector<Node> nodes;
    Reach reach = Reach::none;
};

/// Exactly the nodes that could hold a key that matches `query`. Chunks between matches are
/// skipped by binary search; telling `some` from `all` may read every chunk's owner.
template <RangeKey Key, ShardNode Node>
[[nodiscard]] Targets<Node> targets(const RangeMap<Key, Node>& map, const Query<Key>& query) {
    std::vector<bool> asked(map.size());
    std::size_t count = 0;
    for (auto match = query.first_match_from(lowest); match && count < asked.size();) {
        const std::size_t chunk = map.chunk_at(*match);
        if (const NodeIndex owner = map.chunk_owner(chunk); owner != no_node && !asked[owner]) {
            asked[owner] = true;
            ++count;
        }
        match = query.first_match_from(map.chunk_range(chunk).end);
    }

    Targets<Node> result;
    for (NodeIndex node = 0; node < asked.size(); ++node) {
        if (asked[node]) result.nodes.push_back(map.nodes()[node]);
    }
    if (count > 0) result.reach = count == 1 ? Reach::one : Reach::all;
    for (std::size_t chunk = 0;
         result.reach == Reach::all && count < asked.size() && chunk < map.chunk_count(); ++chunk) {
        if (const NodeIndex owner = map.chunk_owner(chunk); owner != no_node && !asked[owner])
            result.reach = Reach::some;
    }
    return result;
}

}  // namespace shardring
