#pragma once

#include <atomic>
#include <concepts>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>

#include "shardring/core/edit_function.hpp"

namespace shardring {

/// A distributor that can change while it serves. Readers hold immutable snapshots: they see the
/// old map or the new, and never wait for a rebuild. All members are thread-safe.
template <std::copy_constructible D>
class Live {
    struct Published;

public:
    using Snapshot = std::shared_ptr<const D>;

    struct Update {
        Snapshot before;
        Snapshot after;
    };

    /// The fast path: one for each thread. Its snapshot stays fixed, and alive, until `refresh`.
    class Reader {
    public:
        /// Takes the newest snapshot; true if that is another. One atomic load when it is not.
        bool refresh() {
            if (published_->version.load(std::memory_order_acquire) == version_) [[likely]]
                return false;
            reload();
            return true;
        }

        [[nodiscard]] const D& operator*() const noexcept { return *snapshot_; }
        [[nodiscard]] const D* operator->() const noexcept { return snapshot_.get(); }
        [[nodiscard]] const Snapshot& snapshot() const noexcept { return snapshot_; }

    private:
        friend Live;

        explicit Reader(std::shared_ptr<Published> published) : published_(std::move(published)) {
            reload();
        }

        [[gnu::noinline]] void reload() {
            const Snapshot old = std::move(snapshot_);  // freed after the lock is released
            const std::lock_guard lock(published_->mutex);
            snapshot_ = published_->snapshot;
            version_ = published_->version.load(std::memory_order_relaxed);
        }

        std::shared_ptr<Published> published_;
        Snapshot snapshot_;
        std::uint64_t version_ = 0;
    };

    explicit Live(D initial) {
        published_->snapshot = std::make_shared<const D>(std::move(initial));
    }

    /// Safe to keep for as long as you like.
    [[nodiscard]] Snapshot snapshot() const {
        const std::lock_guard lock(published_->mutex);
        return published_->snapshot;
    }

    /// A reader may outlive this object.
    [[nodiscard]] Reader reader() const { return Reader(published_); }

    /// Copies the map, lets `change` edit the copy, and publishes it; nothing if `change` throws.
    /// Updates take turns, so `change` must not itself update this object.
    template <EditOf<D> Change>
    Update update(Change&& change) {
        const std::lock_guard turn(writer_);
        auto next = std::make_shared<D>(*snapshot());
        change(*next);
        return swap_in(std::move(next));
    }

    /// Replaces the map whole.
    Update publish(D next) {
        Snapshot built = std::make_shared<const D>(std::move(next));
        const std::lock_guard turn(writer_);
        return swap_in(std::move(built));
    }

    /// How many times a map was published since construction.
    [[nodiscard]] std::uint64_t version() const noexcept {
        return published_->version.load(std::memory_order_acquire);
    }

private:
    // A mutex and not std::atomic<std::shared_ptr>, in which ThreadSanitizer reports races and
    // which libc++ lacks. It is held only while a pointer is copied.
    struct Published {
        alignas(64) std::atomic<std::uint64_t> version{0};
        alignas(64) std::mutex mutex;
        Snapshot snapshot;
    };

    Update swap_in(Snapshot next) {
        const std::lock_guard lock(published_->mutex);
        Update result{std::exchange(published_->snapshot, next), std::move(next)};
        published_->version.fetch_add(1, std::memory_order_release);
        return result;
    }

    std::shared_ptr<Published> published_ = std::make_shared<Published>();
    std::mutex writer_;
};

}  // namespace shardring
