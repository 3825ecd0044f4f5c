#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "shardring/core/editable.hpp"
#include "shardring/placement/parts/maglev_turns.hpp"
#include "shardring/placement/parts/quotas.hpp"
#include "shardring/placement/parts/slotted.hpp"

namespace shardring {

struct MaglevOptions {
    /// A prime. At 100 slots a node, loads are within 1% of each other.
    std::size_t table_size = 65537;
};

/// Maglev hashing (Eisenbud and others, 2016): even to one slot and the same in any order, but a
/// change also moves a few keys between nodes that did not change.
///
/// These members work as ring.hpp describes them:
/// - Lookups: `locate`, `try_locate`, `locate_many`, `locate_if`, `hash`, `locate_hash`,
///   `try_locate_hash`, `locate_hash_if`.
/// - Questions: `nodes`, `members`, `member_at`, `size`, `empty`, `find`, `contains`, `index_of`,
///   `weight`, `zone`, `share`, `shares`, `ranges`, `fingerprint`, `hasher`, `memory_bytes`.
/// - Changes: `add`, `remove`, `set_weight`, `replace`, `set_members`, `check_members`, `clear`.
///
/// `partition_count()` is the size of the table, and `partition_of(key)` is a key's place in it.
/// `owner_of(partition)` gives a reference to its node, or an error if it has none.
/// `try_owner_of(partition)` gives a pointer or nullptr. A node whose share is less than one
/// partition may get none. A table needs at least as many slots as nodes.
template <ShardNode Node, KeyHasher Hasher = Xxh3>
class Maglev : public Slotted<Node, Hasher>,
               public FailoverQueries<Maglev<Node, Hasher>, Node, Hasher>,
               public Editable<Maglev<Node, Hasher>, Node, NodeOrder::by_id> {
public:
    using Slotted<Node, Hasher>::walk;
    static constexpr std::string_view kind = "maglev";

    Maglev() : Maglev(MaglevOptions{}) {}

    explicit Maglev(MaglevOptions options, const Hasher& hasher = {})
        : Slotted<Node, Hasher>(hasher) {
        this->set_slots({}, std::vector<NodeIndex>(
                                detail::checked_prime(options.table_size, limits::slots), no_node));
    }

    Maglev(std::initializer_list<Member<Node>> members, MaglevOptions options = {},
           const Hasher& hasher = {})
        : Maglev(std::span(members), options, hasher) {}

    template <MemberRange<Node> Range>
    explicit Maglev(Range&& members, MaglevOptions options = {}, const Hasher& hasher = {})
        : Maglev(options, hasher) {
        this->commit(members);
    }

    [[nodiscard]] MaglevOptions options() const noexcept { return {this->partition_count()}; }

private:
    friend Editable<Maglev, Node, NodeOrder::by_id>;

    [[nodiscard]] detail::Refusal refuse(const Roster& next, bool checked) const {
        if (next.size() <= this->partition_count())
            return this->refuse_for_table(next, checked, kind);
        return detail::refusal(ErrorCode::limit_exceeded, next.size(),
                               " nodes do not fit a Maglev table of ", this->partition_count(),
                               " slots; raise table_size");
    }

    /// The nodes take turns in id order, each until it has its quota.
    void adopt(const Membership<Node>& members) {
        const Roster& roster = members.roster();
        const std::uint32_t size = detail::checked_prime(this->arcs().size(), limits::slots);
        std::vector<std::uint32_t> slots_left =
            detail::quotas(roster, size, std::vector<std::uint32_t>(roster.size()));
        std::vector<detail::MaglevTurns> turns;
        std::vector<NodeIndex> playing;
        for (NodeIndex node = 0; node < roster.size(); ++node) {
            const auto hash_label = [&](const char* suffix) {
                return this->hash(roster[node].id + suffix);
            };
            turns.emplace_back(hash_label("#0"), hash_label("#1"), size);
            if (slots_left[node] > 0) playing.push_back(node);
        }
        std::vector<NodeIndex> table(size, no_node);
        while (!playing.empty()) {
            for (const NodeIndex node : playing) {
                turns[node].take(table, node);
                --slots_left[node];
            }
            std::erase_if(playing, [&slots_left](NodeIndex node) { return slots_left[node] == 0; });
        }
        this->set_slots(members, table);
    }
};

/// `Maglev map{"a", "b"}` has strings for nodes.
template <KeyHasher Hasher = Xxh3>
Maglev(std::initializer_list<Member<std::string>>, MaglevOptions = {}, const Hasher& = {})
    -> Maglev<std::string, Hasher>;
template <ShardNode Node>
Maglev(std::initializer_list<Node>) -> Maglev<Node>;
template <std::ranges::input_range Nodes, KeyHasher Hasher = Xxh3>
Maglev(Nodes&&, MaglevOptions = {}, const Hasher& = {})
    -> Maglev<std::ranges::range_value_t<Nodes>, Hasher>;

}  // namespace shardring
