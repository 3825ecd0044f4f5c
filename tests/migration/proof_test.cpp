// What a migration checks before it begins, before it deletes, and at its end.
#include <shardring/shardring.hpp>

#include "../support/bad_report.hpp"
#include "../support/check.hpp"
#include "cluster.hpp"

namespace test::proof {

using Map = Ring<std::string>;

inline Map two() { return Map({"a", "b"}, {16}); }
inline void add_c(Map& map) { map.add("c"); }
inline Names moving(const Names& keys, const std::string& from = "a") {
    Names found;
    for (const auto& move : moved_keys(two(), Map({"a", "b", "c"}, {16}), keys)) {
        if (move.from == from) found.push_back(move.key);
    }
    return found;
}
inline bool is_cleaning(const MigrationProgress& at) {
    return at.checkpoint.stage == Stage::cleaning;
}

inline const NodeReport& of(const ClusterReport& report, const std::string& id) {
    const auto found = std::ranges::find(report.nodes, id, &NodeReport::id);
    REQUIRE(found != report.nodes.end());
    return *found;
}

TEST_CASE("a dry run counts what moves, and reports all that it finds at once", "[proof]") {
    Cluster<Map> cluster(two());
    std::uint64_t bytes = 0;
    for (const auto& move : moved_keys(two(), Map({"a", "b", "c"}, {16}), cluster.keys))
        bytes += 2 * move.key.size() + 9;
    const MigrationPreview<Map> preview = cluster.migrator().preview(add_c);
    CHECK(preview.rows == moving(cluster.keys).size() + moving(cluster.keys, "b").size());
    CHECK(preview.bytes == bytes);

    cluster.shards.shards["d"].dead = true;
    const auto add_both = [](Map& map) { map.set_members({"a", "b", "c", "d"}); };
    cluster.shards.store("c", {moved_keys(Map({"a", "b", "d"}, {16}),
                                          Map({"a", "b", "c", "d"}, {16}), numbered("lone", 50))
                                   .at(0)
                                   .key,
                               "x"});
    for (const char* words : {"node \"d\": d is dead", "that their source lacks"})
        CHECK_FAILS(io_failure, words, cluster.migrator().begin(add_both, "grow"));
    CHECK(cluster.shared.read().version == 1);
}

TEST_CASE("a first map, or one that is restored, must say where the rows are", "[proof]") {
    Cluster<Map> cluster(two());
    MemoryShards fresh = cluster.shards;
    for (auto& shard : fresh.shards) shard.second.guard = {};
    const SharedMap<Layout<Map>> empty(std::make_shared<MemoryStore>());
    CHECK_FAILS(misplaced_rows, "looks for elsewhere",
                Migrator(empty, fresh).init(Layout<Map>(Map{"a", "b"})));
    CHECK_FAILS(misplaced_rows, "node \"b\" holds",
                Migrator(empty, fresh).init(Layout<Map>(Map{"a"}), Names{"b"}));
    CHECK_FAILS(misplaced_rows, "lacks", Migrator(empty, fresh).init(Layout<Map>(two(), {2})));
    for (auto& row : fresh.shards["b"].rows) row.second.expires_at = 5000;
    CHECK_FAILS(
        misplaced_rows, "node \"b\" holds",
        Migrator(SharedMap<Layout<Map>>(std::make_shared<MemoryStore>(), {.clock = fresh.clock}),
                 fresh)
            .init(Layout<Map>(Map{"a"}), Names{"b"}));
    CHECK(empty.newest() == 0);
    CHECK(fresh.shards["a"].guard.gate.min_version == 0);

    cluster.migrator().migrate(add_c, "grow");
    CHECK_FAILS(misplaced_rows, "node \"c\" holds",
                cluster.migrator().restore(Layout<Map>(two()), Names{"c"}));
    cluster.shards.shards["b"] = {};
    cluster.migrator().restore(Layout<Map>(two()), Names{"c"}, DataLoss::accept);
    CHECK(cluster.layout().is_lost("b"));
}

TEST_CASE("cleaning leaves exactly what was written past the guard", "[proof]") {
    Cluster<Map> cluster(two());
    const std::string changed = moving(cluster.keys).at(0);
    const std::string added = moving(numbered("new", 50)).at(0);
    bool written = false;
    const auto write = [&](const MigrationProgress& at) {
        if (!is_cleaning(at) || std::exchange(written, true)) return false;
        for (const std::string& key : {changed, added}) cluster.shards.store("a", {key, "past"});
        return true;
    };
    cluster.migrator().begin(add_c, "grow");
    if (GENERATE(false, true)) cluster.resume_until(write);
    const ClusterReport report =
        bad_report_of([&] { cluster.migrator({.on_progress = write}).resume(); });
    CHECK_FAILS(misplaced_rows, "no migration is running, but not all is well on \"a\"",
                cluster.migrator().resume());
    CHECK(of(report, "a").only_here.rows == 2);
    CHECK(std::ranges::count(of(report, "a").only_here.examples, added) == 1);
    CHECK(cluster.shards.row_of("a", changed).value == "past");
    CHECK(cluster.misplaced() == "2 rows too many");

    CHECK_FAILS(leftover_rows, "2 in all",
                cluster.migrator().preview([](Map& map) { map.remove("c"); }));
    CHECK_FAILS(misplaced_rows, "2 rows", cluster.migrator().clear_misplaced("a"));
    CHECK(cluster.migrator().clear_misplaced("a", DataLoss::accept) == 2);
    CHECK(cluster.misplaced() == "");
}

TEST_CASE("an abort does not overwrite what was written past the guard", "[proof]") {
    Cluster<Map> cluster(two());
    cluster.migrator().begin(add_c, "grow");
    cluster.resume_until(is_cleaning);
    const std::string changed = moving(cluster.keys).at(0);
    cluster.shards.store("a", {changed, "past"});
    CHECK_FAILS(leftover_rows, changed, cluster.migrator().abort());
    CHECK(cluster.shards.row_of("a", changed).value == "past");
}

TEST_CASE("rows that expire while no migrator runs stop neither resume nor abort", "[proof]") {
    Cluster<Map> cluster(two());
    const Names keys = moving(cluster.keys);
    const std::int64_t soon = GENERATE(30'000, 100'000);
    for (const std::string& key : keys)
        cluster.shards.store("a",
                             {key, "old", key == keys[0] || key == keys[1] ? soon : 9'000'000});
    cluster.shards.shards["a"].rows.at(keys[1]).expires_at += 20'000;
    cluster.migrator().begin(add_c, "grow");
    cluster.resume_until(is_cleaning);
    cluster.shards.store("c", {keys[1], "new"});
    cluster.shards.store("c", {keys[2], "new"});
    cluster.shards.store("c", {keys[3]});
    cluster.shards.clock->sleep_for(std::chrono::milliseconds(soon));
    const bool abort = GENERATE(false, true);
    abort ? cluster.migrator().abort() : cluster.migrator().resume();
    const std::string holder = abort ? "a" : "c";
    CHECK(cluster.shards.row_of(holder, keys[1]).value == "new");
    CHECK(cluster.shards.row_of(holder, keys[2]).value == "new");
    CHECK_FALSE(cluster.shards.row_of(holder, keys[3]).value);
    CHECK(cluster.shards.row_of(holder, keys[4]).value == "old");
}

TEST_CASE("a write past the guard is kept although it expires", "[proof]") {
    Cluster<Map> cluster(two());
    const Names keys = moving(cluster.keys);
    cluster.shards.store("a", {keys[0], "old", 500'000});
    cluster.shards.store("a", {keys[1], "old", 900'000});
    cluster.migrator().begin(add_c, "grow");
    cluster.resume_until(is_cleaning);
    const bool another_expired = GENERATE(false, true);
    if (another_expired) cluster.shards.clock->sleep_for(std::chrono::seconds(600));
    cluster.shards.store("a", {keys[1], "past", another_expired ? 1'500'000 : 900'000});
    CHECK_FAILS(leftover_rows, keys[1], cluster.migrator().abort());
}

struct WatchedShards : MemoryShards {
    void check(const Inspection& inspection, Findings& findings) override {
        for (const std::string& node : inspection.losing) {
            for (const std::string& reader : readers[node]) findings.add_reader(node, reader);
        }
        if (inspection.occasion != Inspection::verify) return;
        for (const std::string& problem : found) findings.add(ErrorCode::schema_mismatch, problem);
    }

    std::map<std::string, Names> readers;
    Names found;
};

TEST_CASE("readers of deletes stop a migration, and a storage's problems fail it", "[proof]") {
    Cluster<Map, WatchedShards> cluster(two());
    cluster.shards.readers["c"] = {"a reader of the target"};
    CHECK(cluster.migrator().preview(add_c).rows > 0);
    cluster.shards.readers["a"] = {"the audit"};
    for (const char* words : {"the audit", "--accept-false-deletes"})
        CHECK_FAILS(unsupported, words, cluster.migrator().begin(add_c, "grow"));
    cluster.shards.found = {"the schemas differ"};
    CHECK_FAILS(misplaced_rows, "the schemas differ",
                cluster.migrator({.accept_false_deletes = true}).migrate(add_c, "grow"));
    CHECK(cluster.misplaced() == "");
    CHECK(cluster.migrator().verify().problems == cluster.shards.found);
}

TEST_CASE("resume fails wherever verify would", "[proof]") {
    Cluster<Map> cluster(two());
    cluster.migrator().begin(add_c, "grow");
    cluster.shards.store("old", {"lone", "v"});
    const ClusterReport report = bad_report_of([&] { cluster.migrator().resume(Names{"old"}); });
    CHECK(of(report, "old").only_here.examples == Names{"lone"});
    CHECK(cluster.migrator().resume().report.nodes.size() == 3);
}

TEST_CASE("a target that loses saved rows is refilled only if the loss is accepted", "[proof]") {
    Cluster<Map> cluster(two());
    cluster.migrator().begin(add_c, "grow");
    cluster.resume_until([&](const MigrationProgress& at) {
        return is_cleaning(at) && !cluster.shards.row_of("a", moving(cluster.keys).at(0)).value;
    });
    cluster.shards.shards["c"] = {};
    CHECK_FAILS(shard_forgot, "just cut over", cluster.migrator().resume());
    CHECK_FAILS(node_lost, "accept the loss", cluster.migrator().trust("a"));
    cluster.migrator().trust("a", DataLoss::accept);
    const std::uint64_t refilled = cluster.migrator().resume().rows_copied;
    CHECK(refilled == cluster.shards.shards["c"].rows.size());
}

TEST_CASE("cleaning resumes at any batch, though clients have changed the new copies", "[proof]") {
    for (std::size_t batches = 0;; ++batches) {
        Cluster<Map> cluster(two());
        std::size_t writes = 0;
        cluster.migrator().begin(add_c, "grow");
        const auto watch = [&](const MigrationProgress& at) {
            if (is_cleaning(at) && writes++ == batches)
                throw Error(ErrorCode::io_failure, "killed");
        };
        if (!detail::attempt(ErrorCode::io_failure, [&] {
                cluster.migrator({.batch_rows = 20, .on_progress = watch}).resume();
            }))
            break;
        for (auto& row : cluster.shards.shards["c"].rows) row.second.value = "later";
        CAPTURE(batches);
        REQUIRE((batches % 2 == 0 ? cluster.migrator().resume() : cluster.migrator().abort())
                    .report.ok());
        REQUIRE(cluster.stored() == cluster.keys.size());
    }
}

/// Node "c" can fall back to any state since it was last saved.
struct RestartingShards : MemoryShards {
    ServerState secure(const std::string& node, Durability durability,
                       const std::function<void()>& /*wait*/) override {
        if (durability == Durability::saved) states = {shards["c"]};
        return {node == "c" ? concat(restarts) : ""};
    }

    void fall_back(std::size_t steps) {
        shards["c"] = states[states.size() - std::min(states.size(), steps)];
        ++restarts;
    }

    std::vector<Shard> states;
    int restarts = 0;
};

TEST_CASE("a target that falls back to any unsaved state costs no row", "[proof]") {
    const std::size_t behind = GENERATE(3U, 12U, 1000U);
    for (std::size_t moment = 1;; moment += 3) {
        Cluster<Map, RestartingShards> cluster(two(), {}, 80);
        cluster.migrator().enrol("c");
        cluster.migrator().begin(add_c, "grow");
        std::size_t calls = 0;
        cluster.shards.on_call = [&] {
            cluster.shards.states.push_back(cluster.shards.shards["c"]);
            if (++calls == moment) cluster.shards.fall_back(behind);
        };
        for (int run = 0; run < 4; ++run) {
            const auto journal = migration_status(cluster.shared).journal;
            if (!journal.forgetful.empty()) cluster.migrator().trust(journal.receipt ? "a" : "c");
            static_cast<void>(detail::attempt(
                ErrorCode::io_failure, [&] { cluster.migrator({.batch_rows = 10}).resume(); }));
        }
        if (calls < moment) break;
        CAPTURE(behind, moment);
        REQUIRE(cluster.misplaced() == "");
    }
}

TEST_CASE("trusting a target that fell back deletes no row that it lacks", "[proof]") {
    Cluster<Map> cluster(two());
    cluster.migrator().begin(add_c, "grow");
    if (GENERATE(false, true)) {
        for (auto& row : cluster.shards.shards["a"].rows) row.second.expires_at = 50'000;
    }
    std::optional<MemoryShards::Shard> snapshot;
    cluster.resume_until([&](const MigrationProgress& at) {
        if (at.rows_copied > 0 && !snapshot) snapshot = cluster.shards.shards["c"];
        return is_cleaning(at);
    });
    cluster.shards.shards["c"] = *snapshot;
    CHECK_FAILS(shard_forgot, "trust node \"a\"", cluster.migrator().resume());
    cluster.migrator().trust("c");
    CHECK_FAILS(misplaced_rows, "the new map is in force", cluster.migrator().resume());
    CHECK(cluster.destroyed() == 0);
}

TEST_CASE("verify counts rows in place, misplaced and missing", "[proof]") {
    Cluster<Map> cluster(Map({"a", "b", "c"}, {16}), {2});
    const auto verify = [&] { return cluster.migrator({.max_memory = 2048}).verify(Names{"old"}); };
    CHECK(verify().ok());
    CHECK(of(verify(), "a").in_place == cluster.shards.shards["a"].rows.size());

    const Names holders = cluster.layout().place("key:1").nodes;
    cluster.shards.store(holders[1], {"key:1"});
    cluster.shards.store("old", {"key:2", "value of key:2"});
    CHECK(of(verify(), holders[1]).missing.examples == Names{"key:1"});
    CHECK(of(verify(), "old").misplaced.rows == 1);
    CHECK(of(verify(), "old").safe_to_wipe());
    cluster.shards.store("old", {"key:3", "another value"});
    CHECK(of(verify(), "old").only_here.examples == Names{"key:3"});
    CHECK_FALSE(of(verify(), "old").safe_to_wipe());
    cluster.shards.shards["a"] = {};
    CHECK(mentions(of(verify(), "a").problem, "wiped"));
}

TEST_CASE("verify disturbs no running migration", "[proof]") {
    Cluster<Map> cluster(two(), {}, 100);
    const auto verify = [&](const MigrationProgress&) {
        REQUIRE(cluster.migrator().verify().ok());
    };
    CHECK(cluster.migrator({.on_progress = verify}).migrate(add_c, "grow").report.ok());
}

TEST_CASE("batches and memory are bounded without being told how", "[proof]") {
    Cluster<Map> cluster(Map{"a"}, {}, 2000);
    std::uint64_t in_batch = 0;
    std::uint64_t largest_batch = 0;
    cluster.shards.on_write = [&](const Row& row) {
        in_batch += row.value ? row.key.size() + row.value->size() : 0;
    };
    cluster.shards.on_call = [&] {
        largest_batch = std::max(largest_batch, std::exchange(in_batch, 0));
    };
    std::size_t most_in_hand = 0;
    const auto watch = [&](const MigrationProgress&) {
        most_in_hand = std::max(most_in_hand, cluster.stored() - 2000);
    };
    cluster.migrator({.on_progress = watch, .batch_bytes = 1000, .max_memory = 16'000})
        .migrate([](Map& map) { map = Map{"b"}; }, "move");
    CHECK(largest_batch <= 1200);
    CHECK(most_in_hand * 2 * sizeof(detail::RowMark) <= 16'000);
    CHECK(cluster.misplaced() == "");
}

TEST_CASE("a migrator that is asked to stop leaves no gate shut", "[proof]") {
    Cluster<Map> cluster(two());
    const auto stop = [&] { return cluster.shards.is_frozen(); };
    CHECK_FAILS(interrupted, "interrupted",
                cluster.migrator({.should_stop = stop}).migrate(add_c, "grow"));
    CHECK_FALSE(cluster.shards.is_frozen());
    CHECK(cluster.migrator().resume().report.ok());
}

}  // namespace test::proof
