#include <shardring/store/file_store.hpp>
#include <shardring/store/shared_map.hpp>

#include "../../examples/support/server.hpp"
#include "../support/check.hpp"
#include "../support/memory_store.hpp"
#include "../support/threads.hpp"
#ifdef HAVE_REDIS
#include <shardring/store/redis_store.hpp>
#endif
#ifdef HAVE_POSTGRES
#include <shardring/store/postgres_store.hpp>

#include "../../examples/support/postgres.hpp"
#endif

namespace test {

using SharedRing = SharedMap<Ring<std::string>>;

/// `open` makes another connection to one store, as another process would.
inline void check_store(const std::function<std::shared_ptr<Store>()>& open) {
    const auto clock = std::make_shared<ManualClock>();
    const SharedRing shared(open(), {.clock = clock});
    CHECK_FAILS(unknown_version, "no map yet", shared.read());
    CHECK(shared.create(Ring<std::string>({"a"}, {4}), {"ann", "start"}));
    CHECK_FALSE(shared.create(Ring<std::string>{"other"}, {}));

    CHECK(open()->bulletin() == "");
    for (const char* text : {"first", "'%s' \"second\""}) {
        CHECK(open()->post_bulletin(text));
        CHECK(open()->bulletin() == text);
    }
    CHECK_FAILS(unknown_version, "no version 0", open()->read(0, Part::note));

    const auto first = shared.read();
    const std::string awkward = "%s \"x\"\r\nFLUSHALL\r\n\xff";
    clock->sleep_for(std::chrono::seconds(5));
    CHECK(shared
              .update(
                  [&](auto& ring) {
                      ring.set_members(unchecked<std::string>({"a", awkward}));
                  },
                  {awkward, "grow"})
              .version == 2);
    CHECK_FALSE(shared.try_publish(first, first.map, {}).has_value());
    CHECK(shared.roll_back(1, {"ann", "undo"}).version == 3);
    CHECK(shared.read().map == first.map);
    CHECK(shared.read(2).map.contains(awkward));
    CHECK_FAILS(unknown_version, "version 9", shared.read(9));

    const auto history = shared.history(2);
    REQUIRE(history.size() == 2);
    CHECK(history[0].version == 2);
    CHECK(history[0].author == awkward);
    CHECK(history[0].reason == "grow");
    CHECK(history[0].time == clock->wall());

    in_threads(4, [&](std::size_t writer) {
        const SharedRing own(open());
        for (int i = 0; i < 5; ++i)
            own.update([&](auto& ring) { ring.add(concat(writer, "-", i)); }, {});
    });
    CHECK(shared.read().version == 23);
    CHECK(shared.read().map.size() == 21);

    // A pre-forking server's workers share no connection with their parent.
    const pid_t child = ::fork();
    std::size_t right = 0;
    for (int i = 0; i < 50; ++i)
        right += shared.read(child == 0 ? 1 : 2).map.size() == (child == 0 ? 1 : 2) ? 1U : 0U;
    if (child == 0) ::_exit(right == 50 ? 0 : 1);
    int status = -1;
    ::waitpid(child, &status, 0);
    CHECK(status == 0);
    CHECK(right == 50);

    CHECK(shared.prune(5) == 19);
    CHECK(shared.history().size() == 5);
    CHECK_FAILS(unknown_version, "was deleted", shared.read(18));
    CHECK(shared.read_after(first)->version == 23);
    CHECK_FALSE(shared.try_publish(first, first.map, {}).has_value());
    CHECK(shared.restore(first.map, {}, 499).version == 500);
    CHECK(shared.update([](auto& ring) { ring.add("b"); }, {}).version == 501);
    CHECK(shared.history().size() == 2);
}

TEST_CASE("a directory of files keeps every version, and loses no update", "[store]") {
    const local::Scratch scratch;
    check_store([&] { return std::make_shared<FileStore>(scratch / "maps"); });
    FileStore store(scratch / "maps");
    std::filesystem::rename(scratch / "maps", scratch / "gone");
    CHECK_FAILS(store_unavailable, "cannot reach", store.newest());
}

#ifdef HAVE_REDIS
TEST_CASE("Redis keeps every version, and loses no update", "[store]") {
    local::Server redis(local::durable_redis);
    const RedisAddress address{.port = redis.port(), .timeout = std::chrono::seconds(30)};
    check_store([&] { return std::make_shared<RedisStore>(address, "a map\r\n%s"); });

    RedisConnection(address).command({"CONFIG", "SET", "requirepass", "secret"});
    CHECK_FAILS(store_unavailable, "NOAUTH", RedisStore(address).newest());
    CHECK(RedisStore({.port = redis.port(), .user = "default", .password = "secret"}).newest() ==
          0);
    RedisStore store({.port = redis.port(), .password = "secret"}, "a map\r\n%s");
    CHECK(store.newest() == 501);
    CHECK(RedisStore({.port = redis.port(), .password = "secret", .database = 3}, "a map\r\n%s")
              .newest() == 0);
    redis.kill();
    CHECK_FAILS(store_unavailable, "refused", store.newest());
}
#endif

#ifdef HAVE_POSTGRES
TEST_CASE("PostgreSQL keeps every version, and loses no update", "[store]") {
    local::Postgres server;
    const std::string address = server.create_database("maps");
    check_store([&] { return std::make_shared<PostgresStore>(address, "a'; map"); });
    PostgresStore store(address, "a'; map");
    CHECK(store.newest() == 501);
    server.kill();
    CHECK_FAILS(store_unavailable, "refused", store.newest());
    server.start();
    CHECK(store.newest() == 501);
}
#endif

TEST_CASE("moving one tenant sends a delta, not the directory", "[store]") {
    using Map = Directory<std::string, std::string, AnyDistributor<std::string, std::string>>;
    Map tenants{Map::fallback_type(Ring<std::string>({"a", "b"}, {4}))};
    for (const std::string& key : numbered("tenant-", 3000)) tenants.assign(key, "a");
    const auto store = std::make_shared<MemoryStore>();
    const SharedMap<Map> shared(store, {.whole_every = 4});
    shared.create(tenants, {});

    auto router = shared.read();
    const std::vector<std::function<void(Map&)>> changes{
        [](Map& map) { map.assign("tenant-7", "b"); },
        [](Map& map) {
            map.add("vip");
            map.assign("tenant-8", "vip");
        },
        [](Map& map) {
            map.erase("tenant-8");
            map.remove("vip");
        },
        [](Map& map) {
            map.assign("tenant-7", "a");
            map.set_fallback(Ring<std::string>({"a", "c"}, {4}));
        }};
    for (const auto& change : changes) {
        const auto published = shared.update(change, {}, &router);
        store->bytes_read = 0;
        router = shared.read_after(router).value();
        CHECK(store->bytes_read < 1000);
        CHECK(router.map == published.map);
        CHECK(shared.read().map == published.map);
    }
    CHECK_FALSE(shared.read_after(router).has_value());
}

}  // namespace test
