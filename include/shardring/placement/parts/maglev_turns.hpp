#pragma once

#include <cstdint>
#include <span>

#include "shardring/core/limits.hpp"
#include "shardring/core/roster.hpp"

namespace shardring::detail {

/// Only with a prime size does every skip reach every slot.
inline std::uint32_t checked_prime(std::uint64_t size, std::uint32_t limit) {
    const std::uint32_t checked = checked_count(size, limit, "table slots");
    bool prime = checked > 1;
    for (std::uint32_t divisor = 2; prime && divisor * divisor <= checked; ++divisor)
        prime = checked % divisor != 0;
    if (!prime)
        fail(ErrorCode::bad_argument, "a Maglev table of ", size,
             " slots is not prime; 65537 and 655373 are");
    return checked;
}

/// One node's way through a Maglev table: from its offset, in steps of its skip.
class MaglevTurns {
public:
    MaglevTurns(std::uint64_t offset_hash, std::uint64_t skip_hash, std::uint32_t size)
        : slot_(static_cast<std::uint32_t>(offset_hash % size)),
          skip_(static_cast<std::uint32_t>(skip_hash % (size - 1)) + 1) {}

    /// Gives `node` the next slot it prefers that is free. There must be one.
    void take(std::span<NodeIndex> table, NodeIndex node) {
        while (table[slot_] != no_node) {
            slot_ += skip_;
            if (slot_ >= table.size()) slot_ -= static_cast<std::uint32_t>(table.size());
        }
        table[slot_] = node;
    }

private:
    std::uint32_t slot_;
    std::uint32_t skip_;
};

}  // namespace shardring::detail
