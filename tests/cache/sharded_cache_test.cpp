#include "servers.hpp"

namespace test::caching {

/// One seeded history. Returns the share of the reads that hit.
inline double live_through(std::uint64_t seed) {
    Random random(seed);
    Servers servers;
    servers.tells_ttl = !random.one_in(4);
    servers.one_timeout_in = seed % 3 == 0 ? 20 : 0;
    const Names nodes = numbered("n", seed % 2 == 0 ? 5 : 12);
    Cache cache(Map({"n0", "n1", "n2"}, {.vnodes = 4}), servers,
                servers.options(random.one_in(2) ? 3 : 1000));
    std::map<std::string, std::optional<std::string>> newest;
    const auto land_one = [&](Servers::Server& server) {
        if (server.state != Servers::State::up || server.late.empty()) return false;
        std::swap(server.late[random.below(server.late.size())], server.late.back());
        server.late.back()();
        server.late.pop_back();
        return true;
    };
    const auto incident = [&](const std::string& node) {
        Servers::Server& server = servers.all[node];
        Map next = cache.maps().current();
        switch (random.below(8)) {
            case 0:
                server.state =
                    random.one_in(2) ? Servers::State::paused : Servers::State::unreachable;
                break;
            case 1:
            case 2:
                server.state = Servers::State::up;
                break;
            case 3:
                if (next.contains(node)) cache.set_healthy(node, !random.one_in(3));
                break;
            case 4:
                // Late writes land within the grace.
                for (auto& entry : servers.all) {
                    while (land_one(entry.second)) {}
                }
                servers.now += std::chrono::seconds(random.below(400));
                break;
            default:
                if (next.contains(node) && next.size() == 1) break;
                next.contains(node) ? next.remove(node) : next.add(node);
                random.one_in(5) ? cache.expect(next) : cache.advance(next);
        }
    };
    double reads = 0;
    double hits = 0;
    for (int step = 0; step < 1500; ++step) {
        servers.now += 30ms;
        const std::string key = concat("k", random.below(12));
        const std::size_t kind = random.below(20);
        if (kind == 0) incident(random.pick(nodes));
        if (kind == 1) land_one(servers.all[random.pick(nodes)]);
        if (kind == 2) {
            newest[key].reset();
            cache.erase(key);
        }
        // Few values, so that a late one is sometimes the newest again.
        if (kind >= 3 && kind < 8) cache.set(key, *(newest[key] = concat("v", random.below(4))));
        if (kind < 8) continue;
        const auto value = kind < 18 ? cache.get(key) : cache.get_many({"k0", key, "k1"}).at(1);
        if (value && value != newest[key])
            FAIL("seed " << seed << ", step " << step << ": an old value of " << key);
        ++reads;
        hits += value ? 1 : 0;
    }
    return hits / reads;
}

TEST_CASE("a read gives the newest value or a miss, whatever happens", "[cache]") {
    double hits = 0;
    for (std::uint64_t seed = 0; seed < 150; ++seed) hits += live_through(seed) / 150;
    CHECK(hits > 0.5);
}

TEST_CASE("a server that wakes long after it left brings no old value back", "[cache]") {
    Servers servers;
    Cache cache{Map{"a"}, servers, servers.options()};
    servers.all["a"].state = Servers::State::paused;
    cache.set("key", "old");
    cache.advance(Map{"b"});
    servers.now += 30min;
    cache.set("key", "new");
    cache.advance(Map{"a"});
    servers.all["a"].state = Servers::State::up;
    CHECK(cache.settle() == 0);
    servers.all["a"].late.front()();
    CHECK(cache.get("key") == "new");
    cache.advance(Map{"b"});
    servers.now += 1h;
    cache.erase("key");
    CHECK(cache.stats().nodes.size() == 1);
}

TEST_CASE("a cache keeps its hits through a resize, and forgets the old map in time", "[cache]") {
    Servers servers;
    Cache cache{Map{"a", "b"}, servers, servers.options()};
    const Names keys = numbered("k", 200);
    for (const std::string& key : keys) cache.set(key, key, 100s);
    for (int flap = 0; flap < 100; ++flap)
        cache.advance(flap % 2 == 0 ? Map{"a", "b"} : Map{"b", "c"});
    CHECK(cache.maps().maps().size() == 2);
    servers.now += 40s;
    for (const std::string& key : keys) REQUIRE(cache.get(key) == key);
    servers.calls = 0;
    for (const std::string& key : keys) REQUIRE(cache.get(key) == key);
    CHECK(servers.calls == keys.size());
    servers.now += 619s;
    for (const std::string& key : keys) REQUIRE(!cache.get(key));
    CHECK(cache.maps().maps().size() == 2);
    servers.now += 1s;
    CHECK(!cache.get("k0"));
    CHECK(cache.maps().maps().size() == 1);
    CHECK((!cache.set_healthy("a", false) && cache.set_healthy("b", true)));
    CHECK_FAILS(no_nodes, "needs a node", cache.advance(Map{}));
}

TEST_CASE("a node that returns keeps the values that it did not miss", "[cache]") {
    Servers servers;
    const std::size_t max_keys = GENERATE(1000U, 5U);
    Cache cache{Map{"a", "b"}, servers, servers.options(max_keys)};
    const Names keys = numbered("k", 200);
    for (const std::string& key : keys) cache.set(key, "old");
    const std::size_t on_b = servers.all["b"].values.size();
    servers.all["b"].state = Servers::State::unreachable;
    for (const std::string& key : std::span(keys).first(100)) cache.set(key, "new");
    const std::size_t owed = cache.settle();
    CHECK((owed > 0 && owed <= max_keys + 1));
    if (max_keys > 100)
        CHECK(std::ranges::count(keys, "new", [&](const std::string& key) {
                  return cache.get(key).value_or("");
              }) == 100);
    servers.all["b"].state = Servers::State::up;
    CHECK(cache.settle() == 0);
    CHECK(servers.all["b"].values.size() == (max_keys > 100 ? on_b - owed : 0));
}

TEST_CASE("too many maps cost the hits, and bring no old value back", "[cache]") {
    Servers servers;
    Cache cache{Map{"first"}, servers, servers.options()};
    cache.set("key", "old");
    for (const std::string& node : numbered("n", 70)) cache.advance(Map{node});
    CHECK(cache.maps().maps().size() < 10);
    cache.erase("key");
    cache.advance(Map{"first"});
    CHECK(!cache.get("key"));
}

TEST_CASE("a value that is being moved does not outlast a delete, or a refused write", "[cache]") {
    Servers servers;
    Cache cache{Map{"a"}, servers, servers.options()};
    cache.set("key", "old");
    cache.advance(Map{"b"});
    servers.after_hit = [&] { cache.erase("key"); };
    CHECK(cache.get("key") == "old");
    CHECK(!cache.get("key"));
    cache.set("key", "old");
    CHECK_THROWS_AS(cache.set("key", "too large"), std::invalid_argument);
    CHECK(!cache.get("key"));
}

TEST_CASE("clients that expect a map may advance to it at different times", "[cache]") {
    Servers servers;
    Cache early{Map{"a"}, servers, servers.options()};
    Cache late{Map{"a"}, servers, servers.options()};
    for (Cache* cache : {&early, &late}) cache->expect(Map{"b"});
    early.advance(Map{"b"});
    early.set("key", "first");
    late.set("key", "second");
    CHECK(early.get("key") == "second");
    late.erase("key");
    CHECK(!early.get("key"));
}

TEST_CASE("clients may resize at different times during an outage", "[cache]") {
    Servers servers;
    Cache early{Map{"a", "b", "c"}, servers, servers.options()};
    Cache late{Map{"a", "b", "c"}, servers, servers.options()};
    const Map next{"a", "b", "c", "d", "e"};
    const Names keys = numbered("k", 200);
    const auto overwrite = [&](Cache& first, Cache& second) {
        for (const std::string& key : keys) {
            first.set(key, "old");
            second.set(key, "new");
            REQUIRE(first.get(key) != "old");
        }
    };
    for (Cache* cache : {&early, &late}) {
        cache->set_healthy("a", false);
        cache->expect(next);
    }
    early.advance(next);
    overwrite(early, late);
    overwrite(late, early);
}

struct BatchServers : Servers {
    std::vector<std::optional<CacheEntry>> get_many(const std::string& node,
                                                    std::span<const std::string_view> keys) {
        std::vector<std::optional<CacheEntry>> entries;
        for (const std::string_view key : keys) entries.push_back(get(node, key));
        ++batches;
        return entries;
    }
    std::size_t batches = 0;
};

TEST_CASE("many keys take one batch for each server, and are counted", "[cache]") {
    BatchServers servers;
    ShardedCache cache{Map{"a", "b"}, servers, servers.options()};
    Names keys = numbered("k", 100);
    for (const std::string& key : keys) cache.set(key, key);
    cache.advance(Map{"c", "d"});
    keys.insert(keys.end(), {"k7", "absent"});
    const auto values = cache.get_many(keys);
    CHECK(servers.batches == 4);
    for (std::size_t i = 0; i <= 100; ++i) REQUIRE(values.at(i) == keys[i]);
    CHECK(!values.at(101));
    CHECK(cache.get("k1") == "k1");
    const CacheStats stats = cache.stats();
    CHECK((stats.hits == 102 && stats.misses == 1 && stats.earlier_owner_hits == 101));
    CHECK((!stats.nodes.at(0).in_map && stats.nodes.at(2).in_map));
}

TEST_CASE("a debt that can never be paid holds no node down", "[cache]") {
    Servers servers;
    Cache cache{Map{"a"}, servers, servers.options()};
    cache.set("key", "value");
    cache.set("bad", "old");
    servers.poison = "bad";
    for (int time = 0; time < 20; ++time) {
        cache.set("bad", "new");
        REQUIRE(cache.get("key") == "value");
    }
    CHECK(cache.settle() == 0);
    CHECK(cache.stats().nodes.at(0).undeletable == 1);
    servers.poison.clear();
    CHECK(!cache.get("bad"));

    Cache small{Map{"b"}, servers, servers.options(1)};
    servers.forbids_flush = true;
    small.set_healthy("b", false);
    for (const char* key : {"x", "y"}) small.erase(key);
    small.set_healthy("b", true);
    CHECK(small.settle() == 1);
    CHECK(small.stats().nodes.at(0).state == CacheNodeState::awaits_flush);
    servers.now += 660s;
    small.set("x", "new");
    CHECK(small.get("x") == "new");
}

struct Addressed {
    std::string id;
    std::string address;
    friend const std::string& shard_id(const Addressed& node) { return node.id; }
    friend bool operator==(const Addressed&, const Addressed&) = default;
};

struct ByAddress {
    auto get(const Addressed& node, std::string_view key) { return servers.get(node.address, key); }
    void set(const Addressed& node, std::string_view key, const CacheEntry& entry) {
        servers.set(node.address, key, entry);
    }
    void add(const Addressed& node, std::string_view key, const CacheEntry& entry) {
        servers.add(node.address, key, entry);
    }
    void erase(const Addressed& node, std::string_view key) { servers.erase(node.address, key); }
    void flush(const Addressed& node) { servers.flush(node.address); }
    Servers servers;
};

TEST_CASE("clients may take a new address at different times", "[cache]") {
    ByAddress client;
    const Ring<Addressed> before{Addressed{"a", "first"}};
    const Ring<Addressed> after{Addressed{"a", "second"}};
    ShardedCache early{before, client, client.servers.options()};
    ShardedCache late{before, client, client.servers.options()};
    early.expect(after);
    late.expect(after);
    early.advance(after);
    early.set("key", "1");
    late.set("key", "2");
    CHECK(!early.get("key"));
    early.set("key", "3");
    CHECK(!late.get("key"));
    client.servers.now += 60s;
    client.servers.calls = 0;
    early.set("key", "4");
    CHECK(client.servers.calls == 1);
}

}  // namespace test::caching
