#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include "shardring/placement/parts/bucket_list.hpp"

namespace shardring {
namespace detail {

/// The generator of Lamping and Veach's jump hash: advances `state` and draws from 1 to 2^31.
constexpr std::uint64_t jump_draw(std::uint64_t& state) {
    state = state * 2862933555777941757 + 1;
    return (state >> 33) + 1;
}

/// New nodes may only follow the old ones, and only the last ones may leave.
[[nodiscard]] inline Refusal only_the_end_may_change(const Roster& before, const Roster& after) {
    for (NodeIndex i = 0; i < std::min(before.size(), after.size()); ++i) {
        if (before[i].id != after[i].id) {
            return refusal(ErrorCode::unsupported, "node ", quote(before[i].id),
                           " cannot leave its place: in a jump hash only the last node (",
                           quote(before[before.size() - 1].id),
                           ") can leave, and new nodes join at the end");
        }
    }
    return {};
}

struct JumpRule {
    static constexpr std::string_view kind = "jump";

    /// The paper divides in floating point. We take the exact floor, which no compiler flag moves.
    static NodeIndex bucket(std::uint64_t hash, NodeIndex count) {
        for (std::uint64_t bucket = 0;;) {
            const std::uint64_t draw = jump_draw(hash);
            const std::uint64_t reach = (bucket + 1) << 31;
            if (reach >= draw * count) return static_cast<NodeIndex>(bucket);
            bucket = reach / draw;
        }
    }

    static Refusal refuse(const Roster& before, const Roster& after) {
        return only_the_end_may_change(before, after);
    }
};

}  // namespace detail

/// Jump consistent hash (Lamping and Veach): even, with no table, in O(log n). Nodes are numbered
/// in the order given, so only the last can leave.
///
/// These members work as ring.hpp describes them:
/// - Lookups: `locate`, `try_locate`, `locate_many`, `locate_if`, `hash`, `locate_hash`,
///   `try_locate_hash`, `locate_hash_if`.
/// - Questions: `nodes`, `members`, `member_at`, `size`, `empty`, `find`, `contains`, `index_of`,
///   `weight`, `zone`, `fingerprint`, `hasher`, `memory_bytes`.
/// - Changes: `add`, `remove`, `replace`, `set_members`, `check_members`, `clear`.
///
/// `nodes()` keeps the order given, and a weight other than 1 is an error.
template <ShardNode Node, KeyHasher Hasher = Xxh3>
class Jump : public BucketList<detail::JumpRule, Node, Hasher> {
public:
    using BucketList<detail::JumpRule, Node, Hasher>::BucketList;
    Jump() = default;
    // Its own, since g++ deduces `Node` from a braced list only then.
    Jump(std::initializer_list<Member<Node>> members, const Hasher& hasher = {})
        : BucketList<detail::JumpRule, Node, Hasher>(members, hasher) {}
};

/// `Jump map{"a", "b"}` has strings for nodes.
template <KeyHasher Hasher = Xxh3>
Jump(std::initializer_list<Member<std::string>>, const Hasher& = {}) -> Jump<std::string, Hasher>;
template <ShardNode Node>
Jump(std::initializer_list<Node>) -> Jump<Node>;
template <std::ranges::input_range Nodes, KeyHasher Hasher = Xxh3>
Jump(Nodes&&, const Hasher& = {}) -> Jump<std::ranges::range_value_t<Nodes>, Hasher>;

}  // namespace shardring
