#include "output.hpp"

#include <nlohmann/json.hpp>

#include "../bar_chart.hpp"

namespace tool {
namespace {

using shardring::text::concat;
using shardring::text::fixed;
using shardring::text::percent;

std::string heading(const Resize& resize) {
    return concat(resize.from, " -> ", resize.to, " nodes");
}

std::string memory(std::size_t bytes) {
    const double kibibytes = static_cast<double>(bytes) / 1024;
    return kibibytes < 1024 ? fixed(kibibytes, 1) + " KiB" : fixed(kibibytes / 1024, 1) + " MiB";
}

}  // namespace

std::string as_tables(const Comparison& comparison) {
    std::string text = concat(comparison.keys, " keys (",
                              comparison.all_keys > comparison.keys
                                  ? concat("a sample of the ", comparison.all_keys, " in ")
                                  : "",
                              shardring::text::printable(comparison.source), "); the ring has ",
                              comparison.vnodes, " vnodes\n");
    for (const Resize& resize : comparison.resizes) {
        std::vector<std::vector<std::string>> rows{{heading(resize), "moved", "ideal",
                                                    "between unchanged", "peak/mean", "ns/lookup",
                                                    "memory"}};
        std::string notes;
        for (const SchemeResult& scheme : resize.schemes) {
            if (!scheme.skipped.empty()) {
                notes += concat(scheme.name, " is left out: ", scheme.skipped, "\n");
                continue;
            }
            rows.push_back({scheme.name, percent(scheme.moved_fraction, 2),
                            percent(resize.ideal, 2), concat(scheme.between_unchanged),
                            fixed(scheme.peak_to_mean, 3), fixed(scheme.lookup_ns, 1),
                            memory(scheme.memory_bytes)});
        }
        text += concat("\n", shardring::text::text_table(rows), notes);
    }
    return text +
           "\n\"between unchanged\" counts keys moved between nodes that neither joined nor "
           "left.\n";
}

std::string as_json(const Comparison& comparison) {
    Json json{{"keys", comparison.keys}, {"vnodes", comparison.vnodes}};
    if (comparison.all_keys > comparison.keys) json["sampled_from"] = comparison.all_keys;
    for (const Resize& resize : comparison.resizes) {
        Json schemes = Json::object();
        for (const SchemeResult& scheme : resize.schemes) {
            schemes[scheme.name] = !scheme.skipped.empty()
                                       ? Json{{"skipped", scheme.skipped}}
                                       : Json{{"moved", scheme.moved},
                                              {"moved_fraction", scheme.moved_fraction},
                                              {"between_unchanged", scheme.between_unchanged},
                                              {"peak_to_mean", scheme.peak_to_mean},
                                              {"memory_bytes", scheme.memory_bytes}};
        }
        json["resizes"].push_back({{"from", resize.from},
                                   {"to", resize.to},
                                   {"ideal_fraction", resize.ideal},
                                   {"schemes", schemes}});
    }
    return json.dump(2) + "\n";
}

void write_chart(const Comparison& comparison, const std::string& path) {
    std::vector<Panel> panels;
    for (const Resize& resize : comparison.resizes) {
        panels.push_back(
            {concat(heading(resize), " (dashed: the ideal, ", percent(resize.ideal), ")"),
             {},
             1,
             resize.ideal});
        for (const SchemeResult& scheme : resize.schemes) {
            if (scheme.skipped.empty())
                panels.back().bars.push_back({scheme.name, scheme.moved_fraction,
                                              percent(scheme.moved_fraction),
                                              scheme.name == "ring"});
        }
    }
    write_bar_chart(
        path, concat("Share of ", comparison.keys, " keys that move (", comparison.source, ")"),
        panels);
}

}  // namespace tool
