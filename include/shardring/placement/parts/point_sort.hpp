#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "shardring/core/bits.hpp"
#include "shardring/core/roster.hpp"
#include "shardring/core/shared_array.hpp"
#include "shardring/core/small_sort.hpp"

namespace shardring {

/// A place on a ring. Of points at one position, the lowest owner comes first.
template <std::unsigned_integral Hash>
struct Point {
    Hash position;
    NodeIndex owner;

    friend bool operator<(const Point& a, const Point& b) {
        return a.position != b.position ? a.position < b.position : a.owner < b.owner;
    }
};

namespace detail {

/// Linear for hashed positions, which are uniform: one pass deals them into buckets of about one
/// point, and an insertion sort finishes. Crowded buckets get a full sort, so that clustered
/// positions cost O(n log n).
template <std::unsigned_integral Hash>
[[nodiscard]] SharedArray<Point<Hash>> sort_points(std::span<const Point<Hash>> points) {
    SharedArray<Point<Hash>> result;
    const std::span<Point<Hash>> sorted = result.allocate(points.size());
    const auto buckets = static_cast<std::uint32_t>(2 * points.size());

    std::vector<std::uint32_t> next(buckets);
    for (const Point<Hash>& point : points) ++next[slice_of(point.position, buckets)];
    std::uint32_t start = 0;
    std::uint32_t largest = 0;
    for (std::uint32_t& bucket : next) {
        const std::uint32_t size = bucket;
        bucket = start;
        start += size;
        largest = std::max(largest, size);
    }
    for (const Point<Hash>& point : points)
        sorted[next[slice_of(point.position, buckets)]++] = point;

    constexpr std::uint32_t crowded = 64;
    if (largest > crowded) {
        start = 0;
        for (const std::uint32_t end : next) {
            if (end - start > crowded) small_sort(sorted.data() + start, end - start);
            start = end;
        }
    }
    for (std::size_t i = 1; i < sorted.size(); ++i) {
        const Point<Hash> point = sorted[i];
        std::size_t at = i;
        for (; at > 0 && point < sorted[at - 1]; --at) sorted[at] = sorted[at - 1];
        sorted[at] = point;
    }
    return result;
}

}  // namespace detail
}  // namespace shardring
