#include "simulation.hpp"

#include "../support/check.hpp"

namespace test {

TEST_CASE("a ring migrates safely under any interleaving", "[simulation]") {
    CHECK(simulate(0, 40, rings_around({"a", "b"})) == "");
    CHECK(simulate(0, 15, rings_around({"a", "b", "c"}), {3}) == "");
    CHECK(simulate(0, 15, rings_around({"a"}), {2}) == "");
}

TEST_CASE("a migration adds nothing to the loss of a failover at any moment", "[simulation]") {
    CHECK(simulate(0, 10, rings_around({"a", "b"}), {}, ReplicatedShards()) == "");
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

TEST_CASE("the simulation fails without the shards' checks", "[simulation]") {
    MemoryShards trusting;
    trusting.checks_versions = false;
    CHECK(simulate(0, 40, rings_around({"a", "b"}), {}, trusting) != "");
    MemoryShards unfenced;
    unfenced.checks_epochs = false;
    CHECK(simulate(0, 40, rings_around({"a", "b"}), {}, unfenced) != "");
}

}  // namespace test
