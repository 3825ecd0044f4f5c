#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <shardring/store/clock.hpp>
#include <shardring/store/store.hpp>

namespace test {

/// Time passes only when told to.
struct ManualClock final : shardring::Clock {
    [[nodiscard]] std::chrono::nanoseconds now() const override {
        return std::chrono::nanoseconds(elapsed);
    }
    [[nodiscard]] shardring::WallTime wall() const override {
        return shardring::WallTime(std::chrono::floor<std::chrono::milliseconds>(now()));
    }
    void sleep_for(std::chrono::nanoseconds duration) override { elapsed += duration.count(); }

    std::atomic<std::int64_t> elapsed = 1'000'000'000;
};

/// A store that can be down, slow or behind.
class MemoryStore final : public shardring::Store {
public:
    [[nodiscard]] std::uint64_t newest() override {
        ++fetches;
        interfere();
        const std::lock_guard lock(mutex_);
        return versions_.size() - lag;
    }

    [[nodiscard]] std::string read(std::uint64_t version, shardring::Part part) override {
        const std::lock_guard lock(mutex_);
        if (version == 0 || version > versions_.size()) refuse_version(version);
        const std::string& text =
            versions_[static_cast<std::size_t>(version - 1)][static_cast<std::size_t>(part)];
        bytes_read += text.size();
        return text;
    }

    [[nodiscard]] bool publish(std::uint64_t expected, const shardring::Parts& parts) override {
        interfere();
        {
            const std::lock_guard lock(mutex_);
            if (expected != versions_.size()) return false;
            versions_.push_back(parts);
        }
        interfere();  // the answer can be lost too
        return true;
    }

    bool post_bulletin(const std::string& text) override {
        const std::lock_guard lock(mutex_);
        if (has_bulletin) bulletin_ = text;
        return has_bulletin;
    }

    [[nodiscard]] std::string bulletin() override {
        const std::lock_guard lock(mutex_);
        return bulletin_;
    }

    std::atomic<bool> has_bulletin = true;
    std::atomic<bool> down = false;
    std::atomic<std::size_t> lag = 0;
    std::atomic<std::size_t> fetches = 0;
    std::atomic<std::size_t> bytes_read = 0;
    std::function<void()> on_call;

private:
    void interfere() const {
        if (on_call) on_call();
        if (down)
            throw shardring::Error(shardring::ErrorCode::store_unavailable, "the store is down");
    }

    std::mutex mutex_;
    std::string bulletin_;
    std::vector<shardring::Parts> versions_;
};

}  // namespace test
