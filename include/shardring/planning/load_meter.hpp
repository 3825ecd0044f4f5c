#pragma once

#include <array>
#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <mutex>

#include "shardring/planning/hot_keys.hpp"

namespace shardring {

/// Gathers a sample for `plan_balance` while a service runs. It follows the heaviest keys, and
/// counts the rest together. Thread-safe: up to sixteen threads each fill counters of their own, so
/// it holds at most sixteen times `counters` keys.
template <DirectoryKey Key>
class LoadMeter {
public:
    /// Take about a hundred counters for each node.
    explicit LoadMeter(std::size_t counters = 4096) : counters_(counters) {
        for (Stripe& stripe : stripes_) stripe.keys = HotKeys<Key>(counters);
    }

    /// `load` is in any unit, such as requests or bytes.
    template <LooksUp<Key> T = Key>
        requires std::constructible_from<Key, const T&>
    void record(const T& key, std::uint64_t load = 1) {
        Stripe& stripe = own_stripe();
        const std::lock_guard lock(stripe.mutex);
        stripe.keys.record(key, load);
    }

    /// Adds what another meter has counted, which must have at least as many counters.
    void merge(const LoadMeter& other) {
        const HotKeys<Key> theirs = other.hot_keys();
        Stripe& stripe = own_stripe();
        const std::lock_guard lock(stripe.mutex);
        stripe.keys.merge(theirs);
    }

    /// Halves every count, so that the past fades.
    void decay() {
        for (Stripe& stripe : stripes_) {
            const std::lock_guard lock(stripe.mutex);
            stripe.keys.decay();
        }
    }

    /// What all threads have counted so far.
    [[nodiscard]] HotKeys<Key> hot_keys() const {
        HotKeys<Key> all(counters_);
        for (Stripe& stripe : stripes_) {
            std::unique_lock lock(stripe.mutex);
            const HotKeys<Key> copy = stripe.keys;
            lock.unlock();
            if (copy.total() > 0) all.merge(copy);
        }
        return all;
    }

private:
    struct alignas(64) Stripe {
        std::mutex mutex;
        HotKeys<Key> keys{1};
    };

    Stripe& own_stripe() {
        static std::atomic<std::size_t> threads{0};
        thread_local const std::size_t thread = threads++;
        return stripes_[thread % stripes_.size()];
    }

    std::size_t counters_;
    mutable std::array<Stripe, 16> stripes_;
};

}  // namespace shardring
