// The ways in which Redis servers are set up: those that move, and those that are refused.
#ifdef HAVE_REDIS
#include <shardring/store/redis_store.hpp>

#include "../support/bad_report.hpp"
#include "../support/check.hpp"
#include "two_servers.hpp"

namespace test::redis {

TEST_CASE_METHOD(TwoServers, "a server that would evict is refused", "[redis]") {
    for (const std::string& key : numbered("k", 2000))
        a.command({"SET", key, std::string(2000, 'x'), "EX", "900"});
    a.command({"CONFIG", "SET", "maxmemory-policy", "allkeys-lru", "maxmemory", "1gb"});
    CHECK_FAILS(unsupported, "caching.md", move_to(Map{"b"}));
    const local::Server fresh(local::redis);
    RedisConnection(at(fresh)).command(
        {"CONFIG", "SET", "maxmemory-policy", "allkeys-lru", "maxmemory", "1gb"});
    RedisShards cache_only({{"a", at(fresh)}});
    CHECK_FAILS(unsupported, "evict its own guard",
                Migrator(SharedMap<Layout<Map>>(std::make_shared<MemoryStore>()), cache_only)
                    .init(Layout<Map>(Map{"a"})));

    const std::uint64_t used = detail::RedisInfo(a, "memory").number("used_memory");
    a.command({"CONFIG", "SET", "maxmemory-policy", "volatile-lru", "maxmemory", concat(used)});
    CHECK_FAILS(limit_exceeded, "may evict keys", move_to(Map{"b"}));
    a.command({"CONFIG", "SET", "maxmemory", "1gb"});
    bool evicted = false;
    const auto evict = [&](const MigrationProgress& /*progress*/) {
        if (!shared.history().back().reason.starts_with("verifying") ||
            std::exchange(evicted, true))
            return;
        for (const char* most : {"3mb", "1gb"}) {
            b.command({"CONFIG", "SET", "maxmemory-policy", "volatile-lru", "maxmemory", most});
            b.command({"PING"});
        }
    };
    const std::int64_t keys = a.command({"DBSIZE"}).integer;
    CHECK_FAILS(verification_failed, "Nothing was deleted",
                move_to(Map{"b"}, {.on_progress = evict}));
    CHECK(Migrator(shared, shards).resume().report.ok());
    CHECK(b.command({"DBSIZE"}).integer == keys);
}

TEST_CASE("a store on a shard's server stays there", "[redis]") {
    const std::string name = GENERATE("shardring", "layout");
    const local::Server a(local::redis);
    const local::Server b(local::redis);
    RedisShards shards({{"a", TwoServers::at(a)}, {"b", TwoServers::at(b)}});
    const SharedMap<Layout<Map>> shared(std::make_shared<RedisStore>(TwoServers::at(a), name));
    RedisConnection(TwoServers::at(a)).command({"HSET", "user", "newest", "1"});
    Migrator migrator(shared, shards);
    migrator.init(Layout<Map>(Map{"a"}), Names{"b"});
    RedisConnection(TwoServers::at(a)).command({"CONFIG", "SET", "maxmemory", "1"});
    const ClusterReport report =
        bad_report_of([&] { migrator.migrate([](Map& map) { map = Map{"b"}; }, "test"); });
    CHECK(report.nodes.at(0).unmanaged.contains("the store \"" + name + "\""));
    CHECK(report.nodes.at(1).in_place == 1);
    CHECK(shared.read().map.place("user").nodes == Names{"b"});
}

TEST_CASE_METHOD(TwoServers, "several copies stay readable, and become one", "[redis]") {
    const Map map{"a", "b"};
    const SharedMap<Layout<Map>> copied(std::make_shared<MemoryStore>());
    CHECK_FAILS(unsupported, "at most 1 copy",
                Migrator(copied, shards).init(Layout<Map>(map, {2})));
    copied.create(Layout<Map>(map, {2}), {});
    for (RedisConnection* server : {&a, &b}) {
        server->command({"HDEL", "shardring:guard", "cluster"});  // as version 0.2 left it
        for (const std::string& key : numbered("k", 50)) server->command({"SET", key, "same"});
    }
    (map.locate("k1") == "a" ? b : a).command({"SET", "k1", "other"});
    MapCache<Layout<Map>> held(copied);
    RedisClient<Map> client(held, addresses);
    CHECK(client.pipeline({{"GET", "k1"}, {"GET", "k2"}}).at(0).text == "same");
    CHECK_FAILS(unsupported, "keep_one_copy", client.command({"SET", "k1", "new"}));

    Migrator migrator(copied, shards);
    CHECK_FAILS(misplaced_rows, "\"k1\"", migrator.keep_one_copy());
    migrator.keep_one_copy(DataLoss::accept);
    CHECK(client.command({"SET", "k1", "new", "GET"}).text == "same");
    CHECK(migrator.verify().ok());
    CHECK(a.command({"DBSIZE"}).integer + b.command({"DBSIZE"}).integer == 52);
}

TEST_CASE_METHOD(TwoServers, "a huge key moves only if the operator raises the limit", "[redis]") {
    a.command({"SETRANGE", "huge", "9000000", "x"});
    CHECK_FAILS(limit_exceeded, "\"huge\"", move_to(Map{"b"}));
    b.command({"CONFIG", "SET", "proto-max-bulk-len", "2mb"});
    CHECK_FAILS(limit_exceeded, "proto-max-bulk-len",
                move_to(Map{"b"}, {.max_row_bytes = 32 << 20}));
    b.command({"CONFIG", "SET", "proto-max-bulk-len", "20mb"});
    CHECK(move_to(Map{"b"}, {.max_row_bytes = 32 << 20}).report.nodes.at(1).in_place == 1);
}

TEST_CASE_METHOD(TwoServers, "keyspace events of deletes need the operator's word", "[redis]") {
    a.command({"SET", "key", "v"});
    const auto dry_run = [this] {
        return Migrator(shared, shards).preview([](Map& map) { map = Map{"b"}; }).rows;
    };
    b.command({"CONFIG", "SET", "notify-keyspace-events", "KEA"});
    for (const char* harmless : {"Ex", "g"}) {
        a.command({"CONFIG", "SET", "notify-keyspace-events", harmless});
        CHECK(dry_run() == 1);
    }
    a.command({"CONFIG", "SET", "notify-keyspace-events", GENERATE("Eg", "KA")});
    CHECK_FAILS(unsupported, "keyspace events", dry_run());

    a.command({"ACL", "SETUSER", "default", "-config"});
    CHECK(dry_run() == 1);
    RedisConnection reader(at(server_a));
    reader.command({GENERATE("SUBSCRIBE", "PSUBSCRIBE"), "__keyevent@0__:del"});
    CHECK_FAILS(unsupported, "--accept-false-deletes", dry_run());
    CHECK(move_to(Map{"b"}, {.accept_false_deletes = true}).rows_copied == 1);
}

TEST_CASE_METHOD(TwoServers, "the dry run tries the migrator's rights", "[redis]") {
    a.command({"SET", "key", "v"});
    RedisConnection& server = GENERATE(true, false) ? a : b;
    server.command({"ACL", "SETUSER", "default", GENERATE("+multi", "-multi"), "-unlink"});
    CHECK_FAILS(unsupported, "allowed: UNLINK", move_to(Map{"b"}));
    server.command({"ACL", "SETUSER", "default", "+unlink", "resetkeys", "~shardring*", "%R~*"});
    CHECK_FAILS(unsupported, "all keys that move", move_to(Map{"b"}));
    server.command({"ACL", "SETUSER", "default", "~key*"});
    CHECK(move_to(Map{"b"}).rows_copied == 1);
}

/// A server whose program ctest names in that variable.
inline local::Server::Command server_in(const char* variable, const std::string& port,
                                        const local::Scratch& directory) {
    const char* program = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe): nothing sets it
    CAPTURE(variable);
    REQUIRE(program != nullptr);
    auto command = local::redis(port, directory);
    command[0] = program;
    return command;
}

inline local::Server::Command redis_8(const std::string& port, const local::Scratch& directory) {
    return server_in("SHARDRING_REDIS_8", port, directory);
}

inline local::Server::Command valkey(const std::string& port, const local::Scratch& directory) {
    return server_in("SHARDRING_VALKEY", port, directory);
}

TEST_CASE("a move that cannot be undone needs the operator's word", "[redis][versions][.]") {
    CHECK_FAILS(unsupported, "same version", TwoServers(redis_8, valkey).move_to(Map{"b"}));
    TwoServers two(local::redis, GENERATE(redis_8, valkey));
    for (const std::string& key : numbered("k", 100)) two.a.command({"HSET", key, "f", "v"});
    if (detail::RedisInfo(two.a, "server")["redis_version"] >= "7.4") return;
    CHECK_FAILS(one_way, "accept_one_way", two.move_to(Map{"b"}));
    const auto is_cut_over = [&two] { return two.shared.read().map.checkpoint().done > 0; };
    CHECK_FAILS(interrupted, "interrupted",
                two.move_to(Map{"b"}, {.should_stop = is_cut_over, .accept_one_way = true}));
    CHECK_FAILS(one_way, "resume it", Migrator(two.shared, two.shards).abort());
    CHECK(Migrator(two.shared, two.shards).resume().report.nodes.at(1).in_place == 100);
}

TEST_CASE("hash fields expire while they move", "[redis][versions][.]") {
    const TwoServers::Kind kind = GENERATE(redis_8, valkey);
    TwoServers two(kind, kind);
    RedisClient<Map> client(two.cache, two.addresses);
    for (int i = 0; i < 2000; ++i) {
        const std::string key = concat("h", i);
        two.a.command({"HSET", key, "goes", "v", i % 2 == 0 ? "stays" : "goes", "v"});
        two.a.command({"HPEXPIRE", key, concat(300 + i), "FIELDS", "1", "goes"});
    }
    const auto write = [&client](const MigrationProgress& /*progress*/) {
        client.transaction({{"HSET", "late", "f", "v"},
                            {"HPEXPIREAT", "late", "9999999999999", "FIELDS", "1", "f"}});
        std::this_thread::sleep_for(std::chrono::milliseconds(30));
    };
    CHECK(two.move_to(Map{"b"}, {.on_progress = write}).report.ok());
    CHECK(two.b.command({"HGET", "h1998", "stays"}).text == "v");
    CHECK(two.b.command({"HPEXPIRETIME", "late", "FIELDS", "1", "f"}).items.at(0).integer ==
          9'999'999'999'999);
    CHECK(two.b.command({"PTTL", "late"}).integer == -1);
    CHECK(two.a.command({"EXISTS", "late", "h0"}).integer == 0);
}

TEST_CASE("hash fields that expire are verified", "[redis][versions][.]") {
    TwoServers two(redis_8, redis_8);
    two.a.command({"HSET", "h", "stays", "v", "goes", "v"});
    two.a.command({"HEXPIRE", "h", "900", "FIELDS", "1", "goes"});
    const Names damage = GENERATE(Names{"HEXPIRE", "h", "800", "FIELDS", "1", "goes"},
                                  Names{"HSETEX", "h", "KEEPTTL", "FIELDS", "1", "goes", "other"},
                                  Names{"HDEL", "h", "goes"});
    const auto strike = [&](const MigrationProgress& progress) {
        if (progress.rows_copied > 0)
            two.b.command(std::vector<std::string_view>(damage.begin(), damage.end()));
    };
    CHECK_FAILS(verification_failed, "\"h\"", two.move_to(Map{"b"}, {.on_progress = strike}));
}

TEST_CASE("only the counters that we know are read again", "[redis][versions][.]") {
    TwoServers two(redis_8, redis_8);
    if (two.a.command({"COMMAND", "INFO", "INCREX"}).items.at(0).is_nil) return;
    two.a.command({"SET", "n", "9007199254740992"});
    CHECK_FAILS(bad_argument, "INEXACT",
                RedisClient<Map>(two.cache, two.addresses).command({"INCREX", "n"}));
}

TEST_CASE("a vector set moves, and the dry run leaves no trace of trying", "[redis][versions][.]") {
    TwoServers two(redis_8, redis_8);
    for (int i = 1; i <= 50; ++i)
        two.a.command({"VADD", "v", "VALUES", "3", concat(i), concat(i % 7), "1", concat("e", i),
                       "SETATTR", "{}"});
    CHECK(Migrator(two.shared, two.shards).preview([](Map& map) { map = Map{"b"}; }).rows == 1);
    CHECK(two.b.command({"DBSIZE"}).integer == 1);
    CHECK(two.move_to(Map{"b"}).report.ok());
    CHECK(two.b.command({"VCARD", "v"}).integer == 50);
}

}  // namespace test::redis
#endif
