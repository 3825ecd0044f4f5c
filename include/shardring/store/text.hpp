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
// library's own errors and reports, whatever the locale.
namespace shardring {
namespace text {

/// `concat(parts...)` joins text and numbers.
using detail::concat;
/// `decode_utf8(text, take)` passes each code point to `take`. It is false for invalid UTF-8.
using detail::decode_utf8;
/// `fixed(number, decimals)` writes a number with that many decimals.
using detail::fixed;
/// `parse_integer<T>(text, base = 10)` gives nothing unless all of the text is one `T`.
using detail::parse_integer;
/// `parse_json(text)` gives a `Json`, or throws an `Error`.
using detail::parse_json;
/// `percent(fraction, decimals = 1)` writes a fraction as a percentage.
using detail::percent;
/// `printable(text)` writes control characters and invalid UTF-8 as `\xNN`.
using detail::printable;
/// `quote(text)` puts the first 200 bytes in double quotes, as `printable` writes them.
using detail::quote;
/// `text_table(rows)` aligns rows of strings in columns. The first row is the heading.
using detail::text_table;
/// `to_hex(bytes)` gives two lower-case digits for each byte.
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
