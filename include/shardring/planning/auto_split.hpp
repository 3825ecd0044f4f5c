#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <vector>

#include "shardring/placement/range_map.hpp"

namespace shardring {

inline constexpr std::uint64_t default_chunk_bytes = std::uint64_t{128} << 20;

struct SplitOptions {
    /// The most that a chunk may have, in the unit of the loads: bytes, or requests a second.
    std::uint64_t limit = default_chunk_bytes;
};

template <RangeKey Key>
struct SplitPlan {
    /// For `RangeMap::split_all`.
    std::vector<Bound<Key>> splits;
    /// Over the limit after the splits, with one key value in the sample: refine the key.
    std::vector<KeyRange<Key>> jumbo;
    /// Over the limit, but with fewer than two sampled keys to judge by.
    std::vector<KeyRange<Key>> undersampled;
};

namespace detail {

template <class Key, class Node>
void check_one_per_chunk(const RangeMap<Key, Node>& map, std::size_t count) {
    if (count != map.chunk_count())
        fail(ErrorCode::bad_argument, "the map has ", map.chunk_count(), " chunks, but ", count,
             " were measured");
}

/// Halves `range` until each part's keys stand for no more than the limit.
template <class Key>
void halve(const KeyRange<Key>& range, std::span<const Key> keys, double most_keys,
           SplitPlan<Key>& plan) {
    if (static_cast<double>(keys.size()) <= most_keys) return;
    if (keys.size() < 2) return plan.undersampled.push_back(range);
    if (compare_keys(keys.front(), keys.back()) == 0) return plan.jumbo.push_back(range);

    // Equal keys stay together, so cut at the nearer end of the median's run.
    const std::size_t middle = keys.size() / 2;
    const auto run =
        std::equal_range(keys.begin(), keys.end(), keys[middle],
                         [](const Key& a, const Key& b) { return compare_keys(a, b) < 0; });
    const auto start = static_cast<std::size_t>(run.first - keys.begin());
    const auto end = static_cast<std::size_t>(run.second - keys.begin());
    const std::size_t cut =
        start > 0 && (end == keys.size() || middle - start <= end - middle) ? start : end;
    halve<Key>({range.start, keys[cut]}, keys.first(cut), most_keys, plan);
    plan.splits.emplace_back(keys[cut]);
    halve<Key>({keys[cut], range.end}, keys.subspan(cut), most_keys, plan);
}

}  // namespace detail

/// Where to split the chunks whose load is over the limit, at medians of `sample`. To split by
/// size, pass bytes and sample stored keys; by traffic, pass rates and sample requests.
template <RangeKey Key, ShardNode Node>
[[nodiscard]] SplitPlan<Key> plan_splits(const RangeMap<Key, Node>& map,
                                         std::span<const std::uint64_t> chunk_loads,
                                         std::type_identity_t<std::vector<Key>> sample,
                                         const SplitOptions& options = {}) {
    detail::check_one_per_chunk(map, chunk_loads.size());
    if (options.limit == 0)
        detail::fail(ErrorCode::bad_argument, "a chunk limit of 0 fits nothing");
    std::sort(sample.begin(), sample.end(),
              [](const Key& a, const Key& b) { return detail::compare_keys(a, b) < 0; });
    SplitPlan<Key> plan;
    for (std::size_t chunk = 0; chunk < chunk_loads.size(); ++chunk) {
        if (chunk_loads[chunk] <= options.limit || map.chunk_owner(chunk) == no_node) continue;
        const KeyRange<Key> range = map.chunk_range(chunk);
        const auto first_from = [&sample](const Bound<Key>& bound) {
            return std::partition_point(sample.cbegin(), sample.cend(),
                                        [&](const Key& key) { return bound.compare_key(key) > 0; });
        };
        const std::span<const Key> keys(first_from(range.start), first_from(range.end));
        if (keys.empty()) plan.undersampled.push_back(range);
        const double most_keys = static_cast<double>(keys.size()) *
                                 static_cast<double>(options.limit) /
                                 static_cast<double>(chunk_loads[chunk]);
        detail::halve(range, keys, most_keys, plan);
    }
    return plan;
}

}  // namespace shardring
