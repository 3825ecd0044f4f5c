#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <thread>
#include <utility>

#include "shardring/util/bits.hpp"
#include "shardring/util/standard.hpp"

// What `BoundedLoads` counts with, so that no lock is shared by all requests.
namespace shardring::detail {

/// Whether `a * b * c < x * y * z`, exactly. `b` and `y` are under 2^32.
[[nodiscard]] constexpr bool product_is_less(std::uint64_t a, std::uint64_t b, std::uint64_t c,
                                             std::uint64_t x, std::uint64_t y, std::uint64_t z) {
    if ((a | x) >> 32 == 0) return multiply(a * b, c) < multiply(x * y, z);
    const auto times = [](Wide left, std::uint64_t right) {
        const Wide low = multiply(left.low, right);
        const Wide high = multiply(left.high, right);
        const std::uint64_t middle = low.high + high.low;
        return std::pair(Wide{high.high + (middle < low.high ? 1U : 0U), middle}, low.low);
    };
    return times(multiply(a, b), c) < times(multiply(x, y), z);
}

/// The cost in flight on one node. It outlasts the node's membership.
struct alignas(64) NodeCounter {
    std::atomic<std::int64_t> load{0};
    /// Changed only while every stripe is locked.
    bool is_member = false;
};

/// One thread's share of the bookkeeping. Its lock is nearly always free, and unlike a `std::mutex`
/// it is released by a plain store.
struct alignas(64) Stripe {
    /// How far a stripe's count may run ahead of the shared total.
    static constexpr std::int64_t lag = 4;
    static constexpr std::size_t count = 16;

    [[nodiscard]] static std::size_t of_this_thread() noexcept {
        static std::atomic<std::size_t> threads{0};
        thread_local std::size_t number = count;
        if (number == count) number = threads.fetch_add(1, std::memory_order_relaxed) % count;
        return number;
    }

    void lock() noexcept {
        while (locked.exchange(true, std::memory_order_acquire)) std::this_thread::yield();
    }
    void unlock() noexcept { locked.store(false, std::memory_order_release); }

    std::atomic<bool> locked{false};
    std::int64_t unreported = 0;
    std::uint64_t spills = 0;
};

struct Stripes {
    void lock() noexcept {
        for (Stripe& stripe : each) stripe.lock();
    }
    void unlock() noexcept {
        for (Stripe& stripe : each) stripe.unlock();
    }

    /// `stripe` must be locked.
    void count(Stripe& stripe, NodeCounter& node, std::int64_t cost) noexcept {
        node.load.fetch_add(cost, std::memory_order_relaxed);
        if (!node.is_member) return;
        stripe.unreported += cost;
        if (stripe.unreported < -Stripe::lag || stripe.unreported > Stripe::lag)
            total.fetch_add(std::exchange(stripe.unreported, 0), std::memory_order_relaxed);
    }

    std::array<Stripe, Stripe::count> each;
    /// The cost on members, less what the stripes have not reported.
    alignas(64) std::atomic<std::int64_t> total{0};
};

}  // namespace shardring::detail
