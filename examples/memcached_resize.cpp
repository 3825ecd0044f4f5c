// A cache over eight real memcached servers rides through changes of nodes, of scheme and of
// weights, with nearly every read a hit and none out of date.
#include <iostream>
#include <map>
#include <optional>
#include <random>
#include <shardring/compat/libmemcached.hpp>
#include <shardring/shardring.hpp>
#include <string>

#include "support/memcached.hpp"

namespace {

using namespace shardring;
using Map = AnyDistributor<std::string, std::string>;

/// The whole recipe of docs/caching.md.
class Cache {
public:
    Cache(local::Memcacheds& servers, const Map& map) : maps(map), servers_(servers) {}

    /// Reads through to the earlier owners, and fills today's.
    std::optional<std::string> get(const std::string& key) {
        const std::vector<std::string> owners = maps.owners(key);
        for (const std::string& node : owners) {
            std::optional<std::string> value = servers_.at(node).get(key);
            if (value && node != owners[0]) put(key, *value);
            if (value) return value;
        }
        return std::nullopt;
    }

    /// Deletes from the earlier owners first, so that none can bring an old value back.
    void put(const std::string& key, const std::string& value) {
        const std::vector<std::string> owners = maps.owners(key);
        for (std::size_t i = owners.size(); i-- > 1;) servers_.at(owners[i]).erase(key);
        servers_.at(owners[0]).set(key, value);
    }

    Transition<Map> maps;

private:
    local::Memcacheds& servers_;
};

std::string host(int number) { return "cache-" + std::to_string(number); }
std::string node(int number) { return host(number) + ":11211"; }

compat::Ketama ketama(int count) {
    std::vector<compat::Server> servers;
    for (int i = 0; i < count; ++i) servers.push_back({host(i)});
    return compat::libmemcached(servers);
}

}  // namespace

int main() {
    local::Memcacheds servers;
    for (int i = 0; i < 8; ++i) servers.try_emplace(node(i));
    Cache cache(servers, ketama(6));
    std::vector<std::string> database(3000, "first");
    const auto key = [](std::size_t i) { return "user:" + std::to_string(i); };
    for (std::size_t i = 0; i < database.size(); ++i) cache.put(key(i), database[i]);

    std::mt19937 random(1);
    bool good = true;
    const auto serve = [&](const std::string& after, std::size_t requests) {
        std::size_t hits = 0;
        std::size_t old_values = 0;
        for (std::size_t request = 0; request < requests; ++request) {
            const std::size_t i = requests >= database.size() ? request % database.size()
                                                              : random() % database.size();
            if (random() % 5 == 0) cache.put(key(i), database[i] = std::to_string(random()));
            const auto value = cache.get(key(i));
            hits += value ? 1U : 0U;
            old_values += value && *value != database[i] ? 1U : 0U;
            if (!value) cache.put(key(i), database[i]);
        }
        std::cout << after << ": " << hits << " of " << requests << " reads hit, " << old_values
                  << " old values\n";
        good = good && hits * 1000 >= requests * 999 && old_values == 0;
    };
    // Here every key has been read since the change. In service, wait until old values expire.
    const auto settle = [&](const std::string& after) {
        serve(after, 2 * database.size());
        while (cache.maps.retire()) {}
    };

    cache.maps.advance(ketama(8));
    settle("6 to 8 servers");
    cache.maps.advance(ketama(7));
    settle("8 back to 7");
    cache.maps.advance(Ring<std::string>(with_mean_weight_1(ketama(7).members())));
    settle("ketama to Ring");
    for (const double weight : {1.5, 2.0, 2.5, 3.0}) {
        cache.maps.advance_by([weight](Map& next) { next.set_weight(node(0), weight); });
        serve("a step of weight", 1000);
    }
    settle("four steps in a row");
    return good ? 0 : 1;
}
