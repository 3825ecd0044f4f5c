#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <type_traits>

#include "shardring/planning/overlay.hpp"

namespace shardring {

enum class PartKind { hashes, keys, entry };

namespace detail {

template <class Key>
constexpr auto bound_identity() {
    if constexpr (RangeKey<Key>) {
        return std::type_identity<Bound<Key>>{};
    } else {
        return std::type_identity<Lowest>{};
    }
}

/// The type of key that two maps list or order. Where both only hash, any will do.
template <class Before, class After>
using CommonKey = std::conditional_t<
    !std::is_void_v<KeyOf<Before>>, KeyOf<Before>,
    std::conditional_t<!std::is_void_v<KeyOf<After>>, KeyOf<After>, std::uint64_t>>;

}  // namespace detail

/// A part of any kind of map. `kind` says which of its fields hold.
template <class Key>
struct MapPart {
    PartKind kind = PartKind::hashes;
    /// For `hashes`: both are included, and `share` is their fraction of the hash space. It is
    /// NaN for a hasher that spreads keys unevenly, for which `moved_fraction` is refused.
    std::uint64_t first = 0;
    std::uint64_t last = 0;
    double share = 0;
    /// For `keys`: `start` is included, and `end` is not.
    typename decltype(detail::bound_identity<Key>())::type start{};
    typename decltype(detail::bound_identity<Key>())::type end{};
    /// For `entry`.
    std::optional<Key> key{};
};

namespace detail {

template <class Key>
[[nodiscard]] MapPart<Key> map_part(const HashArc& arc) {
    HashCount count(arc.highest_hash);
    count.add(arc.first, arc.last);
    constexpr double unknown = std::numeric_limits<double>::quiet_NaN();
    return {.first = arc.first,
            .last = arc.last,
            .share = arc.highest_hash != 0 ? count.fraction() : unknown};
}

template <class Key>
[[nodiscard]] MapPart<Key> map_part(const KeyRange<Key>& range) {
    return {.kind = PartKind::keys, .start = range.start, .end = range.end};
}

template <class Key>
[[nodiscard]] MapPart<Key> map_part(const ListedKey<Key>& entry) {
    return {.kind = PartKind::entry, .key = entry.key};
}

/// For an arc or a key range of `map`.
template <class D, class Key, class T>
[[nodiscard]] bool starts_at_or_before(const D& map, const MapPart<Key>& part, const T& key) {
    if constexpr (is_any<D>) {
        const auto& exact = exact_key<typename D::key_type>(key);
        if (part.kind == PartKind::hashes) return part.first <= map.erased().hash(exact);
        if constexpr (RangeKey<Key>) return part.start.compare_key(exact) <= 0;
    } else if constexpr (HasArcs<D>) {
        return part.first <= map.hash(key);
    } else if constexpr (is_range_map<D>) {
        return part.start.compare_key(key) <= 0;
    }
    return true;
}

/// Adds `next` to `part` if it starts where that ends.
template <class Key>
bool extend(MapPart<Key>& part, const MapPart<Key>& next) {
    if (next.kind == PartKind::hashes && part.last + 1 == next.first) {
        part.last = next.last;
        part.share += next.share;
        return true;
    }
    if constexpr (RangeKey<Key>) {
        if (next.kind == PartKind::keys && part.end == next.start) {
            part.end = next.end;
            return true;
        }
    }
    return false;
}

}  // namespace detail
}  // namespace shardring
