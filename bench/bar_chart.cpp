#include "bar_chart.hpp"

#include <algorithm>
#include <cstdint>
#include <shardring/core/text.hpp>
#include <shardring/core/utf8.hpp>
#include <shardring/store/files.hpp>

namespace bench {
namespace {

using shardring::detail::concat;

constexpr int panel_width = 440;
constexpr int label_width = 125;
constexpr int longest_bar = 245;
constexpr int row_height = 20;

/// The title holds a user's file name, which may be any bytes.
std::string text_at(int x, int y, const std::string& attributes, const std::string& text) {
    std::string escaped;
    const bool whole = shardring::detail::decode_utf8(
        shardring::detail::printable(text), [&](std::uint32_t point) {
            const bool plain = point < 0x7f && point != '<' && point != '>' && point != '&';
            escaped += plain ? std::string(1, static_cast<char>(point))
                             : concat("&#", (point | 1U) == 0xffff ? 0xfffdU : point, ";");
        });
    return concat("<text x='", x, "' y='", y, "' ", attributes, ">", escaped, whole ? "" : "...",
                  "</text>\n");
}

std::string draw(const Panel& panel, int left, int top) {
    const auto length_of = [&](double value) {
        return static_cast<int>(longest_bar * std::min(1.0, value / panel.full));
    };
    const int start = left + label_width;
    std::string bars;
    std::string labels = text_at(left, top, "font-weight='bold'", panel.title);
    int y = top;
    for (const Bar& bar : panel.bars) {
        y += row_height;
        const int length = std::max(1, length_of(bar.value));
        bars += concat("<rect x='", start, "' y='", y - 12, "' width='", length,
                       "' height='15' fill='", bar.highlighted ? "#1f6feb" : "#9aa4b2", "'/>\n");
        labels += text_at(start - 6, y, "text-anchor='end'", bar.label);
        labels +=
            text_at(start + std::max(length, length_of(panel.marker)) + 5, y, "", bar.value_text);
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
    std::string svg =
        concat("<svg xmlns='http://www.w3.org/2000/svg' width='", 2 * panel_width + 20,
               "' height='", 45 + (count + 1) / 2 * panel_height,
               "' font-family='sans-serif' font-size='13'>\n<rect width='100%' height='100%' "
               "fill='white'/>\n",
               text_at(15, 24, "font-size='16'", title));
    int index = 0;
    for (const Panel& panel : panels) {
        svg += draw(panel, 15 + index % 2 * panel_width, 55 + index / 2 * panel_height);
        ++index;
    }
    shardring::detail::replace_file(path, svg + "</svg>\n");
}

}  // namespace bench
