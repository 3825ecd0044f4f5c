#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "shardring/util/bits.hpp"

namespace shardring {
namespace detail {

/// The MD5 of bytes that come in pieces.
class Md5State {
public:
    /// The digest as four little-endian words.
    using Words = std::array<std::uint32_t, 4>;

    [[nodiscard]] static Words of(std::string_view bytes) { return Md5State().add(bytes).finish(); }

    Md5State& add(std::string_view bytes) {
        while (!bytes.empty()) {
            const std::size_t taken = bytes.copy(block_.data() + used(), block_.size() - used());
            bytes.remove_prefix(taken);
            length_ += taken;
            if (used() == 0) compress();
        }
        return *this;
    }

    [[nodiscard]] Words finish() {
        block_[used()] = '\x80';
        if (used() >= 56) compress();
        shardring::detail::view_of(shardring::detail::little_endian(8 * length_))
            .copy(&block_[56], 8);
        compress();
        return state_;
    }

private:
    /// floor(2^32 * |sin(i + 1)|)
    static constexpr std::array<std::uint32_t, 64> sines{
        0xd76aa478, 0xe8c7b756, 0x242070db, 0xc1bdceee, 0xf57c0faf, 0x4787c62a, 0xa8304613,
        0xfd469501, 0x698098d8, 0x8b44f7af, 0xffff5bb1, 0x895cd7be, 0x6b901122, 0xfd987193,
        0xa679438e, 0x49b40821, 0xf61e2562, 0xc040b340, 0x265e5a51, 0xe9b6c7aa, 0xd62f105d,
        0x02441453, 0xd8a1e681, 0xe7d3fbc8, 0x21e1cde6, 0xc33707d6, 0xf4d50d87, 0x455a14ed,
        0xa9e3e905, 0xfcefa3f8, 0x676f02d9, 0x8d2a4c8a, 0xfffa3942, 0x8771f681, 0x6d9d6122,
        0xfde5380c, 0xa4beea44, 0x4bdecfa9, 0xf6bb4b60, 0xbebfbc70, 0x289b7ec6, 0xeaa127fa,
        0xd4ef3085, 0x04881d05, 0xd9d4d039, 0xe6db99e5, 0x1fa27cf8, 0xc4ac5665, 0xf4292244,
        0x432aff97, 0xab9423a7, 0xfc93a039, 0x655b59c3, 0x8f0ccc92, 0xffeff47d, 0x85845dd1,
        0x6fa87e4f, 0xfe2ce6e0, 0xa3014314, 0x4e0811a1, 0xf7537e82, 0xbd3af235, 0x2ad7d2bb,
        0xeb86d391};
    static constexpr std::array<int, 16> rotations{7, 12, 17, 22, 5, 9,  14, 20,
                                                   4, 11, 16, 23, 6, 10, 15, 21};
    static constexpr std::array<std::size_t, 4> first_inputs{0, 1, 5, 0};
    static constexpr std::array<std::size_t, 4> strides{1, 5, 3, 7};

    [[nodiscard]] std::size_t used() const { return static_cast<std::size_t>(length_ % 64); }

    /// Leaves the block zero, which is also the padding. Not inlined, since it is long.
    [[gnu::noinline]] void compress() {
        Words words = state_;
        // Unrolled by the optimiser and not by templates, which would cost those who never call it.
#if defined(__GNUC__)
#pragma GCC unroll 64
#endif
        for (std::size_t step = 0; step < 64; ++step) {
            const std::size_t round = step / 16;
            const std::size_t input = (strides[round] * step + first_inputs[round]) % 16;
            const auto [a, b, c, d] = words;
            const std::uint32_t known =
                a + sines[step] + read_little_endian<std::uint32_t>(&block_[4 * input]);
            const Words mixed{d ^ (b & (c ^ d)), (c & ~d) + (b & d), b ^ (c ^ d), c ^ (b | ~d)};
            words = {d, b + std::rotl(known + mixed[round], rotations[4 * round + step % 4]), b, c};
        }
        for (std::size_t i = 0; i < words.size(); ++i) state_[i] += words[i];
        block_ = {};
    }

    Words state_{0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476};
    std::array<char, 64> block_{};
    std::uint64_t length_ = 0;
};

}  // namespace detail

/// MD5 (RFC 1321), for agreeing with clients that use it. It protects nothing. A saved map names it
/// "custom".
struct Md5 {
    /// Bytes 0 to 3 of the digest as a little-endian number, as ketama reads them.
    [[nodiscard]] std::uint32_t operator()(std::string_view bytes) const noexcept {
        return detail::Md5State::of(bytes)[0];
    }

    /// All of it, in the order in which it is printed, for clients that read other bytes.
    [[nodiscard]] static std::array<std::uint8_t, 16> digest(std::string_view bytes) noexcept {
        const detail::Md5State::Words words = detail::Md5State::of(bytes);
        std::array<std::uint8_t, 16> result{};
        for (std::size_t i = 0; i < result.size(); ++i)
            result[i] = static_cast<std::uint8_t>(words[i / 4] >> (8 * (i % 4)));
        return result;
    }
};

}  // namespace shardring
