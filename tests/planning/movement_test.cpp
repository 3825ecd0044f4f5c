#include <limits>

#include "../support/check.hpp"
#include "../support/naive_ranges.hpp"
#include "../support/naive_ring.hpp"

namespace test {

template <class Moves>
std::string list_ranges(const Moves& moves) {
    std::string text;
    for (const auto& move : moves)
        text += concat(move.first, "..", move.last, " ", move.from, ">", move.to, ";");
    return text;
}

TEST_CASE("a node takes or leaves only the arc before its point", "[movement]") {
    Ring<std::string> before;
    before.add_at("S1", {25});
    before.add_at("S2", {55});
    before.add_at("S3", {90});
    auto after = before;
    after.add_at("S4", {65});
    CHECK(list_ranges(moved_ranges(before, after)) == "56..65 S3>S4;");
    after = before;
    after.remove("S2");
    CHECK(list_ranges(moved_ranges(before, after)) == "26..55 S2>S3;");
    after = before;
    after.remove("S1");
    CHECK(list_ranges(moved_ranges(before, after)) == concat("0..25 S1>S2;91..", top, " S1>S2;"));
}

TEST_CASE("the whole space can move, as one range", "[movement]") {
    const Ring<std::string> a{"a"};
    const Ring<std::string> b{"b"};
    CHECK(list_ranges(moved_ranges(a, b)) == concat("0..", top, " a>b;"));
    CHECK(moved_fraction(a, b) == 1);
    CHECK(moved_fraction(a, a) == 0);
    CHECK(moved_ranges(Ring<std::string>(), b).empty());
    CHECK_FAILS(different_hashers, "seeds", moved_ranges(a, Ring<std::string>({"a"}, {}, Xxh3{1})));
}

TEST_CASE("from 4 nodes to 5, modulo moves 80% and the ring about 20%", "[movement]") {
    const Names keys = numbered("user:", 50'000);
    const Names four = numbered("node-", 4);
    const Names five = numbered("node-", 5);
    CHECK_THAT(movement(Modulo<std::string>(four), Modulo<std::string>(five), keys).fraction(),
               WithinAbs(0.8, 0.01));
    CHECK(moved_fraction(Modulo<std::string>(four), Modulo<std::string>(five)) == 0.8);
    CHECK(moved_fraction(Modulo<std::string>(four), Modulo<std::string>(numbered("node-", 8))) ==
          0.5);

    const Ring<std::string> before(four);
    const Ring<std::string> after(five);
    const auto moves = movement(before, after, keys);
    CHECK_THAT(moves.fraction(), WithinAbs(0.2, 0.03));
    CHECK_THAT(moves.fraction(), WithinAbs(moved_fraction(before, after), 0.01));
    CHECK_THAT(ideal_fraction(before, after), WithinAbs(0.2, 1e-12));
    REQUIRE(moves.flows.size() == 4);
    for (const auto& flow : moves.flows) CHECK(flow.to == "node-4");
    CHECK(movement(Modulo<std::string>(four), Modulo<std::string>(five), keys).between_unchanged >
          29'000);
}

TEST_CASE("a key moved exactly when its hash lies in moved_ranges", "[movement]") {
    using Hasher = Masked<std::uint32_t>;
    const Hasher hasher{GENERATE(0xffffffffU, 0xc000003fU)};
    Random random(9);
    Ring<std::string, Hasher> ring({"anchor"}, {12}, hasher);
    NaiveRing model(12, hasher);
    for (int step = 0; step < 40; ++step) {
        const auto before = ring;
        change_both(ring, model, random);
        change_both(ring, model, random);
        const auto moves = moved_ranges(before, ring);
        std::vector<std::uint32_t> probes;
        for (int key = 0; key < 200; ++key) probes.push_back(ring.hash(key));
        for (std::size_t i = 0; i < moves.size(); ++i) {
            probes.insert(probes.end(),
                          {moves[i].first - 1, moves[i].first, moves[i].last, moves[i].last + 1});
            if (i == 0) continue;
            const bool alike = moves[i - 1].from == moves[i].from && moves[i - 1].to == moves[i].to;
            REQUIRE(moves[i - 1].last + (alike ? 1 : 0) < moves[i].first);
        }
        for (const std::uint32_t hash : probes) {
            const auto move = std::find_if(moves.begin(), moves.end(), [hash](const auto& range) {
                return range.first <= hash && hash <= range.last;
            });
            const std::string& from = before.locate_hash(hash);
            const std::string& to = ring.locate_hash(hash);
            CAPTURE(step, hash);
            REQUIRE((move != moves.end()) == (from != to));
            if (from != to) REQUIRE(Names{move->from, move->to} == Names{from, to});
        }
    }
}

TEST_CASE("two range maps differ exactly in their moved ranges", "[movement]") {
    Random random(10);
    NaiveRanges ranges;
    for (int step = 0; step < 200; ++step) {
        const auto before = ranges.map();
        for (int i = 0; i < 3; ++i) ranges.change(random);
        std::string expected;
        std::string found;
        for (std::int64_t key = 0; key < 40; ++key) {
            for (const auto& move : moved_keys(before, ranges.map(), std::array{key}))
                expected += concat(key, move.from, move.to, ";");
            for (const auto& move : moved_ranges(before, ranges.map())) {
                if (KeyRange<std::int64_t>{move.start, move.end}.contains(key))
                    found += concat(key, move.from, move.to, ";");
            }
        }
        REQUIRE(found == expected);
    }
    using Map = RangeMap<std::int64_t, std::string>;
    CHECK(moved_ranges(Map{"a", {{5, "a"}}}, Map{"b", {{7, "b"}}}).size() == 1);
}

TEST_CASE("a key without an owner is counted apart", "[movement]") {
    Directory<std::string, std::string> before{"a", "b"};
    before.assign("moves", "a");
    before.assign("goes", "a");
    auto after = before;
    after.assign("moves", "b");
    after.assign("comes", "b");
    after.erase("goes");
    const auto moves = movement(before, after, Names{"moves", "goes", "comes", "never"});
    CHECK(moves.total == 4);
    CHECK(moves.moved == 1);
    CHECK(moves.unowned_before == 2);
    CHECK(moves.unowned_after == 2);
    REQUIRE(moved_ranges(before, after).size() == 1);
    CHECK(moved_ranges(before, after)[0].key == "moves");
    CHECK(movement(before, after, Names{}).fraction() == 0);

    using Pins = Directory<std::string, std::string, Ring<std::string>>;
    CHECK_FAILS(unsupported, "fallbacks",
                moved_ranges(Pins(Ring<std::string>{"a"}), Pins(Ring<std::string>{"b"})));
}

TEST_CASE("a list of moves outlives its keys", "[movement]") {
    std::string text(40, 'k');
    const auto moves = moved_keys(Ring<std::string>{"a"}, Modulo<std::string>{"b"},
                                  std::vector<std::string_view>{text});
    text.assign(40, 'x');
    CHECK(moves.at(0).key == std::string(40, 'k'));
}

TEST_CASE("the ideal is half the change in weight shares", "[movement]") {
    const Ring<std::string> before{"a", "b"};
    CHECK(ideal_fraction(before, Ring<std::string>{"a", {"b", {.weight = 3}}}) == 0.25);
    CHECK(ideal_fraction(before, Ring<std::string>()) == 0);
}

template <class D>
void check_replica_moves(const D& before, Spread spread) {
    D after = before;
    after.add("new", {.zone = "z1"});
    const auto moves = moved_replicas(before, after, 3, spread);
    REQUIRE(!moves.empty());
    for (const auto& move : moves) {
        REQUIRE(move.gains == Names{"new"});
        REQUIRE(move.losses.size() == 1);
    }
    for (int key = 0; key < 1000; ++key) {
        Names old_holders = before.replicas(key, 3, spread);
        Names new_holders = after.replicas(key, 3, spread);
        std::sort(old_holders.begin(), old_holders.end());
        const auto move =
            std::find_if(moves.begin(), moves.end(), [hash = before.hash(key)](const auto& range) {
                return range.first <= hash && hash <= range.last;
            });
        if (move != moves.end()) {
            REQUIRE(move->sources == old_holders);
            std::replace(old_holders.begin(), old_holders.end(), move->losses[0],
                         std::string("new"));
        }
        REQUIRE_THAT(old_holders, Catch::Matchers::UnorderedEquals(new_holders));
    }
}

TEST_CASE("one join changes at most one member of any replica set", "[movement]") {
    const Spread spread = GENERATE(Spread::nodes, Spread::zones);
    const int zones = GENERATE(2, 4);
    std::vector<Member<std::string>> members;
    for (int i = 0; i < 8; ++i)
        members.emplace_back(concat("n", i), MemberOptions{.zone = concat("z", i % zones)});
    check_replica_moves(Ring<std::string>(members, {20}), spread);
    check_replica_moves(Partitions<std::string>(members, {300, 3, spread}), spread);
}

}  // namespace test
