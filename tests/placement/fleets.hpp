#pragma once

#include <algorithm>
#include <cstddef>
#include <set>
#include <shardring/placement/partition_table.hpp>
#include <string>
#include <vector>

namespace test {

/// Nodes on which three copies are hard to spread evenly.
struct Fleet {
    std::string name;
    std::vector<shardring::Member<std::string>> members;
    shardring::Spread spread;
};

inline std::vector<Fleet> fleets() {
    using shardring::Spread;
    std::vector<Fleet> list{{"weights 10, 10, 10, 10, 1", {}, Spread::nodes},
                            {"zones of 30, 25, 20, 15, 10", {}, Spread::zones},
                            {"100 nodes in 5 zones", {}, Spread::zones},
                            {"weights 1, 2, 4", {}, Spread::nodes}};
    const auto add = [&list](std::size_t fleet, double weight, int zone) {
        auto& members = list[fleet].members;
        members.emplace_back("n" + std::to_string(members.size()),
                             shardring::MemberOptions{weight, std::to_string(zone)});
    };
    for (int i = 0; i < 5; ++i) add(0, i < 4 ? 10 : 1, 0);
    for (int zone = 0; zone < 5; ++zone) {
        for (int i = 0; i < 30 - 5 * zone; ++i) add(1, 1, zone);
    }
    for (int i = 0; i < 100; ++i) add(2, 1, i % 5);
    for (int i = 0; i < 30; ++i) add(3, 1 << (i % 3), 0);
    return list;
}

using Table = shardring::PartitionTable<std::string>;

inline std::set<std::string> holders_of(const Table& table, std::size_t partition) {
    std::set<std::string> holders{table.owner_of(partition)};
    for (const auto& backup : table.backups())
        holders.insert(table.nodes()[backup.arc_owner(partition)]);
    return holders;
}

/// The fullest node over its share by weight, in all copies or only as owner.
inline double peak_over_share(const Table& table, bool copies) {
    std::vector<double> held(table.size());
    for (std::size_t partition = 0; partition < table.partition_count(); ++partition) {
        ++held[table.arcs().arc_owner(partition)];
        for (const auto& backup : table.backups())
            held[backup.arc_owner(partition)] += copies ? 1 : 0;
    }
    const auto total =
        static_cast<double>(table.partition_count() * (copies ? table.backups().size() + 1 : 1));
    double peak = 0;
    for (shardring::NodeIndex node = 0; node < held.size(); ++node)
        peak =
            std::max(peak, held[node] / total * static_cast<double>(table.roster().total_weight()) /
                               static_cast<double>(table.roster()[node].weight));
    return peak;
}

/// The copies that moved, over those of the one node that joined or left.
inline double moves_over_minimum(const Table& before, const Table& after, const std::string& node) {
    double moved = 0;
    double least = 0;
    for (std::size_t partition = 0; partition < before.partition_count(); ++partition) {
        const auto old_holders = holders_of(before, partition);
        const auto new_holders = holders_of(after, partition);
        for (const std::string& holder : new_holders) moved += old_holders.contains(holder) ? 0 : 1;
        least += old_holders.contains(node) || new_holders.contains(node) ? 1 : 0;
    }
    return moved / least;
}

}  // namespace test
