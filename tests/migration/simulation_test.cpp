#include "simulation.hpp"

#include "../support/check.hpp"

namespace test {

/// The first seed that goes wrong, with its fault; empty if none does.
template <class D, class Shards = MemoryShards>
std::string simulate(std::uint64_t first_seed, std::uint64_t count, const std::vector<D>& maps,
                     Replication replication = {}, const Shards& model = {},
                     bool incidents = false) {
    for (std::uint64_t seed = first_seed; seed < first_seed + count; ++seed) {
        Shards shards = model;
        const std::string fault =
            Simulation<D, Shards>(seed, shards, incidents).run(maps, replication);
        if (!fault.empty()) return concat("seed ", seed, ": ", fault);
    }
    return "";
}

/// A join, a replacement of the new node by a third one, and the way back.
inline std::vector<Ring<std::string>> rings_around(const Names& nodes) {
    std::vector<Ring<std::string>> rings(4, Ring<std::string>(nodes, {3}));
    rings[1].add("x");
    rings[2].add("y");
    return rings;
}

TEST_CASE("a ring migrates safely under any interleaving", "[simulation]") {
    CHECK(simulate(0, 40, rings_around({"a", "b"})) == "");
    CHECK(simulate(0, 15, rings_around({"a", "b", "c"}), {3}) == "");
    CHECK(simulate(0, 15, rings_around({"a"}), {2}) == "");
}

TEST_CASE("a ring migrates safely under thousands more", "[simulation][large]") {
    auto rings = rings_around({"a", "b"});
    rings.erase(rings.begin() + 2, rings.end());
    CHECK(simulate(100, 2000, rings) == "");
}

TEST_CASE("chunks, tenants and a change of strategy migrate safely", "[simulation]") {
    using Ranges = RangeMap<std::string, std::string>;
    CHECK(simulate<Ranges>(0, 20,
                           {Ranges("a"), Ranges("a", {{"k12", "b"}, {"k2", "a"}, {"k5", "b"}}),
                            Ranges("c", {{"k15", "b"}})}) == "");

    using Listed = Directory<std::string, std::string>;
    std::vector<Listed> directories(3, Listed{"a", "b", "c"});
    for (std::size_t key = 0; key < 24; ++key) {
        for (std::size_t i = 0; i < 3; ++i)
            directories[i].assign(concat("k", key), directories[i].nodes()[key % 4 == 0 ? i : 0]);
    }
    CHECK(simulate(0, 10, directories) == "");

    using Any = AnyDistributor<std::string, std::string>;
    PartitionTable<std::string> table({"a", "b", "c"}, {8, 2});
    const Any before = table;
    table.add("d");
    CHECK(simulate<Any>(0, 10, {before, table, Ring<std::string>({"a", "b", "c"}, {3})}, {2}) ==
          "");
    CHECK(simulate<Any>(0, 20,
                        {Modulo<std::string>{"a", "b"},
                         PartitionTable<std::string>({"a", "b", "c"}, {8}), Ranges("b")}) == "");
}

TEMPLATE_TEST_CASE("no incident destroys the last copy of a row", "[simulation][large]",
                   MemoryShards, ErasingShards) {
    const std::uint64_t seeds = 60;
    CHECK(simulate(0, seeds, rings_around({"a", "b", "c", "d"}), {3}, TestType(), true) == "");
    std::vector<Directory<std::string, std::string, Ring<std::string>>> directories;
    for (const auto& ring : rings_around({"a", "b"})) directories.emplace_back(ring);
    CHECK(simulate(0, seeds, directories, {}, TestType(), true) == "");
}

TEST_CASE("the simulation fails without the shards' checks", "[simulation]") {
    MemoryShards trusting;
    trusting.checks_versions = false;
    CHECK(simulate(0, 40, rings_around({"a", "b"}), {}, trusting) != "");
    MemoryShards unfenced;
    unfenced.checks_epochs = false;
    CHECK(simulate(0, 40, rings_around({"a", "b"}), {}, unfenced) != "");
}

}  // namespace test
