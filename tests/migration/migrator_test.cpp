#include <shardring/migration/router.hpp>
#include <shardring/store/file_store.hpp>

#include "../support/check.hpp"
#include "memory_shards.hpp"

namespace test {

/// 600 rows on two nodes, which a third is about to join.
struct Join {
    using Map = Ring<std::string>;

    Join() {
        migrator().init(Layout<Map>(before));
        for (const std::string& key : keys)
            shards.store(before.locate(key), {key, std::string(100, 'v')});
    }

    Migrator<Map, MemoryShards> migrator(const MigratorOptions& options = {.slices = 2,
                                                                           .batch_rows = 20}) {
        return {shared, shards, options};
    }
    static void join(Map& ring) { ring.add("c"); }

    [[nodiscard]] bool holds_exactly(const Map& map) {
        std::size_t rows = 0;
        for (const auto& shard : shards.shards) rows += shard.second.rows.size();
        return rows == keys.size() &&
               std::all_of(keys.begin(), keys.end(), [&](const std::string& key) {
                   return shards.row_of(map.locate(key), key).value.has_value();
               });
    }

    Map before{{"a", "b"}, {8}};
    Map after{{"a", "b", "c"}, {8}};
    Names keys = numbered("key:", 600);
    MemoryShards shards;
    std::shared_ptr<MemoryStore> store = std::make_shared<MemoryStore>();
    SharedMap<Layout<Map>> shared{store, {.clock = shards.clock}};
};

TEST_CASE_METHOD(Join, "a migration copies the diff at its rate, and reports progress",
                 "[migrator]") {
    std::uint64_t reported = 0;
    const auto began = shards.clock->now();
    const MigrationProgress done =
        migrator({.batch_rows = 20,
                  .bytes_per_second = 5000,
                  .on_progress =
                      [&](const MigrationProgress& progress) { reported = progress.rows_copied; }})
            .migrate(join, "grow");
    CHECK(holds_exactly(after));
    CHECK(done.rows_copied == movement(before, after, keys).moved);
    CHECK(reported == done.rows_copied);
    CHECK(done.checkpoint.done == done.transfers);
    CHECK_THAT(static_cast<double>(done.bytes_copied) /
                   std::chrono::duration<double>(shards.clock->now() - began).count(),
               WithinAbs(5000, 500));
    CHECK(shared.history().at(1).reason == "grow");
    CHECK(migrator().resume().transfers == 0);
}

TEST_CASE_METHOD(Join, "a failed verification leaves the source intact and serving", "[migrator]") {
    const int damage = GENERATE(0, 1, 2);
    shards.on_write = [damage](Row& row) {
        if (row.value && damage == 0) row.value.reset();
        if (row.value && damage == 1) row.value->back() = 'x';
        if (row.value && damage == 2) row.expires_at = 1'000'000'000;
    };
    CHECK_FAILS(verification_failed, "\"c\"", migrator().migrate(join, "grow"));
    CHECK(shards.shards["a"].guard.gate.mode == GateMode::open);
    CHECK(shards.shards["a"].rows.size() + shards.shards["b"].rows.size() == 600);
    CHECK_FAILS(migration_running, "running", migrator().begin(join, "again"));
    migrator().abort();
    CHECK(holds_exactly(before));
    CHECK(*shared.read().map.map() == before);
}

TEST_CASE_METHOD(Join, "a paused migrator is fenced by the one that took over", "[migrator]") {
    bool paused = false;
    const auto pause = [&](const MigrationProgress& progress) {
        if (progress.checkpoint.stage == Stage::cleaning && !std::exchange(paused, true))
            migrator().abort();
    };
    CHECK_FAILS(fenced, "newer migrator", migrator({.on_progress = pause}).migrate(join, "grow"));
    CHECK(holds_exactly(before));
}

TEST_CASE_METHOD(Join, "a router refreshes when it is refused, and gives up within its patience",
                 "[router]") {
    MapCache<Layout<Map>> cache(shared);
    CHECK(cache.get()->version == 1);
    migrator().migrate(join, "grow");
    Row row{moved_keys(before, after, keys).at(0).key};
    Names asked;
    const auto read = [&](const std::string& node, Ticket ticket) {
        asked.push_back(node);
        return shards.serve(node, ticket, Access::read, row);
    };
    route(cache, row.key, Access::read, read);
    CHECK(asked == Names{before.locate(row.key), "c"});
    CHECK(row.value.has_value());

    shards.shards["c"].guard.gate.min_version = 1000;
    CHECK_FAILS(stale_map, "newer one than the store",
                route(cache, row.key, Access::read, read, std::chrono::seconds(1)));
    CHECK(asked.size() < 70);
}

TEST_CASE_METHOD(Join, "what one router writes, no router with an older map misses", "[migrator]") {
    const std::string key = moved_keys(before, after, keys).at(0).key;
    std::vector<Versioned<Layout<Map>>> held{shared.read()};
    const auto send = [&](const Versioned<Layout<Map>>& layout, Access access, Row& row) {
        const auto placement = layout.map.place(key);
        return shards.serve(placement.nodes[0], {layout.version, placement.transfer}, access,
                            row) == Verdict::ok;
    };
    std::size_t writes = 0;
    std::size_t wrong_reads = 0;
    shards.on_call = [&] {
        if (auto newer = shared.read_after(held.back())) held.push_back(std::move(*newer));
        Row written{key, concat(writes + 1)};
        if (!send(held.back(), Access::write, written)) return;
        ++writes;
        for (const auto& layout : held) {
            Row read{key};
            wrong_reads +=
                send(layout, Access::read, read) && read.value != written.value ? 1U : 0U;
        }
    };
    migrator().migrate(join, "grow");
    CHECK(writes > 10);
    CHECK(wrong_reads == 0);
}

TEST_CASE_METHOD(Join, "resuming opens a gate that a crash left closed", "[migrator]") {
    migrator({.slices = 1}).begin(join, "grow");
    shards.on_call = [&] {
        const Layout<Map> layout = shared.read().map;
        if (layout.checkpoint().done == layout.plan()->transfers().size())
            throw Error(ErrorCode::io_failure, "killed");
    };
    const auto closed = [&] {
        return std::count_if(shards.shards.begin(), shards.shards.end(), [](const auto& shard) {
            return shard.second.guard.gate.mode == GateMode::closed;
        });
    };
    CHECK_FAILS(io_failure, "killed", migrator().resume());
    CHECK(closed() == 2);
    shards.on_call = [] {};
    migrator().resume();
    CHECK(closed() == 0);
    CHECK(holds_exactly(after));
}

TEST_CASE("a key that either map lacks has no holder during a migration", "[plan]") {
    using Map = RangeMap<std::string, std::string>;
    Map before("a");
    before.retire({"x", highest});
    auto after = std::make_shared<Map>("a");
    after->retire_before("c");
    const auto layout = Layout<Map>(before).migrating_to(after, 1);
    CHECK(layout.place("b").nodes.empty());
    CHECK(layout.place("m").nodes == Names{"a"});
    CHECK(layout.place("y").nodes.empty());
}

TEST_CASE("a migration has limits", "[plan]") {
    using Map = Modulo<int>;
    CHECK_FAILS(limit_exceeded, "17 copies", Layout<Ring<int>>(Ring<int>{1}, {17}));
    const auto next = std::make_shared<Map>(Map{1, 2, 3, 4, 5, 6});
    CHECK_FAILS(limit_exceeded, "65537 slices", Layout<Map>(Map{1}).migrating_to(next, 65'537));
    CHECK_FAILS(limit_exceeded, "1048590 transfers",
                Layout<Map>(Map{1, 2, 3, 4, 5}).migrating_to(next, 34'953));
}

TEST_CASE("a transfer names its sources, gains and losses", "[plan]") {
    Ring<std::string> ring;
    ring.add_at("a", {10});
    ring.add_at("b", {20});
    auto next = std::make_shared<Ring<std::string>>(ring);
    next->add_at("c", {15});
    const auto layout = Layout<Ring<std::string>>(ring, {2}).migrating_to(next, 1);
    const auto& transfers = layout.plan()->transfers();
    REQUIRE(transfers.size() == 2);
    CHECK(transfers[1].sources == Names{"a", "b"});
    CHECK(transfers[1].gains == Names{"c"});
    CHECK(transfers[1].losses == Names{"a"});
    CHECK(transfers[1].parts == std::vector<HashRange<std::uint64_t>>{{11, 15}});
    CHECK_FAILS(
        no_nodes, "no node",
        Layout<Ring<std::string>>(ring).migrating_to(std::make_shared<Ring<std::string>>(), 1));
    CHECK_FAILS(
        unsupported, "2 copies",
        Layout<RangeMap<std::string, std::string>>(RangeMap<std::string, std::string>("a"), {2}));
}

TEST_CASE_METHOD(Join, "a store written in format 1 in mid-migration opens and resumes",
                 "[migrator]") {
    FileStore files(TESTS_DIRECTORY "/store/format_1/store");
    const auto copy = std::make_shared<MemoryStore>();
    for (std::uint64_t version = 1; version <= files.newest(); ++version)
        REQUIRE(copy->publish(version - 1,
                              {files.read(version, Part::note), files.read(version, Part::map),
                               files.read(version, Part::delta)}));
    shared = SharedMap<Layout<Map>>(copy);
    CHECK(shared.history().at(1).reason == "grow");

    // Transfer 1 is cut over, so which keys it holds is part of the format.
    const Layout<Map> layout = shared.read().map;
    std::uint64_t cut_over = 0;
    for (const std::string& key : keys) {
        if (layout.place(key).nodes != Names{"c"}) continue;
        shards.store("c", shards.row_of(before.locate(key), key));
        ++cut_over;
    }
    CHECK(cut_over == 68);
    migrator().resume();
    CHECK(holds_exactly(after));
}

}  // namespace test
