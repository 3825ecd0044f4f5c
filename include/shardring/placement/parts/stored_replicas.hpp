#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "shardring/core/forwarding.hpp"
#include "shardring/core/hash_argument.hpp"
#include "shardring/core/hasher.hpp"
#include "shardring/core/limits.hpp"

namespace shardring {
namespace detail {

inline void check_table_size(std::size_t count, std::size_t replicas) {
    check_limit(std::uint64_t{checked_count(count, limits::slots, "partitions")} *
                    checked_count(replicas, 16, "replicas"),
                limits::slots, "partitions times replicas");
}

}  // namespace detail

/// The replicas of a `Slotted` scheme that keeps a table for each, as its `options()` say.
template <class Derived, ShardNode Node, KeyHasher Hasher>
class StoredReplicas {
public:
    /// Up to `count` distinct nodes; the first is `locate(key)`. An error for more replicas, or
    /// another spread, than the options provide.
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

    [[nodiscard]] std::span<const Node*> replicas_of_hash(HashAsWideAs<HashOf<Hasher>> key_hash,
                                                          std::span<const Node*> out,
                                                          std::optional<Spread> spread = {}) const {
        const std::size_t wanted =
            std::min<std::size_t>(out.size(), self().roster().weighted_size());
        const auto backups = self().backups();
        if (wanted > backups.size() + 1 ||
            (wanted > 1 && spread && *spread != self().options().spread.value_or(*spread)))
            refuse(wanted);
        const std::uint32_t slot = self().arcs().slot_of(key_hash);
        for (std::size_t i = 0; i < wanted; ++i)
            out[i] =
                self().nodes().data() + (i == 0 ? self().arcs() : backups[i - 1]).arc_owner(slot);
        return out.first(wanted);
    }

protected:
    [[nodiscard]] detail::Refusal refuse_zones(const Roster& next) const {
        const auto built = self().options();
        if (built.spread || built.replicas == 1 || next.zone_count() < 2) return {};
        return detail::unnamed_spread("build the table with a spread");
    }

private:
    [[nodiscard]] const Derived& self() const noexcept {
        return static_cast<const Derived&>(*this);
    }

    [[noreturn, gnu::noinline]] void refuse(std::size_t wanted) const {
        const auto built = self().options();
        detail::fail(ErrorCode::unsupported, "this map of kind ", detail::quote(Derived::kind),
                     " was built with .replicas = ", built.replicas,
                     " and Spread::", built.spread == Spread::zones ? "zones" : "nodes",
                     "; build it for the ", wanted, " replicas and the spread that you ask for");
    }
};

}  // namespace shardring
