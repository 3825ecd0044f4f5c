#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "shardring/util/standard.hpp"

namespace shardring::detail {

/// Lets a thread use a shared, immutable `View` without writing to any memory that another thread
/// uses: it borrows a slot, nearly always the same one, which has its own reference and counts.
template <class View>
class ReadSlots {
public:
    struct alignas(128) Slot {
        /// Only the borrower adds to a count, so that needs no atomic instruction.
        static void add_one(std::atomic<std::uint64_t>& count) {
            count.store(count.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
        }

        std::atomic<bool> borrowed{false};
        std::atomic<std::uint64_t> hits{0};
        std::atomic<std::uint64_t> misses{0};
        std::shared_ptr<const View> view;
        /// For a map that takes only strings. It keeps its memory from one read to the next.
        std::string key;
    };

    struct GiveBack {
        void operator()(Slot* slot) const noexcept {
            slot->borrowed.store(false, std::memory_order_release);
        }
    };
    using Borrowed = std::unique_ptr<Slot, GiveBack>;

    /// Null when very many threads are reading.
    [[nodiscard]] Borrowed borrow() noexcept {
        static std::atomic<std::size_t> threads{0};
        thread_local std::size_t place = 0;
        if (place == 0) place = ++threads;
        for (int tries = 0; tries < 8; ++tries, ++place) {
            if (Borrowed slot = try_borrow(slots_[place % slots_.size()])) return slot;
        }
        return nullptr;
    }

    /// So that a thread which has stopped reading keeps no old map alive.
    void drop_idle_views() {
        for (Slot& slot : slots_) {
            if (const Borrowed idle = try_borrow(slot)) idle->view.reset();
        }
    }

    [[nodiscard]] std::uint64_t total(std::atomic<std::uint64_t> Slot::*count) const {
        std::uint64_t sum = 0;
        for (const Slot& slot : slots_) sum += (slot.*count).load(std::memory_order_relaxed);
        return sum;
    }

private:
    static Borrowed try_borrow(Slot& slot) noexcept {
        return Borrowed(slot.borrowed.exchange(true, std::memory_order_acquire) ? nullptr : &slot);
    }

    std::array<Slot, 64> slots_;
};

}  // namespace shardring::detail
