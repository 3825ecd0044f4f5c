#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardring/core/editable.hpp"
#include "shardring/core/hash_space.hpp"
#include "shardring/placement/parts/bid_lanes.hpp"
#include "shardring/placement/parts/hash_lookup.hpp"
#include "shardring/placement/parts/replicas.hpp"
#include "shardring/util/bits.hpp"

namespace shardring {

/// Highest random weight (Thaler and Ravishankar): every node bids for every key. Even, with
/// weights, minimal movement and no table, but a lookup is linear in the nodes.
///
/// These members work as ring.hpp describes them:
/// - Lookups: `locate`, `try_locate`, `locate_many`, `locate_if`, `hash`, `locate_hash`,
///   `try_locate_hash`, `locate_hash_if`, `replicas`, `replicas_of_hash`.
/// - Questions: `nodes`, `members`, `member_at`, `size`, `empty`, `find`, `contains`, `index_of`,
///   `weight`, `zone`, `fingerprint`, `hasher`, `memory_bytes`.
/// - Changes: `add`, `remove`, `set_weight`, `replace`, `set_members`, `check_members`, `clear`.
template <ShardNode Node, KeyHasher Hasher = Xxh3>
class Rendezvous : public HashLookup<Rendezvous<Node, Hasher>, Node, Hasher>,
                   public PreferenceQueries<Rendezvous<Node, Hasher>, Node, Hasher>,
                   public Editable<Rendezvous<Node, Hasher>, Node, NodeOrder::by_id> {
public:
    using hash_type = HashOf<Hasher>;
    static constexpr std::string_view kind = "rendezvous";

    Rendezvous() : Rendezvous(Hasher{}) {}
    explicit Rendezvous(const Hasher& hasher) : HashLookup<Rendezvous, Node, Hasher>(hasher) {}
    Rendezvous(std::initializer_list<Member<Node>> members, const Hasher& hasher = {})
        : Rendezvous(std::span(members), hasher) {}

    template <MemberRange<Node> Range>
    explicit Rendezvous(Range&& members, const Hasher& hasher = {}) : Rendezvous(hasher) {
        this->commit(members);
    }

    [[nodiscard]] NodeIndex owner_index(hash_type key_hash) const noexcept {
        const auto leader = lanes_.leaders<1>(key_hash);
        return leader.certain > 0 ? leader.nodes[0] : bids_.winner(key_hash);
    }

    /// Offers the nodes from the best bid down. One pass over all nodes usually finds the first
    /// three, and each further one takes another.
    template <std::predicate<NodeIndex> Visit>
    void walk(hash_type key_hash, Visit&& visit) const {
        const auto leaders = lanes_.leaders<3>(key_hash);
        NodeIndex node = no_node;
        for (std::size_t place = 0;; ++place) {
            node =
                place < leaders.certain ? leaders.nodes[place] : bids_.next_after(key_hash, node);
            if (node == no_node || visit(node)) return;
        }
    }

    [[nodiscard]] std::uint64_t fingerprint() const {
        detail::Fingerprint result = this->start_fingerprint(kind);
        for (const detail::Bidder& bidder : bids_.bidders()) result.add(bidder.weight);
        return result.value();
    }

    [[nodiscard]] std::size_t memory_bytes() const noexcept {
        return sizeof(*this) + this->membership_bytes() + bids_.bidders().size_bytes() +
               lanes_.memory_bytes();
    }

    friend bool operator==(const Rendezvous& a, const Rendezvous& b) {
        return a.roster() == b.roster() && a.same_hasher_and_nodes(b);
    }

private:
    friend Editable<Rendezvous, Node, NodeOrder::by_id>;
    friend FailoverQueries<Rendezvous, Node, Hasher>;

    /// One pass, where a walk would take one for each node that is down.
    template <std::predicate<NodeIndex> Accepts>
    [[nodiscard]] NodeIndex stand_in(hash_type key_hash, NodeIndex owner,
                                     const Accepts& accepts) const {
        const auto counts = [&](const detail::Bid& bid) {
            return bid.node != owner && accepts(bid.node);
        };
        return bids_.best(key_hash, counts).node;
    }

    [[nodiscard]] detail::Refusal refuse(const Roster& next, bool checked) const {
        const auto refused = detail::refuse_positions(next, kind);
        return refused || !checked ? refused : detail::refuse_alike_ids(this->hasher(), next);
    }

    void adopt(const Membership<Node>& members) {
        std::vector<detail::Bidder> bidders;
        bidders.reserve(members.size());
        for (const Roster::Entry& entry : members.roster()) {
            bidders.push_back(
                {detail::mix(this->hasher()(std::string_view(entry.id))), entry.weight});
        }
        const detail::Bids bids(std::move(bidders));
        lanes_ = detail::BidLanes(bids);
        bids_ = bids;
        this->set_membership(members);
    }

    detail::Bids bids_;
    detail::BidLanes lanes_;
};

/// `Rendezvous map{"a", "b"}` has strings for nodes.
template <KeyHasher Hasher = Xxh3>
Rendezvous(std::initializer_list<Member<std::string>>, const Hasher& = {})
    -> Rendezvous<std::string, Hasher>;
template <ShardNode Node>
Rendezvous(std::initializer_list<Node>) -> Rendezvous<Node>;
template <std::ranges::input_range Nodes, KeyHasher Hasher = Xxh3>
Rendezvous(Nodes&&, const Hasher& = {}) -> Rendezvous<std::ranges::range_value_t<Nodes>, Hasher>;

}  // namespace shardring
