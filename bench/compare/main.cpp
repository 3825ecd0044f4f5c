#include <CLI/CLI.hpp>
#include <exception>
#include <iostream>
#include <optional>
#include <shardring/core/limits.hpp>
#include <string>

#include "output.hpp"
#include "progress.hpp"
#include "saved_maps.hpp"

namespace {

namespace limits = shardring::limits;
using shardring::detail::concat;

struct Arguments {
    std::optional<std::string> keys;
    std::optional<std::string> chart;
    std::optional<std::string> before;
    std::optional<std::string> after;
    /// 0 when not given.
    std::size_t nodes = 0;
    std::size_t to = 0;
    std::size_t vnodes = 160;
    bool integer_keys = false;
    bool json = false;
};

/// Plain decimal: CLI11 alone would read "010" as 8.
CLI::Validator count_up_to(std::uint32_t limit) {
    const auto check = [limit](std::string& text) {
        const auto count = shardring::detail::parse_integer<std::uint32_t>(text).value_or(0);
        if (count == 0 || count > limit)
            return concat(shardring::detail::quote(text), " is not a count from 1 to ", limit);
        text = concat(count);
        return std::string();
    };
    return {check, ""};
}

void declare(CLI::App& app, Arguments& given) {
    app.add_option("--keys", given.keys,
                   concat("Your keys, one a line of up to ", bench::longest_line,
                          " bytes; - is standard input"))
        ->type_name("FILE");
    app.add_flag("--int-keys", given.integer_keys,
                 "Hash the lines as 64-bit integers, not as text");
    auto* nodes = app.add_option("--nodes", given.nodes, "Nodes before the change")
                      ->transform(count_up_to(limits::nodes));
    app.add_option("--to", given.to, "Nodes after it (default: one more)")
        ->transform(count_up_to(limits::nodes))
        ->needs(nodes);
    auto* vnodes =
        app.add_option("--vnodes", given.vnodes, "Points of each node on the ring (default: 160)")
            ->transform(count_up_to(limits::points));
    app.add_flag("--json", given.json, "Print only JSON, without timings");
    auto* chart = app.add_option("--chart", given.chart,
                                 "Where to write the SVG chart (default: the build directory)")
                      ->type_name("FILE");
    auto* before = app.add_option("--before", given.before,
                                  "A saved map; prints what moves from it to --after")
                       ->type_name("FILE");
    auto* after = app.add_option("--after", given.after, "The saved map after the change")
                      ->type_name("FILE")
                      ->needs(before);
    before->needs(after)->excludes(nodes)->excludes(vnodes)->excludes(chart);
    app.footer("Also: ./run test and ./run bench.");
}

void compare_schemes(const Arguments& given) {
    const auto keys = given.keys ? bench::KeyList::read(*given.keys, given.integer_keys)
                                 : bench::KeyList::generate(1'000'000, given.integer_keys);
    bench::Comparison comparison{
        keys.source(), keys.hashed().size(), given.vnodes, {{4, 5}, {8, 9}, {100, 101}, {8, 7}}};
    if (given.nodes != 0)
        comparison.resizes = {{given.nodes, given.to != 0 ? given.to : given.nodes + 1}};
    for (bench::Resize& resize : comparison.resizes) bench::measure(resize, keys, given.vnodes);
    bench::show_progress("");
    std::cout << (given.json ? as_json(comparison) : as_tables(comparison)) << std::flush;
    if (given.json && !given.chart) return;
    const std::string chart = given.chart.value_or(BUILD_DIRECTORY "/movement.svg");
    write_chart(comparison, chart);
    if (!given.json) std::cout << "Chart: " << chart << '\n';
}

void run(int argc, char** argv) {
    CLI::App app("How many keys each scheme moves when nodes join or leave.", "./run");
    Arguments given;
    declare(app, given);
    try {
        app.parse(argc, argv);
    } catch (const CLI::CallForHelp&) {
        std::cout << app.help();
        return;
    }
    if (!given.before || !given.after) return compare_schemes(given);
    const std::string text = bench::compare_saved_maps(
        {*given.before, *given.after, given.keys, given.integer_keys, given.json});
    bench::show_progress("");
    std::cout << text;
}

}  // namespace

int main(int argc, char** argv) {
    try {
        run(argc, argv);
        if (std::cout.flush()) return 0;
        std::cerr << "shardring: cannot write to standard output\n";
    } catch (const shardring::Error& error) {
        bench::show_progress("");
        std::cerr << error.what() << '\n';
    } catch (const std::exception& error) {
        std::cerr << "shardring: " << shardring::detail::printable(error.what()) << '\n';
    }
    return 1;
}
