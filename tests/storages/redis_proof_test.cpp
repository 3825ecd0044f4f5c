// What Redis contributes to the proof of a migration.
#ifdef HAVE_REDIS
#include <thread>

#include "../support/bad_report.hpp"
#include "../support/check.hpp"
#include "two_servers.hpp"

namespace test::redis {

using namespace std::chrono_literals;

inline void fill(RedisConnection& server, int keys = 500, std::size_t bytes = 10) {
    for (int i = 0; i < keys; ++i)
        server.command({"SET", concat("key:", i), std::string(bytes, 'v')});
}

inline void restart(local::Server& server, RedisConnection& connection) {
    server.kill();
    server.start();
    while (detail::attempt(ErrorCode::io_failure, [&] { connection.command({"DBSIZE"}); }))
        std::this_thread::yield();
}

TEST_CASE_METHOD(TwoServers, "a guard of another cluster is refused, untouched", "[redis]") {
    const local::Server third(local::redis);
    RedisShards staging({{"a", at(third)}, {"b", at(server_b)}});
    Migrator other(SharedMap<Layout<Map>>(std::make_shared<MemoryStore>()), staging);
    CHECK_FAILS(wrong_cluster, "node \"b\"", other.init(Layout<Map>(Map{"a", "b"})));
    other.init(Layout<Map>(Map{"a"}));
    CHECK_FAILS(wrong_cluster, "node \"b\"", other.enrol("b"));
    CHECK_FAILS(wrong_cluster, "node \"b\"", other.begin([](Map& map) { map.add("b"); }, ""));
    CHECK_FAILS(wrong_cluster, "node \"b\"", other.restore(Layout<Map>(Map{"a", "b"})));

    b.command({"HDEL", "shardring:guard", "cluster"});  // as version 0.2 left it
    fill(b);
    CHECK_FAILS(wrong_cluster, "another cluster", other.enrol("b"));
    Migrator(shared, shards).enrol("b");
    CHECK(shards.cluster("b") == shared.read().map.cluster());
    CHECK(shards.guard("b").gate.min_version == 1);
}

TEST_CASE("a scan gives every key although the server restarts", "[redis]") {
    TwoServers two(local::logging_redis);
    fill(two.a);
    std::set<std::string> seen;
    bool restarted = false;
    for (detail::RedisScan scan(two.a.address()); !scan.ended();) {
        for (const Row& row :
             scan.next(20, [](std::string_view key) { return key.starts_with("key"); }))
            seen.insert(row.key);
        if (seen.size() > 200 && !std::exchange(restarted, true)) restart(two.server_a, two.a);
    }
    CHECK(seen.size() == 500);
}

TEST_CASE("a target that restarts from its snapshot costs no key", "[redis]") {
    TwoServers two(local::redis, local::default_redis);
    fill(two.a);
    const std::string moment = GENERATE("freezing transfer 1", "transfer 1 cut over");
    int stage = 0;
    const auto strike = [&](const MigrationProgress& /*progress*/) {
        const std::string step = two.shared.history().back().reason;
        if (stage == 0 && step == "verifying transfer 1" && two.b.command({"SAVE"}).text) {
            RedisClient<Map>(two.cache, two.addresses).command({"SET", "late", "v"});
            ++stage;
        }
        if (stage != 1 || step != moment) return;
        restart(two.server_b, two.b);
        ++stage;
    };
    CHECK_FAILS(shard_forgot, "node \"b\"", two.move_to(Map{"b"}, {.on_progress = strike}));
    CHECK(two.a.command({"DBSIZE"}).integer == 502);
    Migrator migrator(two.shared, two.shards);
    if (moment.ends_with("cut over")) migrator.trust("a");
    CHECK(migrator.resume().report.ok());
    restart(two.server_b, two.b);
    CHECK(two.b.command({"DBSIZE"}).integer == 502);
}

TEST_CASE("a server that may not be saved is cleaned for only on the operator's word", "[redis]") {
    TwoServers two(local::redis,
                   GENERATE(as<TwoServers::Kind>(), local::default_redis, local::logging_redis));
    fill(two.a);
    two.b.command({"ACL", "SETUSER", "default", "-bgsave", "-bgrewriteaof"});
    two.b.command({"ACL", "SETUSER", "default", "-restore"});
    CHECK_FAILS(unsupported, "allowed: RESTORE", two.move_to(Map{"b"}));
    two.b.command({"ACL", "SETUSER", "default", "+restore"});
    two.b.command({"CONFIG", "SET", "maxmemory", "1"});
    CHECK_FAILS(not_durable, "accept_unsaved", two.move_to(Map{"b"}));
    CHECK_FAILS(not_durable, "raise its maxmemory", two.move_to(Map{"b"}));
    two.b.command({"CONFIG", "SET", "maxmemory", "0"});
    CHECK(two.move_to(Map{"b"}, {.accept_unsaved = true}).report.ok());
}

TEST_CASE_METHOD(TwoServers, "a server that hides whether it saves is not made to", "[redis]") {
    fill(a);
    b.command({"ACL", "SETUSER", "default", "-config"});
    CHECK_FAILS(not_durable, "allow CONFIG GET", move_to(Map{"b"}));
    CHECK(move_to(Map{"b"}, {.accept_unsaved = true}).report.nodes.at(1).in_place == 500);
    CHECK(detail::RedisInfo(b, "persistence")["rdb_saves"] == "0");
}

TEST_CASE_METHOD(TwoServers, "nothing is cut over ahead of a replica", "[redis]") {
    const bool of_source = GENERATE(true, false);
    const local::Server replica(local::redis);
    RedisConnection link(at(replica));
    (of_source ? a : b).command({"CONFIG", "SET", "repl-diskless-sync-delay", "0"});
    link.command({"REPLICAOF", "127.0.0.1", concat((of_source ? server_a : server_b).port())});
    fill(a);
    while (link.command({"EXISTS", "shardring:guard"}).integer == 0)
        std::this_thread::sleep_for(10ms);
    const auto lag = [&](const MigrationProgress& /*progress*/) {
        if (shared.history().back().reason.starts_with("freezing")) replica.signal(SIGSTOP);
    };
    CHECK_FAILS(
        timed_out, "all its replicas",
        move_to(Map{"b"},
                {.on_progress = lag, .max_freeze = 2s, .freeze_attempts = 1, .max_wait = 2s}));
    CHECK(shared.read().map.checkpoint().done == 0);
    CHECK(a.command({"DBSIZE"}).integer == 501);
    (of_source ? a : b).command({"CLIENT", "KILL", "TYPE", "replica"});
    CHECK_FAILS(not_durable, "had 1 replicas", Migrator(shared, shards).resume());
    replica.signal(SIGCONT);
    while (shards.secure(of_source ? "a" : "b", Durability::as_it_is, {}).replicas == 0)
        std::this_thread::sleep_for(10ms);
    CHECK(Migrator(shared, shards).resume().report.ok());
    if (of_source) CHECK(link.command({"HGET", "shardring:guard", "epoch"}).text != "1");
    if (!of_source) CHECK(link.command({"DBSIZE"}).integer == 501);
}

TEST_CASE_METHOD(TwoServers, "a freeze lapses into noting, and then cannot be closed", "[redis]") {
    shards.set_gate({"a", 1}, {1, 1, GateMode::tracking});
    shards.set_gate({"a", 1}, {1, 1, GateMode::frozen, 0, 20ms});
    RedisGuard guard(addresses);
    RedisReply reply;
    for (int tries = 0;
         guard.run("a", {1, 1}, Access::write, "key", {"SET", "key", "v"}, reply) != Verdict::ok;
         ++tries) {
        REQUIRE(tries < 1000);
        std::this_thread::sleep_for(5ms);
    }
    CHECK_FAILS(timed_out, "lapsed", shards.set_gate({"a", 1}, {1, 1, GateMode::closed}));
    shards.set_gate({"a", 1}, {1, 1, GateMode::tracking});
    CHECK(shards.drain({"a", 1}, {}, 10).size() == 1);
}

TEST_CASE_METHOD(TwoServers, "a write whose key the caller leaves out is noted and held",
                 "[redis]") {
    const auto send = [&](std::vector<std::string_view> words) {
        const std::string count = concat(words.size());
        words.insert(words.begin(),
                     {"EVAL", redis_guard_script, "0", "a", "1", "1", "pipeline", count});
        return a.command(words).items.at(0).text;
    };
    shards.set_gate({"a", 1}, {1, 1, GateMode::tracking});
    CHECK(send({"SET", "{t}from", "v"}) == "ok");
    CHECK(send({"RENAME", "{t}from", "{t}to"}) == "ok");
    CHECK(send({"GET", "{t}read"}) == "ok");
    CHECK(shards.drain({"a", 1}, {}, 10).size() == 2);
    shards.set_gate({"a", 1}, {1, 1, GateMode::frozen, 0, 10min});
    CHECK(send({"DEL", "{t}to"}) == "wait");
    CHECK(send({"OBJECT", "ENCODING", "{t}to"}) == "ok");
}

TEST_CASE_METHOD(TwoServers, "a key that changes after its scan is not cleaned", "[redis]") {
    fill(a);
    a.command({"SADD", "set", "x"});
    RedisConnection other({.port = server_a.port(), .database = 3});
    fill(other, 4);
    other.command(
        {"FUNCTION", "LOAD", "#!lua name=mine\nredis.register_function('f', function() end)"});
    a.command({"SET", "shardring:mine", "v"});
    const auto past = [&](const MigrationProgress& progress) {
        if (progress.checkpoint.stage == Stage::cleaning) a.command({"SADD", "set", "past"});
    };
    const NodeReport old = bad_report_of([&] {
                               move_to(Map{"b"}, {.batch_rows = 10, .on_progress = past});
                           }).nodes.at(0);
    CHECK(a.command({"SCARD", "set"}).integer == 2);
    CHECK(old.only_here.examples == Names{"set"});
    CHECK(old.unmanaged ==
          std::map<std::string, std::uint64_t>{
              {"database 3", 4}, {"functions", 1}, {"keys that start with shardring:", 1}});

    a.command({"SET", "kept", "now"});
    shards.erase({"a", 1000}, std::array{Row{.key = "kept", .checksum = "of an earlier value"}});
    CHECK(a.command({"EXISTS", "kept"}).integer == 1);
}

TEST_CASE_METHOD(TwoServers, "a key whose expiry changes past the guard is not cleaned",
                 "[redis]") {
    for (const std::string_view key : {"same", "longer", "kept"})
        a.command({"SET", key, "v", "EX", "5000"});
    a.command({"SET", "last", "v", "EX", "90000"});
    a.command({"SET", "doomed", "v"});
    const std::string moment = GENERATE("after the cutover", "before a resume");
    const auto change = [&] {
        a.command({"EXPIRE", "longer", "9000"});
        a.command({"PERSIST", "kept"});
        a.command({"EXPIRE", "doomed", "9000"});
    };
    const auto strike = [&, done = false](const MigrationProgress& progress) mutable {
        if (progress.checkpoint.stage != Stage::cleaning || done) return;
        done = true;
        change();
        if (moment == "before a resume") throw Error(ErrorCode::interrupted, "stop");
    };
    static_cast<void>(detail::attempt(ErrorCode::io_failure,
                                      [&] { move_to(Map{"b"}, {.on_progress = strike}); }));
    CHECK_THROWS_AS(Migrator(shared, shards).resume(Names{"a"}), BadReport);
    CHECK(a.command({"EXISTS", "longer", "kept", "doomed"}).integer == 3);
    CHECK(a.command({"EXISTS", "same", "last"}).integer == 0);
    CHECK_FAILS(misplaced_rows, "lack or have otherwise",
                Migrator(shared, shards).clear_misplaced("a"));

    std::vector<Row> rows = shards
                                .scan({"a"},
                                      {[](std::string_view) { return RowRole::stays; },
                                       Wanted::checksums, Order::for_deleting},
                                      "", 10)
                                .rows;
    detail::strip_to_checksums(rows);
    a.command({"EXPIRE", "longer", "20000"});
    shards.erase({"a", 1000}, rows);
    CHECK(a.command({"KEYS", "[a-r]*"}).items.size() == 1);
}

TEST_CASE_METHOD(TwoServers, "a key keeps its idle time or its count of uses", "[redis]") {
    const bool counts = GENERATE(false, true);
    for (RedisConnection* server : {&a, &b})
        server->command({"CONFIG", "SET", "maxmemory-policy",
                         counts ? "volatile-lfu" : "volatile-lru", "lfu-decay-time", "0"});
    const std::string_view age = counts ? "FREQ" : "IDLETIME";
    a.command({"SET", "text", "v"});
    a.command({"HSET", "hash", "f", "v"});
    for (const std::string_view key : {"text", "hash"})
        a.command({"RESTORE", key, "9000000", *a.command({"DUMP", key}).text, "REPLACE", age,
                   counts ? "2" : "50000"});
    move_to(Map{"b"});
    for (const std::string_view key : {"text", "hash"}) {
        const std::int64_t found = b.command({"OBJECT", age, key}).integer;
        CHECK((counts ? found == 2 : found >= 49'999 && found < 51'000));
        CHECK(b.command({"TTL", key}).integer > 8000);
    }
}

TEST_CASE_METHOD(TwoServers, "a copy finds its keys once, and measures them once", "[redis]") {
    fill(a, 1500);
    Migrator(shared, shards).begin([](Map& map) { map = Map{"b"}; }, "test");
    a.command({"CONFIG", "RESETSTAT"});
    RedisClient<Map> client(cache, addresses);
    const auto write = [&, done = false](const MigrationProgress& progress) mutable {
        if (progress.rows_copied == 1500 && !std::exchange(done, true))
            client.command({"SET", "late", "v"});
    };
    Migrator(shared, shards, {.on_progress = write}).resume();
    const detail::RedisInfo calls(a, "commandstats");
    CHECK(calls.number("cmdstat_scan", "calls") == 3);  // and twice for the report
    CHECK(calls.number("cmdstat_memory|usage", "calls") == 1501);
    CHECK(a.command({"DBSIZE"}).integer == 1);
}

TEST_CASE_METHOD(TwoServers, "pages and drains of Redis are bounded in bytes", "[redis]") {
    fill(a, 200, 1);
    RedisClient<Map> client(cache, addresses);
    std::uint64_t before = 0;
    std::uint64_t largest = 0;
    const auto watch = [&](const MigrationProgress& progress) {
        if (before == 0 && progress.bytes_copied > 0) {
            for (int i = 0; i < 200; i += 5)
                client.command({"SET", concat("key:", i), std::string(50'000, 'v')});
        }
        largest =
            std::max(largest, progress.bytes_copied - std::exchange(before, progress.bytes_copied));
    };
    CHECK(move_to(Map{"b"}, {.on_progress = watch, .batch_bytes = 200'000}).report.ok());
    CHECK(before > 2'000'000);
    CHECK(largest < 500'000);
}

}  // namespace test::redis
#endif
