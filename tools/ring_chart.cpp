#include <cmath>
#include <map>
#include <numbers>
#include <shardring/planning/overlay.hpp>

#include "commands.hpp"
#include "svg.hpp"

namespace tool {
namespace {

using namespace shardring;

constexpr int centre_x = 250;
constexpr int centre_y = 280;

/// One circle of arcs. Those too short to see are drawn as their neighbour.
class Circle {
public:
    Circle(int radius, int width) : radius_(radius), width_(width) {}

    void add(const HashArc& arc, const std::string& node) {
        const auto step = [&arc](std::uint64_t hash) {
            return static_cast<int>(std::lround(static_cast<double>(hash) /
                                                static_cast<double>(arc.highest_hash) * steps));
        };
        // In quarters, since SVG cannot draw a whole circle as one arc.
        for (int from = step(arc.first), end = step(arc.last); from < end; from += steps / 4)
            paths_[node] += concat("M", point(from), "A", radius_, " ", radius_, " 0 0 1 ",
                                   point(std::min(end, from + steps / 4)));
    }

    [[nodiscard]] std::string draw(const std::map<std::string, std::string>& colours) const {
        std::string svg;
        for (const auto& [node, path] : paths_)
            svg += concat("<path fill='none' stroke='", colours.at(node), "' stroke-width='",
                          width_, "' d='", path, "'/>\n");
        return svg;
    }

private:
    static constexpr int steps = 4000;

    [[nodiscard]] std::string point(int step) const {
        const double angle = 2 * std::numbers::pi * step / steps;
        return concat(text::fixed(centre_x + radius_ * std::sin(angle), 1), " ",
                      text::fixed(centre_y - radius_ * std::cos(angle), 1));
    }

    int radius_;
    int width_;
    std::map<std::string, std::string> paths_;
};

/// The arcs that `from` and `to` give different owners, or with `all` every arc, by owner in `to`.
Circle circle_of(const Map& from, const Map& to, bool all, Circle circle) {
    bool has_ranges = false;
    const Overlay result = overlay(
        from, to, Copies{.unchanged_too = all},
        [&]<class Part>(const Part& part, Holders<std::string>, Holders<std::string> owner) {
            has_ranges = has_ranges || std::same_as<Part, KeyRange<DynamicKey>>;
            if constexpr (std::same_as<Part, HashArc>) {
                if (!owner.empty()) circle.add(part, *owner[0]);
            }
        });
    if (result != Overlay::exact || has_ranges)
        fail(ErrorCode::unsupported,
             "--chart draws arcs of one hash space, which these maps do not have");
    return circle;
}

}  // namespace

void write_ring_chart(const std::string& path, const Map& map, const Map* after) {
    constexpr std::size_t most_named = 22;
    std::map<std::string, std::string> colours;
    std::string legend;
    for (const Map* drawn : {&map, after != nullptr ? after : &map}) {
        for (const std::string& node : drawn->nodes()) {
            const auto number = static_cast<int>(colours.size());
            if (!colours
                     .emplace(node, concat("hsl(", (215 + 137 * number) % 360, ",65%,",
                                           48 + number / 8 % 2 * 20, "%)"))
                     .second ||
                colours.size() > most_named)
                continue;
            legend +=
                concat("<rect x='500' y='", 60 + 20 * number, "' width='14' height='14' fill='",
                       colours[node], "'/>\n", svg_text(520, 72 + 20 * number, "", node));
        }
    }
    if (colours.size() > most_named)
        legend += svg_text(500, 512, "", concat("and ", colours.size() - most_named, " more"));
    std::string body = circle_of(map, map, true, {after != nullptr ? 140 : 190, 26}).draw(colours);
    std::string title = concat("Who owns each hash, clockwise from the top (", map.kind(), ")");
    if (after != nullptr) {
        body += circle_of(*after, *after, true, {172, 26}).draw(colours) +
                circle_of(map, *after, false, {204, 12}).draw(colours);
        title = "Inside: before. Middle: after. Outside: the arcs that change hands.";
    }
    write_text_file(path, svg_page(720, 530, title, body + legend));
}

}  // namespace tool
