#include <shardring/store/map_cache.hpp>

#include "../support/check.hpp"
#include "../support/memory_store.hpp"
#include "../support/threads.hpp"

namespace test {

using namespace std::chrono_literals;

struct CachedRing {
    CachedRing() { shared.create(Ring<std::string>({"a"}, {4}), {}); }

    void add(const std::string& node) const {
        shared.update([&node](auto& ring) { ring.add(node); }, {});
    }

    std::shared_ptr<MemoryStore> store = std::make_shared<MemoryStore>();
    std::shared_ptr<ManualClock> clock = std::make_shared<ManualClock>();
    SharedMap<Ring<std::string>> shared{store, {.clock = clock}};
    MapCache<Ring<std::string>> cache{shared, {.ttl = 30s, .retry = 5s, .max_age = 100s}};
};

TEST_CASE_METHOD(CachedRing, "a cache refreshes after its TTL, or at once when told it is stale",
                 "[cache]") {
    CHECK(cache.get()->version == 1);
    add("b");
    clock->sleep_for(29s);
    CHECK(cache.get()->version == 1);
    cache.settle();
    clock->sleep_for(1s);
    CHECK(cache.get()->version == 1);
    cache.settle();
    CHECK(cache.get()->version == 2);
    add("c");
    CHECK(cache.refresh_past(1)->version == 2);
    CHECK(cache.refresh_past(2)->version == 3);
    CHECK(cache.status().hits == 3);
    CHECK(cache.status().refreshes == 3);
    CHECK(cache.update([](auto& ring) { ring.add("d"); }, {})->version == 4);
    CHECK(cache.get()->map.size() == 4);
    CHECK_FAILS(bad_argument, "max_age", MapCache<Ring<std::string>>(shared, {.max_age = 1s}));
}

TEST_CASE_METHOD(CachedRing, "with the store down a cache routes on, up to its maximum age",
                 "[cache]") {
    store->down = true;
    CHECK_FAILS(store_unavailable, "down", cache.get());
    store->down = false;
    CHECK(cache.get()->version == 1);
    store->down = true;
    clock->sleep_for(60s);
    for (int i = 0; i < 3; ++i) {
        CHECK(cache.get()->map.locate("key") == "a");
        cache.settle();
    }
    const RouterStatus status = cache.status();
    CHECK(status.age == 60s);
    CHECK(status.failures == 2);
    CHECK(mentions(status.error, "down"));
    CHECK_FAILS(store_unavailable, "down", cache.update([](auto& ring) { ring.add("b"); }, {}));
    clock->sleep_for(41s);
    CHECK_FAILS(stale_map, "101000 ms", cache.get());
    cache.settle();
    store->down = false;
    cache.refresh_past(1);
    CHECK(cache.get()->version == 1);
}

TEST_CASE_METHOD(CachedRing, "a cache never goes back to an older version", "[cache]") {
    add("b");
    CHECK(cache.get()->version == 2);
    store->lag = 1;
    CHECK(cache.refresh_past(2)->version == 2);
}

TEST_CASE_METHOD(CachedRing, "a cache keeps a version that overtook its own update", "[cache]") {
    // A publish calls the hook before and after its work.
    std::atomic<int> calls_left = 0;
    store->on_call = [&] {
        if (--calls_left != 0) return;
        add("c");
        cache.refresh_past(1);
    };
    const auto change = [&calls_left](auto& ring) {
        ring.add("b");
        calls_left = 2;
    };
    CHECK(cache.update(change, {})->version == 2);
    CHECK(cache.get()->version == 3);
}

TEST_CASE_METHOD(CachedRing, "many threads share one fetch, and lookups do not wait for it",
                 "[cache]") {
    CHECK(cache.get()->version == 1);
    add("b");
    clock->sleep_for(30s);
    std::atomic<int> looked_up = 0;
    store->fetches = 0;
    store->on_call = [&looked_up] {
        while (looked_up < 8) std::this_thread::yield();
    };
    std::atomic<std::uint64_t> versions = 0;
    in_threads(8, [&](std::size_t) {
        versions += cache.get()->version;
        ++looked_up;
        versions += 10 * cache.refresh_past(1)->version;
    });
    CHECK(versions == 8 * 21);
    CHECK(store->fetches == 1);
}

TEST_CASE("routers that are behind or hold another map are named", "[cache]") {
    CHECK(diverging_routers(std::vector<RouterStatus>{{5, 7}, {4, 7}, {5, 9}, {5, 7}}) ==
          std::vector<std::size_t>{1, 2});
    CHECK(diverging_routers({}).empty());
}

}  // namespace test
