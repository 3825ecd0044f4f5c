#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "shardring/placement/parts/arcs.hpp"
#include "shardring/placement/parts/failover.hpp"
#include "shardring/placement/parts/hash_lookup.hpp"
#include "shardring/placement/parts/slot_table.hpp"

namespace shardring {

/// Hash, then partition, then node: one load a lookup. The distributors built on it differ in how
/// they fill the table.
template <ShardNode Node, KeyHasher Hasher>
class Slotted : public HashLookup<Slotted<Node, Hasher>, Node, Hasher>,
                public ArcQueries<Slotted<Node, Hasher>, Node, HashOf<Hasher>> {
public:
    using hash_type = HashOf<Hasher>;

    [[nodiscard]] std::size_t partition_count() const noexcept { return slots_.size(); }

    template <KeyFor<Hasher> Key>
    [[nodiscard]] std::size_t partition_of(const Key& key) const {
        return slots_.slot_of(this->hash(key));
    }

    /// The node that owns a partition; an error when there is none.
    [[nodiscard]] const Node& owner_of(std::size_t partition) const SHARDRING_LIFETIMEBOUND {
        const Node* owner = try_owner_of(partition);
        if (owner == nullptr) detail::fail_unowned(this->empty(), "partition", partition);
        return *owner;
    }

    /// That node, or nullptr.
    [[nodiscard]] const Node* try_owner_of(std::size_t partition) const SHARDRING_LIFETIMEBOUND {
        check_partition(partition);
        return this->node_at(slots_.arc_owner(partition));
    }

    [[nodiscard]] const SlotTable<hash_type>& arcs() const noexcept { return slots_; }
    /// The tables of the second holders, the third, and so on.
    [[nodiscard]] std::span<const SlotTable<hash_type>> backups() const noexcept {
        return backups_.span();
    }
    [[nodiscard]] NodeIndex owner_index(hash_type key_hash) const noexcept {
        return slots_.arc_owner(slots_.slot_of(key_hash));
    }
    void prefetch(hash_type key_hash) const noexcept { slots_.prefetch(key_hash); }
    [[nodiscard]] std::size_t table_bytes() const noexcept { return slots_.memory_bytes(); }

    template <std::invocable<std::size_t, NodeIndex> Use>
    void for_each_owner(const hash_type* hashes, std::size_t count, Use use) const {
        slots_.for_each_owner(hashes, count, use);
    }

    [[nodiscard]] std::uint64_t fingerprint() const {
        detail::Fingerprint result = this->start_fingerprint("slots");
        slots_.add_to(result);
        return result.value();
    }

    [[nodiscard]] std::size_t memory_bytes() const noexcept {
        std::size_t bytes = sizeof(*this) + this->membership_bytes() + slots_.memory_bytes();
        for (const auto& table : backups_) bytes += table.memory_bytes();
        return bytes;
    }

    friend bool operator==(const Slotted& a, const Slotted& b) {
        return a.slots_ == b.slots_ &&
               std::equal(a.backups_.begin(), a.backups_.end(), b.backups_.begin(),
                          b.backups_.end()) &&
               a.same_hasher_and_nodes(b);
    }

protected:
    explicit Slotted(const Hasher& hasher)
        : HashLookup<Slotted, Node, Hasher>(hasher), slots_(std::array{no_node}) {}

    /// `holders` has every slot's owner, then every slot's second holder, and so on, `depth` times.
    void set_slots(const Membership<Node>& members, std::span<const NodeIndex> holders,
                   std::size_t depth = 1) {
        const std::size_t count = holders.size() / depth;
        std::vector<SlotTable<hash_type>> tables;
        for (std::size_t place = 1; place < depth; ++place)
            tables.emplace_back(holders.subspan(place * count, count));
        const detail::SharedArray<SlotTable<hash_type>> backups(std::move(tables));
        slots_ = SlotTable<hash_type>(holders.first(count));
        backups_ = backups;
        this->set_membership(members);
    }

    /// As `set_slots` takes them.
    [[nodiscard]] std::vector<NodeIndex> all_holders() const {
        std::vector<NodeIndex> holders = slots_.owners();
        for (const auto& table : backups_) {
            for (std::size_t slot = 0; slot < table.size(); ++slot)
                holders.push_back(table.arc_owner(slot));
        }
        return holders;
    }

    /// The holders of the key's slot, and then nodes drawn from its hash.
    template <std::predicate<NodeIndex> Visit>
    void walk(hash_type key_hash, Visit&& visit) const {
        if (this->empty() || visit(owner_index(key_hash))) return;
        for (const auto& table : backups_) {
            if (visit(table.arc_owner(slots_.slot_of(key_hash)))) return;
        }
        detail::walk_probes(*this, key_hash, visit);
    }

    /// What every table asks of a list. A stored one is not `checked`, and keeps its owners.
    [[nodiscard]] detail::Refusal refuse_for_table(const Roster& next, bool checked,
                                                   std::string_view kind) const {
        auto refused = detail::refuse_positions(next, kind);
        if (refused || !checked || !this->empty()) return refused;
        return detail::refuse_narrow(this->hasher(), kind);
    }

    void check_partition(std::size_t partition) const {
        if (partition >= slots_.size()) {
            detail::fail(ErrorCode::bad_argument, "there is no partition ", partition, " among ",
                         slots_.size());
        }
    }

private:
    SlotTable<hash_type> slots_;
    detail::SharedArray<SlotTable<hash_type>> backups_;
};

}  // namespace shardring
