// A cache over three real memcached servers, one of which is killed in the middle of a change.
// Only the keys that it held miss, and its share spreads over the others.
#include <iostream>
#include <set>
#include <shardring/shardring.hpp>
#include <string>

#include "support/memcached.hpp"

int main() {
    using Map = shardring::Ring<std::string>;
    local::Memcacheds servers;
    for (const char* name : {"cache-a", "cache-b", "cache-c"}) servers.try_emplace(name);
    shardring::Transition<Map> maps{Map{"cache-a", "cache-b"}};
    std::set<std::string> down;
    const auto healthy = [&down](const std::string& node) { return !down.contains(node); };

    // True for a hit. A server that does not answer is marked down, and the read starts again.
    const auto fetch = [&](const std::string& key) {
        for (std::string asked; down.size() < servers.size(); down.insert(asked)) {
            try {
                const std::vector<std::string> owners = maps.owners(key, healthy);
                bool hit = false;
                for (const std::string& node : owners)
                    hit = hit || servers.at(asked = node).get(key).has_value();
                servers.at(asked = owners[0]).set(key, "value");
                return hit;
            } catch (const std::runtime_error& error) {
                std::cout << asked << ": " << error.what() << '\n';
            }
        }
        return false;
    };
    const auto hit_rate = [&](const char* when) {
        int hits = 0;
        for (int i = 0; i < 3000; ++i) hits += fetch("user:" + std::to_string(i)) ? 1 : 0;
        std::cout << when << ": " << hits / 30.0 << "% hits\n";
        return hits / 3000.0;
    };

    hit_rate("cold");
    maps.advance_by([](Map& next) { next.add("cache-c"); });
    const double grown = hit_rate("after a third server joined");
    servers.at("cache-b").kill();
    const double failed = hit_rate("after one was killed");
    return grown == 1 && failed > 0.95 - maps.current().share("cache-b") &&
                   hit_rate("once refilled") == 1
               ? 0
               : 1;
}
