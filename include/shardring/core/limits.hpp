#pragma once

#include <cstddef>
#include <cstdint>

#include "shardring/core/error.hpp"

namespace shardring {

namespace limits {
inline constexpr std::uint32_t nodes = 1'000'000;
inline constexpr std::uint32_t weight = 1'000'000;
/// Of a ring, over all its nodes.
inline constexpr std::uint32_t points = 1U << 26;
/// Of a Maglev table; for `Partitions` and `PartitionTable`, count times replicas.
inline constexpr std::uint32_t slots = 1U << 24;
inline constexpr std::uint32_t chunks = 1U << 26;
}  // namespace limits

namespace detail {

inline void check_limit(std::uint64_t count, std::uint64_t limit, const char* what) {
    if (count > limit)
        fail(ErrorCode::limit_exceeded, count, " ", what, " are past the limit of ", limit);
}

/// For an option that runs from 1 to `limit`.
inline std::uint32_t checked_count(std::uint64_t count, std::uint32_t limit, const char* what) {
    if (count == 0) fail(ErrorCode::bad_argument, "0 ", what, " are too few; at least 1 is needed");
    check_limit(count, limit, what);
    return static_cast<std::uint32_t>(count);
}

}  // namespace detail
}  // namespace shardring
