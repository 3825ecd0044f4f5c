#include "../support/check.hpp"

namespace test::own_part {

using Arcs = std::vector<HashRange<std::uint64_t>>;

TEST_CASE("a node gains and loses exactly the hashes whose owner it becomes or was", "[movement]") {
    const Ring<std::string> none;
    auto first = none;
    first.add_at("a", {25, 90});
    auto second = first;
    second.add_at("b", {55, 65});
    CHECK(gains_and_losses(none, first, "a").gained == Arcs{{0, top}});
    CHECK(gains_and_losses(first, none, "a").lost == Arcs{{0, top}});
    CHECK(gains_and_losses(first, second, "a").lost == Arcs{{26, 65}});
    CHECK(gains_and_losses(first, second, "a").gained.empty());
    CHECK(gains_and_losses(first, second, "b").gained == Arcs{{26, 65}});
    CHECK(gains_and_losses(first, second, "stranger").lost.empty());
    CHECK(gains_and_losses(none, none, "a").gained.empty());
    CHECK(gains_and_losses(none, Ring({"a"}, {}, Xxh3{1}), "a").gained == Arcs{{0, top}});
    CHECK_FAILS(different_hashers, "seeds", gains_and_losses(first, Ring({"a"}, {}, Xxh3{1}), "a"));
}

TEST_CASE("gains and losses agree with lookups, from one scheme to another", "[movement]") {
    const Ring before(numbered("n", 4));
    const PartitionTable after(numbered("n", 5), {64});
    for (const std::string& node : after.nodes()) {
        const auto own = gains_and_losses(before, after, node);
        for (const std::string& key : numbered("k", 200)) {
            const auto has = [&](const auto& range) { return range.contains(before.hash(key)); };
            const bool had = before.locate(key) == node;
            const bool gets = after.locate(key) == node;
            REQUIRE(std::ranges::any_of(own.gained, has) == (gets && !had));
            REQUIRE(std::ranges::any_of(own.lost, has) == (had && !gets));
        }
    }
}

TEST_CASE("range maps and wrappers have gains and losses too", "[movement]") {
    using Ranges = RangeMap<int, std::string>;
    const Ranges before{"a", {{10, "b"}, {20, "b"}}};
    CHECK(gains_and_losses(Ranges(), before, "b").gained ==
          std::vector<KeyRange<int>>{{10, highest}});
    auto after = before;
    after.assign(20, "a");
    CHECK(gains_and_losses(before, after, "b").lost == std::vector<KeyRange<int>>{{20, highest}});

    using Listed = Directory<std::string, std::string, Ring<std::string>>;
    Listed listed{Ring<std::string>{"a"}};
    listed.add("vip");
    listed.assign("star", "vip");
    const AnyDistributor<std::string, std::string> any = listed;
    const auto arcs = gains_and_losses(Listed(), any, "a").gained;
    REQUIRE(arcs.size() == 1);
    CHECK(arcs[0].last == top);
    const auto entries = gains_and_losses(listed, Listed(), "vip").lost;
    REQUIRE(entries.size() == 1);
    CHECK(entries[0].key == "star");
}

TEST_CASE("moved partitions are those whose owners differ", "[movement]") {
    const PartitionTable before({"w1", "w2", "w3"}, {.count = 12});
    auto after = before;
    after.add("w4");
    const auto moves = moved_partitions(before, after);
    CHECK(moves.size() == 3);
    for (const auto& move : moves) {
        CHECK(move.from == before.owner_of(move.partition));
        CHECK(move.to == "w4");
    }
    const PartitionTable<std::string> empty(PartitionTableOptions{.count = 12});
    CHECK(moved_partitions(empty, after).empty());
    CHECK_FAILS(no_nodes, "no node", empty.owner_of(0));
    CHECK_FAILS(different_hashers, "seeds",
                moved_partitions(before, PartitionTable({"w1"}, {12}, Xxh3{1})));
    after.double_count();
    CHECK_FAILS(bad_argument, "12 and 24", moved_partitions(before, after));
}

}  // namespace test::own_part
