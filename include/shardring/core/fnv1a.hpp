#pragma once

#include <concepts>
#include <cstdint>
#include <string_view>

#include "shardring/util/standard.hpp"

namespace shardring {
namespace detail {

/// The standard reads each `Byte` as unsigned. Some C programs read it as signed.
template <std::unsigned_integral Word, std::integral Byte = unsigned char>
[[nodiscard]] constexpr Word fnv1a(std::string_view bytes) {
    constexpr bool wide = sizeof(Word) == 8;
    constexpr auto prime = static_cast<Word>(wide ? 0x100000001b3U : 0x01000193U);
    auto hash = static_cast<Word>(wide ? 0xcbf29ce484222325U : 0x811c9dc5U);
    for (const char byte : bytes)
        hash = (hash ^ static_cast<Word>(static_cast<Byte>(byte))) * prime;
    return hash;
}

}  // namespace detail

/// FNV-1a of 32 bits, for agreeing with clients that use it. A saved map names it "custom".
struct Fnv1a32 {
    [[nodiscard]] std::uint32_t operator()(std::string_view bytes) const noexcept {
        return detail::fnv1a<std::uint32_t>(bytes);
    }
};

/// The same of 64 bits.
struct Fnv1a64 {
    [[nodiscard]] std::uint64_t operator()(std::string_view bytes) const noexcept {
        return detail::fnv1a<std::uint64_t>(bytes);
    }
};

}  // namespace shardring
