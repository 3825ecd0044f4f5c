#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <limits>
#include <map>
#include <numeric>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shardring/core/node_numbers.hpp"
#include "shardring/planning/records.hpp"
#include "shardring/util/ratio.hpp"

namespace shardring {

/// What follows when one node, or one zone, is down, and `locate_if` sends its keys elsewhere.
template <ShardNode Node>
struct Loss {
    /// The node's id, or the zone.
    std::string lost;
    double lost_load = 0;
    /// The survivor with the most load for its weight, unless none is left.
    std::optional<Node> fullest{};
    /// That node's load with all nodes up, and after the loss.
    double load_before = 0;
    double load = 0;
    /// `load` over that node's fair share with all nodes up, which is the room that it needs.
    double ratio = 0;
};

/// Each list has the worst loss first.
template <ShardNode Node>
struct LossReport {
    std::vector<Loss<Node>> nodes;
    /// Empty unless the map has several zones.
    std::vector<Loss<Node>> zones;
    double total = 0;
};

namespace detail {

/// Nodes that fail together, and where their load goes then. Nodes are given by their numbers.
template <ShardNode Node>
struct FailureGroups {
    void add_node(const std::string& group) {
        group_of.push_back(numbers.try_emplace(group, numbers.size()).first->second);
        spills.resize(numbers.size());
    }

    std::map<std::string, std::size_t> numbers;
    std::vector<std::size_t> group_of;
    std::vector<std::map<NodeIndex, double>> spills;
};

template <ShardNode Node>
[[nodiscard]] std::vector<Loss<Node>> rank_losses(const FailureGroups<Node>& groups,
                                                  const std::vector<Node>& nodes,
                                                  const std::vector<double>& loads,
                                                  const std::vector<double>& fair_loads) {
    std::vector<double> group_loads(groups.spills.size());
    std::vector<std::pair<double, NodeIndex>> by_fullness;
    for (NodeIndex node = 0; node < nodes.size(); ++node) {
        group_loads[groups.group_of[node]] += loads[node];
        if (fair_loads[node] > 0) by_fullness.emplace_back(-loads[node] / fair_loads[node], node);
    }
    std::sort(by_fullness.begin(), by_fullness.end());

    std::vector<Loss<Node>> losses;
    std::vector<std::pair<double, std::size_t>> worst_first;
    for (const auto& [name, group] : groups.numbers) {
        // The fullest survivor either takes some load, or was the fullest already.
        std::map<NodeIndex, double> candidates = groups.spills[group];
        for (const auto& entry : by_fullness) {
            if (groups.group_of[entry.second] == group) continue;
            candidates.emplace(entry.second, 0);
            break;
        }
        Loss<Node> loss{name, group_loads[group]};
        for (const auto& [node, gain] : candidates) {
            const double fullness = ratio(loads[node] + gain, fair_loads[node]);
            if (loss.fullest && fullness <= loss.ratio) continue;
            loss.fullest.emplace(nodes[node]);
            loss.load_before = loads[node];
            loss.load = loads[node] + gain;
            loss.ratio = fullness;
        }
        worst_first.emplace_back(loss.fullest ? -loss.ratio : -std::numeric_limits<double>::max(),
                                 losses.size());
        losses.push_back(std::move(loss));
    }
    // By their places, since a node need not be assignable.
    std::sort(worst_first.begin(), worst_first.end());
    std::vector<Loss<Node>> ranked;
    for (const auto& entry : worst_first) ranked.push_back(std::move(losses[entry.second]));
    return ranked;
}

}  // namespace detail

/// Every single loss, in one pass over the records. An error for a map without `locate_if`.
template <HasNodes D, class Records, RecordKey<Records, D> KeyOf,
          RecordSize<Records> SizeOf = UnitSize>
[[nodiscard]] LossReport<typename D::node_type> loss_report(const D& map, Records&& records,
                                                            KeyOf key_of, SizeOf size_of = {}) {
    using Node = typename D::node_type;
    detail::NodeNumbers<Node> number;
    number.add(map);
    std::vector<Node> nodes;
    std::vector<double> fair_loads;
    detail::FailureGroups<Node> alone;
    detail::FailureGroups<Node> zones;
    for (const Node& node : map.nodes()) {
        nodes.push_back(node);
        fair_loads.push_back(detail::weight_of(map, node));
        alone.add_node(shardring::node_id(node));
        zones.add_node(detail::zone_of(map, node));
    }
    const bool has_zones = zones.numbers.size() > 1;

    std::vector<double> loads(nodes.size());
    const auto count = [&](const auto& record, const auto& key, const Node* owner) {
        if (owner == nullptr) return;
        const double size = detail::checked_size(size_of, record);
        const auto spill = [&](detail::FailureGroups<Node>& groups) {
            const std::size_t lost = groups.group_of[number(owner)];
            const auto survives = [&](const Node& node) {
                return groups.group_of[number(&node)] != lost;
            };
            if (const Node* heir = detail::locate_if(map, key, survives))
                groups.spills[lost][number(heir)] += size;
        };
        loads[number(owner)] += size;
        spill(alone);
        if (has_zones) spill(zones);
    };
    detail::for_each_record(records, key_of, count, map);

    const double total = std::accumulate(loads.begin(), loads.end(), 0.0);
    const double total_weight = std::accumulate(fair_loads.begin(), fair_loads.end(), 0.0);
    for (double& fair : fair_loads) fair = total * detail::ratio(fair, total_weight);
    return {detail::rank_losses(alone, nodes, loads, fair_loads),
            has_zones ? detail::rank_losses(zones, nodes, loads, fair_loads)
                      : std::vector<Loss<Node>>(),
            total};
}

template <HasNodes D, KeysOf<D> Keys>
[[nodiscard]] LossReport<typename D::node_type> loss_report(const D& map, Keys&& keys) {
    return shardring::loss_report(map, keys, std::identity{});
}

}  // namespace shardring
