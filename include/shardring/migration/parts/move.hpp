#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

namespace shardring::detail {

/// A transfer in the direction that it now runs, by node ids, without the lost nodes.
struct Move {
    using Nodes = std::vector<std::string>;

    std::uint32_t id = 0;
    /// The first is the reference: the one that is copied, and that the others are compared with.
    Nodes sources;
    Nodes gains;
    Nodes losses;
    /// Whether the operator trusts the reference over the other sources.
    bool trusted = false;

    [[nodiscard]] bool has_target() const {
        return !gains.empty() || sources.size() > losses.size();
    }
    [[nodiscard]] bool keeps(const std::string& source) const {
        return std::find(losses.begin(), losses.end(), source) == losses.end();
    }
};

}  // namespace shardring::detail
