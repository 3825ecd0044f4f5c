#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <concepts>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <utility>

#include "shardring/store/attempt.hpp"
#include "shardring/store/cache_options.hpp"
#include "shardring/store/shared_map.hpp"

namespace shardring::detail {

/// The inside of `MapCache`, which documents it, in one process.
template <Savable D>
class Fetcher {
public:
    using Snapshot = std::shared_ptr<const Versioned<D>>;

    /// It starts from the map of `parent`, unless a thread was changing that at the fork.
    Fetcher(SharedMap<D> shared, CacheOptions options, Fetcher* parent)
        : shared_(std::move(shared)), options_(options) {
        if (options.ttl.count() < 0 || options.retry.count() < 0 || options.max_age < options.ttl) {
            detail::fail(ErrorCode::bad_argument,
                         "a cache's ttl and retry must not be negative, and max_age not below ttl");
        }
        if (parent != nullptr && parent->mutex_.try_lock()) {
            Snapshot inherited = parent->held_;
            hold(inherited, parent->confirmed_);
            parent->mutex_.unlock();
        }
        fetcher_ = std::thread([this] { serve(); });
    }

    Fetcher(const Fetcher&) = delete;
    Fetcher& operator=(const Fetcher&) = delete;

    ~Fetcher() {
        {
            const std::lock_guard lock(mutex_);
            stopping_ = true;
        }
        changed_.notify_all();
        fetcher_.join();
    }

    [[nodiscard]] Snapshot get() {
        std::unique_lock lock(mutex_);
        if (!held_) return wait_for_newer(lock, 0);
        const auto now = clock().now();
        if (now - confirmed_ >= options_.ttl && idle() &&
            (!error_ || now - tried_ >= options_.retry))
            request();
        if (now - confirmed_ > options_.max_age) {
            detail::fail(ErrorCode::stale_map, "the map was last confirmed ",
                         std::chrono::floor<std::chrono::milliseconds>(now - confirmed_).count(),
                         " ms ago, which is past max_age", error_ ? ": " : "",
                         error_ ? error_->cause() : "");
        }
        ++counts_.hits;
        return held_;
    }

    Snapshot refresh_past(std::uint64_t stale) {
        std::unique_lock lock(mutex_);
        return wait_for_newer(lock, stale);
    }

    template <EditOf<D> Change>
    Snapshot update(Change&& change, const Note& note) {
        Snapshot published = std::make_shared<const Versioned<D>>(
            shared_.update(change, note, refresh_past(0).get()));
        Snapshot swapped = published;
        const std::lock_guard lock(mutex_);
        hold(swapped, clock().now());
        return published;
    }

    void settle() {
        std::unique_lock lock(mutex_);
        changed_.wait(lock, [this] { return idle(); });
    }

    [[nodiscard]] RouterStatus status() const {
        std::unique_lock lock(mutex_);
        RouterStatus status = counts_;
        status.error = error_ ? error_->what() : "";
        const Snapshot held = held_;
        if (!held) return status;
        status.age = clock().now() - confirmed_;
        lock.unlock();
        status.version = held->version;
        status.fingerprint = held->map.fingerprint();
        return status;
    }

    [[nodiscard]] std::uint64_t version() const noexcept {
        return version_.load(std::memory_order_relaxed);
    }

    [[nodiscard]] Clock& clock() const noexcept { return shared_.clock(); }

private:
    [[nodiscard]] std::uint64_t finished() const { return counts_.refreshes + counts_.failures; }
    [[nodiscard]] bool idle() const { return finished() == wanted_; }

    /// Asks for a fetch that starts after now; all who ask meanwhile share it.
    std::uint64_t request() {
        wanted_ = started_ + 1;
        changed_.notify_all();
        return wanted_;
    }

    Snapshot wait_for_newer(std::unique_lock<std::mutex>& lock, std::uint64_t stale) {
        const auto has_newer = [&] { return held_ && held_->version > stale; };
        // A fetch under way may bring the answer, but may also have begun too early.
        const std::uint64_t under_way = started_;
        changed_.wait(lock, [&] { return has_newer() || finished() >= under_way; });
        if (!has_newer() && finished() == under_way) {
            const std::uint64_t fetch = started_ > under_way ? started_ : request();
            changed_.wait(lock, [&] { return has_newer() || finished() >= fetch; });
        }
        if (!held_ && error_) detail::raise(*error_);
        return held_;
    }

    /// Leaves the replaced map in `next`, to be freed outside the lock.
    void hold(Snapshot& next, std::chrono::nanoseconds confirmed) {
        if (next && (!held_ || next->version > held_->version)) held_.swap(next);
        version_ = held_ ? held_->version : 0;
        confirmed_ = std::max(confirmed_, confirmed);
    }

    void serve() {
        for (;;) {
            Snapshot held;
            Snapshot fetched;
            std::unique_lock lock(mutex_);
            changed_.wait(lock, [this] { return stopping_ || wanted_ > started_; });
            if (stopping_) return;
            ++started_;
            held = held_;
            const auto began = clock().now();
            lock.unlock();
            auto error = detail::attempt(ErrorCode::store_unavailable, [&] {
                if (auto newer = held ? shared_.read_after(*held) : shared_.read())
                    fetched = std::make_shared<const Versioned<D>>(std::move(*newer));
            });
            lock.lock();
            if (!error) hold(fetched, began);
            ++(error ? counts_.failures : counts_.refreshes);
            error_ = std::move(error);
            tried_ = clock().now();
            changed_.notify_all();
        }
    }

    SharedMap<D> shared_;
    CacheOptions options_;
    mutable std::mutex mutex_;
    std::condition_variable changed_;
    Snapshot held_;
    std::atomic<std::uint64_t> version_{0};
    std::chrono::nanoseconds confirmed_ = std::chrono::nanoseconds::min();
    std::chrono::nanoseconds tried_{};
    std::optional<Error> error_;
    RouterStatus counts_;
    /// Fetches, counted from the first.
    std::uint64_t wanted_ = 0;
    std::uint64_t started_ = 0;
    bool stopping_ = false;
    std::thread fetcher_;
};

}  // namespace shardring::detail
