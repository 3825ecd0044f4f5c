#include <shardring/placement/partitions.hpp>
#include <shardring/planning/moved_ranges.hpp>

#include "baselines.hpp"
#include "suite.hpp"

namespace bench {
namespace {

/// Times `work(input)`; the result is destroyed inside the timing too.
template <class Get, class Work>
void add_work(const std::string& name, Get get, Work work) {
    add_timed(name, [get, work](benchmark::State& state) {
        const auto& input = get();
        while (state.KeepRunning()) {
            auto result = work(input);
            benchmark::DoNotOptimize(result);
        }
    });
}

}  // namespace

void add_updates() {
    for (const std::size_t nodes : {10U, 100U, 1000U, 10'000U}) {
        const auto names = lazy([nodes] { return node_names(nodes); });
        const auto ring = lazy([names] { return StringRing(names()); });
        const auto grown = lazy([nodes] { return node_names(nodes + 1); });
        const auto add_change = [&](const char* name, auto change) {
            add_work(concat(name, "/", nodes), ring, [change](StringRing copy) {
                change(copy);
                return copy;
            });
        };
        add_work(concat("build/ring/", nodes), names,
                 [](const auto& list) { return StringRing(list); });
        add_change("add", [](StringRing& copy) { copy.add("node-5b"); });
        add_change("remove", [](StringRing& copy) { copy.remove("node-5"); });
        add_change("set_members", [grown](StringRing& copy) { copy.set_members(grown()); });
        add_work(concat("moved_ranges/", nodes),
                 lazy([ring, grown] { return std::pair(ring(), StringRing(grown())); }),
                 [](const auto& rings) { return moved_ranges(rings.first, rings.second); });
        add_counted(concat("memory/ring/", nodes), [ring](benchmark::UserCounters& counters) {
            counters["bytes_a_point"] = static_cast<double>(ring().memory_bytes()) /
                                        static_cast<double>(ring().positions().size());
        });
        if (nodes != 1000) continue;
        add_work("build/std::map/1000", names, [](const auto& list) { return MapRing(list); });
        add_work("build/partitions/1000", names, [](const auto& list) {
            return shardring::Partitions<std::string>(list, {.count = 1 << 21});
        });
    }
}

}  // namespace bench
