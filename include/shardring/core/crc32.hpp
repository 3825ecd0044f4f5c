#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "shardring/util/standard.hpp"

namespace shardring {
namespace detail {

/// `so_far` continues an earlier one.
[[nodiscard]] inline std::uint32_t crc_32(std::string_view bytes, std::uint32_t so_far = 0) {
    // A CRC is linear, so each entry follows from an earlier one, which is quick to compile.
    static constexpr auto table = [] {
        std::array<std::uint32_t, 256> entries{};
        std::uint32_t of_bit = 1;
        for (std::size_t bit = 128; bit > 0; bit /= 2) {
            of_bit = (of_bit >> 1) ^ (of_bit % 2 * 0xedb88320);
            for (std::size_t above = 0; above < 256; above += 2 * bit)
                entries[above + bit] = entries[above] ^ of_bit;
        }
        return entries;
    }();
    std::uint32_t crc = ~so_far;
    for (const char byte : bytes)
        crc = (crc >> 8) ^ table[(crc ^ static_cast<unsigned char>(byte)) & 0xff];
    return ~crc;
}

}  // namespace detail

/// The CRC-32 of IEEE 802.3 and zlib, for agreeing with clients that use it. A saved map names it
/// "custom".
struct Crc32 {
    [[nodiscard]] std::uint32_t operator()(std::string_view bytes) const noexcept {
        return detail::crc_32(bytes);
    }
};

}  // namespace shardring
