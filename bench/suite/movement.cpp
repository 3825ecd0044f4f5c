#include <shardring/shardring.hpp>

#include "suite.hpp"

namespace bench {
namespace {

using namespace shardring;

void count_balance(const LoadReport<std::string>& report, benchmark::UserCounters& counters) {
    counters["deviation_percent"] = 100 * report.relative_stddev;
    counters["peak_to_mean"] = report.peak_to_mean;
}

void add_resize(std::size_t nodes, bool join) {
    add_counted(
        concat(join ? "movement/join/" : "movement/leave/", nodes),
        [=](benchmark::UserCounters& counters) {
            const auto before = node_names(nodes);
            const auto after = node_names(join ? nodes + 1 : nodes - 1);
            const auto& keys = KeyPool::get().texts;
            counters["modulo_percent"] =
                100 *
                movement(Modulo<std::string>(before), Modulo<std::string>(after), keys).fraction();
            counters["ring_percent"] =
                100 *
                movement(Ring<std::string>(before), Ring<std::string>(after), keys).fraction();
            counters["ideal_percent"] =
                100 * ideal_fraction(Modulo<std::string>(before), Modulo<std::string>(after));
        });
}

}  // namespace

void add_movement() {
    for (const std::size_t nodes : {2U, 4U, 8U, 16U, 32U, 100U, 300U, 1000U}) {
        add_resize(nodes, true);
        add_resize(nodes, false);
    }
    for (const std::size_t vnodes : {1U, 10U, 40U, 100U, 160U, 200U, 1000U}) {
        add_counted(concat("balance/ring/", vnodes), [vnodes](benchmark::UserCounters& counters) {
            count_balance(share_report(Ring<std::string>(node_names(1000), {.vnodes = vnodes})),
                          counters);
        });
    }
    add_counted("balance/partitions", [](benchmark::UserCounters& counters) {
        count_balance(share_report(Partitions<std::string>(node_names(1000), {.count = 1 << 21})),
                      counters);
    });
}

}  // namespace bench
