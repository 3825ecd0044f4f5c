// Days on which nothing is really wrong, with the default options.
#include "servers.hpp"

namespace test::caching {

/// An application that fills the cache on a miss.
template <class D = Map>
struct Day {
    explicit Day(const Names& nodes)
        : cache(D(nodes), servers, {.now = [this] { return servers.now; }}) {
        for (const std::string& key : keys) cache.set(key, "0");
    }

    double hit_rate(int requests, std::chrono::microseconds apart, std::size_t writes_in_100) {
        double reads = 0;
        double hits = 0;
        for (int i = 0; i < requests; ++i, servers.now += apart) {
            const std::size_t at = random.below(keys.size());
            if (random.below(100) < writes_in_100) {
                cache.set(keys[at], concat(++versions[at]));
                continue;
            }
            const std::optional<std::string> value = cache.get(keys[at]);
            if (value && value != concat(versions[at])) FAIL("an old value of " << keys[at]);
            if (!value) cache.set(keys[at], concat(versions[at]));
            ++reads;
            hits += value ? 1 : 0;
        }
        return hits / reads;
    }

    Servers servers;
    ShardedCache<D, Servers> cache;
    Names keys = numbered("key:", 500);
    std::vector<int> versions = std::vector<int>(keys.size());
    Random random{2};
};

TEST_CASE("stray timeouts cost only their own keys, and a dead node few calls", "[cache]") {
    Day day(numbered("m", 4));
    day.servers.one_timeout_in = 100;
    CHECK(day.hit_rate(20'000, 100us, 5) > 0.98);
    Servers::Server& dead = day.servers.all["m1"];
    dead.state = Servers::State::unreachable;
    dead.calls = 0;
    day.hit_rate(6000, 10ms, 5);
    CHECK(dead.calls <= 40);
    CHECK(day.cache.stats().nodes.at(1).state == CacheNodeState::down);
}

TEST_CASE("writes in doubt do not pile up over the days", "[cache]") {
    Day day(numbered("m", 2));
    day.servers.one_timeout_in = 20;
    day.hit_rate(40'000, 5s, 50);
    CHECK(day.hit_rate(5000, 5s, 50) > 1 - 4.0 / 20);
    for (const CacheNodeStats& node : day.cache.stats().nodes) CHECK(node.in_doubt < 20);
}

TEST_CASE("pods are replaced in turn, twice, without a flush or calls to the departed", "[cache]") {
    Names fleet = numbered("first-", 40);
    Day day(fleet);
    double hits = 0;
    for (int pod = 0; pod < 80; ++pod) {
        day.servers.all[fleet.front()].state = Servers::State::unreachable;
        fleet.erase(fleet.begin());
        day.cache.advance(Map(fleet));
        fleet.push_back(concat("next-", pod));
        day.cache.advance(Map(fleet));
        hits += day.hit_rate(500, 10ms, 5) / 80;
    }
    // A plain ring loses the keys of the pod that leaves, and those of the one that joins.
    CHECK(hits > 1 - 2.0 / 40);
    CHECK(day.cache.stats().flushes == 0);
    CHECK(day.cache.maps().maps().size() <= 8);
    day.servers.now += 16min;
    CHECK(day.cache.settle() == 0);
    const std::size_t calls = day.servers.all["next-3"].calls;
    day.hit_rate(1000, 1s, 50);
    CHECK(day.servers.all["next-3"].calls == calls);
}

TEST_CASE("values are found on owners from many maps ago", "[cache]") {
    Day day(numbered("n", 1));
    for (std::size_t nodes = 2; nodes < 80; ++nodes) day.cache.advance(Map(numbered("n", nodes)));
    CHECK(day.hit_rate(2000, 1ms, 20) == 1);
    day.cache.advance(Map{"n0"});
    CHECK(day.hit_rate(2000, 1ms, 0) == 1);
}

TEST_CASE("a scheme without arcs is flushed as a last resort, which shows", "[cache]") {
    Day<Rendezvous<std::string>> day(numbered("n", 1));
    for (std::size_t nodes = 2; nodes < 70; ++nodes)
        day.cache.advance(Rendezvous(numbered("n", nodes)));
    day.hit_rate(1000, 1ms, 50);
    day.cache.advance(Rendezvous{"n0"});
    day.hit_rate(1000, 1ms, 0);
    CHECK(day.cache.stats().flushes >= 65);
}

}  // namespace test::caching
