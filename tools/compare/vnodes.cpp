#include "vnodes.hpp"

#include <shardring/planning/compare_vnodes.hpp>

#include "../charts/bar_chart.hpp"
#include "../terminal.hpp"
#include "schemes.hpp"

namespace tool {

void print_vnode_choices(const Arguments& given) {
    using shardring::text::fixed;
    using shardring::text::percent;
    if (given.to != 0 || given.keys.path)
        fail(
            ErrorCode::bad_argument,
            "several --vnodes are compared by their exact shares of the hash space; leave out --to "
            "and --keys, or give one count");
    const std::size_t today = shardring::RingOptions{}.vnodes;
    Json json{{"moved_from_vnodes", today}};
    std::string tables;
    std::vector<Picture> pictures;
    for (const std::size_t nodes :
         given.nodes != 0 ? std::vector{given.nodes} : std::vector<std::size_t>{10, 100}) {
        std::vector<Strings> rows{
            {"vnodes", "peak/mean", "deviation", "memory", concat("moved from ", today)}};
        Panel fullest{concat(nodes, " nodes: the fullest over the mean"), {}};
        Panel memory{"Memory", {}};
        for (const shardring::VnodeChoice& choice : measure_vnodes(nodes, given.vnode_counts)) {
            json["choices"].push_back({{"nodes", nodes},
                                       {"vnodes", choice.vnodes},
                                       {"peak_to_mean", choice.peak_to_mean},
                                       {"relative_stddev", choice.relative_stddev},
                                       {"memory_bytes", choice.memory_bytes},
                                       {"moved_fraction", choice.moved_fraction}});
            rows.push_back({concat(choice.vnodes), fixed(choice.peak_to_mean, 3),
                            percent(choice.relative_stddev), memory_text(choice.memory_bytes),
                            percent(choice.moved_fraction)});
            const std::string label = concat(choice.vnodes, " vnodes");
            fullest.bars.push_back({label, choice.peak_to_mean, rows.back()[1], true, 1});
            memory.bars.push_back(
                {label, static_cast<double>(choice.memory_bytes), rows.back()[3], false});
        }
        tables += concat("A ring of ", nodes, " nodes\n", shardring::text::text_table(rows), "\n");
        pictures.push_back(draw(fullest));
        pictures.push_back(draw(memory));
    }
    const std::string note =
        "Choose before you store keys: changing vnodes later is itself a move.";
    if (given.chart) write_svg(*given.chart, "What more vnodes buy, and cost", note, pictures);
    print_result(given.json, json, tables + note + "\n");
}

}  // namespace tool
