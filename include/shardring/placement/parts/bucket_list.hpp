#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>

#include "shardring/core/editable.hpp"
#include "shardring/placement/parts/failover.hpp"
#include "shardring/placement/parts/hash_lookup.hpp"

namespace shardring {

/// Nodes in the order given, without weights; `Rule::bucket(hash, count)` picks one.
/// `Rule::refuse(before, after)` may give a reason against a change of the list.
template <class Rule, ShardNode Node, KeyHasher Hasher>
class BucketList : public HashLookup<BucketList<Rule, Node, Hasher>, Node, Hasher>,
                   public FailoverQueries<BucketList<Rule, Node, Hasher>, Node, Hasher>,
                   public Editable<BucketList<Rule, Node, Hasher>, Node, NodeOrder::as_given> {
public:
    static constexpr std::string_view kind = Rule::kind;

    BucketList() : BucketList(Hasher{}) {}
    explicit BucketList(const Hasher& hasher) : HashLookup<BucketList, Node, Hasher>(hasher) {}
    BucketList(std::initializer_list<Member<Node>> members, const Hasher& hasher = {})
        : BucketList(std::span(members), hasher) {}

    template <MemberRange<Node> Range>
    explicit BucketList(Range&& members, const Hasher& hasher = {}) : BucketList(hasher) {
        this->commit(members);
    }

    [[nodiscard]] NodeIndex owner_index(HashOf<Hasher> key_hash) const noexcept {
        return this->empty() ? no_node
                             : Rule::bucket(key_hash, static_cast<NodeIndex>(this->size()));
    }

    template <std::predicate<NodeIndex> Visit>
    void walk(HashOf<Hasher> key_hash, Visit&& visit) const {
        if (!this->empty() && !visit(owner_index(key_hash)))
            detail::walk_probes(*this, key_hash, visit);
    }

    [[nodiscard]] std::uint64_t fingerprint() const {
        return this->start_fingerprint(kind).value();
    }
    [[nodiscard]] std::size_t memory_bytes() const noexcept {
        return sizeof(*this) + this->membership_bytes();
    }

    friend bool operator==(const BucketList& a, const BucketList& b) {
        return a.same_hasher_and_nodes(b);
    }

private:
    friend Editable<BucketList, Node, NodeOrder::as_given>;

    [[nodiscard]] detail::Refusal refuse(const Roster& next, bool /*checked*/) const {
        for (const Roster::Entry& entry : next) {
            if (entry.weight != detail::million)
                return detail::refusal(ErrorCode::bad_weight, "node ", detail::quote(entry.id),
                                       " has weight ", detail::from_millionths(entry.weight),
                                       ", but ", kind, " has no weights");
        }
        const auto refused = detail::refuse_positions(next, kind);
        return refused ? refused : Rule::refuse(this->roster(), next);
    }

    void adopt(const Membership<Node>& members) { this->set_membership(members); }
};

}  // namespace shardring
