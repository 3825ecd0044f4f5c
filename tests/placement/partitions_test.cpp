#include <set>

#include "../support/check.hpp"

namespace test {

TEST_CASE("partitions load 1,000 nodes evenly in 4 MiB", "[partitions][large]") {
    const Partitions<std::string> even(numbered("node-", 1000), {.count = 2'000'000});
    const auto report = share_report(even);
    CHECK(even.memory_bytes() <= 4U << 20);
    CHECK(report.relative_stddev <= 0.02);
    CHECK(report.peak_to_mean <= 1.07);
}

TEST_CASE("partitions follow weights, however far apart", "[partitions]") {
    const Partitions<std::string> mixed{"a", {"b", {.weight = 2}}, {"c", {.weight = 5}}};
    CHECK_THAT(mixed.share("a"), WithinAbs(0.125, 0.006));
    CHECK_THAT(mixed.share("c"), WithinAbs(0.625, 0.008));
    const Partitions<std::string> extreme({{"a", {.weight = 1e6}}, {"b", {.weight = 1e-6}}},
                                          {.count = 256, .replicas = 2});
    CHECK(extreme.replicas("key", 2) == Names{"a", "b"});
}

TEST_CASE("a partition's replicas are its owners as the earlier ones leave", "[partitions]") {
    Partitions<std::string> all(numbered("n", 6), {200, 3, Spread::nodes});
    all.set_weight("n1", 3);
    for (int key = 0; key < 30; ++key) {
        Names owners;
        for (Partitions<std::string> rest(all.members(), {.count = 200}); owners.size() < 3;
             rest.remove(owners.back()))
            owners.push_back(rest.locate(key));
        CHECK(all.replicas(key, 3) == owners);
    }
    CHECK_FAILS(unsupported, ".replicas = 3", all.replicas("key", 4));
    CHECK_FAILS(unsupported, "Spread::nodes", all.replicas("key", 2, Spread::zones));
    CHECK(all.fingerprint() !=
          Partitions<std::string>(all.members(), {.count = 200}).fingerprint());
}

TEST_CASE("partitions use every zone once before any twice", "[partitions]") {
    std::vector<Member<std::string>> members;
    for (int i = 0; i < 7; ++i)
        members.emplace_back(concat("n", i),
                             MemberOptions{.zone = i < 1 ? "x" : (i < 3 ? "y" : "z")});
    const Partitions<std::string> map(members,
                                      {.count = 500, .replicas = 5, .spread = Spread::zones});
    const Partitions<std::string> plain(members, {.count = 500});
    for (int key = 0; key < 1000; ++key) {
        const Names held = map.replicas(key, 5);
        REQUIRE(held[0] == plain.locate(key));
        REQUIRE(std::set(held.begin(), held.end()).size() == 5);
        REQUIRE(std::set{map.zone(held[0]), map.zone(held[1]), map.zone(held[2])}.size() == 3);
        REQUIRE(map.zone(held[3]) != map.zone(held[4]));
    }
}

TEST_CASE("a partition's arc holds exactly its hashes", "[partitions]") {
    for (const std::size_t count : {1U, 49U, 98U, 103U, 107U}) {
        const Partitions<std::string> map({"a"}, {.count = count});
        REQUIRE(map.arcs().arc_last(count - 1) == top);
        for (std::uint32_t slot = 0; slot + 1 < count; ++slot) {
            const std::uint64_t last = map.arcs().arc_last(slot);
            REQUIRE(map.arcs().slot_of(last) == slot);
            REQUIRE(map.arcs().slot_of(last + 1) == slot + 1);
        }
        CHECK(&map.owner_of(map.partition_of("key")) == &map.locate("key"));
        CHECK_FAILS(bad_argument, "no partition", map.owner_of(count));
    }
}

}  // namespace test
