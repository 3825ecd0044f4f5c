#pragma once

#include <algorithm>
#include <concepts>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "shardring/placement/parts/bucket_list.hpp"

namespace shardring {
namespace detail {

struct ModuloRule {
    static constexpr std::string_view kind = "modulo";

    template <std::unsigned_integral Hash>
    static NodeIndex bucket(Hash hash, NodeIndex count) {
        return static_cast<NodeIndex>(hash % count);
    }

    /// Service discovery may give one list in any order.
    static Refusal refuse(const Roster& before, const Roster& after) {
        const std::vector<NodeIndex> places = before.indexes_in(after);
        if (before.size() != after.size() || std::is_sorted(places.begin(), places.end()) ||
            std::count(places.begin(), places.end(), no_node) > 0)
            return {};
        return refusal(
            ErrorCode::bad_argument,
            "the list has the same nodes in another order, which moves keys under modulo; "
            "keep one order, or build a new map if you mean that");
    }
};

}  // namespace detail

/// `nodes[hash % n]`, in the order given. Even, but a change of n moves nearly every key.
///
/// These members work as ring.hpp describes them:
/// - Lookups: `locate`, `try_locate`, `locate_many`, `locate_if`, `hash`, `locate_hash`,
///   `try_locate_hash`, `locate_hash_if`.
/// - Questions: `nodes`, `members`, `member_at`, `size`, `empty`, `find`, `contains`, `index_of`,
///   `weight`, `zone`, `fingerprint`, `hasher`, `memory_bytes`.
/// - Changes: `add`, `remove`, `replace`, `set_members`, `check_members`, `clear`.
///
/// `nodes()` keeps the order given, and a weight other than 1 is an error. So is a new list that
/// only reorders the nodes.
template <ShardNode Node, KeyHasher Hasher = Xxh3>
class Modulo : public BucketList<detail::ModuloRule, Node, Hasher> {
public:
    using BucketList<detail::ModuloRule, Node, Hasher>::BucketList;
    Modulo() = default;
    // Its own, since g++ deduces `Node` from a braced list only then.
    Modulo(std::initializer_list<Member<Node>> members, const Hasher& hasher = {})
        : BucketList<detail::ModuloRule, Node, Hasher>(members, hasher) {}
};

/// `Modulo map{"a", "b"}` has strings for nodes.
template <KeyHasher Hasher = Xxh3>
Modulo(std::initializer_list<Member<std::string>>, const Hasher& = {})
    -> Modulo<std::string, Hasher>;
template <ShardNode Node>
Modulo(std::initializer_list<Node>) -> Modulo<Node>;
template <std::ranges::input_range Nodes, KeyHasher Hasher = Xxh3>
Modulo(Nodes&&, const Hasher& = {}) -> Modulo<std::ranges::range_value_t<Nodes>, Hasher>;

}  // namespace shardring
