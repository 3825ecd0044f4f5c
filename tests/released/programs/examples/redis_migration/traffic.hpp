#pragma once

#include <atomic>
#include <chrono>
#include <random>
#include <thread>

#include "redis_shards.hpp"

namespace redis_shards {

/// Four clients, each with its own cached map and its own quarter of the keys, that read, write
/// and delete, and check every read against what was acknowledged.
class Traffic {
public:
    using Values = std::vector<std::optional<std::string>>;

    static std::string key(std::size_t number) { return "user:" + std::to_string(number); }

    Traffic(const std::function<SharedMap<Layout<Map>>()>& connect, const Addresses& addresses,
            Values& acknowledged) {
        for (std::size_t client = 0; client < clients; ++client)
            threads_.emplace_back([=, this, &acknowledged] {
                run(Client(connect(), addresses), client, acknowledged);
            });
    }

    Traffic(const Traffic&) = delete;
    Traffic& operator=(const Traffic&) = delete;
    ~Traffic() { stop(); }

    void stop() {
        stopping_ = true;
        for (std::thread& thread : threads_) thread.join();
        threads_.clear();
    }

    std::atomic<std::uint64_t> operations = 0;
    std::atomic<std::uint64_t> wrong_reads = 0;
    std::atomic<std::int64_t> longest_write_ms = 0;

private:
    static constexpr std::size_t clients = 4;

    /// A request that fails is in doubt, so it is repeated until it is acknowledged.
    template <class Request>
    static void insist(Request request) {
        for (int attempt = 0;; ++attempt) {
            try {
                return request();
            } catch (const Error&) {
                if (attempt == 3000) throw;
                std::this_thread::sleep_for(std::chrono::milliseconds(10));
            }
        }
    }

    void run(Client client, std::size_t own, Values& acknowledged) {
        using namespace std::chrono;
        std::mt19937 random(static_cast<unsigned>(own));
        for (; !stopping_; ++operations) {
            // Half of the requests go to a few keys, so that reads meet recent writes.
            const std::size_t number =
                random() % (random() % 2 == 0 ? 100 : acknowledged.size() / clients) * clients +
                own;
            const auto kind = random() % 10;
            const auto began = steady_clock::now();
            if (kind < 5) {
                insist([&] {
                    wrong_reads += client.get(key(number)) != acknowledged[number] ? 1U : 0U;
                });
                continue;
            }
            const Row row{key(number),
                          kind == 5 ? std::nullopt : std::optional(std::to_string(random()))};
            insist([&] { client.put(row); });
            acknowledged[number] = row.value;
            const std::int64_t took =
                duration_cast<milliseconds>(steady_clock::now() - began).count();
            for (auto known = longest_write_ms.load();
                 known < took && !longest_write_ms.compare_exchange_weak(known, took);) {}
        }
    }

    std::atomic<bool> stopping_ = false;
    std::vector<std::thread> threads_;
};

}  // namespace redis_shards
