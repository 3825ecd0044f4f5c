#include <limits>
#include <numeric>
#include <set>

#include "../support/check.hpp"
#include "../support/naive_ring.hpp"

namespace test {

TEST_CASE("a hash belongs to the first point at or after it", "[ring]") {
    Ring<std::string> ring;
    ring.add_at("S1", {25});
    ring.add_at("S2", {55});
    ring.add_at("S3", {90});
    CHECK(ring.locate_hash(10) == "S1");
    CHECK(ring.locate_hash(40) == "S2");
    CHECK(ring.locate_hash(55) == "S2");
    CHECK(ring.locate_hash(70) == "S3");
    CHECK(ring.locate_hash(95) == "S1");
    CHECK(ring.ranges("S1") == std::vector<HashRange<std::uint64_t>>{{0, 25}, {91, top}});
}

TEST_CASE("labels never run together", "[ring]") {
    const Ring<std::string> ring{"n1", "n11", "1n1", "n1#1"};
    CHECK(std::set(ring.positions().begin(), ring.positions().end()).size() == 640);
}

TEST_CASE("colliding points are all kept, in the order of their ids", "[ring]") {
    using Colliding = Ring<std::string, Masked<std::uint64_t>>;
    Names order{"a", "b", "c"};
    const Colliding all(order, {}, {0xff});
    do {
        Colliding ring(RingOptions{}, {0xff});
        for (const std::string& id : order) ring.add(id);
        CHECK(ring == all);
        ring.remove(order[1]);
        CHECK(ring == Colliding({order[0], order[2]}, {}, {0xff}));
    } while (std::next_permutation(order.begin(), order.end()));

    Ring<std::string> tied;
    tied.add_at("\xc3\xa9", {7});
    tied.add_at("z", {7});
    CHECK(tied.locate_hash(7) == "z");  // bytes are unsigned
    CHECK(tied.share("\xc3\xa9") == 0);
    tied.remove("z");
    CHECK(tied.share("\xc3\xa9") == 1);
}

TEST_CASE("points are vnodes times weight, rounded half up", "[ring]") {
    const auto points = [](std::size_t vnodes, double weight) {
        return Ring<std::string>({{"a", {.weight = weight}}}, {.vnodes = vnodes})
            .positions()
            .size();
    };
    CHECK(points(150, 0.03) == 5);
    CHECK(points(160, 0.001) == 1);
    CHECK(points(1, 2.49) == 2);
    CHECK(Ring<std::string>(numbered("n", 7)).positions().size() == 1120);
    CHECK(Ring<std::string>(numbered("n", 25)).positions().size() == 4000);
    CHECK(Ring<std::string>({{"a", {.weight = 1000}}, {"b", {.weight = 1000}}, "c"}, {.vnodes = 10})
              .share("c") > 0);
}

TEST_CASE("one point owns the whole space", "[ring]") {
    for (const std::uint64_t position : {std::uint64_t{0}, std::uint64_t{99}, top}) {
        Ring<std::string> ring;
        ring.add_at("a", {position});
        CHECK(ring.share("a") == 1);
        CHECK(ring.ranges("a") == std::vector<HashRange<std::uint64_t>>{{0, top}});
    }
}

TEST_CASE("explicit positions survive service discovery, and take no weight", "[ring]") {
    Ring<std::string> ring;
    ring.add_at("legacy", {90, 25});
    ring.set_members({"legacy", "new"});
    CHECK(ring.positions().size() == 162);
    CHECK_FAILS(unsupported, "legacy", ring.set_weight("legacy", 2));
    CHECK_FAILS(bad_argument, "no position", ring.add_at("none", std::vector<std::uint64_t>()));
    CHECK_FAILS(bad_argument, "0 vnodes", Ring<std::string>(RingOptions{.vnodes = 0}));
    CHECK_FAILS(bad_argument, "32 bits",
                Ring<std::string, Masked<std::uint32_t>>{{"a", {.positions = {top}}}});
    CHECK_FAILS(unsupported, "positions", Maglev<std::string>{{"a", {.positions = {1}}}});
}

TEST_CASE("shares deviate by about 1 / sqrt(vnodes)", "[ring]") {
    const Names nodes = numbered("node-", 1000);
    CHECK_THAT(share_report(Ring<std::string>(nodes, {.vnodes = 100})).relative_stddev,
               WithinAbs(0.10, 0.008));
    CHECK_THAT(share_report(Ring<std::string>(nodes, {.vnodes = 200})).relative_stddev,
               WithinAbs(0.07, 0.006));
    CHECK(Ring<std::string>(nodes).memory_bytes() <= 20U * 160'000U);
}

TEST_CASE("regular keys load the nodes as their shares say", "[ring]") {
    const Ring<std::string> ring(numbered("node-", 10));
    const std::vector<double> shares = ring.shares();
    constexpr std::uint64_t keys = 1'000'000;
    std::vector<double> by_text(10);
    std::vector<double> by_number(10);
    for (std::uint64_t i = 0; i < keys; ++i) {
        ++by_text[ring.owner_index(ring.hash("user:" + std::to_string(i + 1)))];
        ++by_number[ring.owner_index(ring.hash(i * 1024))];
    }
    for (std::size_t node = 0; node < 10; ++node) {
        // Five standard deviations of a count near 100,000.
        CHECK_THAT(by_text[node], WithinAbs(shares[node] * keys, 1500));
        CHECK_THAT(by_number[node], WithinAbs(shares[node] * keys, 1500));
    }
}

TEST_CASE("more nodes than 16 bits can name stay exact", "[ring]") {
    const Ring<std::string> ring(numbered("n", 66'000), {.vnodes = 1});
    std::size_t wrong = 0;
    for (const std::string& node : ring.nodes())
        wrong += ring.locate(node + "#0") != node ? 1U : 0U;
    // Between points, where a cell would decide alone.
    const auto positions = ring.positions();
    for (std::size_t i = 1; i < positions.size(); ++i) {
        const std::uint64_t middle = std::midpoint(positions[i], positions[i - 1]);
        wrong += ring.owner_index(middle) != ring.arcs().owners()[i] ? 1U : 0U;
    }
    CHECK(wrong == 0);
}

TEST_CASE("a node can trade its positions for as many others", "[ring]") {
    Ring<std::string> ring{{"a", {.positions = {10}}}, {"b", {.positions = {20}}}};
    ring.set_members({{"a", {.positions = {30}}}, "b"});
    CHECK(ring.locate_hash(5) == "b");
    CHECK(ring.locate_hash(25) == "a");
}

template <class Word>
void check_against_naive_ring(Masked<Word> hasher) {
    for (std::uint64_t seed = 0; seed < 4; ++seed) {
        Random random(seed);
        const std::size_t vnodes = 1 + random.below(seed == 0 ? 400 : 30);
        Ring<std::string, Masked<Word>> ring({.vnodes = vnodes}, hasher);
        NaiveRing model(vnodes, hasher);
        for (int step = 0; step < (seed == 0 ? 8 : 40); ++step) {
            const auto before = ring;
            const std::string changed = change_both(ring, model, random);
            CAPTURE(seed, step, hasher.mask);
            REQUIRE(model.agrees_with(ring));
            REQUIRE(ring ==
                    decltype(ring)(random.shuffled(ring.members()), ring.options(), hasher));
            for (const auto& move : moved_ranges(before, ring))
                REQUIRE((move.from == changed ? move.from : move.to) == changed);
        }
    }
}

TEST_CASE("after any changes the index is binary search, and the order did not matter", "[ring]") {
    check_against_naive_ring(Masked<std::uint64_t>{});
    check_against_naive_ring(Masked<std::uint64_t>{0xff});
    check_against_naive_ring(Masked<std::uint64_t>{0xf0000000000000ff, 1U << 20});
    check_against_naive_ring(Masked<std::uint64_t>{top >> 12, top << 52});
    check_against_naive_ring(Masked<std::uint32_t>{});
    check_against_naive_ring(Masked<std::uint32_t>{0x8000000f});
}

TEST_CASE("a continuum breaks ties by rank, and checks its ranks", "[ring]") {
    const Membership<std::string> members({"a", "b"}, NodeOrder::as_given);
    const std::vector<Point<std::uint64_t>> points{{5, 1}, {5, 0}};
    CHECK(Continuum<std::string>(members, points, std::vector<NodeIndex>{1, 0}).locate_hash(5) ==
          "b");
    CHECK_FAILS(unknown_node, "rank 1",
                Continuum<std::string>(members, points, std::vector<NodeIndex>{0}));
}

}  // namespace test
