#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "key_sample.hpp"

namespace shardring {
struct VnodeChoice;
}

namespace tool {

/// What one scheme does in a resize. The last four figures are of the map after it, and
/// its balance is by size where there are sizes.
struct SchemeResult {
    std::string name;
    /// Why it was not measured, if it was not.
    std::string skipped{};
    std::uint64_t moved = 0;
    double moved_fraction = 0;
    double moved_size_fraction = 0;
    std::uint64_t between_unchanged = 0;
    double least_to_mean = 0;
    double peak_to_mean = 0;
    double lookup_ns = 0;
    std::size_t memory_bytes = 0;
};

/// Nodes join or leave at the end of the list.
struct Resize {
    std::size_t from;
    std::size_t to;
    double ideal = 0;
    std::vector<SchemeResult> schemes{};
};

/// Fills in `ideal` and `schemes`.
void measure(Resize& resize, const KeySample& keys, std::size_t vnodes);

[[nodiscard]] std::vector<shardring::VnodeChoice> measure_vnodes(
    std::size_t nodes, const std::vector<std::size_t>& counts);

}  // namespace tool
