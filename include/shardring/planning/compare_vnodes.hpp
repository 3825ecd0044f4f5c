#pragma once

#include <cstddef>
#include <vector>

#include "shardring/placement/ring.hpp"
#include "shardring/planning/load_report.hpp"
#include "shardring/planning/moved_ranges.hpp"

namespace shardring {

/// A ring with another number of points for each node. The figures are exact.
struct VnodeChoice {
    std::size_t vnodes = 0;
    double peak_to_mean = 0;
    double relative_stddev = 0;
    std::size_t memory_bytes = 0;
    /// What changing to it would move.
    double moved_fraction = 0;
};

/// For each count, what this ring would be like with that many `vnodes`.
template <ShardNode Node, KeyHasher Hasher>
[[nodiscard]] std::vector<VnodeChoice> compare_vnodes(const Ring<Node, Hasher>& ring,
                                                      const std::vector<std::size_t>& counts) {
    std::vector<VnodeChoice> choices;
    for (const std::size_t vnodes : counts) {
        const Ring<Node, Hasher> other(unchecked(ring.members()), {vnodes}, ring.hasher());
        const LoadReport<Node> report = shardring::share_report(other);
        choices.push_back({vnodes, report.peak_to_mean, report.relative_stddev,
                           other.memory_bytes(), shardring::moved_fraction(ring, other)});
    }
    return choices;
}

}  // namespace shardring
