#include <filesystem>
#include <shardring/store/json.hpp>

#include "balancing.hpp"
#include "charts/load_chart.hpp"
#include "hash_tags.hpp"

namespace tool {
namespace {

using namespace shardring;
using Flows = std::map<std::pair<std::string, std::string>, double>;

void refuse_to_overwrite(const NamedMap& named, const Arguments& given) {
    const auto is_output = [&given](const std::string& path) {
        std::error_code absent;
        return std::filesystem::equivalent(path, *given.output, absent);
    };
    if ((named.layout && is_output(given.subject)) ||
        (given.keys.path && is_output(*given.keys.path)))
        fail(ErrorCode::bad_argument, "the new map would replace ", quote(*given.output),
             ", which is not a map; give --output another file");
}

BalancePlan balance_on_keys(Map& map, const Arguments& given) {
    const EvenOptions options = even_options(given);
    if (!given.keys.path) return balance(map, {}, options);
    const KeyType type = key_type_for(map, map, given);
    if (type.is_compound())
        fail(ErrorCode::unsupported,
             "a key file holds text or integers, but the keys of this map are ",
             type.to_json().dump(), "; leave out --keys");
    KeyReader keys(given.keys, type);
    KeyReader::Iterator place{&keys};
    KeyRecord tagged;
    const auto next = [&]() -> const KeyRecord* {
        if (++place == KeyReader::end()) return nullptr;
        if (!given.hash_tags) return &*place;
        tagged = {tag_of((*place).key), (*place).size};
        return &tagged;
    };
    return balance(map, next, options);
}

std::string summary_of(const BalancePlan& plan) {
    const std::string fullest =
        concat("the fullest node has ", text::fixed(plan.peak_before, 2), " times its fair share");
    if (plan.empty()) return "nothing moves; " + fullest;
    return concat(text::percent(plan.moved_load / plan.total, 2), " of the load moves, in ",
                  plan.moves.size(), " parts; ", fullest, ", and then ",
                  text::fixed(plan.peak_after, 2));
}

void describe_flows(const Flows& flows, double total, Description& out) {
    constexpr std::size_t most = 20;
    std::vector<std::pair<Flows::key_type, double>> largest(flows.begin(), flows.end());
    std::ranges::stable_sort(largest, std::greater{}, [](const auto& flow) { return flow.second; });
    std::vector<Strings> rows{{"from", "to", "of all load"}};
    Json& listed = out.json["moves"] = Json::array();
    for (const auto& [nodes, load] : largest) {
        listed.push_back({{"from", json_text(nodes.first)},
                          {"to", json_text(nodes.second)},
                          {"load", json_amount(load)}});
        if (rows.size() <= most)
            rows.push_back({nodes.first, nodes.second, text::percent(load / total, 3)});
    }
    if (!flows.empty()) out.text += "\n" + text::text_table(rows);
    if (flows.size() > most)
        out.text +=
            concat("and ", flows.size() - most, " smaller flows are left out; --json has all\n");
}

}  // namespace

void balance_command(const Arguments& given) {
    const NamedMap named = open_map(given.subject);
    refuse_to_overwrite(named, given);
    Map map = named.map;
    const BalancePlan plan = balance_on_keys(map, with_keys_of(named, given));
    const NodeLoads before = loads_of(named.map, plan, Side::before);
    const NodeLoads after = loads_of(map, plan, Side::after);
    Flows flows;
    for (const auto& move : plan.moves) flows[{move.from, move.to}] += move.load;
    std::optional<std::string> unit;
    if (given.keys.path)
        unit = given.keys.size_column ? "size" : (given.complete ? "keys" : "requests");

    if (given.chart) {
        const std::string basis = "the " + unit.value_or("map");
        write_load_chart(*given.chart,
                         {.summary = summary_of(plan),
                          .before = {before, basis},
                          .after = Shares{after, basis},
                          .flows = flows,
                          .flow_unit = basis,
                          .flows_are_fractions = !unit && plan.moved_fraction > 0},
                         ring_picture(named.map, &map));
    }
    if (*given.output == "-") return print(to_json_text(map));
    save(map, *given.output);

    Description out{{{"file", json_text(*given.output)},
                     {"total", json_amount(plan.total)},
                     {"moved_load", json_amount(plan.moved_load)},
                     {"moved_fraction", plan.moved_fraction},
                     {"parts", plan.moves.size()},
                     {"peak_before", plan.peak_before},
                     {"peak_after", plan.peak_after}},
                    summary_of(plan) + "\n"};
    if (plan.moved_fraction > 0)
        out.text += concat(text::percent(plan.moved_fraction, 2), " of the hash space moves\n");
    describe_balance(before, after, unit, out);
    describe_flows(flows, plan.total, out);
    describe_limits(plan, out);
    print_result(given.json, out.json, concat(out.text, "\nwrote ", quote(*given.output), "\n"));
}

}  // namespace tool
