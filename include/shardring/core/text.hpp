#pragma once

#include <array>
#include <charconv>
#include <concepts>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

namespace shardring::detail {

inline void append(std::string& text, std::string_view part) { text += part; }

template <class Number>
    requires std::is_arithmetic_v<Number>
void append(std::string& text, Number number) {
    std::array<char, 64> digits{};
    const char* end = std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr;
    text.append(digits.data(), static_cast<std::size_t>(end - digits.data()));
}

/// Joins text and numbers, whatever the locale.
template <class... Parts>
[[nodiscard]] std::string concat(const Parts&... parts) {
    std::string text;
    (append(text, parts), ...);
    return text;
}

[[nodiscard]] inline std::string to_hex(std::string_view bytes) {
    constexpr std::string_view digits = "0123456789abcdef";
    std::string text;
    for (const char byte : bytes) {
        text += digits[static_cast<unsigned char>(byte) >> 4U];
        text += digits[static_cast<unsigned char>(byte) & 15U];
    }
    return text;
}

/// Nothing unless all of `text` is one integer that fits.
template <std::integral Integer>
[[nodiscard]] std::optional<Integer> parse_integer(std::string_view text, int base = 10) {
    Integer value{};
    const char* end = text.data() + text.size();
    const auto result = std::from_chars(text.data(), end, value, base);
    if (result.ec != std::errc{} || result.ptr != end) return std::nullopt;
    return value;
}

[[nodiscard]] inline std::optional<std::string> from_hex(std::string_view text) {
    if (text.size() % 2 != 0) return std::nullopt;
    std::string bytes;
    for (std::size_t at = 0; at < text.size(); at += 2) {
        const auto byte = parse_integer<unsigned char>(text.substr(at, 2), 16);
        if (!byte) return std::nullopt;
        bytes += static_cast<char>(*byte);
    }
    return bytes;
}

/// Control characters become `\xNN`, so that a user's text stays on one line.
[[nodiscard]] inline std::string printable(std::string_view text) {
    std::string shown;
    for (const char byte : text) {
        if (static_cast<unsigned char>(byte) < 0x20 || byte == 0x7f) {
            shown += "\\x";
            shown += to_hex({&byte, 1});
        } else {
            shown += byte;
        }
    }
    return shown;
}

/// A user's text as it appears in an error.
[[nodiscard]] inline std::string quote(std::string_view text) {
    constexpr std::size_t longest = 200;
    return concat("\"", printable(text.substr(0, longest)), text.size() > longest ? "...\"" : "\"");
}

}  // namespace shardring::detail
