// A ShardedCache's read beside a bare lookup and call, and get_many beside a loop of get.
#include <algorithm>
#include <chrono>
#include <deque>
#include <iostream>
#include <shardring/cache/memcached.hpp>
#include <shardring/cache/redis.hpp>
#include <shardring/cache/sharded_cache.hpp>
#include <shardring/placement/ring.hpp>
#include <thread>

#include "../examples/support/server.hpp"

namespace {

using namespace shardring;
using Map = Ring<std::string>;
using Names = std::vector<std::string>;

Names numbered(const std::string& prefix, int count) {
    Names names;
    for (int i = 0; i < count; ++i) names.push_back(prefix + std::to_string(i));
    return names;
}

/// Answers at once.
struct Instant {
    [[gnu::noinline]] static std::optional<CacheEntry> get(const std::string& node,
                                                           std::string_view /*key*/) {
        return CacheEntry{node};
    }
    static void set(const std::string& /*node*/, std::string_view /*key*/,
                    const CacheEntry& /*entry*/) {}
    static void add(const std::string& /*node*/, std::string_view /*key*/,
                    const CacheEntry& /*entry*/) {}
    static void erase(const std::string& /*node*/, std::string_view /*key*/) {}
    static void flush(const std::string& /*node*/) {}
};

/// The best of fifteen runs, in each of which every thread does `work`.
template <std::invocable Work>
double nanoseconds(int threads, const Work& work) {
    auto best = std::chrono::nanoseconds::max();
    for (int run = 0; run < 15; ++run) {
        const auto start = std::chrono::steady_clock::now();
        std::vector<std::thread> running;
        for (int i = 0; i < threads; ++i)
            running.emplace_back([&work] { [[maybe_unused]] const volatile auto used = work(); });
        for (std::thread& thread : running) thread.join();
        best = std::min<std::chrono::nanoseconds>(best, std::chrono::steady_clock::now() - start);
    }
    return static_cast<double>(best.count());
}

template <std::invocable<const std::string&> Read>
auto reading(const Names& keys, Read read) {
    return [&keys, read] {
        return std::count_if(keys.begin(), keys.end(),
                             [&](const std::string& key) { return read(key).has_value(); });
    };
}

void compare_reads() {
    const Map map(numbered("node-", 16));
    const Names keys = numbered("user:", 200'000);
    Instant client;
    ShardedCache cache(map, client);
    for (const int threads : {1, 2}) {
        const double bare = nanoseconds(threads, reading(keys, [&](const std::string& key) {
                                            return Instant::get(map.locate(key), key);
                                        }));
        const double ours = nanoseconds(
            threads, reading(keys, [&](const std::string& key) { return cache.get(key); }));
        std::cout << "get on " << threads << " threads: " << ours / static_cast<double>(keys.size())
                  << " ns, " << ours / bare << " times a bare locate and call\n";
    }
}

template <BatchCacheClient<std::string> Client>
void compare_batches(const char* name, decltype(&local::memcached) command) {
    std::deque<local::Server> servers;
    Names nodes;
    while (nodes.size() < 4) nodes.push_back(servers.emplace_back(command).address());
    Client client;
    ShardedCache cache(Map(nodes), client);
    const Names keys = numbered("user:", 100);
    for (const std::string& key : keys) cache.set(key, std::string(100, 'v'));
    const double loop =
        nanoseconds(1, reading(keys, [&](const std::string& key) { return cache.get(key); }));
    const double batch = nanoseconds(1, [&] { return cache.get_many(keys).size(); });
    std::cout << "get_many of 100 keys on four " << name << " servers: " << loop / batch
              << " times as fast as a loop of get\n";
}

}  // namespace

int main() {
    compare_reads();
    compare_batches<MemcachedServers>("memcached", local::memcached);
    compare_batches<RedisServers>("Redis", local::redis);
}
