#pragma once

#include <array>
#include <charconv>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>
#include <utility>

#include "shardring/core/key.hpp"

// Keys as other systems read them.
namespace shardring::detail {

/// A signed hash as a position: the same order, from 0.
template <std::integral Number>
[[nodiscard]] constexpr auto flip_sign(Number number) {
    using Unsigned = std::make_unsigned_t<Number>;
    return static_cast<Unsigned>(static_cast<Unsigned>(number) ^
                                 (Unsigned{1} << (8 * sizeof(Number) - 1)));
}

/// Makes a hasher of bytes take only text and bytes as keys, where the system knows no others.
template <class Derived>
struct TextKeys {
    static constexpr bool encodes_keys = true;

    template <Text Key>
    [[nodiscard]] auto hash_key(const Key& key) const {
        return static_cast<const Derived&>(*this)(text_of(key));
    }
};

/// A byte as a C program reads it where `char` is signed.
[[nodiscard]] constexpr std::uint64_t sign_extended(char byte) {
    return static_cast<std::uint64_t>(std::int64_t{static_cast<signed char>(byte)});
}

/// An integer's decimal text, on the stack.
class Decimal {
public:
    template <Integer Number>
    explicit Decimal(Number number) {
        char* start = digits_.data();
        size_ = static_cast<std::size_t>(std::to_chars(start, start + digits_.size(), number).ptr -
                                         start);
    }

    [[nodiscard]] std::string_view view() const { return {digits_.data(), size_}; }

private:
    std::array<char, 20> digits_{};
    std::size_t size_ = 0;
};

template <Integer Number>
[[nodiscard]] std::int64_t signed_64(Number number) {
    if (!std::in_range<std::int64_t>(number))
        fail(ErrorCode::unsupported, "key ", number,
             " is past the signed 64 bits that this system has");
    return static_cast<std::int64_t>(number);
}

}  // namespace shardring::detail
