#include "report.hpp"

namespace tool {
namespace {

using namespace shardring;

Json count_json(const RowCount& count) {
    Json json{{"rows", count.rows}, {"examples", Json::array()}};
    for (const std::string& key : count.examples) json["examples"].push_back(json_text(key));
    return json;
}

std::string count_line(const RowCount& count, const char* what) {
    if (count.rows == 0) return "";
    std::string line = concat("  ", count.rows, " ", what, ", such as ");
    for (const std::string& key : count.examples)
        line += quote(key) + (&key == &count.examples.back() ? "\n" : ", ");
    return line;
}

std::string node_lines(const NodeReport& node) {
    const std::string name = "node " + quote(node.id);
    if (!node.problem.empty())
        return concat(name, " could not be checked:\n  ", node.problem, "\n");
    if (node.safe_to_wipe() && node.ok()) return name + " is not in the map, and is safe to wipe\n";
    if (node.ok()) return "";
    std::string lines = name + (node.in_map || node.safe_to_wipe()
                                    ? " has:\n"
                                    : " is not in the map, but is NOT safe to wipe. It has:\n");
    if (node.in_map && node.misplaced.rows != node.only_here.rows)
        lines += count_line(node.misplaced, "rows that belong elsewhere");
    lines +=
        count_line(node.only_here,
                   "rows that belong elsewhere, and that their holders lack or have otherwise");
    lines += count_line(node.missing, "rows missing, or other than on another holder");
    if (node.undeleted > 0)
        lines += concat("  ", node.undeleted,
                        " rows fewer than were copied: something deleted them past the guard, and "
                        "their new holder still has them\n");
    for (const auto& [place, items] : node.unmanaged)
        lines += concat("  ", items, " items that no node in the map has, in ",
                        text::printable(place), "\n");
    return lines;
}

}  // namespace

Json report_json(const ClusterReport& report) {
    Json json{{"ok", report.ok()}, {"nodes", Json::array()}, {"problems", Json::array()}};
    for (const std::string& problem : report.problems)
        json["problems"].push_back(json_text(problem));
    for (const NodeReport& node : report.nodes) {
        Json unmanaged = Json::array();
        for (const auto& [place, items] : node.unmanaged)
            unmanaged.push_back({{"place", json_text(place)}, {"items", items}});
        json["nodes"].push_back(
            {{"id", json_text(node.id)},
             {"in_map", node.in_map},
             {"in_place", node.in_place},
             {"misplaced", count_json(node.misplaced)},
             {"only_here", count_json(node.only_here)},
             {"missing", count_json(node.missing)},
             {"unmanaged", unmanaged},
             {"undeleted", node.undeleted},
             {"safe_to_wipe", node.safe_to_wipe()},
             {"problem", node.problem.empty() ? Json() : json_text(node.problem)}});
    }
    return json;
}

std::string report_text(const ClusterReport& report) {
    if (report.nodes.empty()) return "";
    std::vector<Strings> rows{{"node", "in place", "misplaced", "missing"}};
    std::string lines;
    for (const NodeReport& node : report.nodes) {
        rows.push_back(node.problem.empty()
                           ? Strings{node.id, concat(node.in_place), concat(node.misplaced.rows),
                                     concat(node.missing.rows)}
                           : Strings{node.id, "?", "?", "?"});
        lines += node_lines(node);
    }
    for (const std::string& problem : report.problems) lines += problem + "\n";
    return concat("\n", text::text_table(rows), lines.empty() ? "" : "\n", lines);
}

}  // namespace tool
