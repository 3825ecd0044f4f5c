// docs/databases/runbook.md, an incident at a time.
#include <shardring/migration/router.hpp>
#include <shardring/shardring.hpp>

#include "../support/check.hpp"
#include "cluster.hpp"

namespace test::incidents {

using namespace std::chrono_literals;
using Map = Ring<std::string>;
using Listed = Directory<std::string, std::string, Map>;

inline Map three() { return Map({"a", "b", "c"}, {16}); }
inline void add_d(Map& map) { map.add("d"); }
inline bool has_copied(const MigrationProgress& progress) { return progress.rows_copied > 0; }

inline std::string key_moving_from(const std::string& node, const char* prefix = "key:") {
    Map grown = three();
    add_d(grown);
    for (const auto& move : moved_keys(three(), grown, numbered(prefix, 600))) {
        if (move.from == node) return move.key;
    }
    return {};
}

TEST_CASE("replicas that disagree stop a migration until the operator decides", "[incidents]") {
    Cluster<Map> cluster(three(), {2});
    const bool begun = GENERATE(false, true);
    if (begun) cluster.migrator().begin(add_d, "grow");
    cluster.shards.shards["a"].rows.clear();
    const auto go_on = [&] {
        begun ? cluster.migrator().resume() : cluster.migrator().migrate(add_d, "grow");
    };
    CHECK_FAILS(replicas_disagree, begun ? "differs from \"a\"" : "node \"a\" differs", go_on());
    CHECK(cluster.destroyed() == 0);
    CHECK_FAILS(replicas_disagree, "trust", go_on());

    SECTION("by trusting the good ones") {
        cluster.migrator().trust("b");
        cluster.migrator().trust("c");
        const auto during =
            Layout<Map>(three(), {2})
                .migrating_to(std::make_shared<Map>(Map({"a", "b", "c", "d"}, {16})), 1);
        CHECK_FAILS(misplaced_rows, "on \"a\"", go_on());  // it lacks the rows that stay
        for (const std::string& key : cluster.keys) {
            if (during.place(key).transfer == 0) continue;
            for (const std::string& node : cluster.layout().place(key).nodes)
                REQUIRE(cluster.shards.row_of(node, key).value == "value of " + key);
        }
    }
    SECTION("by marking the bad one lost") {
        cluster.shards.shards["a"].dead = true;
        cluster.migrator().mark_lost("a");
        go_on();
        cluster.migrator().migrate([](Map&) {}, "rebuild");
        CHECK(cluster.layout().map()->size() == 3);
        CHECK(cluster.layout().lost().empty());
        CHECK(cluster.misplaced() == "");
    }
    CHECK(cluster.destroyed() == 0);
}

TEST_CASE("a migration cannot be undone without moving its rows", "[incidents]") {
    Cluster<Map> cluster(three());
    cluster.migrator().begin(add_d, "grow");
    CHECK_FAILS(
        migration_running, "abort",
        cluster.shared.update([](Layout<Map>& layout) { layout = Layout<Map>(three()); }, {}));
    CHECK_FAILS(migration_running, "abort",
                cluster.shared.update([](Layout<Map>& layout) { layout = layout.at({1}); }, {}));
    CHECK_FAILS(migration_running, "abort", cluster.shared.roll_back(1, {}));
    cluster.migrator().resume();
    CHECK_FAILS(migration_running, "migrate", cluster.shared.roll_back(1, {}));
    CHECK_FAILS(migration_running, "migrate", cluster.shared.roll_back(3, {}));

    CHECK(cluster.misplaced() == "");
}

TEST_CASE("an update during a freeze does not stop the migrator", "[incidents]") {
    Cluster<Map> cluster(three());
    cluster.shards.on_call = [&] {
        if (cluster.shards.is_frozen())
            cluster.shared.update([](Layout<Map>&) {}, {"someone", "nothing"});
    };
    cluster.migrator().migrate(add_d, "grow");
    CHECK_FALSE(cluster.shards.is_frozen());
    CHECK(cluster.misplaced() == "");
}

TEST_CASE("a target's leftovers are deleted only if the source has them too", "[incidents]") {
    Cluster<Map> cluster(three());
    const std::string key = key_moving_from("b");
    cluster.shards.store("d", {key, "old"});
    SECTION("it has") {
        CHECK_FAILS(leftover_rows, key, cluster.migrator().migrate(add_d, "grow"));
        cluster.shards.store("d", {key, "value of " + key});
        cluster.migrator().migrate(add_d, "grow");
        CHECK(cluster.misplaced() == "");
    }
    SECTION("it lacks them") {
        cluster.shards.store("b", {key});
        CHECK_FAILS(leftover_rows, key, cluster.migrator().migrate(add_d, "grow"));
        cluster.migrator({.clear_leftovers = true}).begin(add_d, "grow");
        CHECK_FAILS(leftover_rows, key, cluster.migrator().resume());
        CHECK_FAILS(misplaced_rows, "on \"d\"", cluster.migrator().abort());
        CHECK(cluster.destroyed() == 0);
        cluster.migrator({.clear_leftovers = true}).migrate(add_d, "grow");
        CHECK(cluster.destroyed() == 1);
    }
}

TEST_CASE("a source that is wiped is noticed, and its copy is kept", "[incidents]") {
    Cluster<Map> cluster(three());
    cluster.migrator().begin(add_d, "grow");
    const auto wipe = [&](const MigrationProgress& progress) {
        if (has_copied(progress)) cluster.shards.shards["a"] = {};
        return has_copied(progress);
    };
    SECTION("between two runs") { cluster.resume_until(wipe); }
    SECTION("during a run") {
        CHECK_FAILS(shard_forgot, "\"a\"", cluster.migrator({.on_progress = wipe}).resume());
    }
    const auto copied = static_cast<std::size_t>(
        std::ranges::count_if(cluster.shards.shards["d"].rows,
                              [](const auto& row) { return three().locate(row.first) == "a"; }));
    CHECK(copied > 0);
    CHECK_FAILS(shard_forgot, "\"a\"", cluster.migrator().resume());
    CHECK_FAILS(shard_forgot, "\"a\"", cluster.migrator().abort());
    CHECK(migration_status(cluster.shared).journal.forgetful.at(0) == "a");
    cluster.migrator().mark_lost("a", DataLoss::accept);
    CHECK_FAILS(misplaced_rows, "on \"d\"", cluster.migrator().resume());
    CHECK(cluster.shards.shards["d"].rows.size() == copied);
}

TEST_CASE("a source that falls back at the cutover keeps the writes it then took", "[incidents]") {
    Cluster<Map> cluster(three());
    const std::string key = key_moving_from("a");
    const GateMode back_to = GENERATE(GateMode::open, GateMode::tracking);
    auto& source = cluster.shards.shards["a"];
    std::optional<ShardGuard> replica;
    bool fell_back = false;
    cluster.shards.on_call = [&] {
        if (fell_back) return;
        if (source.guard.gate.mode == back_to) replica = source.guard;
        if (cluster.layout().checkpoint().done == 0) return;
        fell_back = true;
        source.guard = *replica;
        Row row{key, "late"};
        REQUIRE(cluster.shards.serve("a", {source.guard.gate.min_version, 1}, Access::write, row) ==
                Verdict::ok);
    };
    // The replica must not have seen the first call of the wave, which carries its epoch.
    cluster.migrator().begin(add_d, "grow");
    CHECK_FAILS(shard_forgot, "\"a\"", cluster.migrator().resume());
    cluster.migrator().trust("a");
    CHECK_FAILS(misplaced_rows, "on \"a\"", cluster.migrator().resume());
    CHECK(cluster.shards.row_of("a", key).value == "late");
}

TEST_CASE("a dead target is marked lost, and the migration is aborted", "[incidents]") {
    Cluster<Map> cluster(three());
    cluster.migrator().begin(add_d, "grow");
    cluster.resume_until(has_copied);
    cluster.shards.shards["d"].dead = true;
    CHECK_FAILS(io_failure, "dead", cluster.migrator().abort());
    CHECK_FAILS(unknown_node, "\"e\"", cluster.migrator().mark_lost("e"));
    cluster.migrator().mark_lost("d");
    cluster.migrator().abort();
    cluster.migrator().migrate([](Map& map) { map.add("e"); }, "another");
    CHECK(cluster.misplaced() == "");
}

TEST_CASE("a dead replica is no longer used, and its copies are rebuilt", "[incidents]") {
    Cluster<Map> cluster(Map({"a", "b", "c", "d", "e"}, {16}), {3});
    const std::uint64_t before = cluster.shared.read().version;
    for (const char* node : {"a", "b"}) {
        cluster.shards.shards[node].dead = true;
        static_cast<void>(
            detail::attempt(ErrorCode::io_failure, [&] { cluster.migrator().mark_lost(node); }));
    }
    CHECK(cluster.misplaced() == "");
    CHECK(cluster.shards.shards["c"].guard.admit({before}, Access::write) == Verdict::stale);
    CHECK_FAILS(node_lost, "last copy", cluster.migrator().mark_lost("c"));
    CHECK_FAILS(node_lost, "migrate", cluster.shared.roll_back(1, {}));
    CHECK_FAILS(node_lost, "out and in", cluster.migrator().rejoin("a"));
    cluster.migrator().migrate([](Map& map) { map.remove("a"); }, "repair");
    CHECK(cluster.stored() == 3 * cluster.keys.size());
    CHECK(cluster.misplaced() == "");
}

TEST_CASE("giving up a last copy is explicit, and no rows go to a lost node", "[incidents]") {
    Cluster<Map> cluster(three());
    cluster.migrator().begin(add_d, "grow");
    cluster.resume_until(
        [](const MigrationProgress& progress) { return progress.checkpoint.done == 1; }, 1);
    cluster.shards.shards["d"].dead = true;
    CHECK_FAILS(node_lost, "last copy", cluster.migrator().mark_lost("d"));
    cluster.migrator().mark_lost("d", DataLoss::accept);
    MapCache<Layout<Map>> cache(cluster.shared);
    CHECK_FAILS(no_owner, "lost",
                route(cache, key_moving_from("a"), Access::read,
                      [](const std::string&, Ticket) { return Verdict::ok; }));
    CHECK_FAILS(node_lost, "abort instead", cluster.migrator().resume());
    SECTION("abort") {
        cluster.migrator().abort();
        CHECK(cluster.misplaced() == "");  // the old holder was not cleaned yet
    }
    SECTION("an empty node takes its id") {
        cluster.shards.shards["d"] = {};
        cluster.migrator().rejoin("d");
        CHECK_FAILS(misplaced_rows, "on \"a\"", cluster.migrator().resume());  // its last copies
        CHECK(cluster.layout().map()->size() == 4);
        CHECK(cluster.destroyed() == 0);
    }
}

TEST_CASE("a tenant that signs up while the shards are read is not misplaced", "[incidents]") {
    Cluster<Listed> cluster(Listed(three()), {}, 20);
    const std::string key = key_moving_from("a", "new:");
    bool signed_up = false;
    cluster.shards.on_call = [&] {
        if (std::exchange(signed_up, true)) return;
        cluster.migrator().assign_new(key, "b");
        cluster.shards.store("b", {key, "first"});
    };
    CHECK(cluster.migrator().resume().report.nodes.at(1).misplaced.rows == 0);
    CHECK(signed_up);
}

TEST_CASE("a tenant that signs up while misplaced rows are cleared keeps its rows", "[incidents]") {
    const std::string key = key_moving_from("a", "new:");
    for (int moment = 1;; ++moment) {
        Cluster<Listed> cluster(Listed(three()), {}, 20);
        int calls = 0;
        cluster.shards.on_call = [&] {
            if (++calls != moment) return;
            cluster.migrator().assign_new(key, "b");
            cluster.shards.store("b", {key, "first"});
        };
        static_cast<void>(detail::attempt(ErrorCode::io_failure,
                                          [&] { cluster.migrator().clear_misplaced("b"); }));
        if (calls < moment) break;
        CAPTURE(moment);
        REQUIRE(cluster.shards.row_of("b", key).value == "first");
    }
}

TEST_CASE("misplaced rows do not each cost a call to the store", "[incidents]") {
    Cluster<Listed> cluster(Listed(three()), {}, 20);
    for (const std::string& key : numbered("stray:", 900))
        cluster.shards.store(three().locate(key) == "a" ? "b" : "a", {key, "lost"});
    cluster.store->fetches = 0;
    CHECK(cluster.migrator({}).verify().nodes.at(0).misplaced.rows > 500);
    CHECK(cluster.store->fetches < 90);
}

TEST_CASE("tenants sign up during a migration", "[incidents]") {
    Cluster<Listed> cluster{Listed(three())};
    cluster.migrator().begin([](Listed& map) { map.update_fallback(add_d); }, "grow");
    const Versioned<Layout<Listed>> stale = cluster.shared.read();
    int calls = 0;
    const auto sign_up = [&](const MigrationProgress& /*progress*/) {
        ++calls;
        if (calls % 3 != 0 || calls > 90) return;
        const std::string key = concat("new:", calls);
        const std::string node = three().locate(key);
        cluster.migrator().assign_new(key, node);
        cluster.keys.push_back(key);
        cluster.shards.store(node, {key, "value of " + key});
        REQUIRE(cluster.layout().plan()->transfers().size() ==
                stale.map.plan()->transfers().size());
        REQUIRE(cluster.shards.shards[node].guard.admit({stale.version}, Access::write) ==
                Verdict::stale);
    };
    cluster.migrator({.batch_rows = 20, .on_progress = sign_up}).resume();
    CHECK(cluster.keys.size() > 605);
    CHECK(cluster.misplaced() == "");
    CHECK_FAILS(bad_argument, "listed already", cluster.migrator().assign_new("new:3", "d"));
    CHECK_FAILS(unknown_node, "\"x\"", cluster.migrator().assign_new("other", "x"));
}

/// Clients write `count` new rows of the first transfer.
inline void write_rows(Cluster<Map>& cluster, int count) {
    const auto held = cluster.shared.read();
    for (std::size_t i = cluster.keys.size(); count > 0; ++i) {
        Row row{concat("new:", cluster.keys.size(), ":", i)};
        row.value = "value of " + row.key;
        const auto placement = held.map.place(row.key);
        if (placement.transfer != 1) continue;
        if (cluster.shards.serve(placement.nodes[0], {held.version, 1}, Access::write, row) !=
            Verdict::ok)
            return;
        cluster.keys.push_back(row.key);
        --count;
    }
}

TEST_CASE("writers that outrun the migrator get an error, not a long freeze", "[incidents]") {
    Cluster<Map> cluster(three(), {}, 50);
    bool froze = false;
    cluster.shards.on_call = [&] { froze = froze || cluster.shards.is_frozen(); };
    const auto write = [&](const MigrationProgress&) { write_rows(cluster, 8); };
    CHECK_FAILS(timed_out, "faster than the migrator",
                cluster.migrator({.batch_rows = 4, .catch_up_batches = 2, .on_progress = write})
                    .migrate(add_d, "grow"));
    CHECK_FALSE(froze);
    cluster.migrator().resume();
    CHECK(cluster.misplaced() == "");
}

TEST_CASE("a freeze that takes too long is given up, and loses no noted key", "[incidents]") {
    Cluster<Map> cluster(three());
    int slow_freezes = GENERATE(2, 1000);
    const bool ends = slow_freezes == 2;
    bool was_frozen = false;
    cluster.shards.on_call = [&] {
        auto& source = cluster.shards.shards["a"];
        const bool frozen = source.guard.gate.mode == GateMode::frozen;
        if (frozen && !was_frozen && slow_freezes-- > 0) {
            source.guard.gate.mode = GateMode::tracking;  // a burst just before the freeze
            write_rows(cluster, 120);
            source.guard.gate.mode = GateMode::frozen;
            cluster.shards.clock->sleep_for(150ms);
        }
        was_frozen = frozen;
    };
    auto migrator = cluster.migrator({.batch_rows = 50, .max_freeze = 100ms, .freeze_attempts = 3});
    if (ends) {
        CHECK(migrator.migrate(add_d, "grow").longest_freeze == 150ms);
    } else {
        CHECK_FAILS(timed_out, "3 attempts", migrator.migrate(add_d, "grow"));
        migrator.abort();
    }
    CHECK_FALSE(cluster.shards.is_frozen());
    CHECK(cluster.misplaced() == "");
}

TEST_CASE("a request that throws refreshes the layout", "[router]") {
    Cluster<Map> cluster(three(), {2});
    MapCache<Layout<Map>> cache(cluster.shared);
    Row row{cluster.keys[0]};
    const std::string owner = cache.get()->map.place(row.key).nodes[0];
    int sent = 0;
    const auto send = [&](Access access, RouteOptions options = {}) {
        Router<Map>(cache, options)
            .route(row.key, access, [&](const std::string& node, Ticket ticket) {
                ++sent;
                return cluster.shards.serve(node, ticket, access, row);
            });
    };
    SECTION("a read of a node that has left is tried again") {
        cluster.migrator().migrate([&](Map& map) { map.remove(owner); }, "shrink");
        cluster.shards.shards[owner].dead = true;
        send(Access::read);
        CHECK(row.value == "value of " + row.key);
    }
    SECTION("a write is not") {
        cluster.shards.shards[owner].dead = true;
        cluster.migrator().mark_lost(owner);
        CHECK_FAILS(io_failure, "dead", send(Access::write));
        CHECK(sent == 1);
        CHECK(cache.get()->version == 2);
    }
    SECTION("another holder is read only on request") {
        cluster.shards.shards[owner].dead = true;
        CHECK_FAILS(io_failure, "dead", send(Access::read));
        CHECK(sent == 2);
        send(Access::read, {.read_any_holder = true});
        CHECK(row.value == "value of " + row.key);
    }
}

}  // namespace test::incidents
