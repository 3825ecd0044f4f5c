#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "shardring/core/batch/avx2.hpp"
#include "shardring/placement/parts/lanes.hpp"

// `count_below` in one comparison, for batches, which can afford to ask what the processor has.
namespace shardring::detail {

#if !defined(SHARDRING_PORTABLE) && defined(__GNUC__) && defined(__x86_64__) && !defined(_WIN32)

struct WideCount {
    [[gnu::target("avx2,popcnt")]] std::size_t operator()(const Lanes& lanes,
                                                          std::int16_t value) const {
        // The compiler's own vectors, since <immintrin.h> takes long to compile.
        using Shorts [[gnu::vector_size(32)]] = std::int16_t;
        using Bytes [[gnu::vector_size(32)]] = char;
        Shorts stored;
        std::memcpy(&stored, lanes.values.data(), sizeof stored);
        const int below = __builtin_ia32_pmovmskb256(reinterpret_cast<Bytes>(stored < value));
        return static_cast<std::size_t>(std::popcount(static_cast<unsigned>(below))) / 2;
    }
};

template <std::invocable<WideCount> Work>
[[gnu::target("avx2,popcnt"), gnu::flatten]] void with_wide_count(Work work) {
    work(WideCount{});
}

#endif

/// Calls `work` with the fastest function that does what `count_below` does.
template <std::invocable<decltype(&count_below)> Work>
void with_fastest_count(Work work) {
#if !defined(SHARDRING_PORTABLE) && defined(__GNUC__) && defined(__x86_64__) && !defined(_WIN32)
    if (has_avx2()) return with_wide_count(work);
#endif
    work([](const Lanes& lanes, std::int16_t value) { return count_below(lanes, value); });
}

}  // namespace shardring::detail
