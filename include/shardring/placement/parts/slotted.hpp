#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "shardring/placement/parts/arcs.hpp"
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

    /// The node that holds a partition, or nullptr.
    [[nodiscard]] const Node* owner_of(std::size_t partition) const {
        check_partition(partition);
        return this->node_at(slots_.arc_owner(partition));
    }

    [[nodiscard]] const SlotTable<hash_type>& arcs() const noexcept { return slots_; }
    [[nodiscard]] NodeIndex owner_index(hash_type key_hash) const noexcept {
        return slots_.arc_owner(slots_.slot_of(key_hash));
    }
    void prefetch(hash_type key_hash) const noexcept { slots_.prefetch(key_hash); }

    [[nodiscard]] std::uint64_t fingerprint() const {
        detail::Fingerprint result = this->start_fingerprint("slots");
        slots_.add_to(result);
        return result.value();
    }

    [[nodiscard]] std::size_t memory_bytes() const noexcept {
        return sizeof(*this) + this->membership_bytes() + slots_.memory_bytes();
    }

    friend bool operator==(const Slotted& a, const Slotted& b) {
        return a.slots_ == b.slots_ && a.same_hasher_and_nodes(b);
    }

protected:
    explicit Slotted(const Hasher& hasher)
        : HashLookup<Slotted, Node, Hasher>(hasher), slots_(std::array{no_node}) {}

    void set_slots(const Membership<Node>& members, std::span<const NodeIndex> owners) {
        slots_ = SlotTable<hash_type>(owners);
        this->set_membership(members);
    }

    void check_partition(std::size_t partition) const {
        if (partition >= slots_.size()) {
            detail::fail(ErrorCode::bad_argument, "there is no partition ", partition, " among ",
                         slots_.size());
        }
    }

private:
    SlotTable<hash_type> slots_;
};

}  // namespace shardring
