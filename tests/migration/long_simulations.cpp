// Apart from the other tests, so that these alone can be optimised.
#include <shardring/placement/directory.hpp>

#include "../support/catch.hpp"
#include "simulation.hpp"

namespace test {

TEST_CASE("a ring migrates safely under thousands more", "[simulation][large]") {
    auto rings = rings_around({"a", "b"});
    rings.erase(rings.begin() + 2, rings.end());
    CHECK(simulate(100, 2000, rings) == "");
}

TEST_CASE("no incident destroys the last copy of a row", "[simulation][large]") {
    const std::uint64_t seeds = 60;
    CHECK(simulate(0, seeds, rings_around({"a", "b", "c", "d"}), {3}, MemoryShards(), true) == "");
    std::vector<Directory<std::string, std::string, Ring<std::string>>> directories;
    for (const auto& ring : rings_around({"a", "b"})) directories.emplace_back(ring);
    CHECK(simulate(0, seeds, directories, {}, MemoryShards(), true) == "");
}

}  // namespace test
