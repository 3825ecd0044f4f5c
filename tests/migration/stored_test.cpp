// Half-finished migrations: of every kind as version 0.1 left them, and some of format 2.
#include <fstream>
#include <shardring/shardring.hpp>

#include "../support/check.hpp"
#include "cluster.hpp"

namespace test {

template <class D>
void check_stored_migration(const std::string& name, int format = 1) {
    const Json saved = Json::parse(
        std::ifstream(concat(TESTS_DIRECTORY "/migration/format_", format, "/", name, ".json")));
    for (const bool abort : {false, true}) {
        CAPTURE(name, abort);
        const auto store = std::make_shared<MemoryStore>();
        for (const Json& parts : saved["versions"])
            REQUIRE(store->publish(store->newest(), parts.get<Parts>()));
        MemoryShards shards;
        for (const auto& node : saved["rows"].items()) {
            shards.shards[node.key()].guard.epoch = saved["epochs"][node.key()];
            for (const Json& key : node.value()) shards.store(node.key(), {key, "v"});
        }
        const SharedMap<Layout<D>> shared(store, {.clock = shards.clock});
        const Layout<D> stopped = shared.read().map;
        for (const Json& route : saved["routes"]) {
            const auto placement = stopped.place(route[0].get<std::string>());
            REQUIRE(Json::array({route[0], placement.transfer, placement.nodes}).dump() ==
                    route.dump());
        }

        Migrator<D, MemoryShards> migrator(shared, shards);
        abort ? migrator.abort() : migrator.resume();
        const Layout<D> ended = shared.read().map;
        CHECK(ended.map()->fingerprint() ==
              (abort ? stopped.map() : stopped.plan()->after())->fingerprint());
        std::map<std::string, Names> expected;
        std::map<std::string, Names> found;
        for (const Json& route : saved["routes"]) {
            for (const std::string& node : ended.place(route[0].get<std::string>()).nodes)
                expected[node].push_back(route[0]);
        }
        for (auto& entry : expected) std::sort(entry.second.begin(), entry.second.end());
        for (const auto& [node, shard] : shards.shards) {
            for (const auto& row : shard.rows) found[node].push_back(row.first);
        }
        CHECK(found == expected);
        if (format == 1 && (stopped.replication().copies == 1 || !detail::is_any<D>))
            CHECK(Json::parse(store->read(store->newest(), Part::delta))["format"] == 1);
    }
}

TEST_CASE("a half-finished migration of format 1 routes alike, resumes and aborts", "[migrator]") {
    using Node = std::string;
    using Listed = Directory<std::string, Node, Ring<Node>>;
    for (const char* name : {"ring", "ring_copies"}) check_stored_migration<Ring<Node>>(name);
    check_stored_migration<Partitions<Node>>("partitions");
    check_stored_migration<PartitionTable<Node>>("partition_table");
    check_stored_migration<Maglev<Node>>("maglev");
    check_stored_migration<Modulo<Node>>("modulo");
    check_stored_migration<Jump<Node>>("jump");
    check_stored_migration<Rendezvous<Node>>("rendezvous");
    check_stored_migration<RangeMap<std::string, Node>>("range_map");
    check_stored_migration<Directory<std::string, Node>>("directory");
    for (const char* name : {"directory_entries", "directory_fallback"})
        check_stored_migration<Listed>(name);
    // A tool that does not know the writer's type reads these too.
    for (const char* name : {"any_scheme", "any_rings", "ring", "ring_copies", "maglev", "modulo",
                             "directory_fallback"})
        check_stored_migration<AnyDistributor<std::string, Node>>(name);
}

TEST_CASE("a half-finished migration of format 2 routes alike under any type", "[migrator]") {
    using Node = std::string;
    check_stored_migration<Directory<std::string, Node, Ring<Node>>>("directory_exact", 2);
    check_stored_migration<PartitionTable<Node>>("table_lost", 2);
    for (const char* name : {"directory_exact", "table_lost"})
        check_stored_migration<AnyDistributor<std::string, Node>>(name, 2);
}

}  // namespace test
