// Half-finished migrations of every kind, as released versions left them.
#include <filesystem>
#include <fstream>
#include <shardring/shardring.hpp>
#include <shardring/store/dynamic_key.hpp>

#include "../support/check.hpp"
#include "cluster.hpp"

namespace test::stored_layouts {

using Node = std::string;
using AsTheTool = AnyDistributor<DynamicKey, Node>;
using Any = AnyDistributor<std::string, Node>;

template <class D>
struct Stored {
    explicit Stored(const std::filesystem::path& file) : saved(Json::parse(std::ifstream(file))) {
        for (const Json& parts : saved["versions"])
            REQUIRE(store->publish(store->newest(), parts.get<Parts>()));
        for (const auto& node : saved["rows"].items()) {
            ShardGuard& guard = shards.shards[node.key()].guard;
            guard.epoch = saved["epochs"][node.key()];
            guard.gate.min_version = guard.epoch;
            if (saved.contains("gates")) {
                const Json& gate = saved["gates"][node.key()];
                guard.gate = {gate[0], gate[1], gate[2], gate[3]};
            }
            for (const Json& key : node.value()) shards.store(node.key(), {key, "v"});
        }
    }

    void check_routes() const {
        const Layout<D> layout = shared.read().map;
        for (const Json& route : saved["routes"]) {
            const auto placement = layout.place(route[0].get<std::string>());
            REQUIRE(Json::array({route[0], placement.transfer, placement.nodes}).dump() ==
                    route.dump());
        }
    }

    void check_end(bool abort) {
        const Layout<D> stopped = shared.read().map;
        abort ? migrator.abort() : migrator.resume();
        const Layout<D> ended = shared.read().map;
        const bool back = stopped.plan() == nullptr || abort || stopped.checkpoint().aborting;
        CHECK(ended.map()->fingerprint() ==
              (back ? stopped.map() : stopped.plan()->after())->fingerprint());
        std::map<std::string, std::set<std::string>> expected;
        std::map<std::string, std::set<std::string>> found;
        for (const Json& route : saved["routes"]) {
            for (const std::string& node : ended.place(route[0].get<std::string>()).nodes)
                expected[node].insert(route[0].get<std::string>());
        }
        for (const auto& [node, shard] : shards.shards) {
            for (const auto& row : shard.rows) found[node].insert(row.first);
        }
        CHECK(found == expected);
        for (std::uint64_t version = 1; version <= store->newest(); ++version)
            REQUIRE(shared.read(version).version == version);
    }

    Json saved;
    std::shared_ptr<MemoryStore> store = std::make_shared<MemoryStore>();
    MemoryShards shards;
    SharedMap<Layout<D>> shared{store, {.clock = shards.clock}};
    Migrator<D, MemoryShards> migrator{shared, shards};
};

template <class D>
void check_as(const std::filesystem::path& file) {
    for (const bool abort : {false, true}) {
        Stored<D> stored(file);
        const std::string name = file.stem().string();
        if (name.ends_with("first_split") && detail::is_any<D>)
            stored.migrator.choose_numbering(name.starts_with("any") ? Numbering::pairs
                                                                     : Numbering::runs);
        stored.check_routes();
        stored.check_end(abort);
    }
}

/// By the start of a file's name.
inline auto check_as_written(std::string_view name) {
    for (const auto& [start, check] :
         std::initializer_list<std::pair<const char*, void (*)(const std::filesystem::path&)>>{
             {"any_", check_as<Any>},
             {"partitions", check_as<Partitions<Node>>},
             {"partition_table", check_as<PartitionTable<Node>>},
             {"table_", check_as<PartitionTable<Node>>},
             {"maglev", check_as<Maglev<Node>>},
             {"modulo", check_as<Modulo<Node>>},
             {"jump", check_as<Jump<Node>>},
             {"rendezvous", check_as<Rendezvous<Node>>},
             {"range_map", check_as<RangeMap<std::string, Node>>},
             {"directory_", check_as<Directory<std::string, Node, Ring<Node>>>},
             {"directory", check_as<Directory<std::string, Node>>}}) {
        if (name.starts_with(start)) return check;
    }
    return check_as<Ring<Node>>;
}

inline std::filesystem::path folder(int format) {
    return concat(TESTS_DIRECTORY "/migration/format_", format);
}

TEST_CASE("every stored migration routes alike, resumes and aborts, under any type", "[stored]") {
    std::size_t files = 0;
    for (const int format : {1, 2, 3}) {
        for (const auto& file : std::filesystem::directory_iterator(folder(format))) {
            CAPTURE(file.path().string());
            check_as_written(file.path().stem().string())(file.path());
            check_as<AsTheTool>(file.path());
            ++files;
        }
    }
    CHECK(files == 45);
}

TEST_CASE("a stored migration that fits two rules waits for the answer", "[stored]") {
    const int format = GENERATE(1, 2);
    const bool by_runs = GENERATE(true, false);
    Stored<AsTheTool> stored(folder(format) /
                             (by_runs ? "first_split.json" : "any_first_split.json"));
    const std::uint64_t version = stored.shared.read().version;
    CHECK_FAILS(numbering_in_doubt, "fits two", stored.migrator.resume());
    CHECK_FAILS(numbering_in_doubt, "fits two", stored.migrator.abort());
    CHECK_FAILS(numbering_in_doubt, "fits two", stored.check_routes());
    CHECK_FAILS(numbering_in_doubt, "wrong node",
                stored.migrator.choose_numbering(by_runs ? Numbering::pairs : Numbering::runs));
    CHECK(stored.shared.read().version == version);

    // Other versions neither answer the question nor lose it.
    stored.migrator.enrol("spare");
    CHECK(from_json_text<Layout<AsTheTool>>(to_json_text(stored.shared.read().map))
              .numbering_in_doubt());
    const auto held = stored.shared.read();
    stored.migrator.choose_numbering(by_runs ? Numbering::runs : Numbering::pairs);
    CHECK_FALSE(stored.shared.read_after(held)->map.numbering_in_doubt());
    stored.check_routes();
    stored.check_end(false);
}

TEST_CASE("a type that did not write a stored migration cannot misread it", "[stored]") {
    Stored<Ring<Node>> stored(folder(2) / "any_first_split.json");
    CHECK_FAILS(numbering_in_doubt, "wrong node", stored.migrator.resume());
    check_as<Ring<Node>>(folder(2) / "any_rings.json");
    check_as<Ring<Node>>(folder(2) / "any_rings_exact.json");
}

TEST_CASE("a router keeps a stored layout that the store still has", "[stored]") {
    const Stored<Ring<Node>> stored(folder(2) / "ring.json");
    CHECK_FALSE(stored.shared.read_after(stored.shared.read()).has_value());
}

}  // namespace test::stored_layouts
