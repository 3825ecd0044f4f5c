#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "shardring/compat/parts/envoy_hosts.hpp"

namespace shardring {
namespace detail {

/// Appleby's MurmurHash64A.
[[nodiscard]] inline std::uint64_t murmur_64a(std::string_view bytes, std::uint64_t seed) {
    constexpr std::uint64_t factor = 0xc6a4a7935bd1e995;
    const auto fold = [](std::uint64_t word) { return word ^ (word >> 47); };
    std::uint64_t hash = seed ^ (bytes.size() * factor);
    for (; bytes.size() >= 8; bytes.remove_prefix(8))
        hash = (hash ^ (fold(read_little_endian<std::uint64_t>(bytes.data()) * factor) * factor)) *
               factor;
    if (!bytes.empty()) hash = (hash ^ read_tail(bytes)) * factor;
    return fold(fold(hash) * factor);
}

}  // namespace detail

namespace compat {

enum class EnvoyHashFunction { xx_hash, murmur_hash_2 };

struct EnvoyRingOptions {
    std::uint64_t min_ring_size = 1024;
    std::uint64_t max_ring_size = 8388608;
    /// For the points. Requests are hashed with XXH64 either way.
    EnvoyHashFunction hash_function = EnvoyHashFunction::xx_hash;
};

using EnvoyRingHash = Continuum<std::string, EnvoyHasher>;

/// Envoy's ring hash over the usable hosts, in Envoy's order, which matters.
///
/// An `EnvoyHost` is `{label, weight = 1}`. Its label is its `hash_key` metadata, else its host
/// name if Envoy hashes by that, else "ip:port". An `EnvoyLocality` has `hosts` and a `weight` of
/// its own, which is 1 by default.
[[nodiscard]] inline EnvoyRingHash envoy_ring_hash(const std::vector<EnvoyLocality>& localities,
                                                   const EnvoyRingOptions& options = {}) {
    using detail::Binary64;
    detail::checked_count(options.max_ring_size, 8388608, "points as max_ring_size");
    detail::checked_count(options.min_ring_size, static_cast<std::uint32_t>(options.max_ring_size),
                          "points as min_ring_size");
    detail::EnvoyBuilder builder;
    const std::vector<detail::EnvoyShare> shares = detail::envoy_shares(localities, builder);
    Binary64 lightest(1);
    for (const detail::EnvoyShare& share : shares) lightest = std::min(lightest, share.weight);
    const Binary64 scale =
        std::min(Binary64((lightest * Binary64(options.min_ring_size)).ceil()) / lightest,
                 Binary64(options.max_ring_size));

    Binary64 goal;
    for (const detail::EnvoyShare& share : shares) {
        const std::uint64_t made = goal.ceil();
        goal = goal + scale * share.weight;
        builder.begin_points(share.node, goal.ceil() - made);
        for (std::uint64_t i = 0; i < goal.ceil() - made; ++i) {
            const std::string label = detail::concat(share.label, "_", i);
            builder.add_point(options.hash_function == EnvoyHashFunction::xx_hash
                                  ? Xxh64{}(label)
                                  : detail::murmur_64a(label, 0xc70f6907));
        }
    }
    return builder.build();
}

/// The same without localities. A template, so that a braced list always means localities.
template <std::same_as<EnvoyHost> Host>
[[nodiscard]] EnvoyRingHash envoy_ring_hash(const std::vector<Host>& hosts,
                                            const EnvoyRingOptions& options = {}) {
    return envoy_ring_hash(std::vector{EnvoyLocality{hosts}}, options);
}

/// The host of retry number `attempt` (0 is the first try), or nullptr.
[[nodiscard]] inline const std::string* envoy_retry(const EnvoyRingHash& ring, std::uint64_t hash,
                                                    std::uint32_t attempt) {
    const auto& points = ring.arcs();
    if (points.size() == 0) return nullptr;
    return ring.node_at(
        points.owners()[(points.point_of(hash) + attempt % points.size()) % points.size()]);
}

}  // namespace compat
}  // namespace shardring
