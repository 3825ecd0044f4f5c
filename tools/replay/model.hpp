#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "request_log.hpp"

namespace tool {

/// The requests are counted in about 200 windows, one of which ends at the change.
struct Timeline {
    /// `change_at` 0 is half.
    Timeline(std::uint64_t requests, std::uint64_t change_at);

    [[nodiscard]] double length(std::size_t window) const {
        return static_cast<double>(ends[window] - (window > 0 ? ends[window - 1] : 0));
    }

    std::uint64_t at;
    std::vector<std::uint64_t> ends;
};

enum class Switch { never, at_once, with_transition };

/// One count for each window.
using Misses = std::vector<std::uint64_t>;

/// Plays the log through one cache for each node. They start empty, and a miss stores the key.
[[nodiscard]] Misses play(RequestLog& log, const Timeline& timeline, std::size_t nodes,
                          double capacity, Switch how);

/// The share of the requests that are for a key that was asked for before. To bound its memory, it
/// follows only the first million keys.
[[nodiscard]] double repeated_share(RequestLog& log);

}  // namespace tool
