#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "shardring/planning/load_meter.hpp"
#include "shardring/planning/part_balance.hpp"

// Each `plan_balance` here evens a map's load out by weight, and changes nothing. It hands over a
// ring's arcs, a `PartitionTable`'s partitions, a range map's chunks and a directory's entries,
// also inside a wrapper. Any other scheme is `ErrorCode::unsupported`.
namespace shardring {

template <class D>
concept Balanceable = HasNodes<D> && Fingerprinted<D>;

template <Balanceable D>
using LoadPlanFor = LoadPlan<detail::CommonKey<D, D>, typename D::node_type>;

/// By the hash space itself. Where there is none, each chunk or entry counts as 1.
template <Balanceable D>
[[nodiscard]] LoadPlanFor<D> plan_balance(const D& map, const EvenOptions& options = {}) {
    const detail::PartBalance<D> balance(map, options);
    std::vector<double> loads(balance.parts.size(), balance.parts.arcs() == 0 ? 1 : 0);
    for (std::size_t arc = 0; arc < balance.parts.arcs(); ++arc)
        loads[arc] = balance.parts[arc].share;
    if (balance.parts.arcs() > 0 && std::isnan(loads[0])) detail::measurable(0);
    return balance.plan(loads, 0);
}

/// By records, which are read once. Its memory does not grow with them.
template <Balanceable D, class Records, RecordKey<Records, D> KeyOf,
          RecordSize<Records> SizeOf = UnitSize>
[[nodiscard]] LoadPlanFor<D> plan_balance(const D& map, Records&& records, KeyOf key_of,
                                          SizeOf size_of = {}, const EvenOptions& options = {}) {
    const detail::PartBalance<D> balance(map, options);
    detail::PartLoads<D, OwnedKey<detail::ResultFor<KeyOf, Records>>> loads(balance.parts,
                                                                            balance.node_count());
    const bool is_exact = options.sample == Sample::complete;
    std::size_t expected = ~std::size_t{0};
    if constexpr (std::ranges::sized_range<Records>)
        expected = static_cast<std::size_t>(std::ranges::size(records));
    detail::SeenFilter<std::uint64_t> seen(is_exact ? 0 : expected);
    double count = 0;
    double repeats = 0;
    bool has_sizes = false;
    for (const std::ranges::range_value_t<Records>& record : records) {
        const auto& key = std::invoke(key_of, record);
        const double size = detail::checked_size(size_of, record);
        ++count;
        has_sizes = has_sizes || (size != 0 && size != 1);
        if (!is_exact && seen.insert(shardring::hash_key(Xxh3{}, key))) {
            loads.add_unseen(key, size, size * size);
        } else {
            ++repeats;
            loads.add(key, size, is_exact ? 0 : size * size);
        }
    }
    // The filter takes a few new keys for repeats.
    if (!options.sample && has_sizes && repeats < count / 50)
        detail::fail(ErrorCode::bad_argument,
                     "the keys have sizes and hardly repeat, so they may be totals and not single "
                     "requests; if each has its whole load, give Sample::complete (--complete), "
                     "and otherwise Sample::requests (--requests)");
    return balance.plan(loads);
}

/// By keys, each of size 1. For a range map, a list of `std::uint64_t` is its chunks' sizes
/// instead.
template <Balanceable D, KeysOf<D> Keys>
    requires(!detail::is_range_map<D> || !std::convertible_to<Keys, std::span<const std::uint64_t>>)
[[nodiscard]] LoadPlanFor<D> plan_balance(const D& map, Keys&& keys,
                                          const EvenOptions& options = {}) {
    return shardring::plan_balance(map, keys, std::identity{}, UnitSize{}, options);
}

/// By what a meter has counted, which is always a sample of requests.
template <Balanceable D, DirectoryKey Key>
    requires Distributor<D, Key>
[[nodiscard]] LoadPlanFor<D> plan_balance(const D& map, const LoadMeter<Key>& meter,
                                          const EvenOptions& options = {}) {
    const detail::PartBalance<D> balance(map, options);
    detail::PartLoads<D, Key> loads(balance.parts, balance.node_count());
    const HotKeys<Key> counted = meter.hot_keys();
    const auto entries = counted.top(~std::size_t{0});
    auto unseen = static_cast<double>(counted.total());
    for (const auto& entry : entries) {
        const double repeats = std::max(static_cast<double>(entry.count - entry.error) - 1, 0.0);
        loads.add(entry.key, repeats, repeats);
        unseen -= repeats;
    }
    // `decay` turns repeats into first requests, so these vary as much as the others.
    const double each = detail::ratio(std::max(unseen, 0.0), static_cast<double>(entries.size()));
    for (const auto& entry : entries) loads.add_unseen(entry.key, each, 0);
    loads.add_variance(unseen);
    return balance.plan(loads);
}

}  // namespace shardring
