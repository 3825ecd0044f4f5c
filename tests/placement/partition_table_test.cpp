#include <cmath>

#include "../support/check.hpp"

namespace test {

TEST_CASE("a partition table evens itself out with the fewest moves", "[partition_table]") {
    Random random(4);
    PartitionTable<std::string> table({"n0"}, {.count = 256});
    for (int step = 0; step < 150; ++step) {
        const auto before = table;
        const std::string id = concat("n", 1 + random.below(9));
        if (table.contains(id) && random.one_in(2)) {
            table.remove(id);
        } else if (table.contains(id)) {
            table.set_weight(id, 0.5 * random.between(1, 8));
        } else {
            table.add(id);
        }

        // A node keeps at most its share rounded down, or up for as many as that leaves room for.
        std::size_t keepable = 0;
        std::size_t spare = 256;
        std::size_t above = 0;
        for (const std::string& node : table.nodes()) {
            const double share =
                256 * table.weight(node) / detail::from_millionths(table.roster().total_weight());
            const auto least = static_cast<std::size_t>(share);
            const std::size_t held = before.contains(node) ? before.partitions_of(node).size() : 0;
            REQUIRE(std::abs(static_cast<double>(table.partitions_of(node).size()) - share) < 1);
            keepable += std::min(held, least);
            spare -= least;
            above += held > least && share > std::floor(share) ? 1U : 0U;
        }
        CAPTURE(step);
        REQUIRE(std::lround(256 * (1 - moved_fraction(before, table))) ==
                static_cast<long>(keepable + std::min(spare, above)));
    }
}

TEST_CASE("doubling the partitions moves no key", "[partition_table]") {
    const PartitionTable<std::string> before(numbered("n", 7), {.count = 103});
    auto after = before;
    after.double_count();
    CHECK(after.partition_count() == 206);
    CHECK(moved_ranges(before, after).empty());
}

TEST_CASE("an explicit assignment stands until the table is evened out", "[partition_table]") {
    PartitionTable<std::string> table({"a", "b"}, {.count = 4});
    table.assign(0, "b");
    table.set_members({"b", "a"});
    CHECK(table.partitions_of("b") == std::vector<std::size_t>{0, 2, 3});
    CHECK_FAILS(unknown_node, "\"c\"", table.assign(0, "c"));
    CHECK_FAILS(bad_argument, "partition 4", table.assign(4, "a"));
    CHECK_FAILS(unknown_node, "node 2", table.assign_all(std::vector<NodeIndex>{0, 2, 0, 0}));
    CHECK_FAILS(bad_argument, "4 partitions", table.assign_all(std::vector<NodeIndex>{0, 1, 0}));
    table.rebalance();
    CHECK(table.share("a") == 0.5);
}

TEST_CASE("a table names more nodes than 16 bits can", "[partition_table]") {
    const PartitionTable<std::string> table(numbered("n", 66'000), {.count = 66'000});
    CHECK(&table.owner_of(65'999) == &table.nodes().back());
}

}  // namespace test
