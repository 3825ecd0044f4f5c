#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "shardring/core/capabilities.hpp"

// Each capability as a call that takes any distributor, for the wrappers and the planners.
namespace shardring::detail {

/// The scheme's name in saved maps and in errors.
template <class D>
[[nodiscard]] std::string_view kind_name([[maybe_unused]] const D& map) {
    if constexpr (requires { std::string_view(map.kind()); }) {
        return map.kind();
    } else if constexpr (requires { std::string_view(D::kind); }) {
        return D::kind;
    } else if constexpr (Layered<D>) {
        return kind_name(*map.inner());
    } else {
        return "custom";
    }
}

[[noreturn]] inline void refuse_call(std::string_view kind, std::string_view call) {
    fail(ErrorCode::unsupported, "a map of kind ", quote(kind), " does not support ", call);
}

/// The nodes where they lie in one array that the map keeps; else empty.
template <HasNodes D>
[[nodiscard]] std::span<const typename D::node_type> node_array([[maybe_unused]] const D& map) {
    using Nodes = decltype(map.nodes());
    if constexpr (std::ranges::borrowed_range<Nodes> &&
                  std::convertible_to<Nodes, std::span<const typename D::node_type>>) {
        return map.nodes();
    } else {
        return {};
    }
}

/// `no_node` for a pointer that is not into `nodes`.
template <class Node>
[[nodiscard]] NodeIndex place_in(std::span<const Node> nodes, const Node* node) {
    const std::uintptr_t offset =
        reinterpret_cast<std::uintptr_t>(node) - reinterpret_cast<std::uintptr_t>(nodes.data());
    return offset < nodes.size_bytes() ? static_cast<NodeIndex>(offset / sizeof(Node)) : no_node;
}

/// A pointer into `nodes()` needs no search by id.
template <HasNodes D>
[[nodiscard]] decltype(auto) zone_at(const D& map, const typename D::node_type& node) {
    if constexpr (HasRoster<D>) {
        const NodeIndex place = place_in(node_array(map), &node);
        return (
            map.roster()[place != no_node ? place : map.roster().require(shardring::node_id(node))]
                .zone);
    } else if constexpr (requires { map.erased().roster; }) {
        const NodeIndex place = place_in(map.nodes(), &node);
        const Roster* roster = map.erased().roster;
        return roster != nullptr && place != no_node ? std::string((*roster)[place].zone)
                                                     : map.zone(node);
    } else if constexpr (Layered<D>) {
        return zone_at(*map.inner(), node);
    } else {
        return zone_of(map, node);
    }
}

template <HasNodes D, HealthCheck<typename D::node_type> Healthy>
[[nodiscard]] bool is_healthy([[maybe_unused]] const D& map, Healthy& healthy,
                              const typename D::node_type& node) {
    if constexpr (std::predicate<Healthy&, const typename D::node_type&>) {
        return static_cast<bool>(healthy(node));
    } else {
        return static_cast<bool>(healthy(node, zone_at(map, node)));
    }
}

template <HasNodes D, class Key, std::predicate<const typename D::node_type&> Healthy>
[[nodiscard]] const typename D::node_type* locate_if(const D& map, [[maybe_unused]] const Key& key,
                                                     [[maybe_unused]] const Healthy& healthy) {
    if constexpr (FailsOver<D, Key>) {
        return map.locate_if(key, healthy);
    } else if constexpr (Walkable<D>) {
        const typename D::node_type* found = nullptr;
        map.walk(map.hash(key), [&](NodeIndex node) {
            if (healthy(map.nodes()[node])) found = &map.nodes()[node];
            return found != nullptr;
        });
        return found;
    } else {
        refuse_call(kind_name(map), "locate_if");
    }
}

/// The same for either form of predicate.
template <HasNodes D, class Key, HealthCheck<typename D::node_type> Healthy>
[[nodiscard]] const typename D::node_type* locate_healthy(const D& map, const Key& key,
                                                          Healthy& healthy) {
    if constexpr (requires { map.erased(); } || Layered<D>) {
        return map.locate_if(key, healthy);  // it finds zones faster than we can
    } else {
        return detail::locate_if(map, key, [&](const typename D::node_type& node) {
            return is_healthy(map, healthy, node);
        });
    }
}

/// The spread that a map was built with, if any.
template <class D>
[[nodiscard]] std::optional<Spread> own_spread([[maybe_unused]] const D& map) {
    if constexpr (requires { map.erased().spread; }) {
        return map.erased().spread;
    } else if constexpr (requires { std::optional<Spread>(map.options().spread); }) {
        return map.options().spread;
    } else if constexpr (requires { Spread{D::fixed_spread}; }) {
        return D::fixed_spread;
    } else if constexpr (Layered<D>) {
        return map.inner() != nullptr ? own_spread(*map.inner()) : std::nullopt;
    } else {
        return std::nullopt;
    }
}

template <class D>
[[nodiscard]] bool has_several_zones([[maybe_unused]] const D& map) {
    if constexpr (HasRoster<D>) {
        return map.roster().zone_count() > 1;
    } else if constexpr (requires { map.erased().roster; }) {
        const auto& held = map.erased();
        return held.roster != nullptr ? held.roster->zone_count() > 1
                                      : held.inner && has_several_zones(*held.inner);
    } else if constexpr (Layered<D>) {
        return map.inner() != nullptr && has_several_zones(*map.inner());
    } else {
        return false;
    }
}

[[nodiscard]] inline Error unnamed_spread(std::string_view cure) {
    return error_of(ErrorCode::bad_argument,
                    {"this map has several zones, so ", cure,
                     ": Spread::zones (--by-zone) keeps the copies in different zones, and "
                     "Spread::nodes (--by-node) ignores zones"});
}

[[noreturn]] inline void refuse_to_pick_spread() { raise(unnamed_spread("name a spread")); }

/// The one that was asked for, else the map's own, else the only one that there is.
template <class D>
[[nodiscard]] Spread spread_for(const D& map, std::size_t copies, std::optional<Spread> asked) {
    if (!asked) asked = own_spread(map);
    if (!asked && copies > 1 && has_several_zones(map)) refuse_to_pick_spread();
    return asked.value_or(Spread::nodes);
}

template <HasNodes D, class Key>
std::span<const typename D::node_type*> replicas(
    const D& map, [[maybe_unused]] const Key& key,
    [[maybe_unused]] std::span<const typename D::node_type*> out,
    [[maybe_unused]] std::optional<Spread> spread) {
    if constexpr (requires { map.replicas(key, out, spread); }) {
        return map.replicas(key, out, spread);
    } else if constexpr (Replicating<D, Key>) {
        return map.replicas(key, out, spread_for(map, out.size(), spread));
    } else {
        refuse_call(kind_name(map), "replicas");
    }
}

template <HasArcs D>
std::span<const typename D::node_type*> replicas_of_hash(
    const D& map, std::uint64_t wide_hash,
    [[maybe_unused]] std::span<const typename D::node_type*> out,
    [[maybe_unused]] std::optional<Spread> spread) {
    [[maybe_unused]] const auto hash = static_cast<typename D::hash_type>(wide_hash);
    if constexpr (HasReplicaArcs<D>) {
        return map.replicas_of_hash(hash, out, spread_for(map, out.size(), spread));
    } else {
        refuse_call(kind_name(map), "replicas");
    }
}

/// The nodes that hold `key`, as many as fit in `out`. Every map can name one.
template <HasNodes D, class Key>
std::span<const typename D::node_type*> holders(const D& map, const Key& key,
                                                std::span<const typename D::node_type*> out,
                                                std::optional<Spread> spread) {
    if (out.size() != 1) return detail::replicas(map, key, out, spread);
    out[0] = map.try_locate(key);
    return out.first(out[0] != nullptr ? 1 : 0);
}

/// Copies of the nodes that `fill` writes into a span of `count` pointers.
template <class Node, class Fill>
[[nodiscard]] std::vector<Node> copy_picked(std::size_t count, Fill fill) {
    std::vector<const Node*> pointers(count);
    std::vector<Node> picked;
    for (const Node* node : fill(std::span<const Node*>(pointers))) picked.push_back(*node);
    return picked;
}

inline void check_batch(std::size_t keys, std::size_t owners) {
    if (owners < keys)
        fail(ErrorCode::bad_argument, "locate_many has ", keys, " keys but room for ", owners,
             " owners");
}

template <HasNodes D, std::ranges::sized_range Keys>
void locate_many(const D& map, Keys& keys, std::span<const typename D::node_type*> owners) {
    if constexpr (LocatesMany<D, Keys>) {
        map.locate_many(keys, owners);
    } else {
        check_batch(static_cast<std::size_t>(std::ranges::size(keys)), owners.size());
        auto owner = owners.begin();
        for (const auto& key : keys) *owner++ = map.try_locate(key);
    }
}

/// Calls `visit(key, its owner in each map)`, in batches where the keys lie in an array.
template <class Keys, class Visit, HasNodes... D>
void for_each_owner(Keys& keys, const Visit& visit, const D&... maps) {
    if constexpr (std::ranges::contiguous_range<Keys> && std::ranges::sized_range<Keys>) {
        constexpr std::size_t batch = 256;
        const auto count = static_cast<std::size_t>(std::ranges::size(keys));
        for (std::size_t done = 0; done < count; done += batch) {
            const std::span<const std::ranges::range_value_t<Keys>> part(
                std::ranges::data(keys) + done, std::min(batch, count - done));
            const auto owners_in = [&part]<class Map>(const Map& map) {
                std::array<const typename Map::node_type*, batch> owners;
                detail::locate_many(map, part, std::span<const typename Map::node_type*>(owners));
                return owners;
            };
            [&](const auto&... owners) {
                for (std::size_t i = 0; i < part.size(); ++i) visit(part[i], owners[i]...);
            }(owners_in(maps)...);
        }
    } else {
        for (const auto& key : keys) visit(key, maps.try_locate(key)...);
    }
}

template <HasNodes D>
[[nodiscard]] std::vector<Member<typename D::node_type>> members_of(const D& map) {
    if constexpr (HasMembers<D>) {
        return map.members();
    } else {
        std::vector<Member<typename D::node_type>> members;
        for (const auto& node : map.nodes())
            members.emplace_back(node, MemberOptions{weight_of(map, node), zone_of(map, node)});
        return members;
    }
}

}  // namespace shardring::detail
