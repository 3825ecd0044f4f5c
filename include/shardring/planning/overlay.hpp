#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "shardring/placement/parts/arcs.hpp"
#include "shardring/planning/map_layers.hpp"

// What differs between two maps. Every exact diff and every migration plan comes from here.
namespace shardring {

/// The hashes from `first` to `last`, both included.
struct HashArc {
    std::uint64_t first;
    std::uint64_t last;
    /// The hasher spreads keys evenly from 0 to here, which may be short of `last`. It is 0 for a
    /// hasher that spreads them unevenly.
    std::uint64_t highest_hash;
};

/// A key that a directory lists. It is an exception to the arc or range that it lies in.
template <class Key>
struct ListedKey {
    const Key& key;
};

/// The nodes that hold a part, the owner first; empty if it has none.
template <ShardNode Node>
using Holders = std::span<const Node* const>;

/// Compare the owners.
struct Owners {};

/// Compare the sets of holders.
struct Copies {
    std::size_t count = 1;
    /// By default, each map's own.
    std::optional<Spread> spread{};
    /// Also visit the parts whose holders stay the same.
    bool unchanged_too = false;
};

/// Whether two maps could be compared without keys.
enum class Overlay { exact, different_hashers, unrelated };

namespace detail {

/// Whether two sets of holders are the same nodes.
template <class Node, class SameNode>
[[nodiscard]] bool same_holders(Holders<Node> from, Holders<Node> to, const SameNode& same_node) {
    std::size_t matched = 0;
    for (const Node* old_node : from) {
        for (const Node* new_node : to) matched += same_node(old_node, new_node) ? 1U : 0U;
    }
    return matched == from.size() && matched == to.size();
}

template <class Before, class After, class What, class Visit>
class Overlayer {
    using Node = typename Before::node_type;
    static constexpr bool with_copies = std::same_as<What, Copies>;

public:
    Overlayer(const Before& before, const After& after, const What& what, Visit& visit)
        : before_(before), after_(after), visit_(visit) {
        if constexpr (with_copies) {
            copies_ = what;
            const auto nodes = std::max(std::ranges::distance(before.nodes()),
                                        std::ranges::distance(after.nodes()));
            // At least 2 stay 2, so that a map without replicas is refused at any size.
            copies_.count =
                std::min(what.count, std::max<std::size_t>(2, static_cast<std::size_t>(nodes)));
            buffers_ = {pointers_.allocate(2 * copies_.count), 2 * copies_.count};
        }
    }

    Overlay run() {
        const Overlay result = bases(base_of(&before_), base_of(&after_));
        if constexpr (!std::is_void_v<Key> && (Wrapper<Before> || Wrapper<After>)) {
            if (result == Overlay::exact) entries<Key>();
        }
        return result;
    }

private:
    using Key = std::conditional_t<std::is_void_v<KeyOf<Before>>, KeyOf<After>, KeyOf<Before>>;

    template <class A, class B>
    Overlay bases(const A* a, const B* b) {
        if (a == nullptr || b == nullptr)
            return a == nullptr && b == nullptr ? Overlay::exact : Overlay::unrelated;
        bool equal = false;
        if constexpr (std::same_as<A, B> && (Wrapper<Before> || Wrapper<After>)) {
            equal = a == b;
            if constexpr (std::equality_comparable<A>) {
                equal = equal || *a == *b;
            } else if constexpr (Fingerprinted<A>) {
                equal = equal || a->fingerprint() == b->fingerprint();
            }
            if (equal && !copies_.unchanged_too) return Overlay::exact;
        }
        if constexpr (Possible<decltype(ranges_of(*a))> &&
                      std::same_as<decltype(ranges_of(*a)), decltype(ranges_of(*b))>) {
            if (ranges_of(*a) != nullptr && ranges_of(*b) != nullptr)
                return ranges(*ranges_of(*a), *ranges_of(*b));
        }
        if constexpr (Possible<decltype(arcs_of(*a))> && Possible<decltype(arcs_of(*b))>) {
            if (arcs_of(*a) != nullptr && arcs_of(*b) != nullptr)
                return arcs(*arcs_of(*a), *arcs_of(*b), signature_of(*a) == signature_of(*b));
        }
        return Overlay::unrelated;
    }

    /// Visits one part of two bases, whose nodes are matched by `renamed` without a look at ids.
    template <class A, class B, class Part>
    void offer(const A& a, const B& b, const std::vector<NodeIndex>& renamed, const Part& part,
               Holders<Node> from, Holders<Node> to) {
        const auto same_node = [&](const Node* old_node, const Node* new_node) {
            return renamed[static_cast<std::size_t>(old_node - a.nodes().data())] ==
                   static_cast<NodeIndex>(new_node - b.nodes().data());
        };
        if (copies_.unchanged_too || !same_holders(from, to, same_node)) visit_(part, from, to);
    }

    template <class Map>
    static Holders<Node> owner(const Map& map, NodeIndex index, const Node*& buffer) {
        buffer = index != no_node ? map.nodes().data() + index : nullptr;
        return {&buffer, index != no_node ? 1U : 0U};
    }

    template <class A, class B>
    Overlay arcs(const A& a, const B& b, bool same_hashes) {
        const std::uint64_t last_hash = last_hash_of(a);
        // A map without nodes places no key, whatever its hasher.
        if (!same_hashes &&
            (last_hash != last_hash_of(b) || (!a.nodes().empty() && !b.nodes().empty())))
            return Overlay::different_hashers;
        const std::vector<NodeIndex> renamed = a.roster().indexes_in(b.roster());
        const std::uint64_t highest_hash =
            a.nodes().empty() ? highest_hash_of(b) : highest_hash_of(a);
        for_each_common_arc(
            a.arcs(), b.arcs(), last_hash,
            [&](std::uint64_t first, std::uint64_t last, NodeIndex from, NodeIndex to) {
                const HashArc arc{first, last, highest_hash};
                if constexpr (with_copies) {
                    if (copies_.count != 1)
                        return offer(
                            a, b, renamed, arc,
                            replicas_at(a, last, buffers_.first(copies_.count), copies_.spread),
                            replicas_at(b, last, buffers_.last(copies_.count), copies_.spread));
                }
                offer(a, b, renamed, arc, owner(a, from, old_owner_), owner(b, to, new_owner_));
            });
        return Overlay::exact;
    }

    template <class Map>
    Overlay ranges(const Map& a, const Map& b) {
        if (copies_.count > 1) refuse_call(Map::kind, "replicas");
        const std::vector<NodeIndex> renamed = a.roster().indexes_in(b.roster());
        std::size_t i = 0;
        std::size_t j = 0;
        for (KeyRange<typename Map::key_type> range; !range.start.is_highest();
             range.start = range.end) {
            const auto old_end = a.chunk_range(i).end;
            const auto new_end = b.chunk_range(j).end;
            range.end = std::min(old_end, new_end);
            offer(a, b, renamed, range, owner(a, a.chunk_owner(i), old_owner_),
                  owner(b, b.chunk_owner(j), new_owner_));
            i += old_end == range.end ? 1U : 0U;
            j += new_end == range.end ? 1U : 0U;
        }
        return Overlay::exact;
    }

    /// Each once, in key order where keys have one.
    template <class Listed>
    [[nodiscard]] std::vector<Listed> keys_that_may_move() const {
        if constexpr (is_directory<Before> && std::same_as<Before, After>) {
            if (copies_.count == 1 && !copies_.unchanged_too && before_.same_fallback(after_))
                return before_.differing_keys(after_);
        }
        std::vector<Listed> keys;
        if constexpr (DirectoryKey<Listed>) {
            EntryPages<Listed> seen;
            const auto add = [&](const auto& key, const Node& /*node*/) {
                if constexpr (std::convertible_to<decltype(key), Listed>) {
                    const std::string bytes = shardring::key_bytes(key);
                    if (seen.find(bytes) != nullptr) return;
                    keys.push_back(exact_key<Listed>(key));
                    seen.set(bytes, keys.back(), 0);
                } else {
                    fail(ErrorCode::unsupported, "the two maps list keys of different types");
                }
            };
            for_each_listed(&before_, add);
            for_each_listed(&after_, add);
            if constexpr (RangeKey<Listed>)
                std::sort(keys.begin(), keys.end(),
                          [](const Listed& x, const Listed& y) { return compare_keys(x, y) < 0; });
        }
        return keys;
    }

    template <class Listed>
    void entries() {
        const auto same_node = [](const Node* a, const Node* b) { return same_id(*a, *b); };
        const auto old_buffer =
            with_copies ? buffers_.first(copies_.count) : std::span<const Node*>(&old_owner_, 1);
        const auto new_buffer =
            with_copies ? buffers_.last(copies_.count) : std::span<const Node*>(&new_owner_, 1);
        for (const Listed& key : keys_that_may_move<Listed>()) {
            const Holders<Node> from = detail::holders(before_, key, old_buffer, copies_.spread);
            const Holders<Node> to = detail::holders(after_, key, new_buffer, copies_.spread);
            if (copies_.unchanged_too || !same_holders(from, to, same_node))
                visit_(ListedKey<Listed>{key}, from, to);
        }
    }

    const Before& before_;
    const After& after_;
    Visit& visit_;
    Copies copies_;
    const Node* old_owner_ = nullptr;
    const Node* new_owner_ = nullptr;
    SharedArray<const Node*> pointers_;
    std::span<const Node*> buffers_;
};

[[noreturn]] inline void refuse_inexact(Overlay result, std::string_view call,
                                        std::string_view before, std::string_view after) {
    if (result == Overlay::different_hashers) {
        fail(ErrorCode::different_hashers,
             "the two maps use different hashers or seeds, so their hash ranges say nothing of "
             "keys; use moved_keys or movement");
    }
    fail(ErrorCode::unsupported, call, " has no exact answer from a map of kind ", quote(before),
         " to one of kind ", quote(after), "; use moved_keys or movement");
}

/// The kind that decides whether a map has an exact diff.
template <class D>
[[nodiscard]] std::string_view base_kind(const D& map) {
    const auto* base = base_of(&map);
    return base != nullptr ? kind_name(*base) : kind_name(map);
}

}  // namespace detail

/// Lays two maps over each other, and calls `visit(part, holders before, holders after)` for each
/// part whose holders change. First come the arcs (`HashArc`) or key ranges (`KeyRange`), in order
/// and not merged, and then the listed keys (`ListedKey`). Unless the result is `Overlay::exact`,
/// nothing is visited.
template <HasNodes Before, SameNodes<Before> After, detail::OneOf<Owners, Copies> What, class Visit>
[[nodiscard]] Overlay overlay(const Before& before, const After& after, const What& what,
                              Visit&& visit) {
    return detail::Overlayer<Before, After, What, std::remove_reference_t<Visit>>(before, after,
                                                                                  what, visit)
        .run();
}

namespace detail {

/// The parts that have holders on both sides; an error naming `call` where there is no exact diff.
template <class Before, class After, class What, class Visit>
void for_each_move(std::string_view call, const Before& before, const After& after,
                   const What& what, const Visit& visit) {
    using Nodes = Holders<typename Before::node_type>;
    const Overlay result =
        shardring::overlay(before, after, what, [&visit](const auto& part, Nodes from, Nodes to) {
            if (!from.empty() && !to.empty()) visit(part, from, to);
        });
    if (result != Overlay::exact) refuse_inexact(result, call, base_kind(before), base_kind(after));
}

}  // namespace detail
}  // namespace shardring
