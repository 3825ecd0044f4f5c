#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace tool {

/// "node-1" to "node-<count>".
inline std::vector<std::string> node_names(std::size_t count) {
    std::vector<std::string> names;
    for (std::size_t i = 1; i <= count; ++i) names.push_back("node-" + std::to_string(i));
    return names;
}

}  // namespace tool
