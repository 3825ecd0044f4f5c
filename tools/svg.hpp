#pragma once

#include <cstdint>
#include <shardring/store/text.hpp>
#include <string>

namespace tool {

/// `words` may be a user's file name or a node's id, and so any bytes.
inline std::string svg_text(int x, int y, const std::string& attributes, const std::string& words) {
    using shardring::text::concat;
    std::string escaped;
    const bool whole =
        shardring::text::decode_utf8(shardring::text::printable(words), [&](std::uint32_t point) {
            const bool plain = point < 0x7f && point != '<' && point != '>' && point != '&';
            escaped += plain ? std::string(1, static_cast<char>(point))
                             : concat("&#", (point | 1U) == 0xffff ? 0xfffdU : point, ";");
        });
    return concat("<text x='", x, "' y='", y, "' ", attributes, ">", escaped, whole ? "" : "...",
                  "</text>\n");
}

inline std::string svg_page(int width, int height, const std::string& title,
                            const std::string& body) {
    return shardring::text::concat("<svg xmlns='http://www.w3.org/2000/svg' width='", width,
                                   "' height='", height,
                                   "' font-family='sans-serif' font-size='13'>\n<rect width='100%' "
                                   "height='100%' fill='white'/>\n",
                                   svg_text(15, 24, "font-size='16'", title), body, "</svg>\n");
}

}  // namespace tool
