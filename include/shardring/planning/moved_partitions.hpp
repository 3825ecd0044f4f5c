#pragma once

#include <concepts>
#include <cstddef>
#include <vector>

#include "shardring/planning/overlay.hpp"

namespace shardring {

template <ShardNode Node>
struct MovedPartition {
    std::size_t partition;
    Node from;
    Node to;
};

/// A scheme that keeps a table of partitions.
template <class D>
concept HasPartitions = HasArcs<D> && requires(const D& table, std::size_t partition) {
    { table.partition_count() } -> std::same_as<std::size_t>;
    { table.try_owner_of(partition) } -> std::same_as<const typename D::node_type*>;
};

/// The partitions that change owner, in rising order; one without an owner on one side is no move.
/// An error unless the tables have one size and one hasher.
template <HasPartitions Before, HasPartitions After>
    requires ComparableArcs<Before, After>
[[nodiscard]] auto moved_partitions(const Before& before, const After& after) {
    if (before.partition_count() != after.partition_count())
        detail::fail(ErrorCode::bad_argument, "tables of ", before.partition_count(), " and ",
                     after.partition_count(), " partitions have none in common; use moved_ranges");
    if (!detail::same_hasher(before, after))
        detail::refuse_inexact(Overlay::different_hashers, {}, {}, {});
    std::vector<MovedPartition<typename Before::node_type>> moves;
    for (std::size_t partition = 0; partition < before.partition_count(); ++partition) {
        const auto* from = before.try_owner_of(partition);
        const auto* to = after.try_owner_of(partition);
        if (from != nullptr && to != nullptr && !detail::same_id(*from, *to))
            moves.push_back({partition, *from, *to});
    }
    return moves;
}

}  // namespace shardring
