#include <functional>
#include <set>

#include "../support/check.hpp"

namespace test {

TEST_CASE("a query reaches none, one, some or all of the nodes", "[targeting]") {
    using Key = std::int64_t;
    RangeMap<Key, std::string> map{"A", {{1000, "B"}, {5000, "C"}}};
    map.add("idle");
    CHECK(targets(map, Query<Key>().between(1000, 5000)).nodes == Names{"B"});
    CHECK(targets(map, Query<Key>().equals(7)).reach == Reach::one);
    CHECK(targets(map, Query<Key>().one_of({7, 9000})).reach == Reach::some);
    CHECK(targets(map, Query<Key>()).reach == Reach::all);
    CHECK(targets(map, Query<Key>().above(4).below(5)).reach == Reach::none);
}

TEST_CASE("an interval on a hashed field narrows nothing", "[targeting]") {
    using Key = std::tuple<Hashed, int>;
    const auto map = RangeMap<Key, std::string>::presplit(numbered("n", 4), even_splits<Key>(4));
    CHECK(targets(map, Query<Key>().equals(42)).nodes == Names{map.locate(Key{hashed(42), 0})});
    CHECK(targets(map, Query<Key>().between(42, 43)).reach == Reach::all);
    CHECK(targets(map, Query<Key>().equals<1>(5)).reach == Reach::all);
}

TEST_CASE("a field without a next value keeps its open bounds", "[targeting]") {
    using Key = std::tuple<double, int>;
    const RangeMap<Key, std::string> map{"A", {{{1.5, 0}, "B"}, {{1.5, highest}, "C"}}};
    CHECK(targets(map, Query<Key>().above(1.5)).nodes == Names{"C"});
    CHECK(targets(map, Query<Key>().at_most(1.5)).nodes == Names{"A", "B"});
}

using Triple = std::tuple<int, int, int>;

/// Adds a random condition on field I, and returns it as a predicate.
template <std::size_t I>
std::function<bool(int)> narrow(Query<Triple>& query, Random& random) {
    const int a = random.between(0, 4);
    const int b = random.between(0, 4);
    const std::size_t form = random.below(6);
    if (form == 0) query.equals<I>(a);
    if (form == 1) query.one_of<I>({a, b});
    if (form == 2) query.between<I>(a, b);
    if (form == 3) query.above<I>(a).template at_most<I>(b + 1);
    if (form == 4) query.below<I>(a);
    return [=](int x) {
        return std::array{x == a, x == a || x == b, x >= a && x<b, x> a && x <= b + 1, x < a,
                          true}[form];
    };
}

TEST_CASE("targeting equals a scan of all keys", "[targeting]") {
    Random random(11);
    const auto field = [&random]() -> FieldBound<int> {
        if (random.one_in(8)) return lowest;
        if (random.one_in(8)) return highest;
        return random.between(0, 4);
    };
    for (int round = 0; round < 40; ++round) {
        RangeMap<Triple, std::string> map("first");
        for (int i = 0; i < 12; ++i)
            map.open(Bound<Triple>::from_fields({random.between(0, 4), field(), field()}),
                     concat("n", i));
        for (int trial = 0; trial < 20; ++trial) {
            Query<Triple> query;
            const std::array allows{narrow<0>(query, random), narrow<1>(query, random),
                                    narrow<2>(query, random)};
            std::set<std::string> scanned;
            for (int code = 0; code < 343; ++code) {  // every field from -1 to 5
                const Triple key{code / 49 - 1, code / 7 % 7 - 1, code % 7 - 1};
                if (allows[0](std::get<0>(key)) && allows[1](std::get<1>(key)) &&
                    allows[2](std::get<2>(key)))
                    scanned.insert(map.locate(key));
            }
            CAPTURE(round, trial);
            REQUIRE(targets(map, query).nodes == Names(scanned.begin(), scanned.end()));
        }
    }
}

}  // namespace test
