// A cache over three real memcached servers, which are paused and killed without its being told.
// No read gives an old value, and the hits come back.
#include <csignal>
#include <iostream>
#include <shardring/cache/memcached.hpp>
#include <shardring/shardring.hpp>
#include <string>

#include "support/server.hpp"

int main() {
    using Map = shardring::Ring<std::string>;
    local::Server first(local::memcached);
    const local::Server second(local::memcached);
    const local::Server third(local::memcached);
    shardring::MemcachedServers client({.timeout = std::chrono::milliseconds(300)});
    shardring::ShardedCache cache(Map{first.address(), second.address()}, client);
    std::vector<std::string> database(1000);
    int old_values = 0;
    std::size_t round = 0;

    // Changes every third value, and then reads all. Returns the hits.
    const auto serve = [&](const char* when) {
        ++round;
        const auto key = [](std::size_t i) { return "user:" + std::to_string(i); };
        for (std::size_t i = round % 3; i < database.size(); i += 3)
            cache.set(key(i), database[i] = std::to_string(round));
        int hits = 0;
        for (std::size_t i = 0; i < database.size(); ++i) {
            const std::optional<std::string> value = cache.get(key(i));
            if (!value) cache.set(key(i), database[i]);
            hits += value ? 1 : 0;
            old_values += value && *value != database[i] ? 1 : 0;
        }
        std::cout << when << ": " << hits << " of 1000 hits, " << old_values
                  << " old values so far\n";
        return hits;
    };

    serve("cold");
    cache.advance_by([&](Map& map) { map.add(third.address()); });
    serve("after a third server joined");
    for (int outage = 0; outage < 2; ++outage) {
        second.signal(SIGSTOP);  // the write that times out lands later
        serve("while one is paused");
        second.signal(SIGCONT);
        cache.settle();
        serve("after it returned with old values");
    }
    first.kill();
    serve("after another was killed");
    const int on_stand_ins = serve("once refilled");
    return old_values == 0 && on_stand_ins > 900 ? 0 : 1;
}
