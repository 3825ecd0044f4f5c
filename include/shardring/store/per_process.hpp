#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <utility>

#if !defined(_WIN32)
#include <pthread.h>
#endif

namespace shardring::detail {

/// Differs between a process and any child that it forks after the first call.
[[nodiscard]] inline std::uint64_t fork_count() noexcept {
    static std::atomic<std::uint64_t> count{0};
#if !defined(_WIN32)
    [[maybe_unused]] static const int registered =
        ::pthread_atfork(nullptr, nullptr, [] { ++count; });
#endif
    return count.load(std::memory_order_relaxed);
}

/// State that a forked child must not use: its threads are gone there, and its locks may be held
/// for ever. The child gets a new one, and never destroys its parent's.
template <class State>
class PerProcess {
public:
    /// `make` gets the parent's state, or nullptr for the first.
    explicit PerProcess(std::function<std::unique_ptr<State>(State*)> make)
        : make_(std::move(make)), held_(new Held{make_(nullptr), fork_count(), nullptr}) {}
    PerProcess(const PerProcess&) = delete;
    PerProcess& operator=(const PerProcess&) = delete;
    ~PerProcess() {
        if (held_.load()->forks == fork_count()) delete held_.load();
    }

    [[nodiscard]] State& get() const {
        Held* held = held_.load(std::memory_order_acquire);
        if (held->forks == fork_count()) [[likely]]
            return *held->state;
        return renew(held);
    }

private:
    struct Held {
        std::unique_ptr<State> state;
        std::uint64_t forks;
        /// Keeps the parent's reachable, so that leak checkers stay quiet.
        Held* inherited;
    };

    [[gnu::noinline]] State& renew(Held* held) const {
        std::unique_ptr<Held> next(new Held{make_(held->state.get()), fork_count(), held});
        return held_.compare_exchange_strong(held, next.get()) ? *next.release()->state
                                                               : *held->state;
    }

    std::function<std::unique_ptr<State>(State*)> make_;
    mutable std::atomic<Held*> held_;
};

}  // namespace shardring::detail
