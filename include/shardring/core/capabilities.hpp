#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "shardring/core/distributor.hpp"
#include "shardring/core/editable.hpp"
#include "shardring/core/hasher.hpp"
#include "shardring/core/roster.hpp"

// What a distributor may do beyond `locate`. Each concept asks for exactly what its callers use.
// A wrapper satisfies them all, and gives `ErrorCode::unsupported` where its content does not.
namespace shardring {

template <class D>
concept Fingerprinted = requires(const D& map) {
    { map.fingerprint() } -> std::same_as<std::uint64_t>;
};

/// Its nodes lie in one array, beside their ids, weights and zones.
template <class D>
concept HasRoster = HasNodes<D> && requires(const D& map) {
    { map.roster() } -> std::same_as<const Roster&>;
    { map.nodes().data() } -> std::convertible_to<const typename D::node_type*>;
};

/// Names several nodes for a key.
template <class D, class Key>
concept Replicating = Distributor<D, Key> && requires(const D& map, const Key& key,
                                                      std::span<const typename D::node_type*> out) {
    {
        map.replicas(key, out, Spread::nodes)
    } -> std::same_as<std::span<const typename D::node_type*>>;
};

/// Says whether a node can take a request, from the node alone or from the node and its zone.
template <class Healthy, class Node>
concept HealthCheck = std::predicate<Healthy&, const Node&> ||
                      std::predicate<Healthy&, const Node&, const std::string&>;

/// Finds another node for a key whose owner is down.
template <class D, class Key>
concept FailsOver = Distributor<D, Key> && requires(const D& map, const Key& key,
                                                    bool (*healthy)(const typename D::node_type&)) {
    { map.locate_if(key, healthy) } -> std::convertible_to<const typename D::node_type*>;
};

/// Ranks its nodes for a hash: `walk` offers their places in `nodes()`, perhaps repeated, until
/// `visit` returns true.
template <class D>
concept Walkable = HasRoster<D> && requires(const D& map, typename D::hash_type hash,
                                            bool (*visit)(NodeIndex)) { map.walk(hash, visit); };

/// Has an order of preference for this key, one way or the other.
template <class D, class Key>
concept RanksNodes = FailsOver<D, Key> || (Walkable<D> && KeyFor<Key, typename D::hasher_type>);

/// Looks a batch of keys up at once.
template <class D, class Keys>
concept LocatesMany =
    requires(const D& map, Keys& keys, std::span<const typename D::node_type*> owners) {
        map.locate_many(keys, owners);
    };

/// Takes a new list of members.
template <class D>
concept HasMembers = std::copy_constructible<D> &&
                     requires(D& map, const std::vector<Member<typename D::node_type>>& members) {
                         {
                             map.members()
                         } -> std::same_as<std::vector<Member<typename D::node_type>>>;
                         {
                             map.set_members(members)
                         } -> std::same_as<MembershipChange<typename D::node_type>>;
                     };

/// Cuts the hash space into arcs, so that shares and moves are known exactly. Arc `i` ends at
/// `arc_last(i)`, included, and starts after the arc before it. Ends never fall, and the last arc
/// ends at the highest hash.
template <class D>
concept HasArcs = HasRoster<D> && requires(const D& map, std::size_t arc) {
    map.hasher();
    { map.arcs().arc_last(arc) } -> std::same_as<typename D::hash_type>;
    { map.arcs().arc_owner(arc) } -> std::same_as<NodeIndex>;
};

/// All hashes of one arc have the same replicas.
template <class D>
concept HasReplicaArcs = HasArcs<D> && requires(const D& map, typename D::hash_type hash,
                                                std::span<const typename D::node_type*> out) {
    map.replicas_of_hash(hash, out, Spread::nodes);
};

/// Lists some keys with their owners, as a `Directory` does.
template <class D>
concept ListsKeys = requires(
    const D& map, void (*visit)(const typename D::key_type&, const typename D::node_type&)) {
    map.for_each_entry(visit);
};

/// Passes every key that it does not list to the map that `inner()` points to, if there is one.
template <class D>
concept Layered = requires(const D& map) {
    { *map.inner() } -> std::convertible_to<const typename D::inner_type&>;
};

/// Two distributors over one type of node, which are matched by id.
template <class A, class B>
concept SameNodes =
    HasNodes<A> && HasNodes<B> && std::same_as<typename A::node_type, typename B::node_type>;

/// Two distributors whose arcs can be laid over each other.
template <class A, class B>
concept ComparableArcs = SameNodes<A, B> && HasArcs<A> && HasArcs<B> &&
                         std::same_as<typename A::hash_type, typename B::hash_type>;

}  // namespace shardring
