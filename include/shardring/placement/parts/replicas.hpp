#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <span>
#include <vector>

#include "shardring/core/forwarding.hpp"
#include "shardring/core/hasher.hpp"
#include "shardring/core/roster.hpp"
#include "shardring/placement/parts/failover.hpp"

namespace shardring {

/// Replicas and failover, from `Derived::walk(hash, visit)`. That offers node indexes in the key's
/// order of preference, perhaps repeated, until `visit` returns true or one lap is done.
template <class Derived, ShardNode Node, KeyHasher Hasher>
class PreferenceQueries : public FailoverQueries<Derived, Node, Hasher> {
public:
    /// Up to `count` distinct nodes, most preferred first; the first is `locate(key)`.
    template <KeyFor<Hasher> Key>
    [[nodiscard]] std::vector<Node> replicas(const Key& key, std::size_t count,
                                             Spread spread = Spread::nodes) const {
        return detail::copy_picked<Node>(
            std::min(count, self().size()),
            [&](std::span<const Node*> out) { return replicas(key, out, spread); });
    }

    /// The same without allocating. Returns the part of `out` that it filled.
    template <KeyFor<Hasher> Key>
    std::span<const Node*> replicas(const Key& key, std::span<const Node*> out,
                                    Spread spread = Spread::nodes) const {
        return replicas_of_hash(self().hash(key), out, spread);
    }

    [[nodiscard]] std::span<const Node*> replicas_of_hash(HashOf<Hasher> hash,
                                                          std::span<const Node*> out,
                                                          Spread spread = Spread::nodes) const {
        const Roster& roster = self().roster();
        const Node* nodes = self().nodes().data();
        const std::size_t wanted = std::min(out.size(), self().size());
        const bool by_zone = spread == Spread::zones && roster.zones_larger_than(0) > 1;
        std::size_t filled = 0;
        // Each round takes the first unused node of every zone that still has one.
        for (std::size_t round = 0; filled < wanted; ++round) {
            const std::size_t start = filled;
            const std::size_t end =
                by_zone ? std::min<std::size_t>(wanted, start + roster.zones_larger_than(round))
                        : wanted;
            self().walk(hash, [&](NodeIndex candidate) {
                for (std::size_t i = 0; i < filled; ++i) {
                    const auto taken = static_cast<NodeIndex>(out[i] - nodes);
                    if (taken == candidate || (by_zone && i >= start &&
                                               roster.zone_of(taken) == roster.zone_of(candidate)))
                        return false;
                }
                out[filled++] = nodes + candidate;
                return filled == end;
            });
            if (filled == start || !by_zone) break;  // the other nodes have no points
        }
        return out.first(filled);
    }

private:
    [[nodiscard]] const Derived& self() const noexcept {
        return static_cast<const Derived&>(*this);
    }
};

}  // namespace shardring
