#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>

#include "shardring/core/forwarding.hpp"
#include "shardring/core/hash_argument.hpp"
#include "shardring/core/hasher.hpp"
#include "shardring/core/node_set.hpp"
#include "shardring/util/lifetime.hpp"

namespace shardring {
namespace detail {

/// The order of preference of a scheme that has only owners: the owners of further hashes, drawn
/// from the key's own, so that a failed node's keys spread over the rest. docs/mapping.md has it.
template <class D, std::predicate<NodeIndex> Visit>
void walk_probes(const D& map, typename D::hash_type hash, Visit& visit) {
    using Hash = typename D::hash_type;
    for (std::uint64_t probe = 1; probe <= 8 * std::uint64_t{map.roster().weighted_size()};
         ++probe) {
        const std::uint64_t drawn = mix(hash + probe * 0x9e3779b97f4a7c15);
        if (visit(map.owner_index(static_cast<Hash>(drawn >> (64 - 8 * sizeof(Hash)))))) return;
    }
    for (NodeIndex node = 0; node < map.size(); ++node) {
        if (map.roster()[node].weight != 0 && visit(node)) return;
    }
}

}  // namespace detail

/// Failover, from `Derived::owner_index(hash)` and `Derived::walk(hash, visit)`.
template <class Derived, ShardNode Node, KeyHasher Hasher>
class FailoverQueries {
public:
    /// The first node in the key's order of preference that is `healthy`; nullptr when none is.
    /// `healthy` is asked about each node at most once, and first about the owner.
    template <KeyFor<Hasher> Key, HealthCheck<Node> Healthy>
    [[nodiscard]] const Node* locate_if(const Key& key,
                                        Healthy&& healthy) const SHARDRING_LIFETIMEBOUND {
        return locate_hash_if(self().hash(key), healthy);
    }

    /// The same for a key that is hashed already.
    template <HealthCheck<Node> Healthy>
    [[nodiscard]] const Node* locate_hash_if(HashAsWideAs<HashOf<Hasher>> hash,
                                             Healthy&& healthy) const SHARDRING_LIFETIMEBOUND {
        const NodeIndex owner = self().owner_index(hash);
        const auto accepts = [&](NodeIndex node) {
            return detail::is_healthy(self(), healthy, self().nodes()[node]);
        };
        return self().node_at(
            owner == no_node || accepts(owner) ? owner : self().stand_in(hash, owner, accepts));
    }

protected:
    /// The best node but `owner` that `accepts`, or `no_node`.
    template <std::predicate<NodeIndex> Accepts>
    [[nodiscard]] NodeIndex stand_in(HashOf<Hasher> hash, NodeIndex owner,
                                     const Accepts& accepts) const {
        detail::NodeSet asked(self().size());
        asked.insert(owner);
        NodeIndex found = no_node;
        self().walk(hash, [&](NodeIndex node) {
            if (asked.insert(node) && accepts(node)) found = node;
            return found != no_node || asked.size() == self().size();
        });
        return found;
    }

private:
    [[nodiscard]] const Derived& self() const noexcept {
        return static_cast<const Derived&>(*this);
    }
};

}  // namespace shardring
