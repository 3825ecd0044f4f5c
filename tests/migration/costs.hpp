#pragma once

#include <functional>
#include <shardring/shardring.hpp>
#include <string>
#include <vector>

#include "cluster.hpp"

namespace test {

/// What one migration read from a storage that cannot seek.
struct Cost {
    double read_over_stored;
    std::uint64_t read_frozen;
    std::string misplaced;
};

template <class D>
Cost cost_of(const D& before, const D& after, std::size_t copies, std::size_t rows) {
    Cluster<D> cluster(before, {copies}, rows);
    const auto stored = static_cast<double>(cluster.stored());
    cluster.migrator({}).migrate([&](D& map) { map = after; }, "measure");
    return {static_cast<double>(cluster.shards.rows_read) / stored, cluster.shards.rows_read_frozen,
            cluster.misplaced()};
}

struct CostCase {
    std::string name;
    std::function<Cost(std::size_t copies, std::size_t rows)> measure;
    bool replicates = true;
};

inline std::vector<CostCase> cost_cases() {
    using Map = Ring<std::string>;
    using Listed = Directory<std::string, std::string, Map>;
    using Any = AnyDistributor<std::string, std::string>;
    const auto ring = [](std::size_t nodes) { return Map(numbered("db", nodes)); };
    std::vector<CostCase> cases;
    const auto add = [&]<class D>(std::string name, D before, D after) {
        cases.push_back({std::move(name), [=](std::size_t copies, std::size_t rows) {
                             return cost_of(before, after, copies, rows);
                         }});
    };
    for (const std::size_t nodes : {3U, 30U}) {
        add(concat("join a ring of ", nodes), ring(nodes), ring(nodes + 1));
        add(concat("leave a ring of ", nodes + 1), ring(nodes + 1), ring(nodes));
    }
    add("join a directory over a ring of 30", Listed(ring(30)), Listed(ring(31)));
    add("double 8 nodes", ring(8), ring(16));
    add("modulo to ring on 8", Any(Modulo<std::string>(numbered("db", 8))), Any(ring(8)));
    cases.back().replicates = false;
    return cases;
}

}  // namespace test
