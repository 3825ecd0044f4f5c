#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <optional>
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

/// A part of any kind changes its set of holders.
template <class Key, ShardNode Node>
struct MovedCopies : MapPart<Key> {
    std::vector<Node> sources;
    std::vector<Node> gains;
    std::vector<Node> losses;
};

namespace detail {

template <class Node>
[[nodiscard]] std::vector<const Node*> by_id(Holders<Node> holders) {
    std::vector<const Node*> sorted(holders.begin(), holders.end());
    std::sort(sorted.begin(), sorted.end(), [](const Node* a, const Node* b) {
        return shardring::node_id(*a) < shardring::node_id(*b);
    });
    return sorted;
}

template <class Node>
[[nodiscard]] std::vector<Node> nodes_except(const std::vector<const Node*>& nodes,
                                             const std::vector<const Node*>& except) {
    std::vector<Node> rest;
    for (const Node* node : nodes) {
        const auto same = [node](const Node* other) { return same_id(*node, *other); };
        if (std::none_of(except.begin(), except.end(), same)) rest.push_back(*node);
    }
    return rest;
}

template <class Before, class After>
[[nodiscard]] auto moved_copies(const Before& before, const After& after, const Copies& copies) {
    using Key = CommonKey<Before, After>;
    using Node = typename Before::node_type;
    std::vector<MovedCopies<Key, Node>> moves;
    std::pair<std::vector<const Node*>, std::vector<const Node*>> previous;
    for_each_move("moved_replicas", before, after, copies,
                  [&](const auto& part, Holders<Node> from, Holders<Node> to) {
                      std::pair holders(by_id(from), by_id(to));
                      const MapPart<Key> next = map_part<Key>(part);
                      if (holders == previous && extend(moves.back(), next)) return;
                      moves.push_back({next, nodes_except<Node>(holders.first, {}),
                                       nodes_except(holders.second, holders.first),
                                       nodes_except(holders.first, holders.second)});
                      previous = std::move(holders);
                  });
    return moves;
}

}  // namespace detail

/// What moves when each key has `copies` replicas. Sorted, equal neighbours merged. A range whose
/// holders only change their order is no move. Without a spread, each map uses its own.
template <HasReplicaArcs Before, HasReplicaArcs After>
    requires ComparableArcs<Before, After>
[[nodiscard]] auto moved_replicas(const Before& before, const After& after, std::size_t copies,
                                  std::optional<Spread> spread = {}) {
    using Hash = typename Before::hash_type;
    std::vector<MovedReplicas<Hash, typename Before::node_type>> moves;
    for (auto& move : detail::moved_copies(before, after, {copies, spread})) {
        moves.push_back({static_cast<Hash>(move.first), static_cast<Hash>(move.last),
                         std::move(move.sources), std::move(move.gains), std::move(move.losses)});
    }
    return moves;
}

/// The same through wrappers, as `MovedCopies`: the arcs, and then the listed keys.
template <HasNodes Before, SameNodes<Before> After>
    requires(detail::Wrapper<Before> || detail::Wrapper<After>)
[[nodiscard]] auto moved_replicas(const Before& before, const After& after, std::size_t copies,
                                  std::optional<Spread> spread = {}) {
    return detail::moved_copies(before, after, {copies, spread});
}

}  // namespace shardring
