#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "shardring/planning/text_table.hpp"
#include "shardring/store/files.hpp"
#include "shardring/store/json/parse.hpp"
#include "shardring/util/parse.hpp"
#include "shardring/util/utf8.hpp"

// For programs that show maps to people, and read what people write: the same text as the
// library's own errors and reports, whatever the locale. docs/reference.md describes each.
namespace shardring {
namespace text {

using detail::concat;
using detail::decode_utf8;
using detail::fixed;
using detail::parse_integer;
using detail::parse_json;
using detail::percent;
using detail::printable;
using detail::quote;
using detail::text_table;
using detail::to_hex;
using detail::without_byte_order_mark;

}  // namespace text

[[nodiscard]] inline std::string read_text_file(const std::filesystem::path& path,
                                                std::uint64_t max_bytes = std::uint64_t{1} << 30) {
    return detail::read_file(path, max_bytes);
}

/// Atomic and durable, as `save` is.
inline void write_text_file(const std::filesystem::path& path, std::string_view content) {
    detail::replace_file(path, content);
}

}  // namespace shardring
