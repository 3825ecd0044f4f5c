#pragma once

#include <optional>
#include <string>

namespace bench {

struct SavedMaps {
    std::string before;
    std::string after;
    std::optional<std::string> keys;
    bool integer_keys;
    bool json;
};

/// What would move between two saved maps: on the given keys, or else exactly.
std::string compare_saved_maps(const SavedMaps& request);

}  // namespace bench
