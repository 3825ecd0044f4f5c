// What another process sees of a running migration.
#include <shardring/shardring.hpp>
#include <thread>

#include "../support/check.hpp"
#include "cluster.hpp"

namespace test::watching {

using namespace std::chrono_literals;
using Map = Ring<std::string>;

inline Map three() { return Map({"a", "b", "c"}, {16}); }
inline void add_d(Map& map) { map.add("d"); }

TEST_CASE("a watcher sees each step as it goes, and the history does not grow", "[watching]") {
    Cluster<Map> quick(three());
    quick.migrator({.batch_rows = 10}).migrate(add_d, "grow");

    Cluster<Map> cluster(three());
    const MigrationPreview<Map> preview = cluster.migrator().preview(add_d);
    CHECK(cluster.shared.newest() == 1);
    std::map<MigrationStep, MigrationActivity> last;
    const auto watch = [&](const MigrationProgress& progress) {
        const MigrationStatus status = migration_status(cluster.shared);
        if (status.running) {
            REQUIRE(status.journal.rows == progress.rows_copied);
            REQUIRE(status.last_step == cluster.shards.clock->wall());
            last[status.activity.value().step] = status.activity.value();
        }
        cluster.shards.clock->sleep_for(31s);
    };
    cluster.migrator({.batch_rows = 10, .on_progress = watch}).migrate(add_d, "grow");
    CHECK(cluster.shared.newest() == quick.shared.newest());
    CHECK(last[MigrationStep::copying].bytes.done == preview.bytes);
    CHECK(last[MigrationStep::copying].bytes.total == preview.bytes);
    for (const auto& [step, rows] : {std::pair(MigrationStep::copying, preview.rows),
                                     std::pair(MigrationStep::verifying, 2 * preview.rows),
                                     std::pair(MigrationStep::cleaning, preview.rows)}) {
        CHECK(last[step].step_rows.done == rows);
        CHECK(last[step].step_rows.total == rows);
    }
    CHECK_FALSE(migration_status(cluster.shared).activity);
}

TEST_CASE("the time left follows from the rate", "[watching]") {
    Cluster<Map> cluster(Map{"a"}, {}, 1000);
    std::optional<MigrationActivity> halfway;
    const auto watch = [&](const MigrationProgress& progress) {
        if (progress.rows_copied == 500) halfway = progress.activity;
        if (progress.activity.step == MigrationStep::copying) cluster.shards.clock->sleep_for(90ms);
    };
    cluster.migrator({.batch_rows = 10, .on_progress = watch})
        .migrate([](Map& map) { map = Map{"b"}; }, "move");
    CHECK(halfway.value().rows_per_second == 500'000 / (50 * 90 + 1));
    CHECK(halfway.value().seconds_left == 5);
}

TEST_CASE("a store without a bulletin gets the counts as versions", "[watching]") {
    Cluster<Map> cluster(three());
    cluster.store->has_bulletin = false;
    std::uint64_t most_behind = 0;
    const auto watch = [&](const MigrationProgress& progress) {
        most_behind = std::max(
            most_behind, progress.rows_copied - migration_status(cluster.shared).journal.rows);
        cluster.shards.clock->sleep_for(31s);
    };
    const MigrationProgress done =
        cluster.migrator({.batch_rows = 10, .on_progress = watch}).migrate(add_d, "grow");
    const MigrationStatus status = migration_status(cluster.shared);
    CHECK(most_behind == 10);
    CHECK(status.journal.rows == cluster.shards.shards["d"].rows.size());
    CHECK(status.journal.total_rows == status.journal.rows);
    CHECK(status.journal.bytes == done.bytes_copied);
}

TEST_CASE("the last failure is shown until its migration ends", "[watching]") {
    Cluster<Map> cluster(three());
    cluster.migrator().begin(add_d, "grow");
    cluster.resume_until([](const MigrationProgress& at) { return at.rows_copied > 0; });
    const MigrationActivity stopped = migration_status(cluster.shared).activity.value();
    CHECK(stopped.stopped);
    CHECK(stopped.failure == "killed");

    const MigrationActivity resumed = cluster.migrator().resume().activity;
    CHECK(resumed.failure == "killed");
    CHECK_FALSE(resumed.stopped);
    cluster.migrator().begin([](Map& map) { map.remove("d"); }, "shrink");
    CHECK_FALSE(migration_status(cluster.shared).activity);
    CHECK(cluster.migrator().resume().activity.failure == "");
}

TEST_CASE("a migrator that waits for a shard still gives signs of life", "[watching]") {
    Cluster<Map> cluster(three());
    bool waited = false;
    cluster.shards.on_write = [&](const Row& /*row*/) {
        if (std::exchange(waited, true)) return;
        cluster.shards.clock->sleep_for(1h);
        while (migration_status(cluster.shared).last_step != cluster.shards.clock->wall())
            std::this_thread::sleep_for(10ms);
        CHECK(migration_status(cluster.shared).activity.value().step == MigrationStep::copying);
    };
    cluster.migrator().migrate(add_d, "grow");
    CHECK(waited);
}

TEST_CASE("a look at the guards names the nodes that were wiped or are down", "[watching]") {
    Cluster<Map> cluster(three());
    CHECK(cluster.migrator().unfit_nodes(1s).empty());
    cluster.shards.shards["a"] = {};
    cluster.shards.shards["b"].dead = true;
    const auto unfit = cluster.migrator().unfit_nodes(1s);
    CHECK(unfit.size() == 2);
    CHECK(unfit.at("a").code() == ErrorCode::shard_forgot);
    CHECK(mentions(unfit.at("b").cause(), "node \"b\": b is dead"));
}

}  // namespace test::watching
