#include "output.hpp"

#include <cmath>
#include <numeric>

#include "../charts/line_chart.hpp"

namespace tool {
namespace {

/// What one way to change costs, beside not changing.
struct Cost {
    Cost(std::string label, const Timeline& timeline, const Misses& played, const Misses& baseline)
        : name(std::move(label)),
          misses(std::accumulate(played.begin(), played.end(), std::uint64_t{0})) {
        for (std::size_t i = 0; i < played.size(); ++i) {
            const double more = static_cast<double>(played[i]) - static_cast<double>(baseline[i]);
            extra += more;
            hit_rates.push_back(1 - static_cast<double>(played[i]) / timeline.length(i));
            if (timeline.ends[i] <= timeline.at) continue;
            peak_extra = std::max(peak_extra, more / timeline.length(i));
            lowest_hit_rate = std::min(lowest_hit_rate, hit_rates.back());
        }
    }

    [[nodiscard]] Json json() const {
        return {{"misses", misses},
                {"extra_misses", static_cast<std::int64_t>(extra)},
                {"peak_extra_miss_rate", peak_extra},
                {"lowest_hit_rate", lowest_hit_rate},
                {"hit_rates", hit_rates}};
    }

    std::string name;
    std::uint64_t misses;
    double extra = 0;
    /// As a share of the requests in the worst window.
    double peak_extra = 0;
    /// After the change.
    double lowest_hit_rate = 1;
    std::vector<double> hit_rates;
};

/// Each way that was played, and last the one without a change.
std::vector<Cost> costs_of(const Replayed& change, const Timeline& timeline) {
    const bool named = !change.scheme.empty();
    std::vector<Cost> costs{
        {named ? change.scheme : "the change", timeline, change.at_once, change.without_change}};
    if (!change.with_transition.empty())
        costs.emplace_back(named ? change.scheme + " with a transition" : "with a transition",
                           timeline, change.with_transition, change.without_change);
    costs.emplace_back(named ? change.scheme + ", no change" : "no change", timeline,
                       change.without_change, change.without_change);
    return costs;
}

Json replay_json(const Replay& replay) {
    Json json{{"requests", replay.timeline.ends.back()}, {"at", replay.timeline.at}};
    for (const Replayed& change : replay.changes) {
        const std::vector<Cost> costs = costs_of(change, replay.timeline);
        Json& figures = change.scheme.empty() ? json : json["schemes"][change.scheme];
        const Json at_once = costs[0].json();
        const Json without_change = costs.back().json();
        const Json with_transition = costs.size() == 3 ? costs[1].json() : Json();
        for (const auto& [name, value] : at_once.items()) {
            figures[name] = value;
            figures[name + "_without_change"] = without_change.at(name);
            if (!with_transition.is_null())
                figures[name + "_with_transition"] = with_transition.at(name);
        }
        figures.erase("extra_misses_without_change");
        figures.erase("peak_extra_miss_rate_without_change");
    }
    json["window_ends"] = replay.timeline.ends;
    return json;
}

}  // namespace

void print_replay(const Replay& replay, bool as_json) {
    using shardring::text::percent;
    const Timeline& timeline = replay.timeline;
    std::vector<Strings> costs{{"", "misses", "extra", "extra at the peak", "lowest hit rate"}};
    // The last window before the change, and ever fewer of those after it.
    std::vector<std::size_t> windows;
    const auto first = static_cast<std::size_t>(
        std::ranges::upper_bound(timeline.ends, timeline.at) - timeline.ends.begin());
    if (first > 0) windows.push_back(first - 1);
    for (std::size_t step = 1; first + step < timeline.ends.size(); step *= 3)
        windows.push_back(first + step - 1);
    windows.push_back(timeline.ends.size() - 1);
    std::vector<Strings> rates{{"hit rate at request"}};
    for (const std::size_t window : windows) rates[0].push_back(concat(timeline.ends[window]));

    for (const Replayed& change : replay.changes) {
        for (const Cost& cost : costs_of(change, timeline)) {
            costs.push_back({cost.name, concat(cost.misses), amount_text(cost.extra),
                             percent(cost.peak_extra), percent(cost.lowest_hit_rate)});
            rates.push_back({cost.name});
            for (const std::size_t window : windows)
                rates.back().push_back(percent(cost.hit_rates[window]));
        }
    }
    print_result(
        as_json, replay_json(replay),
        concat(shardring::text::printable(replay.title), "; the map changes after ", timeline.at,
               "\n\n", shardring::text::text_table(costs), "\n", shardring::text::text_table(rates),
               "\nEach miss is a read of the database. The peak is the largest share of "
               "the requests\nthat the change sent there, in a window of ",
               amount_text(timeline.length(first)), ".\n"));
}

void write_replay_chart(const Replay& replay, const std::string& path) {
    using shardring::text::percent;
    std::vector<Curve> curves;
    for (const Replayed& change : replay.changes) {
        const std::vector<Cost> costs = costs_of(change, replay.timeline);
        for (std::size_t i = 0; i + 1 < costs.size(); ++i) {
            const char* colour =
                i == 1 ? "#1a7f37" : (change.scheme == "modulo" ? "#cf222e" : "#1f6feb");
            curves.push_back(
                {concat(costs[i].name, ": falls to ", percent(costs[i].lowest_hit_rate), ", and ",
                        amount_text(std::abs(costs[i].extra)),
                        costs[i].extra < 0 ? " fewer" : " extra", " reads of the database"),
                 concat("stroke='", colour, "'"), costs[i].hit_rates});
        }
        if (&change == &replay.changes.back())
            curves.push_back(
                {"no change", "stroke='black' stroke-dasharray='2 4'", costs.back().hit_rates});
    }
    const std::vector<std::uint64_t>& ends = replay.timeline.ends;
    write_svg(path, "A cache's hit rate when its map changes", replay.title,
              {draw_curves({ends.begin(), ends.end()}, "requests",
                           static_cast<double>(replay.timeline.at), curves)});
}

}  // namespace tool
