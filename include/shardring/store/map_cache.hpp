#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <concepts>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "shardring/store/attempt.hpp"
#include "shardring/store/shared_map.hpp"

namespace shardring {

struct CacheOptions {
    /// After this long, a lookup starts a refresh in the background.
    std::chrono::nanoseconds ttl = std::chrono::seconds(30);
    /// The pause before lookups start another after one has failed.
    std::chrono::nanoseconds retry = std::chrono::seconds(1);
    /// Past this age, `get` is an error. By default the last map serves for ever.
    std::chrono::nanoseconds max_age = std::chrono::nanoseconds::max();
};

struct RouterStatus {
    /// 0 while no map is held.
    std::uint64_t version = 0;
    std::uint64_t fingerprint = 0;
    /// Since the store last confirmed or replaced the map.
    std::chrono::nanoseconds age{};
    std::uint64_t hits = 0;
    std::uint64_t refreshes = 0;
    std::uint64_t failures = 0;
    /// Of the last fetch; empty if it worked.
    std::string error{};
};

/// The routers that do not hold the newest version, or whose map of it differs from most others'.
[[nodiscard]] inline std::vector<std::size_t> diverging_routers(
    std::span<const RouterStatus> routers) {
    std::map<std::pair<std::uint64_t, std::uint64_t>, std::size_t> holders;
    for (const RouterStatus& router : routers) ++holders[{router.version, router.fingerprint}];
    const auto agreed =
        std::max_element(holders.begin(), holders.end(), [](const auto& a, const auto& b) {
            return std::pair(a.first.first, a.second) < std::pair(b.first.first, b.second);
        });
    std::vector<std::size_t> diverging;
    for (std::size_t i = 0; i < routers.size(); ++i) {
        if (std::pair(routers[i].version, routers[i].fingerprint) != agreed->first)
            diverging.push_back(i);
    }
    return diverging;
}

/// A router's copy of a shared map. One thread of its own does all fetching, so there is one
/// fetch at a time, and it never goes back to an older version. Thread-safe.
template <Savable D>
class MapCache {
public:
    using Snapshot = std::shared_ptr<const Versioned<D>>;

    explicit MapCache(SharedMap<D> shared, CacheOptions options = {})
        : shared_(std::move(shared)), options_(options) {
        if (options.ttl.count() < 0 || options.retry.count() < 0 || options.max_age < options.ttl) {
            detail::fail(ErrorCode::bad_argument,
                         "a cache's ttl and retry must not be negative, and max_age not below ttl");
        }
        fetcher_ = std::thread([this] { serve(); });
    }

    MapCache(const MapCache&) = delete;
    MapCache& operator=(const MapCache&) = delete;

    ~MapCache() {
        {
            const std::lock_guard lock(mutex_);
            stopping_ = true;
        }
        changed_.notify_all();
        fetcher_.join();
    }

    /// The map to route one request with. Waits for the store only while no map is held.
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

    /// For when a shard calls version `stale` out of date: fetches at once, unless a newer one is
    /// held. The result may still be that version, if the store is down or behind.
    Snapshot refresh_past(std::uint64_t stale) {
        std::unique_lock lock(mutex_);
        return wait_for_newer(lock, stale);
    }

    /// Publishes a change, and routes by it at once. An error while the store is down.
    template <EditOf<D> Change>
    Snapshot update(Change&& change, const Note& note) {
        Snapshot published = std::make_shared<const Versioned<D>>(
            shared_.update(change, note, refresh_past(0).get()));
        Snapshot swapped = published;
        const std::lock_guard lock(mutex_);
        hold(swapped, clock().now());
        return published;
    }

    /// Returns when no fetch is wanted or under way.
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

    /// Of the map that is held, or 0. One atomic load.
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

}  // namespace shardring
