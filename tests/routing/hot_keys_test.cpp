#include <map>
#include <set>

#include "../support/check.hpp"

namespace test {

TEST_CASE("the heaviest keys are found, with counts that bracket the truth", "[hot_keys]") {
    HotKeys<std::string> hot(32);
    std::map<std::string, std::uint64_t> truth;
    Random random(8);
    for (int i = 0; i < 20'000; ++i) {
        const std::string key =
            random.one_in(5) ? "first"
                             : (random.one_in(10) ? "second" : concat("k", random.below(5000)));
        hot.record(key);
        ++truth[key];
    }
    CHECK(hot.top(100).size() == 32);
    for (const auto& entry : hot.top(100)) {
        CHECK(entry.count - entry.error <= truth[entry.key]);
        CHECK(truth[entry.key] <= entry.count);
        CHECK(entry.error <= 20'000 / 32);
    }
    CHECK(hot.top(1)[0].key == "first");
    REQUIRE(hot.above(0.04).size() == 2);
    CHECK(hot.above(0.04)[1].key == "second");

    const std::uint64_t count = hot.top(1)[0].count;
    hot.decay();
    CHECK(hot.total() == 10'000);
    CHECK(hot.top(1)[0].count == count / 2);
    CHECK_FAILS(limit_exceeded, "overflow", hot.record("first", top));
}

TEST_CASE("a salted key spreads over the nodes", "[hot_keys]") {
    const Ring<std::string> ring(numbered("n", 8));
    const SaltedKey likes("likes", 16);
    CHECK(likes.one(17) == "likes#1");
    CHECK(group_by_owner(ring, likes.all()).size() >= 5);
    CHECK_FAILS(bad_argument, "0 sub-keys", SaltedKey("likes", 0));
}

TEST_CASE("a batch is grouped by owner, and can be put back in order", "[group_by_owner]") {
    const RangeMap<std::string, std::string> map{"A", {{"m", "B"}}};
    const auto groups = group_by_owner(map, std::vector<std::string_view>{"x", "a", "y"});
    REQUIRE(groups.size() == 2);
    CHECK(groups[0].node == "B");
    CHECK(groups[0].keys == Names{"x", "y"});
    CHECK(groups[0].indexes == std::vector<std::size_t>{0, 2});
}

TEST_CASE("merged counters keep the error bound", "[hot_keys]") {
    Random random(3);
    std::map<std::string, std::uint64_t> truth;
    HotKeys<std::string> all(16);
    for (int thread = 0; thread < 8; ++thread) {
        HotKeys<std::string> own(thread % 2 == 0 ? 16 : 24);
        for (int hit = 0; hit < 2000; ++hit) {
            const std::string key =
                random.one_in(14)
                    ? "steady"
                    : concat("key", random.one_in(3) ? thread : random.between(0, 400));
            own.record(key);
            ++truth[key];
        }
        all.merge(own);
    }
    all.record("steady", 0);
    CHECK(all.total() == 16'000);
    std::set<std::string> found;
    for (const auto& entry : all.top(16)) {
        found.insert(entry.key);
        CHECK(entry.count - entry.error <= truth[entry.key]);
        CHECK(truth[entry.key] <= entry.count);
        CHECK(entry.error <= 1000);
    }
    REQUIRE(truth["steady"] > 1000);
    CHECK(found.count("steady") == 1);
    CHECK_FAILS(bad_argument, "8 counters", all.merge(HotKeys<std::string>(8)));
}

}  // namespace test
