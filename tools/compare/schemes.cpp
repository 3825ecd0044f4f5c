#include "schemes.hpp"

#include <algorithm>
#include <bit>
#include <chrono>
#include <map>
#include <queue>
#include <shardring/placement/directory.hpp>
#include <shardring/placement/jump.hpp>
#include <shardring/placement/maglev.hpp>
#include <shardring/placement/modulo.hpp>
#include <shardring/placement/partition_table.hpp>
#include <shardring/placement/partitions.hpp>
#include <shardring/placement/range_map.hpp>
#include <shardring/placement/rendezvous.hpp>
#include <shardring/placement/ring.hpp>
#include <shardring/planning/compare_vnodes.hpp>
#include <shardring/planning/load_report.hpp>
#include <shardring/planning/movement.hpp>
#include <utility>

#include "../node_names.hpp"
#include "../terminal.hpp"

namespace tool {
namespace {

using namespace shardring;
using Keys = std::vector<std::string_view>;
using Names = std::vector<std::string>;

/// The best of three passes over up to 200,000 keys, hashing included.
template <class D>
double time_lookups(const D& map, const Keys& all) {
    const std::size_t count = std::min<std::size_t>(all.size(), 200'000);
    auto best = std::chrono::nanoseconds::max();
    for (int pass = 0; pass < 3; ++pass) {
        std::uintptr_t sum = 0;
        const auto start = std::chrono::steady_clock::now();
        for (std::size_t i = 0; i < count; ++i)
            sum += reinterpret_cast<std::uintptr_t>(&map.locate(all[i]));
        [[maybe_unused]] const volatile std::uintptr_t used = sum;
        best = std::min<std::chrono::nanoseconds>(best, std::chrono::steady_clock::now() - start);
    }
    return static_cast<double>(best.count()) / static_cast<double>(count);
}

template <class D>
SchemeResult compare(const std::string& name, const std::pair<D, D>& maps, const Keys& keys,
                     const std::vector<double>& sizes) {
    const auto size_of = [&](const std::string_view& key) {
        return sizes[static_cast<std::size_t>(&key - keys.data())];
    };
    const auto moves = movement(maps.first, maps.second, keys, std::identity{}, size_of);
    const auto report = load_report(maps.second, keys, std::identity{}, size_of);
    return {name,
            "",
            moves.moved,
            moves.fraction(),
            moves.size_fraction(),
            moves.between_unchanged,
            std::ranges::min(report.nodes, {}, &NodeLoad<std::string>::ratio).ratio,
            report.peak_to_mean,
            time_lookups(maps.second, keys),
            maps.second.memory_bytes()};
}

template <class D>
std::pair<D, D> resized(D before, const Names& next) {
    D after = before;
    after.set_members(next);
    return {std::move(before), std::move(after)};
}

/// Equal ranges at first. A joining node takes half of the fullest range, and the range of a
/// leaving node goes to its neighbour.
auto resized_ranges(const Names& old_nodes, const Names& new_nodes, const Keys& keys) {
    using Map = RangeMap<std::string, std::string>;
    Keys sample = keys;
    const std::size_t size = sample.size();
    std::sort(sample.begin(), sample.end());

    // Where each node's range starts in the sample; and each range as its size and start.
    std::map<std::size_t, NodeIndex> starts;
    std::priority_queue<std::pair<std::size_t, std::size_t>> by_size;
    const auto to_map = [&](const Names& nodes) {
        std::vector<Bound<std::string>> splits;
        std::vector<NodeIndex> owners;
        std::string_view previous;
        for (const auto& [start, node] : starts) {
            if (start > 0 && sample[start] == previous) continue;
            if (start > 0) splits.emplace_back(sample[start]);
            owners.push_back(std::min(node, static_cast<NodeIndex>(nodes.size() - 1)));
            previous = sample[start];
        }
        return Map::presplit(nodes, splits, owners);
    };
    NodeIndex node = 0;
    for (; node < old_nodes.size(); ++node) {
        const std::size_t start = node * size / old_nodes.size();
        starts.emplace(start, node);
        by_size.emplace((node + 1) * size / old_nodes.size() - start, start);
    }
    Map before = to_map(old_nodes);
    for (; node < new_nodes.size(); ++node) {
        const auto [length, start] = by_size.top();
        by_size.pop();
        starts.emplace(start + length / 2, node);
        by_size.emplace(length / 2, start);
        by_size.emplace(length - length / 2, start + length / 2);
    }
    return std::pair(std::move(before), to_map(new_nodes));
}

/// Keys given out in turn at first; then the fewest moves that even them out again.
auto resized_directory(const Names& old_nodes, const Names& new_nodes, const Keys& keys) {
    Directory<std::string, std::string> before(old_nodes);
    Keys distinct;
    for (const std::string_view key : keys) {
        if (before.listed(key) != nullptr) continue;
        before.assign(std::string(key), old_nodes[distinct.size() % old_nodes.size()]);
        distinct.push_back(key);
    }
    std::vector<std::size_t> vacancies(std::max(old_nodes.size(), new_nodes.size()));
    for (std::size_t i = 0; i < distinct.size(); ++i) ++vacancies[i % new_nodes.size()];
    Keys homeless;
    for (std::size_t i = 0; i < distinct.size(); ++i) {
        if (std::size_t& left = vacancies[i % old_nodes.size()]; left > 0) {
            --left;
        } else {
            homeless.push_back(distinct[i]);
        }
    }
    auto after = before;
    if (new_nodes.size() > old_nodes.size()) after.set_members(new_nodes);
    std::size_t node = 0;
    for (const std::string_view key : homeless) {
        while (vacancies[node] == 0) ++node;
        --vacancies[node];
        after.assign(std::string(key), new_nodes[node]);
    }
    after.set_members(new_nodes);
    return std::pair(std::move(before), std::move(after));
}

}  // namespace

void measure(Resize& resize, const KeySample& keys, std::size_t vnodes) {
    const Names from = node_names(resize.from);
    const Names to = node_names(resize.to);
    const std::size_t most = std::max(resize.from, resize.to);
    if (std::uint64_t{most} * vnodes > limits::points)
        fail(ErrorCode::limit_exceeded, std::uint64_t{most} * vnodes,
             " points (nodes times vnodes) are past the limit of ", limits::points);
    resize.ideal = ideal_fraction(Modulo<std::string>(from), Modulo<std::string>(to));

    const auto add = [&](const std::string& name, const Keys& list, const auto& make_maps) {
        show_progress(text::concat(resize.from, " -> ", resize.to, " nodes: ", name, " (",
                                   resize.schemes.size() + 1, " of 9)"));
        resize.schemes.push_back(compare(name, make_maps(), list, keys.sizes));
    };
    // The default table sizes, raised for large clusters as a user would raise them.
    const auto slots = [most](std::size_t least, std::size_t per_node) {
        return std::clamp<std::size_t>(std::bit_ceil(per_node * most), least, 1U << 22);
    };
    const std::size_t prime = most <= 655 ? 65537 : (most <= 6553 ? 655373 : 5000011);

    add("modulo", keys.hashed, [&] { return resized(Modulo<std::string>(from), to); });
    add("ring", keys.hashed,
        [&] { return resized(Ring<std::string>(from, {.vnodes = vnodes}), to); });
    add("range split", keys.ordered, [&] { return resized_ranges(from, to, keys.ordered); });
    add("directory", keys.hashed, [&] { return resized_directory(from, to, keys.hashed); });
    add("partitions", keys.hashed,
        [&] { return resized(Partitions<std::string>(from, {.count = slots(65536, 500)}), to); });
    add("partition table", keys.hashed,
        [&] { return resized(PartitionTable<std::string>(from, {.count = slots(4096, 40)}), to); });
    add("maglev", keys.hashed,
        [&] { return resized(Maglev<std::string>(from, {.table_size = prime}), to); });
    add("jump", keys.hashed, [&] { return resized(Jump<std::string>(from), to); });
    if (std::uint64_t{most} * keys.hashed.size() <= 1'500'000'000) {
        add("rendezvous", keys.hashed, [&] { return resized(Rendezvous<std::string>(from), to); });
    } else {
        resize.schemes.push_back({"rendezvous", "too slow for this many nodes and keys"});
    }
}

std::vector<VnodeChoice> measure_vnodes(std::size_t nodes, const std::vector<std::size_t>& counts) {
    return compare_vnodes(Ring<std::string>(node_names(nodes)), counts);
}

}  // namespace tool
