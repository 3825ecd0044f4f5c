#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "shardring/util/standard.hpp"

#if !defined(SHARDRING_PORTABLE) && (defined(__SSE2__) || defined(_M_X64))
#include <emmintrin.h>
#elif !defined(SHARDRING_PORTABLE) && defined(__aarch64__) && defined(__ARM_NEON)
#include <arm_neon.h>
#endif

// The one operation of the ring's index that depends on the instruction set. All three forms give
// the same answers; defining SHARDRING_PORTABLE forces the last.
namespace shardring::detail {

inline constexpr std::size_t lane_count = 16;

/// Ascending. They are signed, since that is how SSE2 compares.
struct alignas(16) Lanes {
    std::array<std::int16_t, lane_count> values;
};

#if !defined(SHARDRING_PORTABLE) && (defined(__SSE2__) || defined(_M_X64))

inline constexpr std::string_view instruction_set = "SSE2";

/// How many of the `lanes` are below `value`.
[[nodiscard]] inline std::size_t count_below(const Lanes& lanes, std::int16_t value) {
    const auto* halves = reinterpret_cast<const __m128i*>(lanes.values.data());
    const __m128i wanted = _mm_set1_epi16(value);
    const auto below = static_cast<std::uint16_t>(_mm_movemask_epi8(
        _mm_packs_epi16(_mm_cmpgt_epi16(wanted, halves[0]), _mm_cmpgt_epi16(wanted, halves[1]))));
    return static_cast<unsigned>(std::countr_zero(below + 1U));
}

#elif !defined(SHARDRING_PORTABLE) && defined(__aarch64__) && defined(__ARM_NEON)

inline constexpr std::string_view instruction_set = "NEON";

[[nodiscard]] inline std::size_t count_below(const Lanes& lanes, std::int16_t value) {
    const auto below_from = [&](std::size_t first) {
        return vshrq_n_u16(vcltq_s16(vld1q_s16(&lanes.values[first]), vdupq_n_s16(value)), 15);
    };
    return vaddvq_u16(vaddq_u16(below_from(0), below_from(8)));
}

#else

inline constexpr std::string_view instruction_set = "portable";

[[nodiscard]] inline std::size_t count_below(const Lanes& lanes, std::int16_t value) {
    std::size_t below = 0;
    for (const std::int16_t lane : lanes.values) below += lane < value ? 1U : 0U;
    return below;
}

#endif

}  // namespace shardring::detail
