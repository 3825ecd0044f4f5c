#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "shardring/core/capabilities.hpp"
#include "shardring/core/hash_argument.hpp"
#include "shardring/core/hash_space.hpp"
#include "shardring/core/roster.hpp"

namespace shardring {

/// The hashes from `first` to `last`, both included.
template <std::unsigned_integral Hash>
struct HashRange {
    Hash first;
    Hash last;

    [[nodiscard]] constexpr bool contains(HashAsWideAs<Hash> hash) const noexcept {
        return first <= hash && hash <= last;
    }
    friend bool operator==(const HashRange&, const HashRange&) = default;
};

namespace detail {

/// Adds up runs of hashes exactly, although all of them together do not fit in 64 bits.
class HashCount {
public:
    /// No key has a hash past `highest`, so those do not count.
    explicit HashCount(std::uint64_t highest) : highest_(highest) {}

    void add(std::uint64_t first, std::uint64_t last) {
        if (first > highest_) return;
        less_one_ += std::min(last, highest_) - first + (any_ ? 1U : 0U);
        any_ = true;
    }

    [[nodiscard]] double fraction() const {
        const double all = static_cast<double>(highest_) + 1;
        return any_ ? (static_cast<double>(less_one_) + 1) / all : 0;
    }

private:
    std::uint64_t highest_;
    std::uint64_t less_one_ = 0;
    bool any_ = false;
};

/// Calls `visit(first, last, owner in a, owner in b)` for each run of hashes that lies in one arc
/// of each, in order. Linear in the arcs.
template <class A, class B, std::unsigned_integral Hash, class Visit>
void for_each_common_arc(const A& a, const B& b, Hash highest, Visit visit) {
    std::size_t i = 0;
    std::size_t j = 0;
    for (Hash first = 0;;) {
        // Skips the empty arcs of colliding points too.
        while (a.arc_last(i) < first) ++i;
        while (b.arc_last(j) < first) ++j;
        const Hash last = std::min<Hash>(a.arc_last(i), b.arc_last(j));
        visit(first, last, a.arc_owner(i), b.arc_owner(j));
        if (last == highest) return;
        first = last + 1;
    }
}

}  // namespace detail

/// Exact shares and ranges, from `Derived::arcs()`. Each call is linear in the arcs.
template <class Derived, ShardNode Node, std::unsigned_integral Hash>
class ArcQueries {
public:
    /// The fraction of the hash space that each node owns, in the order of `nodes()`. That space
    /// is what the hasher's values fill; an error if they fill none evenly.
    [[nodiscard]] std::vector<double> shares() const {
        const detail::HashCount none(detail::measurable(detail::highest_hash(self().hasher())));
        std::vector<detail::HashCount> counts(self().size(), none);
        for_each_arc([&](Hash first, Hash last, NodeIndex owner) {
            if (owner != no_node) counts[owner].add(first, last);
        });
        std::vector<double> fractions;
        fractions.reserve(counts.size());
        for (const auto& count : counts) fractions.push_back(count.fraction());
        return fractions;
    }

    template <NodeName<Node> Name>
    [[nodiscard]] double share(const Name& name) const {
        const NodeIndex node = self().index_of(name);
        return shares()[node];
    }

    /// The hashes that a node owns: sorted, never wrapping, neighbours merged.
    template <NodeName<Node> Name>
    [[nodiscard]] std::vector<HashRange<Hash>> ranges(const Name& name) const {
        const NodeIndex node = self().index_of(name);
        std::vector<HashRange<Hash>> owned;
        for_each_arc([&](Hash first, Hash last, NodeIndex owner) {
            if (owner != node) return;
            if (!owned.empty() && owned.back().last + 1 == first) {
                owned.back().last = last;
            } else {
                owned.push_back({first, last});
            }
        });
        return owned;
    }

private:
    [[nodiscard]] const Derived& self() const noexcept {
        return static_cast<const Derived&>(*this);
    }

    template <class Visit>
    void for_each_arc(Visit visit) const {
        detail::for_each_common_arc(
            self().arcs(), self().arcs(), std::numeric_limits<Hash>::max(),
            [&](Hash first, Hash last, NodeIndex owner, NodeIndex) { visit(first, last, owner); });
    }
};

}  // namespace shardring
