#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardring/core/editable.hpp"
#include "shardring/core/limits.hpp"
#include "shardring/placement/continuum.hpp"
#include "shardring/placement/parts/handed_points.hpp"
#include "shardring/placement/parts/ring_points.hpp"

namespace shardring {

struct RingOptions {
    /// Points of a node of weight 1. Shares deviate by about 1 / sqrt(vnodes); a point costs about
    /// 20 bytes. A node with a weight above 0 has at least one.
    std::size_t vnodes = 160;
};

/// Consistent hashing. Each node has many points on a circle of hashes, kept in one sorted array,
/// and a key belongs to the first point at or after its own hash:
///
///     auto point = std::lower_bound(positions.begin(), positions.end(), hash(key));
///     if (point == positions.end()) point = positions.begin();  // past the top, wrap around
///     return nodes[owners[point - positions.begin()]];
///
/// An index (parts/cell_index.hpp) gives that answer from one cache line for nearly every key,
/// and falls back on the search for the rest. Placement depends on the member set alone, until
/// `plan_balance` hands points over, and a change moves keys only to or from the node that changed.
///
/// A node's points are the hashes of "id#0", "id#1" and so on. To agree with another ring, give
/// the hasher a member `point(std::string_view id, std::size_t index)` that says where they are.
///
/// A ring is a value that copies in constant time. Any number of threads may call its `const`
/// members, and a call that throws changes nothing. Below, a `name` is a node or its id.
template <ShardNode Node, KeyHasher Hasher = Xxh3>
class Ring : public Continuum<Node, Hasher>,
             public Editable<Ring<Node, Hasher>, Node, NodeOrder::by_id> {
    using Queries = Continuum<Node, Hasher>;
    using Changes = Editable<Ring, Node, NodeOrder::by_id>;

public:
    using hash_type = HashOf<Hasher>;
    static constexpr std::string_view kind = "ring";

    Ring() : Ring(RingOptions{}) {}

    explicit Ring(RingOptions options, const Hasher& key_hasher = {})
        : Continuum<Node, Hasher>(key_hasher),
          vnodes_(detail::checked_count(options.vnodes, limits::points, "vnodes")) {}

    Ring(std::initializer_list<Member<Node>> list, RingOptions options = {},
         const Hasher& key_hasher = {})
        : Ring(options, key_hasher) {
        this->commit(list);
    }

    template <MemberRange<Node> Range>
    explicit Ring(Range&& list, RingOptions options = {}, const Hasher& key_hasher = {})
        : Ring(options, key_hasher) {
        this->commit(list);
    }

    // Lookups. None of them locks or writes.

    /// `locate(key)`: the node that owns the key; an error when the ring is empty.
    using Queries::locate;
    /// `try_locate(key)`: a pointer to that node, or nullptr.
    using Queries::try_locate;
    /// `hash(key)`: the key's position on the circle.
    using Queries::hash;
    /// `locate_hash(hash)`: `locate` for a key that is hashed already. A hash of another width than
    /// the ring's does not compile, here and below.
    using Queries::locate_hash;
    /// `try_locate_hash(hash)`: `try_locate` for such a key.
    using Queries::try_locate_hash;
    /// `locate_many(keys, owners)`: `try_locate` for a batch, into a span of `const Node*`. It is
    /// much faster for integer keys.
    using Queries::locate_many;
    /// `locate_if(key, healthy)`: the first healthy node clockwise, or nullptr. It calls
    /// `healthy(node)`, and allocates only if the owner is down among more than 8,192 nodes.
    using Queries::locate_if;
    /// `locate_hash_if(hash, healthy)`: the same for a key that is hashed already.
    using Queries::locate_hash_if;
    /// `replicas(key, count, spread)`: distinct nodes clockwise. With several zones, the spread
    /// must be named. Given a span in place of the count, it does not allocate.
    using Queries::replicas;
    /// `replicas_of_hash(hash, span, spread)`: the same for a key that is hashed already.
    using Queries::replicas_of_hash;

    // Questions.

    /// `nodes()`: the nodes, ordered by id.
    using Queries::nodes;
    /// `members()`: the same with their weights, zones and explicit positions. `member_at(index)`
    /// gives one of them.
    using Queries::members;
    /// `size()`: how many nodes there are.
    using Queries::size;
    /// `empty()`: whether there is none.
    using Queries::empty;
    /// `find(name)`: a pointer to that node, or nullptr.
    using Queries::find;
    /// `contains(name)`: whether it is a member.
    using Queries::contains;
    /// `index_of(name)`: its place in `nodes()`; like the next four, an error for an unknown node.
    using Queries::index_of;
    /// `weight(name)`: its weight.
    using Queries::weight;
    /// `zone(name)`: its zone.
    using Queries::zone;
    /// `share(name)`: the exact fraction of the hash space that it owns. That space is what
    /// the hasher's values fill; an error if they fill none evenly.
    using Queries::share;
    /// `ranges(name)`: the hashes that it owns.
    using Queries::ranges;
    /// `shares()`: every node's share, in the order of `nodes()`.
    using Queries::shares;
    /// `positions()`: all points, sorted.
    using Queries::positions;
    /// `fingerprint()`: rings with equal fingerprints agree on every key.
    using Queries::fingerprint;
    /// `hasher()`: the hasher that it was given.
    using Queries::hasher;
    /// `memory_bytes()`: the memory that it holds.
    using Queries::memory_bytes;

    // Changes. Each takes time linear in all points, so make many with one `set_members`.

    /// `add(node)`, `add(node, weight)` or `add(node, {.weight, .zone})`: an error if its id is
    /// taken.
    using Changes::add;
    /// `remove(name)`: its keys go to the next nodes clockwise.
    using Changes::remove;
    /// `set_weight(name, weight)`: gives it more points, or fewer; with 0, none.
    using Changes::set_weight;
    /// `replace(node)`: swaps in another value with the same id. No key moves.
    using Changes::replace;
    /// `set_members(list)`: makes this the whole list in one step, and returns what changed.
    /// core/editable.hpp has the rules for lists.
    using Changes::set_members;
    /// `check_members(list)`: the error that `set_members` would give, or nothing.
    using Changes::check_members;
    /// `clear()`: removes every node.
    using Changes::clear;

    /// Adds a node at explicit positions (tokens). Its weight then only tells reports what share to
    /// expect, and `set_weight` refuses to change it, except to or from 0.
    void add_at(Member<Node> member, std::span<const hash_type> tokens) {
        if (tokens.empty()) {
            detail::fail(ErrorCode::bad_argument, "node ",
                         detail::quote(shardring::node_id(member.node)), " is given no position");
        }
        detail::check_limit(tokens.size(), limits::points, "points");
        member.options.positions.assign(tokens.begin(), tokens.end());
        this->add(std::move(member));
    }

    void add_at(Member<Node> member, std::initializer_list<hash_type> tokens) {
        add_at(std::move(member), std::span(tokens));
    }

    /// For each `ArcOwner`, gives the arc that contains its `hash` to the member with its `id`, by
    /// handing over the point that ends the arc. `apply_plan` calls this. A node gives such points
    /// back while it is not a member, and some of them while its weight is lower.
    void assign_arcs(std::span<const ArcOwner> owners) {
        if (!owners.empty())
            set_handed_points(
                detail::handed_after(this->arcs(), handed_points(), this->roster(), owners));
    }

    /// Sorted by position. `members()` does not include them, and `clear()` drops them.
    [[nodiscard]] std::span<const HandedPoint> handed_points() const noexcept {
        return handed_.span();
    }

    /// Replaces them all. With none, the ring is as if it had never been balanced.
    void set_handed_points(std::vector<HandedPoint> handed) {
        detail::check_limit(handed.size(), limits::points, "points");
        for (std::size_t i = 0; i < handed.size(); ++i) {
            if (handed[i].least_weight == 0 ||
                handed[i].position > std::numeric_limits<hash_type>::max() ||
                (i > 0 && handed[i - 1].position >= handed[i].position))
                detail::fail(ErrorCode::bad_argument, "the handed point at ", handed[i].position,
                             " is out of order, past the hasher's values, or has no least weight");
        }
        Ring next = *this;
        next.handed_ = detail::SharedArray<HandedPoint>(std::move(handed));
        next.adopt(*this);
        *this = next;
    }

    [[nodiscard]] RingOptions options() const noexcept { return {vnodes_}; }

    /// How many points these nodes would have; an error past the limit. Allocates nothing.
    [[nodiscard]] std::size_t points_for(const Roster& roster) const {
        detail::raise_any(refuse(roster, false));
        return static_cast<std::size_t>(detail::point_count(roster, vnodes_));
    }

private:
    friend Changes;

    [[nodiscard]] detail::Refusal refuse(const Roster& next, bool checked) const {
        const auto refused =
            detail::refuse_points(next, vnodes_, std::numeric_limits<hash_type>::max());
        return refused || !checked ? refused : detail::refuse_light(this->roster(), next, vnodes_);
    }

    void adopt(const Membership<Node>& next) {
        // Points that another rule made, or that were handed over, cannot be kept.
        const Roster* before = this->hashed_with() == vnodes_ ? &this->roster() : nullptr;
        const auto own =
            detail::ring_points(hasher(), vnodes_, before, this->arcs(), next.roster());
        if (next.empty()) handed_ = {};
        if (handed_.empty()) return this->set_points(next, own, vnodes_);
        this->set_points(next, detail::with_handed(own, handed_points(), next.roster()));
    }

    std::uint32_t vnodes_;
    detail::SharedArray<HandedPoint> handed_;
};

/// `Ring map{"a", "b"}` has strings for nodes.
template <KeyHasher Hasher = Xxh3>
Ring(std::initializer_list<Member<std::string>>, RingOptions = {}, const Hasher& = {})
    -> Ring<std::string, Hasher>;
template <ShardNode Node>
Ring(std::initializer_list<Node>) -> Ring<Node>;
template <std::ranges::input_range Nodes, KeyHasher Hasher = Xxh3>
Ring(Nodes&&, RingOptions = {}, const Hasher& = {})
    -> Ring<std::ranges::range_value_t<Nodes>, Hasher>;

}  // namespace shardring
