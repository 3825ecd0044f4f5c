#pragma once

#include <optional>
#include <string>

namespace tool {

/// What the command line says about the user's keys.
struct KeyFile {
    /// "-" is standard input.
    std::optional<std::string> path;
    /// A name, or a number from 1.
    std::optional<std::string> key_column;
    std::optional<std::string> size_column;
    std::optional<std::string> delimiter;
    bool header = false;
    bool no_header = false;
    /// Even if they look like a log's lines or JSON.
    bool lines_are_keys = false;
    /// A cluster's tenants are UUIDs, which may be written in either case.
    bool uuids = false;
};

}  // namespace tool
