#pragma once

#include <functional>
#include <thread>
#include <vector>

namespace test {

/// Runs `work(0)` to `work(count - 1)` at once, and waits for them.
inline void in_threads(std::size_t count, const std::function<void(std::size_t)>& work) {
    std::vector<std::thread> threads;
    for (std::size_t i = 0; i < count; ++i) threads.emplace_back(work, i);
    for (std::thread& thread : threads) thread.join();
}

}  // namespace test
