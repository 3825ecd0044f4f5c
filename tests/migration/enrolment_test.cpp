#include <shardring/migration/router.hpp>
#include <shardring/shardring.hpp>
#include <shardring/store/file_store.hpp>

#include "../../examples/support/scratch.hpp"
#include "../support/check.hpp"
#include "cluster.hpp"

namespace test::enrolment {

using Map = Ring<std::string>;

inline void add_c(Map& map) { map.add("c"); }

inline bool serves(MemoryShards& shards, const std::string& node) {
    return shards.shards[node].guard.admit({1'000'000}, Access::write) == Verdict::ok;
}

TEST_CASE("a shard serves only once it is enrolled", "[enrolment]") {
    Cluster<Map> cluster(Map{"a"});
    const SharedMap<Layout<Map>> shared(std::make_shared<MemoryStore>(),
                                        {.clock = cluster.shards.clock});
    shared.create(Layout<Map>(Map{"new"}), {});
    MapCache<Layout<Map>> cache(shared);
    Row row{"key", "value"};
    const auto write = [&] {
        route(cache, row.key, Access::write, [&](const std::string& node, Ticket ticket) {
            return cluster.shards.serve(node, ticket, Access::write, row);
        });
    };
    CHECK_FAILS(stale_map, "never enrolled", write());
    for (int time = 0; time < 2; ++time) Migrator(shared, cluster.shards).enrol("new");
    CHECK(shared.read().version == 2);
    write();
    CHECK(cluster.shards.row_of("new", "key").value == "value");
    cluster.shards.shards["new"] = {};
    cache.refresh_past(1);
    CHECK_FAILS(stale_map, "wiped", write());
}

TEST_CASE("nothing but the operator's word lets a wiped shard serve", "[enrolment]") {
    Cluster<Map> cluster(Map{"a", "b", "d"}, {2});
    SECTION("that was enrolled by name") {}
    SECTION("that a migration enrolled") {
        cluster.migrator().migrate([](Map& map) { map.remove("a"); }, "out");
        cluster.shards.shards["a"] = {};
        cluster.migrator().migrate([](Map& map) { map.add("a"); }, "and in");
    }
    cluster.shards.shards["a"] = {};
    CHECK_FAILS(shard_forgot, "wiped", cluster.migrator().enrol("a"));
    CHECK_FAILS(shard_forgot, "wiped", cluster.migrator().preview(add_c));
    CHECK_FAILS(shard_forgot, "wiped", cluster.migrator().restore(cluster.layout()));
    CHECK_FAILS(shard_forgot, "wiped", cluster.migrator().mark_lost("d"));
    CHECK_FALSE(serves(cluster.shards, "a"));
    CHECK_FAILS(node_lost, "rejoin", cluster.migrator().enrol("d"));
    CHECK_FAILS(bad_argument, "not marked lost", cluster.migrator().rejoin("a"));
    CHECK_FAILS(node_lost, "is empty", cluster.migrator().trust("a"));
    cluster.shards.store("a", {"from a backup", "v"});
    cluster.migrator().trust("a");
    CHECK(serves(cluster.shards, "a"));
}

TEST_CASE("a shard that is wiped during a migration stays shut", "[enrolment]") {
    Cluster<Map> cluster(Map{"a", "b"});
    cluster.migrator().begin(add_c, "grow");
    if (GENERATE(false, true))
        cluster.resume_until([](const MigrationProgress& at) { return at.rows_copied > 0; });
    cluster.shards.shards["b"] = {};
    for (int time = 0; time < 2; ++time) {
        CHECK_FAILS(shard_forgot, "\"b\"", cluster.migrator().enrol("b"));
        CHECK_FAILS(shard_forgot, "\"b\"", cluster.migrator().resume());
    }
    CHECK_FALSE(serves(cluster.shards, "b"));
}

TEST_CASE("whenever a shard is wiped, the migrator does not let it serve", "[enrolment]") {
    for (int moment = 1;; ++moment) {
        Cluster<Map> cluster(Map{"a", "b"}, {}, 40);
        cluster.migrator().begin(add_c, "grow");
        int calls = 0;
        cluster.shards.on_call = [&] {
            if (++calls == moment) cluster.shards.shards["a"] = {};
        };
        for (int run = 0; run < 2; ++run)
            static_cast<void>(
                detail::attempt(ErrorCode::io_failure, [&] { cluster.migrator().resume(); }));
        if (calls < moment) break;
        CAPTURE(moment);
        REQUIRE_FALSE(serves(cluster.shards, "a"));
    }
}

TEST_CASE("a store that came back from a backup deletes nothing", "[enrolment]") {
    Cluster<Map> cluster(Map{"a", "b"});
    cluster.migrator().begin(add_c, "grow");
    cluster.resume_until([](const MigrationProgress& at) { return at.rows_copied > 0; });
    const std::uint64_t copying = cluster.store->newest();
    cluster.migrator().resume();
    const std::uint64_t newest = cluster.store->newest();
    cluster.store->lag = newest - copying;
    CHECK_FAILS(store_damaged, "is behind", cluster.migrator().resume());
    CHECK_FAILS(store_damaged, "is behind", cluster.migrator().abort());
    cluster.store->lag = newest - 1;
    CHECK_FAILS(store_damaged, "is behind", cluster.migrator().preview(add_c));
    CHECK(cluster.destroyed() == 0);
}

TEST_CASE("enrolling disturbs no running migration", "[enrolment]") {
    Cluster<Map> cluster(Map{"a", "b"});
    bool busy = false;
    std::size_t frozen_calls = 0;
    cluster.shards.on_call = [&] {
        if (std::exchange(busy, true)) return;
        const bool frozen = cluster.shards.is_frozen();
        for (const char* node : {"a", "b", "c"}) cluster.migrator().enrol(node);
        if (frozen) cluster.migrator().enrol(concat("spare", ++frozen_calls));
        REQUIRE(cluster.shards.is_frozen() == frozen);
        busy = false;
    };
    cluster.migrator({}).migrate(add_c, "grow");
    CHECK(cluster.misplaced() == "");
    CHECK(cluster.layout().enrolled().size() == 3 + frozen_calls);
}

TEST_CASE("a lost store is restored above the shards, and not begun again", "[enrolment]") {
    Cluster<Map> cluster(Map{"a", "b"});
    cluster.migrator().migrate(add_c, "grow");
    const Versioned<Layout<Map>> last = cluster.shared.read();
    const local::Scratch scratch;
    Migrator migrator(SharedMap<Layout<Map>>(std::make_shared<FileStore>(scratch / "new")),
                      cluster.shards);
    CHECK_FAILS(store_damaged, "use restore", migrator.init(last.map));
    CHECK(migrator.restore(last.map) > last.version);
    CHECK(cluster.shards.shards["c"].guard.admit({last.version}, Access::read) == Verdict::stale);
    CHECK_FAILS(version_conflict, "already", migrator.init(last.map));
}

}  // namespace test::enrolment
