#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <vector>

#include "shardring/planning/map_part.hpp"

namespace shardring {

struct Replication {
    /// At most 16.
    std::size_t copies = 1;
    /// Without one, a layout takes its map's own, and refuses a map that has none and several
    /// zones.
    std::optional<Spread> spread{};
};

namespace limits {
inline constexpr std::uint32_t copies = 16;
}  // namespace limits

namespace detail {

template <class D>
constexpr auto part_identity() {
    if constexpr (is_range_map<D>) {
        return std::type_identity<KeyRange<typename D::key_type>>{};
    } else if constexpr (is_directory<D>) {
        return std::type_identity<typename D::key_type>{};
    } else if constexpr (HasArcs<D>) {
        return std::type_identity<HashRange<typename D::hash_type>>{};
    } else {
        return std::type_identity<HashRange<std::uint64_t>>{};
    }
}

/// Leaves out a part of a kind that the list cannot hold.
template <class Part, class Key>
void append_part(std::vector<Part>& parts, const MapPart<Key>& part) {
    if constexpr (std::same_as<Part, Key>) {
        parts.push_back(*part.key);
    } else if constexpr (requires { Part::start; }) {
        parts.push_back({part.start, part.end});
    } else if (part.kind == PartKind::hashes) {
        using Hash = decltype(Part::first);
        parts.push_back({static_cast<Hash>(part.first), static_cast<Hash>(part.last)});
    }
}

}  // namespace detail

/// Keys that go from one set of holders to another, and are cut over together.
template <HasNodes D>
struct Transfer {
    using Node = typename D::node_type;
    using Part = typename decltype(detail::part_identity<D>())::type;

    /// From 1.
    std::uint32_t id = 0;
    /// The holders before and after, ordered by id.
    std::vector<Node> sources;
    std::vector<Node> targets;
    std::vector<Node> gains;
    std::vector<Node> losses;
    /// Its hash ranges, key ranges or tenants. Empty where one kind of part cannot describe it, as
    /// in a change of strategy or of a directory's fallback; then only `transfer_of` tells.
    std::vector<Part> parts;
};

}  // namespace shardring
