#pragma once

#include <concepts>
#include <cstddef>
#include <utility>
#include <vector>

#include "shardring/planning/map_part.hpp"
#include "shardring/planning/moved_fraction.hpp"
#include "shardring/planning/moved_keys.hpp"

// Exact diffs, which need no keys. As in `moved_keys`, what has no owner on one side is no move.
namespace shardring {

/// The hashes from `first` to `last`, both included, change owner.
template <std::unsigned_integral Hash, ShardNode Node>
struct MovedRange {
    Hash first;
    Hash last;
    Node from;
    Node to;
};

/// The keys from `start`, included, to `end`, excluded, change owner.
template <RangeKey Key, ShardNode Node>
struct MovedKeyRange {
    Bound<Key> start;
    Bound<Key> end;
    Node from;
    Node to;
};

/// A part of any kind changes owner.
template <class Key, ShardNode Node>
struct MovedPart : MapPart<Key> {
    Node from;
    Node to;
};

namespace detail {

/// Calls `visit(part, from, to)` for each part that changes owner, neighbours merged.
template <class Before, class After, class Visit>
void for_each_moved_part(std::string_view call, const Before& before, const After& after,
                         const Visit& visit) {
    using Key = CommonKey<Before, After>;
    using Node = typename Before::node_type;
    MapPart<Key> run;
    std::pair<const Node*, const Node*> owners{};
    for_each_move(call, before, after, Owners{},
                  [&](const auto& part, Holders<Node> from, Holders<Node> to) {
                      MapPart<Key> next = map_part<Key>(part);
                      if (owners == std::pair(from[0], to[0]) && extend(run, next)) return;
                      if (owners.first != nullptr) visit(run, *owners.first, *owners.second);
                      run = std::move(next);
                      owners = {from[0], to[0]};
                  });
    if (owners.first != nullptr) visit(run, *owners.first, *owners.second);
}

}  // namespace detail

/// What changes owner between two maps of any kind: arcs or key ranges in order, neighbours
/// merged, and then listed keys. An error where only keys can tell.
template <HasNodes Before, SameNodes<Before> After>
[[nodiscard]] auto moved_parts(const Before& before, const After& after) {
    std::vector<MovedPart<detail::CommonKey<Before, After>, typename Before::node_type>> moves;
    detail::for_each_moved_part("moved_ranges", before, after,
                                [&moves](const auto& part, const auto& from, const auto& to) {
                                    moves.push_back({part, from, to});
                                });
    return moves;
}

/// Sorted, never wrapping, neighbours with the same `from` and `to` merged. Linear in the arcs.
/// An error for different hashers or seeds.
template <HasArcs Before, ComparableArcs<Before> After>
[[nodiscard]] auto moved_ranges(const Before& before, const After& after) {
    using Hash = typename Before::hash_type;
    std::vector<MovedRange<Hash, typename Before::node_type>> moves;
    detail::for_each_moved_part(
        "moved_ranges", before, after, [&moves](const auto& arc, const auto& from, const auto& to) {
            moves.push_back({static_cast<Hash>(arc.first), static_cast<Hash>(arc.last), from, to});
        });
    return moves;
}

template <RangeKey Key, ShardNode Node>
[[nodiscard]] std::vector<MovedKeyRange<Key, Node>> moved_ranges(const RangeMap<Key, Node>& before,
                                                                 const RangeMap<Key, Node>& after) {
    std::vector<MovedKeyRange<Key, Node>> moves;
    detail::for_each_moved_part("moved_ranges", before, after,
                                [&moves](const auto& range, const Node& from, const Node& to) {
                                    moves.push_back({range.start, range.end, from, to});
                                });
    return moves;
}

/// The keys that a changed entry moves. An error if the fallbacks differ, since unlisted keys
/// would move too.
template <DirectoryKey Key, ShardNode Node, FallbackFor<Key, Node> Fallback>
[[nodiscard]] std::vector<MovedKey<Key, Node>> moved_ranges(
    const Directory<Key, Node, Fallback>& before, const Directory<Key, Node, Fallback>& after) {
    if (!before.same_fallback(after)) {
        detail::fail(ErrorCode::unsupported,
                     "the two directories have different fallbacks, so unlisted keys move too; "
                     "use moved_parts");
    }
    std::vector<MovedKey<Key, Node>> moves;
    detail::for_each_moved_part("moved_ranges", before, after,
                                [&moves](const auto& entry, const Node& from, const Node& to) {
                                    moves.push_back({*entry.key, from, to});
                                });
    return moves;
}

/// Where a wrapper hides the kind of part, this is `moved_parts`.
template <HasNodes Before, SameNodes<Before> After>
    requires(detail::Wrapper<Before> || detail::Wrapper<After>)
[[nodiscard]] auto moved_ranges(const Before& before, const After& after) {
    return shardring::moved_parts(before, after);
}

}  // namespace shardring
