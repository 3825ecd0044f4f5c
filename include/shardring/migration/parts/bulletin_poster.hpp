#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "shardring/migration/journal.hpp"

namespace shardring::detail {

/// Keeps the store's bulletin a second old at most. It has a thread for that, since one call to a
/// shard can take minutes.
class BulletinPoster {
public:
    BulletinPoster(Store& store, const Clock& clock) : store_(store), clock_(clock) {}
    BulletinPoster(const BulletinPoster&) = delete;
    BulletinPoster& operator=(const BulletinPoster&) = delete;

    ~BulletinPoster() {
        {
            const std::lock_guard lock(mutex_);
            stopping_ = true;
        }
        wake_.notify_one();
        thread_.join();
    }

    /// It never waits for the store.
    void show(const Bulletin& bulletin) {
        const std::lock_guard lock(mutex_);
        latest_ = bulletin;
    }

    /// Unless the last is less than a second old. A failure is no reason to stop a migration.
    void post() {
        std::unique_lock lock(mutex_);
        if (latest_.run == 0 || (clock_.now() < due_ && !latest_.activity.stopped)) return;
        due_ = clock_.now() + std::chrono::seconds(1);
        lock.unlock();
        const std::lock_guard in_order(posting_);
        lock.lock();
        Bulletin bulletin = latest_;
        lock.unlock();
        bulletin.time = clock_.wall();
        bool posted = false;
        static_cast<void>(attempt(ErrorCode::store_unavailable, [&] {
            posted =
                read_bulletin(store_).run > bulletin.run || store_.post_bulletin(bulletin.text());
        }));
        is_heard = posted;
    }

    /// Whether the store has taken the last one.
    std::atomic<bool> is_heard = false;

private:
    void keep_posting() {
        std::unique_lock lock(mutex_);
        while (
            !wake_.wait_for(lock, std::chrono::milliseconds(250), [this] { return stopping_; })) {
            lock.unlock();
            post();
            lock.lock();
        }
    }

    Store& store_;
    const Clock& clock_;
    std::mutex mutex_;
    std::mutex posting_;
    std::condition_variable wake_;
    Bulletin latest_;
    std::chrono::nanoseconds due_{};
    bool stopping_ = false;
    std::thread thread_{[this] { keep_posting(); }};
};

}  // namespace shardring::detail
