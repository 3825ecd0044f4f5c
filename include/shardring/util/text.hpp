#pragma once

#include <array>
#include <charconv>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>

#include "shardring/util/utf8.hpp"

namespace shardring::detail {

/// A number as text.
class Digits {
public:
    template <std::integral Integer>
    explicit Digits(Integer number) {
        // The plus makes a bool or a character an int.
        end_at(std::to_chars(text_.data(), text_.data() + text_.size(), +number));
    }

    /// As few digits as give the number back, and an exponent only if it is very large or small.
    explicit Digits(double number) {
        const double size = number < 0 ? -number : number;
        const bool plain = number == 0 || (size >= 1e-4 && size < 1e15);
        end_at(std::to_chars(text_.data(), text_.data() + text_.size(), number,
                             plain ? std::chars_format::fixed : std::chars_format::scientific));
    }

    operator std::string_view() const noexcept { return {text_.data(), size_}; }

private:
    void end_at(std::to_chars_result result) {
        size_ = static_cast<std::size_t>(result.ptr - text_.data());
    }

    std::array<char, 40> text_{};
    std::size_t size_ = 0;
};

template <class Part>
using TextOf = std::conditional_t<std::is_convertible_v<const Part&, std::string_view>,
                                  std::string_view, Digits>;

[[nodiscard]] inline std::string joined(std::initializer_list<std::string_view> parts) {
    std::string text;
    for (const std::string_view part : parts) text += part;
    return text;
}

/// Joins text and numbers, whatever the locale.
template <class... Parts>
[[nodiscard]] std::string concat(const Parts&... parts) {
    return detail::joined({TextOf<Parts>(parts)...});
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

/// Control characters and bytes that are not UTF-8 become `\xNN`, so that a user's text stays on
/// one line, and cannot act on a terminal.
[[nodiscard]] inline std::string printable(std::string_view text) {
    std::string shown;
    while (!text.empty()) {
        const CodePoint next = first_code_point(text);
        if (next.length == 0 || next.value < 0x20 || (next.value >= 0x7f && next.value < 0xa0)) {
            shown += "\\x";
            shown += to_hex(text.substr(0, 1));
            text.remove_prefix(1);
        } else {
            shown += text.substr(0, next.length);
            text.remove_prefix(next.length);
        }
    }
    return shown;
}

/// A user's text as it appears in an error.
[[nodiscard, gnu::cold]] inline std::string quote(std::string_view text) {
    constexpr std::size_t longest = 200;
    return concat("\"", printable(text.substr(0, longest)), text.size() > longest ? "...\"" : "\"");
}

}  // namespace shardring::detail
