#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <optional>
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
    /// Up to `count` distinct nodes, most preferred first; the first is `locate(key)`. Where the
    /// nodes have several zones, the spread must be named.
    template <KeyFor<Hasher> Key>
    [[nodiscard]] std::vector<Node> replicas(const Key& key, std::size_t count,
                                             std::optional<Spread> spread = {}) const {
        return detail::copy_picked<Node>(
            std::min(count, self().size()),
            [&](std::span<const Node*> out) { return replicas(key, out, spread); });
    }

    /// The same without allocating. Returns the part of `out` that it filled.
    template <KeyFor<Hasher> Key>
    std::span<const Node*> replicas(const Key& key, std::span<const Node*> out,
                                    std::optional<Spread> spread = {}) const {
        return replicas_of_hash(self().hash(key), out, spread);
    }

    [[nodiscard]] std::span<const Node*> replicas_of_hash(HashAsWideAs<HashOf<Hasher>> hash,
                                                          std::span<const Node*> out,
                                                          std::optional<Spread> spread = {}) const {
        const Roster& roster = self().roster();
        const Node* nodes = self().nodes().data();
        const std::size_t wanted = std::min<std::size_t>(out.size(), roster.weighted_size());
        const bool by_zone = spread == Spread::zones && roster.zones_larger_than(0) > 1;
        if (!spread && out.size() > 1 && roster.zone_count() > 1) detail::refuse_to_pick_spread();
        if (wanted == 0) return {};
        if (by_zone) return out.first(pick_by_zone(hash, out.first(wanted)));
        std::size_t filled = 0;
        self().walk(hash, [&](NodeIndex candidate) {
            bool taken = false;
            for (std::size_t i = 0; i < filled; ++i) taken = taken || out[i] == nodes + candidate;
            if (!taken) out[filled++] = nodes + candidate;
            return filled == wanted;
        });
        return out.first(filled);
    }

private:
    /// Each round takes the first unused node of every zone that still has one.
    [[gnu::noinline]] std::size_t pick_by_zone(HashOf<Hasher> hash,
                                               std::span<const Node*> out) const {
        const Roster& roster = self().roster();
        const Node* nodes = self().nodes().data();
        std::size_t filled = 0;
        for (std::size_t round = 0; filled < out.size(); ++round) {
            const std::size_t start = filled;
            const std::size_t end =
                std::min<std::size_t>(out.size(), start + roster.zones_larger_than(round));
            const auto take = [&](NodeIndex candidate) {
                for (std::size_t i = 0; i < filled; ++i) {
                    const auto taken = static_cast<NodeIndex>(out[i] - nodes);
                    if (taken == candidate ||
                        (i >= start && roster.zone_of(taken) == roster.zone_of(candidate)))
                        return false;
                }
                out[filled++] = nodes + candidate;
                return true;
            };
            walk_round(hash, round, take, [&] { return filled == end; });
            if (filled == start) break;  // the other nodes have no points
        }
        return filled;
    }

    template <class Take, class IsDone>
    void walk_round(HashOf<Hasher> hash, [[maybe_unused]] std::size_t round, const Take& take,
                    const IsDone& is_done) const {
        if constexpr (requires { self().rare_zones(); }) {
            if (const auto& rare = self().rare_zones(); rare.exists() && round == 0) {
                std::size_t common = rare.common_zones();
                self().walk(hash, [&](NodeIndex node) {
                    common -= take(node) && rare.is_common(self().roster().zone_of(node)) ? 1U : 0U;
                    return common == 0 || is_done();
                });
                if (!is_done())
                    rare.walk(self().arcs().point_of(hash), [&](std::uint32_t point) {
                        return take(self().arcs().owners()[point]) && is_done();
                    });
                return;
            }
        }
        self().walk(hash, [&](NodeIndex node) { return take(node) && is_done(); });
    }

    [[nodiscard]] const Derived& self() const noexcept {
        return static_cast<const Derived&>(*this);
    }
};

}  // namespace shardring
