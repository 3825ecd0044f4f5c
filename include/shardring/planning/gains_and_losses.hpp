#pragma once

#include <concepts>
#include <string>
#include <vector>

#include "shardring/planning/map_part.hpp"

// One node's own part of a change.
namespace shardring {

/// Each list is sorted, with neighbours merged.
template <class Part>
struct GainsAndLosses {
    /// What the node must take over, be it from another node or from none.
    std::vector<Part> gained;
    /// What it must give up.
    std::vector<Part> lost;
};

namespace detail {

template <class Before, class After>
[[nodiscard]] auto gained_and_lost_parts(const Before& before, const After& after,
                                         const std::string& id) {
    using Part = MapPart<CommonKey<Before, After>>;
    using Nodes = Holders<typename Before::node_type>;
    GainsAndLosses<Part> own;
    const auto note = [&id](std::vector<Part>& parts, const auto& found, Nodes owner) {
        if (owner.empty() || shardring::node_id(*owner[0]) != id) return;
        const Part part = map_part<CommonKey<Before, After>>(found);
        if (parts.empty() || !extend(parts.back(), part)) parts.push_back(part);
    };
    const Overlay result =
        shardring::overlay(before, after, Owners{}, [&](const auto& part, Nodes from, Nodes to) {
            note(own.lost, part, from);
            note(own.gained, part, to);
        });
    if (result != Overlay::exact)
        refuse_inexact(result, "gains_and_losses", base_kind(before), base_kind(after));
    return own;
}

template <class Range, class Key, std::invocable<const MapPart<Key>&> RangeOf>
[[nodiscard]] GainsAndLosses<Range> as_ranges(const GainsAndLosses<MapPart<Key>>& parts,
                                              const RangeOf& range_of) {
    GainsAndLosses<Range> own;
    for (const auto& part : parts.gained) own.gained.push_back(range_of(part));
    for (const auto& part : parts.lost) own.lost.push_back(range_of(part));
    return own;
}

}  // namespace detail

/// The `HashRange`s that a node takes over and gives up. Either map may be empty or lack the node.
/// An error for different hashers or seeds.
template <HasArcs Before, ComparableArcs<Before> After, NodeName<typename Before::node_type> Name>
[[nodiscard]] auto gains_and_losses(const Before& before, const After& after, const Name& name) {
    using Hash = typename Before::hash_type;
    const std::string id = detail::id_from<typename Before::node_type>(name);
    return detail::as_ranges<HashRange<Hash>>(
        detail::gained_and_lost_parts(before, after, id), [](const auto& arc) {
            return HashRange<Hash>{static_cast<Hash>(arc.first), static_cast<Hash>(arc.last)};
        });
}

/// The same as ranges of keys.
template <RangeKey Key, ShardNode Node, NodeName<Node> Name>
[[nodiscard]] GainsAndLosses<KeyRange<Key>> gains_and_losses(const RangeMap<Key, Node>& before,
                                                             const RangeMap<Key, Node>& after,
                                                             const Name& name) {
    return detail::as_ranges<KeyRange<Key>>(
        detail::gained_and_lost_parts(before, after, detail::id_from<Node>(name)),
        [](const MapPart<Key>& part) {
            return KeyRange<Key>{part.start, part.end};
        });
}

/// The same as `MapPart`s, where a map wraps another: the ranges, and then the keys that a
/// directory lists. A listed key is an exception to the range that it lies in.
template <HasNodes Before, SameNodes<Before> After, NodeName<typename Before::node_type> Name>
    requires(detail::Wrapper<Before> || detail::Wrapper<After>)
[[nodiscard]] auto gains_and_losses(const Before& before, const After& after, const Name& name) {
    return detail::gained_and_lost_parts(before, after,
                                         detail::id_from<typename Before::node_type>(name));
}

}  // namespace shardring
