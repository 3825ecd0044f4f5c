#include <cstdlib>

#include "../arguments.hpp"
#include "output.hpp"
#include "vnodes.hpp"

namespace tool {

void compare_command(const Arguments& given) {
    if (!given.subject.empty()) return map_command("diff", given);  // --before and --after
    if (given.vnode_counts.size() > 1) return print_vnode_choices(given);
    const KeySample keys(given.keys, given.integer_keys);
    Comparison comparison{keys.source,
                          keys.hashed.size(),
                          given.vnode_counts.empty() ? 160 : given.vnode_counts[0],
                          {{4, 5}, {8, 9}, {100, 101}, {8, 7}},
                          keys.total,
                          keys.has_sizes};
    if (given.nodes != 0)
        comparison.resizes = {{given.nodes, given.to != 0 ? given.to : given.nodes + 1}};
    for (Resize& resize : comparison.resizes) measure(resize, keys, comparison.vnodes);
    show_progress("");
    print(given.json ? as_json(comparison) : as_tables(comparison));

    // NOLINTNEXTLINE(concurrency-mt-unsafe): the tool has one thread
    const char* usual = given.json ? nullptr : std::getenv("SHARDRING_CHART");
    if (!given.chart && usual == nullptr) return;
    const std::string chart = given.chart ? *given.chart : usual;
    write_chart(comparison, chart);
    if (!given.json) print("Chart: " + chart + "\n");
}

}  // namespace tool
