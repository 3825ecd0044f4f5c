#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace tool {

struct Bar {
    std::string label;
    double value;
    std::string value_text;
    bool highlighted;
};

struct Panel {
    std::string title;
    std::vector<Bar> bars;
    /// The value of a bar of full length.
    double full;
    /// Where to draw a dashed line; 0 for none.
    double marker = 0;
};

/// Writes the panels, two abreast, as SVG.
void write_bar_chart(const std::filesystem::path& path, const std::string& title,
                     const std::vector<Panel>& panels);

}  // namespace tool
