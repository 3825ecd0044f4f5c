// A cache over eight real memcached servers rides through changes of nodes, of scheme and of
// weights, with every read a hit and none out of date.
#include <deque>
#include <iostream>
#include <random>
#include <shardring/cache/memcached.hpp>
#include <shardring/compat/libmemcached.hpp>
#include <shardring/shardring.hpp>
#include <string>

#include "support/server.hpp"

int main() {
    using namespace shardring;
    using Map = AnyDistributor<std::string, std::string>;
    std::deque<local::Server> servers;
    while (servers.size() < 8) servers.emplace_back(local::memcached);
    const auto ketama = [&servers](std::size_t count) {
        std::vector<compat::Server> first;
        for (std::size_t i = 0; i < count; ++i) first.push_back({"127.0.0.1", servers[i].port()});
        return compat::libmemcached(first);
    };

    MemcachedServers client({.timeout = std::chrono::seconds(10)});
    ShardedCache<Map, MemcachedServers> cache(ketama(6), client);
    std::vector<std::string> database(2000, "first");
    const auto key = [](std::size_t i) { return "user:" + std::to_string(i); };
    for (std::size_t i = 0; i < database.size(); ++i) cache.set(key(i), database[i]);

    std::mt19937 random(1);
    std::size_t faults = 0;
    const auto serve = [&](const char* after) {
        std::size_t right = 0;
        for (std::size_t request = 0; request < 1000; ++request) {
            const std::size_t i = random() % database.size();
            if (random() % 5 == 0) cache.set(key(i), database[i] = std::to_string(random()));
            right += cache.get(key(i)) == database[i] ? 1U : 0U;
        }
        std::cout << after << ": " << right << " of 1000 reads gave the newest value\n";
        faults += 1000 - right;
    };

    cache.advance(ketama(8));
    serve("6 to 8 servers");
    cache.advance(ketama(7));
    serve("8 back to 7");
    cache.advance(Ring<std::string>(with_mean_weight_1(ketama(7).members())));
    serve("ketama to Ring");
    for (const double weight : {1.5, 2.0, 2.5, 3.0}) {
        cache.advance_by([&](Map& next) { next.set_weight(servers[0].address(), weight); });
        serve("a step of weight");
    }
    return faults == 0 ? 0 : 1;
}
