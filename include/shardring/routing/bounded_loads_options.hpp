#pragma once

#include <chrono>
#include <cstdint>
#include <functional>

#include "shardring/core/error.hpp"
#include "shardring/core/weight.hpp"

namespace shardring {

struct BoundedLoadsOptions {
    /// From 1 (even, with much spilling) to 1,000.
    double factor = 1.25;
    /// No node is full with a load under this, so that light traffic stays on its owners.
    std::uint32_t floor = 4;
    /// How long a node that joins takes to reach its full share. At most a year.
    std::chrono::milliseconds warm_up{0};
    /// Called from several threads: by `update`, and by requests while a node is warming.
    std::function<std::chrono::steady_clock::time_point()> now = [] {
        return std::chrono::steady_clock::now();
    };
};

namespace detail {

[[nodiscard]] inline BoundedLoadsOptions checked_load_options(BoundedLoadsOptions options) {
    const std::uint64_t factor = to_millionths(options.factor).value_or(0);
    if (factor < million || factor > 1000 * million) {
        fail(ErrorCode::bad_argument, "the load factor is ", options.factor,
             "; it must be from 1 to 1000");
    }
    if (options.warm_up.count() < 0 || options.warm_up > std::chrono::hours(24 * 366)) {
        fail(ErrorCode::bad_argument, "warm_up is ", options.warm_up.count(),
             " ms; it must be from 0 to a year");
    }
    if (!options.now) fail(ErrorCode::bad_argument, "now is empty; it must be a clock");
    return options;
}

}  // namespace detail
}  // namespace shardring
