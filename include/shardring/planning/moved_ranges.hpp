#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <numeric>
#include <optional>
#include <vector>

#include "shardring/placement/directory.hpp"
#include "shardring/placement/modulo.hpp"
#include "shardring/placement/parts/arcs.hpp"
#include "shardring/placement/range_map.hpp"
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

/// Two distributors whose arcs can be laid over each other.
template <class A, class B>
concept ComparableArcs = SameNodes<A, B> && HasArcs<A> && HasArcs<B> &&
                         std::same_as<typename A::hash_type, typename B::hash_type>;

namespace detail {

template <class Before, class After>
void require_same_hasher(const Before& before, const After& after) {
    if (!detail::same_hasher(before, after)) {
        fail(ErrorCode::different_hashers,
             "the two maps use different hashers or seeds, so their hash ranges say nothing of "
             "keys; use moved_keys or movement");
    }
}

/// Calls `visit(first, last, from, to)` with places in `nodes()`, neighbours merged.
template <class Before, class After, class Visit>
void for_each_moved_arc(const Before& before, const After& after, Visit visit) {
    using Hash = typename Before::hash_type;
    require_same_hasher(before, after);
    const std::vector<NodeIndex> renamed = before.roster().indexes_in(after.roster());
    std::optional<MovedRange<Hash, NodeIndex>> run;
    for_each_common_arc(
        before.arcs(), after.arcs(), [&](Hash first, Hash last, NodeIndex from, NodeIndex to) {
            if (from == no_node || to == no_node || renamed[from] == to) return;
            if (run && run->from == from && run->to == to && run->last + 1 == first) {
                run->last = last;
                return;
            }
            if (run) visit(run->first, run->last, run->from, run->to);
            run = {first, last, from, to};
        });
    if (run) visit(run->first, run->last, run->from, run->to);
}

/// Calls `visit(start, end, from, to)` for each run of keys with one owner on each side, in order.
template <class Key, class Node, class Visit>
void for_each_common_range(const RangeMap<Key, Node>& before, const RangeMap<Key, Node>& after,
                           Visit visit) {
    std::size_t i = 0;
    std::size_t j = 0;
    for (Bound<Key> start; !start.is_highest();) {
        const Bound<Key> old_end = before.chunk_range(i).end;
        const Bound<Key> new_end = after.chunk_range(j).end;
        const Bound<Key>& end = std::min(old_end, new_end);
        visit(start, end, before.chunk_owner(i), after.chunk_owner(j));
        i += old_end == end ? 1U : 0U;
        j += new_end == end ? 1U : 0U;
        start = end;
    }
}

}  // namespace detail

/// Sorted, never wrapping, neighbours with the same `from` and `to` merged. Linear in the arcs.
/// An error for different hashers or seeds.
template <HasArcs Before, ComparableArcs<Before> After>
[[nodiscard]] auto moved_ranges(const Before& before, const After& after) {
    using Hash = typename Before::hash_type;
    std::vector<MovedRange<Hash, typename Before::node_type>> moves;
    detail::for_each_moved_arc(
        before, after, [&](Hash first, Hash last, NodeIndex from, NodeIndex to) {
            moves.push_back({first, last, before.nodes()[from], after.nodes()[to]});
        });
    return moves;
}

template <RangeKey Key, ShardNode Node>
[[nodiscard]] std::vector<MovedKeyRange<Key, Node>> moved_ranges(const RangeMap<Key, Node>& before,
                                                                 const RangeMap<Key, Node>& after) {
    const std::vector<NodeIndex> renamed = before.roster().indexes_in(after.roster());
    std::vector<MovedKeyRange<Key, Node>> moves;
    std::pair previous{no_node, no_node};
    detail::for_each_common_range(
        before, after,
        [&](const Bound<Key>& start, const Bound<Key>& end, NodeIndex from, NodeIndex to) {
            const bool continues = std::exchange(previous, {from, to}) == std::pair{from, to};
            if (from == no_node || to == no_node || renamed[from] == to) return;
            if (continues) {
                moves.back().end = end;
            } else {
                moves.push_back({start, end, before.nodes()[from], after.nodes()[to]});
            }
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
                     "compare the fallbacks, or use moved_keys");
    }
    return shardring::moved_keys(before, after, before.differing_keys(after));
}

/// The fraction of the hash space that changes owner.
template <HasArcs Before, ComparableArcs<Before> After>
[[nodiscard]] double moved_fraction(const Before& before, const After& after) {
    detail::HashCount<typename Before::hash_type> moved;
    detail::for_each_moved_arc(
        before, after,
        [&moved](auto first, auto last, NodeIndex, NodeIndex) { moved.add(first, last); });
    return moved.fraction();
}

/// Exact but for the last, partial cycle of remainders at the top of the hash space.
template <ShardNode Node, KeyHasher Hasher>
[[nodiscard]] double moved_fraction(const Modulo<Node, Hasher>& before,
                                    const Modulo<Node, Hasher>& after) {
    detail::require_same_hasher(before, after);
    if (before.empty() || after.empty()) return 0;
    // Remainders i and j occur together once a cycle if they agree modulo the gcd, else never.
    const std::uint64_t common = std::gcd(before.size(), after.size());
    const std::uint64_t cycle = before.size() / common * after.size();
    const std::vector<NodeIndex> renamed = before.roster().indexes_in(after.roster());
    std::uint64_t staying = 0;
    for (NodeIndex i = 0; i < renamed.size(); ++i)
        staying += renamed[i] != no_node && i % common == renamed[i] % common ? 1U : 0U;
    return detail::ratio(cycle - staying, cycle);
}

}  // namespace shardring
