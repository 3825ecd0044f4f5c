#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "shardring/core/editable.hpp"
#include "shardring/core/limits.hpp"
#include "shardring/core/reassignment.hpp"
#include "shardring/placement/parts/quotas.hpp"
#include "shardring/placement/parts/replica_table.hpp"
#include "shardring/placement/parts/slotted.hpp"
#include "shardring/placement/parts/stored_replicas.hpp"

namespace shardring {

struct PartitionTableOptions {
    /// Loads are even to one partition, so take 100 or more for each node.
    std::size_t count = 4096;
    /// How many nodes hold each partition, up to 16. Their copies follow the weights too.
    std::size_t replicas = 1;
    /// How they are chosen, which must be named where the nodes have several zones.
    std::optional<Spread> spread{};
};

/// An explicit table from partitions to nodes, for a map that is stored and shared. A join, leave
/// or change of weight brings every node within one partition of its share, with the fewest
/// moves; with replicas, within 0.5% of its share of the copies. The table depends on its history:
/// share it, do not rebuild it.
///
/// These members work as ring.hpp describes them:
/// - Lookups: `locate`, `try_locate`, `locate_many`, `locate_if`, `hash`, `locate_hash`,
///   `try_locate_hash`, `locate_hash_if`, `replicas`, `replicas_of_hash`.
/// - Questions: `nodes`, `members`, `member_at`, `size`, `empty`, `find`, `contains`, `index_of`,
///   `weight`, `zone`, `share`, `shares`, `ranges`, `fingerprint`, `hasher`, `memory_bytes`.
/// - Changes: `add`, `remove`, `set_weight`, `replace`, `set_members`, `check_members`, `clear`.
///
/// `partition_count()` is the size of the table, and `partition_of(key)` is a key's place in it.
/// `owner_of(partition)` gives a reference to its node, or an error if it has none.
/// `try_owner_of(partition)` gives a pointer or nullptr. A node whose share is less than one
/// partition may get none. Asking for more replicas than the options provide, or for another
/// spread, is an error.
template <ShardNode Node, KeyHasher Hasher = Xxh3>
class PartitionTable : public Slotted<Node, Hasher>,
                       public FailoverQueries<PartitionTable<Node, Hasher>, Node, Hasher>,
                       public StoredReplicas<PartitionTable<Node, Hasher>, Node, Hasher>,
                       public Editable<PartitionTable<Node, Hasher>, Node, NodeOrder::by_id> {
public:
    using Slotted<Node, Hasher>::walk;
    static constexpr std::string_view kind = "partition_table";

    PartitionTable() : PartitionTable(PartitionTableOptions{}) {}

    explicit PartitionTable(PartitionTableOptions options, const Hasher& hasher = {})
        : Slotted<Node, Hasher>(hasher),
          replicas_(options.replicas),
          spread_(options.replicas > 1 ? options.spread : std::optional(Spread::nodes)) {
        detail::check_table_size(options.count, options.replicas);
        this->set_slots({}, std::vector<NodeIndex>(options.count, no_node));
    }

    PartitionTable(std::initializer_list<Member<Node>> members, PartitionTableOptions options = {},
                   const Hasher& hasher = {})
        : PartitionTable(std::span(members), options, hasher) {}

    template <MemberRange<Node> Range>
    explicit PartitionTable(Range&& members, PartitionTableOptions options = {},
                            const Hasher& hasher = {})
        : PartitionTable(options, hasher) {
        this->commit(members);
    }

    [[nodiscard]] PartitionTableOptions options() const noexcept {
        return {this->partition_count(), replicas_, spread_};
    }

    /// Makes a member a partition's owner. A later change of members, or `rebalance`, may undo
    /// that. With replicas, the member takes the place of the holder in its zone, if that spreads
    /// them, or else of the old owner.
    template <NodeName<Node> Name>
    void assign(std::size_t partition, const Name& name) {
        this->check_partition(partition);
        std::vector<NodeIndex> holders = this->all_holders();
        make_owner(holders, partition, this->index_of(name));
        this->set_slots(*this, holders, this->backups().size() + 1);
    }

    /// The same for many partitions, each named by one of its hashes.
    void assign_arcs(std::span<const ArcOwner> owners) {
        std::vector<NodeIndex> holders = this->all_holders();
        for (const ArcOwner& owner : owners)
            make_owner(holders, this->arcs().slot_of(static_cast<HashOf<Hasher>>(owner.hash)),
                       this->roster().require(owner.id));
        this->set_slots(*this, holders, this->backups().size() + 1);
    }

    /// Sets every partition at once, each to a place in `nodes()`. With replicas, all second
    /// holders follow the owners, then all third ones, and so on, for as many replicas as there are
    /// nodes for.
    void assign_all(std::span<const NodeIndex> owners) {
        const std::size_t depth = depth_for(this->roster().weighted_size());
        const std::size_t count = this->partition_count();
        if (count * depth != owners.size())
            detail::fail(ErrorCode::bad_argument, owners.size(), " holders are not ", depth,
                         " for each of ", count,
                         " partitions; build the table with the count that you mean");
        for (std::size_t cell = count; cell < owners.size(); ++cell) {
            for (std::size_t earlier = cell % count; earlier < cell; earlier += count) {
                if (owners[earlier] == owners[cell])
                    detail::fail(ErrorCode::duplicate_node, "partition ", cell % count,
                                 " names node ", owners[cell], " twice");
            }
        }
        if (const NodeIndex highest_owner = *std::max_element(owners.begin(), owners.end());
            highest_owner >= this->size()) {
            detail::fail(ErrorCode::unknown_node, "a partition names node ", highest_owner, " of ",
                         this->size());
        }
        for (const NodeIndex owner : owners) check_takes_keys(owner);
        this->set_slots(*this, owners, depth);
    }

    /// The partitions that a node owns, in rising order. Those of which it only has a replica are
    /// left out.
    template <NodeName<Node> Name>
    [[nodiscard]] std::vector<std::size_t> partitions_of(const Name& name) const {
        const NodeIndex node = this->index_of(name);
        std::vector<std::size_t> held;
        for (std::size_t partition = 0; partition < this->partition_count(); ++partition) {
            if (this->arcs().arc_owner(partition) == node) held.push_back(partition);
        }
        return held;
    }

    /// Evens the table out again after `assign` or `double_count`.
    void rebalance() { even_out(*this, true); }

    /// Cuts partition p into 2p and 2p + 1. No key moves.
    void double_count() {
        detail::check_table_size(2 * this->partition_count(), replicas_);
        std::vector<NodeIndex> holders;
        for (const NodeIndex holder : this->all_holders()) {
            holders.push_back(holder);
            holders.push_back(holder);
        }
        this->set_slots(*this, holders, this->backups().size() + 1);
    }

    [[nodiscard]] std::uint64_t fingerprint() const {
        detail::Fingerprint result(Slotted<Node, Hasher>::fingerprint());
        for (const auto& table : this->backups()) table.add_to(result);
        return result.value();
    }

private:
    friend Editable<PartitionTable, Node, NodeOrder::by_id>;

    [[nodiscard]] std::size_t depth_for(std::size_t nodes) const {
        return std::clamp<std::size_t>(nodes, 1, replicas_);
    }

    [[nodiscard]] detail::Refusal refuse(const Roster& next, bool checked) const {
        const auto refused = this->refuse_for_table(next, checked, kind);
        return refused ? refused : this->refuse_zones(next);
    }

    void adopt(const Membership<Node>& members) {
        const auto same_share = [this](const Roster::Entry& a, const Roster::Entry& b) {
            return a.id == b.id && a.weight == b.weight &&
                   (spread_ != Spread::zones || a.zone == b.zone);
        };
        // Service discovery repeating the same list must not undo an `assign`.
        if (std::ranges::equal(this->roster(), members.roster(), same_share))
            return this->set_membership(members);

        even_out(members, this->empty());
    }

    void even_out(const Membership<Node>& members, bool strict) {
        const Roster takers = members.roster().weighted();
        const auto depth = static_cast<std::uint32_t>(depth_for(takers.size()));
        std::vector<NodeIndex> holders = this->all_holders();
        detail::renumber(holders, this->roster(), takers);
        if (replicas_ == 1 || members.empty()) {
            holders.resize(this->partition_count());
            even_out_owners(takers, holders);
        } else {
            holders =
                detail::ReplicaTable::even_out(takers, std::move(holders), this->arcs().size(),
                                               depth, spread_.value_or(Spread::nodes), strict);
        }
        detail::renumber(holders, takers, members.roster());
        this->set_slots(members, holders, depth);
    }

    void make_owner(std::vector<NodeIndex>& holders, std::size_t partition, NodeIndex node) const {
        check_takes_keys(node);
        std::size_t replaced = partition;
        for (std::size_t cell = partition; cell < holders.size() && holders[replaced] != node;
             cell += this->partition_count()) {
            if (holders[cell] == node ||
                (spread_ == Spread::zones &&
                 this->roster().zone_of(holders[cell]) == this->roster().zone_of(node)))
                replaced = cell;
        }
        holders[replaced] = holders[partition];
        holders[partition] = node;
    }

    void check_takes_keys(NodeIndex node) const {
        if (this->roster()[node].weight == 0)
            detail::fail(ErrorCode::bad_weight, "node ", detail::quote(this->roster()[node].id),
                         " has weight 0, so it holds no partition");
    }

    /// A node keeps its lowest partitions up to its quota; the rest fill the others in id order.
    void even_out_owners(const Roster& takers, std::vector<NodeIndex>& owners) const {
        std::vector<std::uint32_t> held(takers.size());
        for (const NodeIndex owner : owners) {
            if (owner != no_node) ++held[owner];
        }
        std::vector<std::uint32_t> slots_left = detail::quotas(takers, this->arcs().size(), held);
        for (NodeIndex& owner : owners) {
            if (owner != no_node && slots_left[owner] > 0) {
                --slots_left[owner];
            } else {
                owner = no_node;
            }
        }
        auto slot = owners.begin();
        for (NodeIndex node = 0; node < slots_left.size(); ++node) {
            for (; slots_left[node] > 0; --slots_left[node]) {
                slot = std::find(slot, owners.end(), no_node);
                *slot = node;
            }
        }
    }

    std::size_t replicas_;
    std::optional<Spread> spread_;
};

/// `PartitionTable map{"a", "b"}` has strings for nodes.
template <KeyHasher Hasher = Xxh3>
PartitionTable(std::initializer_list<Member<std::string>>, PartitionTableOptions = {},
               const Hasher& = {}) -> PartitionTable<std::string, Hasher>;
template <ShardNode Node>
PartitionTable(std::initializer_list<Node>) -> PartitionTable<Node>;
template <std::ranges::input_range Nodes, KeyHasher Hasher = Xxh3>
PartitionTable(Nodes&&, PartitionTableOptions = {}, const Hasher& = {})
    -> PartitionTable<std::ranges::range_value_t<Nodes>, Hasher>;

}  // namespace shardring
