#pragma once

#include <unistd.h>

#include <chrono>
#include <concepts>
#include <condition_variable>
#include <iostream>
#include <mutex>
#include <string>
#include <thread>

namespace tool {

/// One line that rewrites itself, on a terminal only. Whatever a command is waiting for, the line
/// goes on counting the seconds.
class ProgressLine {
public:
    ProgressLine(const ProgressLine&) = delete;
    ProgressLine& operator=(const ProgressLine&) = delete;
    ~ProgressLine() { stand_still(); }

    static ProgressLine& get() {
        static ProgressLine line;
        return line;
    }

    void keep_moving() {
        if (is_terminal_) ticker_ = std::thread([this] { tick(); });
    }

    /// For a command that waits for what the user types.
    void stand_still() {
        {
            const std::lock_guard lock(mutex_);
            still_ = true;
        }
        wake_.notify_one();
        if (ticker_.joinable()) ticker_.join();
    }

    void show(const std::string& text) {
        if (!is_terminal_) return;
        const std::lock_guard lock(mutex_);
        text_ = text;
        if (text.empty() || Clock::now() - drawn_at_ >= std::chrono::milliseconds(100)) draw(text);
    }

    /// Clears the line for other output, and keeps it away while that blocks, as for a pager.
    template <std::invocable Write>
    void make_way(const Write& write) {
        const std::lock_guard lock(mutex_);
        draw("");
        write();
        if (is_terminal_) std::cout.flush();
        drawn_at_ = Clock::now();
    }

private:
    using Clock = std::chrono::steady_clock;

    ProgressLine() = default;

    void draw(const std::string& text) {
        // The terminal is told not to wrap, since a second line could not be cleared.
        if (is_drawn_ || !text.empty())
            std::cerr << "\r\x1b[K\x1b[?7l" + text + "\x1b[?7h" << std::flush;
        is_drawn_ = !text.empty();
        drawn_at_ = Clock::now();
    }

    void tick() {
        const auto began = Clock::now();
        std::unique_lock lock(mutex_);
        while (!wake_.wait_for(lock, std::chrono::seconds(1), [this] { return still_; })) {
            if (Clock::now() - drawn_at_ < std::chrono::milliseconds(900)) continue;
            const auto spent = std::chrono::floor<std::chrono::seconds>(Clock::now() - began);
            draw("[" + std::to_string(spent.count()) + " s in all] " +
                 (text_.empty() ? "working" : text_));
        }
    }

    bool is_terminal_ = isatty(STDERR_FILENO) != 0;
    std::mutex mutex_;
    std::condition_variable wake_;
    std::string text_;
    Clock::time_point drawn_at_ = Clock::now();
    bool is_drawn_ = false;
    bool still_ = false;
    std::thread ticker_;
};

}  // namespace tool
