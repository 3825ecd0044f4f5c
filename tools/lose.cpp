#include <shardring/planning/loss_report.hpp>

#include "commands.hpp"
#include "hash_tags.hpp"
#include "keys/key_reader.hpp"

namespace tool {
namespace {

using namespace shardring;

/// The worst few as a table. It adds all to `json`.
std::string describe_losses(const std::vector<Loss<std::string>>& losses, double total,
                            const char* noun, Json& json) {
    constexpr std::size_t most = 10;
    const auto share = [total](double load) {
        return text::percent(total > 0 ? load / total : 0, 2);
    };
    std::vector<Strings> rows{
        {concat("lost ", noun), "its share", "fullest survivor", "had", "then has", "over fair"}};
    json = Json::array();
    for (const Loss<std::string>& loss : losses) {
        json.push_back({{"lost", json_text(loss.lost)},
                        {"lost_load", json_amount(loss.lost_load)},
                        {"fullest", loss.fullest ? json_text(*loss.fullest) : Json()},
                        {"load_before", json_amount(loss.load_before)},
                        {"load", json_amount(loss.load)},
                        {"ratio", loss.ratio}});
        if (rows.size() > most) continue;
        rows.push_back({loss.lost.empty() ? "(no zone)" : loss.lost, share(loss.lost_load),
                        loss.fullest.value_or("(none is left)"), share(loss.load_before),
                        share(loss.load), text::fixed(loss.ratio, 3)});
    }
    if (losses.empty()) return "";
    return concat(
        "\n", text::text_table(rows),
        losses.size() > most ? concat("and ", losses.size() - most, " milder ones\n") : "");
}

LossReport<std::string> measure_losses(const Map& map, KeyReader& keys) {
    try {
        return loss_report(map, keys, &KeyRecord::key, &KeyRecord::size);
    } catch (const Error& error) {
        if (error.code() != ErrorCode::unsupported) throw;
    }
    fail(ErrorCode::unsupported,
         map.kind() == "redis-cluster" ? "in a Redis Cluster, a lost master's slots go to its "
                                         "replica, and no other master takes its keys"
                                       : concat("in a map of kind ", quote(map.kind()),
                                                ", no other node takes a lost node's keys"),
         "; use \"shardring show\" to see how much each node holds, or \"shardring diff\" with a "
         "map in which others hold its keys");
}

}  // namespace

void lose_command(const Arguments& given) {
    const NamedMap named = open_map(given.subject);
    if (!given.keys.path && key_type_of(named.map))
        fail(ErrorCode::bad_argument, "this map tells keys apart, so add --keys FILE");
    const Arguments keyed = with_keys_of(named, given);
    KeyReader keys(keyed.keys, key_type_for(named.map, named.map, keyed));
    const auto report = measure_losses(routing(named.map, keyed), keys);
    Json json{{"total", json_amount(report.total)}};
    std::string tables = describe_losses(report.nodes, report.total, "node", json["nodes"]);
    tables += describe_losses(report.zones, report.total, "zone", json["zones"]);
    print_result(given.json, json,
                 concat("The worst loss first, by ", given.keys.size_column ? "the size of " : "",
                        "the keys (", text::printable(keys.source()), ")\n", tables,
                        "\n\"over fair\" compares the survivor's load with its fair share while "
                        "all nodes are up.\n"));
}

}  // namespace tool
