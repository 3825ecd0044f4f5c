#pragma once

#include <string>

namespace tool {

/// A file's text, or standard input's for "-".
[[nodiscard]] std::string read_input(const std::string& path);

/// The same, but it stops early once the text cannot be JSON, which the parser will then say.
[[nodiscard]] std::string read_json_input(const std::string& path);

}  // namespace tool
