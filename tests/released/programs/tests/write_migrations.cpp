// Stops a migration of every kind of map halfway, and stores its versions, its rows and where it
// routes each key. Built with the released headers, it wrote tests/migration/format_1.
#include <fstream>
#include <shardring/shardring.hpp>

#include "migration/memory_shards.hpp"

using namespace shardring;
using Node = std::string;

template <class D>
void write(const std::string& name, const D& before, const D& after, Replication replication = {}) {
    test::MemoryShards shards;
    const auto store = std::make_shared<test::MemoryStore>();
    const SharedMap<Layout<D>> shared(store, {.clock = shards.clock});
    const Layout<D> first(before, replication);
    shared.create(first, {"deploy", "first"});
    std::vector<std::string> keys;
    for (int i = 0; i < 120; ++i) {
        keys.push_back("k" + std::to_string(i));
        for (const Node& node : first.place(keys.back()).nodes) shards.store(node, {keys.back(), "v"});
    }
    // Some stop in the middle of a copy, and the others just after a cutover.
    std::uint64_t copied = 0;
    const auto stop = [&](const MigrationProgress& progress) {
        const bool copying = std::exchange(copied, progress.rows_copied) < progress.rows_copied;
        if (progress.checkpoint.done >= 2 &&
            (name.size() % 2 == 0 ? copying : progress.checkpoint.stage == Stage::cleaning))
            throw Error(ErrorCode::io_failure, "stopped");
    };
    try {
        Migrator<D, test::MemoryShards>(shared, shards, {.slices = 3, .batch_rows = 2, .on_progress = stop})
            .migrate([&](D& map) { map = after; }, "change");
    } catch (const Error&) {
    }
    const auto now = shared.read();
    if (now.map.plan() == nullptr) throw std::runtime_error(name + " finished");

    Json json;
    for (std::uint64_t version = 1; version <= now.version; ++version)
        json["versions"].push_back({store->read(version, Part::note), store->read(version, Part::map),
                                    store->read(version, Part::delta)});
    for (const auto& [node, shard] : shards.shards) {
        json["epochs"][node] = shard.guard.epoch;
        json["rows"][node] = Json::array();
        for (const auto& row : shard.rows) json["rows"][node].push_back(row.first);
    }
    for (const std::string& key : keys)
        json["routes"].push_back(Json::array({key, now.map.place(key).transfer, now.map.place(key).nodes}));
    std::ofstream(name + ".json") << json.dump() << '\n';
}

int main() {
    const std::vector<Member<Node>> three{{"a", {.zone = "x"}}, {"b", {.zone = "x"}}, {"c", {.zone = "y"}}};
    auto four = three;
    four.push_back({"d", {.zone = "y"}});
    const auto grow = [&](const std::string& name, auto map, Replication replication = {}) {
        map.set_members(three);
        auto grown = map;
        grown.set_members(four);
        write(name, map, grown, replication);
    };
    using Hashing = Ring<Node>;
    grow("ring", Hashing({.vnodes = 16}));
    grow("ring_copies", Hashing({.vnodes = 16}), {2, Spread::zones});
    grow("partitions", Partitions<Node>({.count = 64, .replicas = 2}), {2});
    grow("partition_table", PartitionTable<Node>({.count = 64}));
    grow("maglev", Maglev<Node>({.table_size = 67}));
    grow("modulo", Modulo<Node>());
    grow("jump", Jump<Node>());
    grow("rendezvous", Rendezvous<Node>());

    using Ranges = RangeMap<std::string, Node>;
    write("range_map", Ranges("a", {{"k2", "b"}, {"k4", "a"}, {"k6", "b"}}),
          Ranges("c", {{"k15", "b"}, {"k3", "c"}, {"k5", "a"}, {"k8", "c"}}));

    Directory<std::string, Node> listed(three);
    auto relisted = listed;
    Directory<std::string, Node, Hashing> pinned(Hashing(three, {16}));
    auto repinned = pinned;
    for (std::size_t i = 0; i < 120; ++i) {
        const std::string key = "k" + std::to_string(i);
        listed.assign(key, three[i % 3].node);
        relisted.assign(key, three[i % 2].node);
        if (i % 5 == 0) pinned.assign(key, "a");
        if (i % 4 == 0) repinned.assign(key, "b");
    }
    write("directory", listed, relisted);
    write("directory_entries", pinned, repinned);
    repinned.update_fallback([](Hashing& ring) { ring.add("d"); });
    write("directory_fallback", pinned, repinned);

    using Any = AnyDistributor<std::string, Node>;
    write<Any>("any_scheme", Modulo<Node>(three), Hashing(four, {16}));
    write<Any>("any_rings", Hashing(three, {16}), Hashing(four, {16}));
}
