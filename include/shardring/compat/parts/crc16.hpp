#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "shardring/util/standard.hpp"

namespace shardring::detail {

/// CRC-16/XMODEM.
[[nodiscard]] inline std::uint32_t crc_16(std::string_view bytes) {
    static constexpr auto table = [] {
        std::array<std::uint16_t, 256> entries{};
        for (std::uint32_t byte = 0; byte < 256; ++byte) {
            std::uint32_t crc = byte << 8;
            for (int bit = 0; bit < 8; ++bit) crc = (crc << 1) ^ ((crc >> 15) % 2 * 0x1021);
            entries[byte] = static_cast<std::uint16_t>(crc);
        }
        return entries;
    }();
    std::uint32_t crc = 0;
    for (const char byte : bytes)
        crc = ((crc << 8) & 0xffff) ^ table[(crc >> 8) ^ static_cast<unsigned char>(byte)];
    return crc;
}

}  // namespace shardring::detail
