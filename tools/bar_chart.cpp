#include "bar_chart.hpp"

#include <algorithm>
#include <cstdint>

#include "svg.hpp"

namespace tool {
namespace {

using shardring::text::concat;

constexpr int panel_width = 440;
constexpr int label_width = 125;
constexpr int longest_bar = 245;
constexpr int row_height = 20;

std::string draw(const Panel& panel, int left, int top) {
    const auto length_of = [&](double value) {
        return static_cast<int>(longest_bar * std::min(1.0, value / panel.full));
    };
    const int start = left + label_width;
    std::string bars;
    std::string labels = svg_text(left, top, "font-weight='bold'", panel.title);
    int y = top;
    for (const Bar& bar : panel.bars) {
        y += row_height;
        const int length = std::max(1, length_of(bar.value));
        bars += concat("<rect x='", start, "' y='", y - 12, "' width='", length,
                       "' height='15' fill='", bar.highlighted ? "#1f6feb" : "#9aa4b2", "'/>\n");
        labels += svg_text(start - 6, y, "text-anchor='end'", bar.label);
        labels +=
            svg_text(start + std::max(length, length_of(panel.marker)) + 5, y, "", bar.value_text);
    }
    if (panel.marker > 0) {
        bars += concat("<path d='M", start + length_of(panel.marker), " ", top + 5, "V", y + 6,
                       "' stroke='#cf222e' stroke-dasharray='3 2'/>\n");
    }
    return bars + labels;
}

}  // namespace

void write_bar_chart(const std::filesystem::path& path, const std::string& title,
                     const std::vector<Panel>& panels) {
    int rows = 0;
    for (const Panel& panel : panels) rows = std::max(rows, static_cast<int>(panel.bars.size()));
    const int count = static_cast<int>(panels.size());
    const int panel_height = (rows + 2) * row_height;
    std::string svg;
    int index = 0;
    for (const Panel& panel : panels) {
        svg += draw(panel, 15 + index % 2 * panel_width, 55 + index / 2 * panel_height);
        ++index;
    }
    shardring::write_text_file(
        path, svg_page(2 * panel_width + 20, 45 + (count + 1) / 2 * panel_height, title, svg));
}

}  // namespace tool
