#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>
#include <vector>

#include "shardring/core/dependent.hpp"
#include "shardring/core/editable.hpp"
#include "shardring/core/limits.hpp"
#include "shardring/placement/parts/quotas.hpp"
#include "shardring/placement/parts/slotted.hpp"

namespace shardring {

struct PartitionTableOptions {
    /// Loads are even to one partition, so take 100 or more for each node.
    std::size_t count = 4096;
};

/// An explicit table from partitions to nodes, for a map that is stored and shared. A join, leave
/// or change of weight brings every node within one partition of its share, with the fewest
/// moves. The table depends on its history: share it, do not rebuild it.
template <ShardNode Node, KeyHasher Hasher = Xxh3>
class PartitionTable : public Slotted<Node, Hasher>,
                       public FailoverQueries<PartitionTable<Node, Hasher>, Node, Hasher>,
                       public Editable<PartitionTable<Node, Hasher>, Node, NodeOrder::by_id> {
public:
    using Slotted<Node, Hasher>::walk;
    static constexpr std::string_view kind = "partition_table";

    PartitionTable() : PartitionTable(PartitionTableOptions{}) {}

    explicit PartitionTable(PartitionTableOptions options, const Hasher& hasher = {})
        : Slotted<Node, Hasher>(hasher) {
        this->set_slots(
            {}, std::vector<NodeIndex>(
                    detail::checked_count(options.count, limits::slots, "partitions"), no_node));
    }

    PartitionTable(std::initializer_list<Member<Node>> members, PartitionTableOptions options = {},
                   const Hasher& hasher = {})
        : PartitionTable(std::span(members), options, hasher) {}

    template <MemberRange<Node> Range>
    explicit PartitionTable(Range&& members, PartitionTableOptions options = {},
                            const Hasher& hasher = {})
        : PartitionTable(options, hasher) {
        this->commit(detail::collect_members<Node>(members));
    }

    [[nodiscard]] PartitionTableOptions options() const noexcept {
        return {this->partition_count()};
    }

    /// Gives a partition to a member. The table stays so until it is next evened out.
    template <NodeName<Node> Name>
    void assign(std::size_t partition, const Name& name) {
        this->check_partition(partition);
        std::vector<NodeIndex> owners = this->arcs().owners();
        owners[partition] = this->index_of(name);
        this->set_slots(*this, owners);
    }

    /// Sets every partition at once, each to a place in `nodes()`. The number of owners becomes the
    /// number of partitions.
    void assign_all(std::span<const NodeIndex> owners) {
        detail::checked_count(owners.size(), limits::slots, "partitions");
        if (const NodeIndex highest_owner = *std::max_element(owners.begin(), owners.end());
            highest_owner >= this->size()) {
            detail::fail(ErrorCode::unknown_node, "a partition names node ", highest_owner, " of ",
                         this->size());
        }
        this->set_slots(*this, owners);
    }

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
    void rebalance() { even_out(*this, this->arcs().owners()); }

    /// Cuts partition p into 2p and 2p + 1. No key moves.
    void double_count() {
        detail::check_limit(2 * std::uint64_t{this->partition_count()}, limits::slots,
                            "partitions");
        std::vector<NodeIndex> owners(2 * this->partition_count());
        for (std::size_t partition = 0; partition < owners.size(); ++partition)
            owners[partition] = this->arcs().arc_owner(partition / 2);
        this->set_slots(*this, owners);
    }

private:
    friend Editable<PartitionTable, Node, NodeOrder::by_id>;

    void adopt(const Membership<Node>& members) {
        detail::refuse_positions(members.roster(), kind);
        const auto same_share = [](const Roster::Entry& a, const Roster::Entry& b) {
            return a.id == b.id && a.weight == b.weight;
        };
        // Service discovery repeating the same list must not undo an `assign`.
        if (std::ranges::equal(this->roster(), members.roster(), same_share))
            return this->set_membership(members);

        const std::vector<NodeIndex> renamed = this->roster().indexes_in(members.roster());
        std::vector<NodeIndex> owners = this->arcs().owners();
        for (NodeIndex& owner : owners) owner = owner == no_node ? no_node : renamed[owner];
        even_out(members, std::move(owners));
    }

    /// A node keeps its lowest partitions up to its quota; the rest fill the others in id order.
    void even_out(const Membership<Node>& members, std::vector<NodeIndex> owners) {
        std::vector<std::uint32_t> held(members.size());
        for (const NodeIndex owner : owners) {
            if (owner != no_node) ++held[owner];
        }
        std::vector<std::uint32_t> slots_left =
            detail::quotas<Node>(members.roster(), this->arcs().size(), held);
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
        this->set_slots(members, owners);
    }
};

}  // namespace shardring
