#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "shardring/erasure/any_distributor.hpp"
#include "shardring/placement/directory.hpp"
#include "shardring/placement/range_map.hpp"

// Takes any map apart for the overlay: layers of listed keys over a base of arcs or key ranges.
// What a type cannot have comes back as `nullptr_t`, and what an `AnyDistributor` lacks as null.
namespace shardring::detail {

template <class Pointer>
concept Possible = !std::is_null_pointer_v<Pointer>;

/// A map that holds another, or whose kind is known only at run time.
template <class D>
concept Wrapper = is_any<D> || Layered<D>;

template <class D>
constexpr auto key_identity() {
    if constexpr (requires { typename D::key_type; }) {
        return std::type_identity<OwnedKey<typename D::key_type>>{};
    } else if constexpr (Layered<D>) {
        return key_identity<typename D::inner_type>();
    } else {
        return std::type_identity<void>{};
    }
}

/// `void` for a map that hashes any key.
template <class D>
using KeyOf = typename decltype(key_identity<D>())::type;

template <class D>
[[nodiscard]] bool has_layers([[maybe_unused]] const D& map) {
    if constexpr (is_any<D>) {
        return map.erased().layered;
    } else {
        return Layered<D>;
    }
}

/// The map under all layers; null under a directory without a fallback.
template <class D>
[[nodiscard]] auto base_of(const D* map) {
    if constexpr (is_any<D>) {
        while (map != nullptr && has_layers(*map)) map = map->erased().inner.get();
        return map;
    } else if constexpr (Layered<D>) {
        return base_of(map != nullptr ? map->inner() : nullptr);
    } else {
        return map;
    }
}

/// Where a key lies among the arcs of a base that has them.
template <class D, class T>
    requires(is_any<D> || HasArcs<D>)
[[nodiscard]] std::uint64_t hash_in(const D& base, const T& key) {
    if constexpr (is_any<D>) {
        return base.erased().hash(exact_key<typename D::key_type>(key));
    } else {
        return base.hash(key);
    }
}

template <class D>
[[nodiscard]] bool hashes(const D* base) {
    return base != nullptr && signature_of(*base).has_value();
}

/// Visits the listed keys of every layer.
template <class D, class Visit>
void for_each_listed([[maybe_unused]] const D* map, [[maybe_unused]] const Visit& visit) {
    if (map == nullptr) return;
    if constexpr (is_any<D>) {
        map->erased().for_each_entry(visit);
        for_each_listed(map->erased().inner.get(), visit);
    } else if constexpr (Layered<D>) {
        if constexpr (ListsKeys<D>) map->for_each_entry(visit);
        for_each_listed(map->inner(), visit);
    }
}

template <class D>
[[nodiscard]] auto arcs_of([[maybe_unused]] const D& base) {
    if constexpr (is_any<D>) {
        return base.erased().arcs.get();
    } else if constexpr (HasArcs<D>) {
        return &base;
    } else {
        return nullptr;
    }
}

/// Here and below, `arcs` is what `arcs_of` points to.
template <class Arcs>
[[nodiscard]] std::uint64_t highest_hash_of(const Arcs& arcs) {
    if constexpr (HasArcs<Arcs>) {
        return detail::highest_hash(arcs.hasher());
    } else {
        return arcs.highest_hash();
    }
}

template <class Arcs>
[[nodiscard]] std::uint64_t last_hash_of([[maybe_unused]] const Arcs& arcs) {
    if constexpr (HasArcs<Arcs>) {
        return ~typename Arcs::hash_type{0};
    } else {
        return arcs.last_hash();
    }
}

template <class Arcs, class Node>
std::span<const Node*> replicas_at(const Arcs& arcs, std::uint64_t hash, std::span<const Node*> out,
                                   std::optional<Spread> spread) {
    if constexpr (HasArcs<Arcs>) {
        return detail::replicas_of_hash(arcs, hash, out, spread);
    } else {
        return arcs.replicas_of_hash(hash, out, spread);
    }
}

template <class D>
[[nodiscard]] auto ranges_of([[maybe_unused]] const D& base) {
    if constexpr (is_range_map<D>) {
        return &base;
    } else if constexpr (requires {
                             requires is_any<D>;
                             typename RangeMap<KeyOf<D>, typename D::node_type>;
                         }) {
        return base.template target<RangeMap<KeyOf<D>, typename D::node_type>>();
    } else {
        return nullptr;
    }
}

}  // namespace shardring::detail
