#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include "shardring/planning/moved_ranges.hpp"

namespace shardring {

/// The hashes from `first` to `last`, both included, change their set of holders.
template <std::unsigned_integral Hash, ShardNode Node>
struct MovedReplicas {
    Hash first;
    Hash last;
    /// Every node that holds a copy before the change, ordered by id. Any can be copied from.
    std::vector<Node> sources;
    std::vector<Node> gains;
    std::vector<Node> losses;
};

template <class D>
concept HasReplicaArcs = HasArcs<D> && requires(const D& distributor, typename D::hash_type hash,
                                                std::span<const typename D::node_type*> out) {
    distributor.replicas_of_hash(hash, out, Spread::nodes);
};

/// What moves when each key has `copies` replicas. Sorted, equal neighbours merged. A range whose
/// holders only change their order is no move.
template <HasReplicaArcs Before, HasReplicaArcs After>
    requires ComparableArcs<Before, After>
[[nodiscard]] auto moved_replicas(const Before& before, const After& after, std::size_t copies,
                                  Spread spread = Spread::nodes) {
    using Hash = typename Before::hash_type;
    using Node = typename Before::node_type;
    detail::require_same_hasher(before, after);
    const std::vector<NodeIndex> renamed = before.roster().indexes_in(after.roster());
    std::vector<const Node*> room(std::min(copies, std::max(before.size(), after.size())));
    const auto fill_holders = [&](const auto& map, Hash hash, std::vector<NodeIndex>& holders) {
        holders.clear();
        for (const Node* node : map.replicas_of_hash(hash, room, spread))
            holders.push_back(static_cast<NodeIndex>(node - map.nodes().data()));
        std::sort(holders.begin(), holders.end(), [&map](NodeIndex a, NodeIndex b) {
            return map.roster()[a].id < map.roster()[b].id;
        });
    };

    std::vector<MovedReplicas<Hash, Node>> moves;
    std::pair<std::vector<NodeIndex>, std::vector<NodeIndex>> holders;
    auto previous = holders;
    detail::for_each_common_arc(
        before.arcs(), after.arcs(), [&](Hash first, Hash last, NodeIndex, NodeIndex) {
            std::swap(holders, previous);
            auto& [old_holders, new_holders] = holders;
            fill_holders(before, last, old_holders);
            fill_holders(after, last, new_holders);
            const auto same_node = [&](NodeIndex old_node, NodeIndex new_node) {
                return renamed[old_node] == new_node;
            };
            if (old_holders.empty() || new_holders.empty() ||
                std::ranges::equal(old_holders, new_holders, same_node))
                return;
            if (holders == previous) {
                moves.back().last = last;
                return;
            }
            MovedReplicas<Hash, Node> move{first, last, {}, {}, {}};
            std::vector<NodeIndex> gains = new_holders;
            for (const NodeIndex node : old_holders) {
                move.sources.push_back(before.nodes()[node]);
                if (std::erase(gains, renamed[node]) == 0)
                    move.losses.push_back(before.nodes()[node]);
            }
            for (const NodeIndex node : gains) move.gains.push_back(after.nodes()[node]);
            moves.push_back(std::move(move));
        });
    return moves;
}

}  // namespace shardring
