#include <sstream>

#include "../support/check.hpp"

namespace test {

TEST_CASE("a report holds each load against its weight", "[load_report]") {
    const Ring<std::string> ring{"a", "b", {"c", {.weight = 2}}};
    const auto report = measured_load_report(ring, {{"a", 30}, {"b", 25}, {"c", 35}, {"a", 10}});
    CHECK(report.skewed == Names{"a", "c"});
    std::ostringstream printed;
    printed << report;
    CHECK(printed.str() ==
          "node  load   share    fair  ratio\n"
          "a       40  40.00%  25.00%  1.600  skewed\n"
          "b       25  25.00%  25.00%  1.000\n"
          "c       35  35.00%  50.00%  0.700  skewed\n"
          "relative standard deviation 38.73%, peak over mean 1.600\n");
    CHECK(measured_load_report(ring, {{"a", 40}, {"b", 25}, {"c", 35}}, {.skew_threshold = 0.5})
              .skewed == Names{"a"});
    CHECK_FAILS(unknown_node, "\"x\"", measured_load_report(ring, {{"x", 1}}));
    CHECK_FAILS(bad_argument, "\"a\" is -1", measured_load_report(ring, {{"a", -1}}));
}

TEST_CASE("an empty report divides nothing by zero", "[load_report]") {
    for (const auto& ring : {Ring<std::string>(), Ring<std::string>{"a"}}) {
        const auto report = load_report(ring, Names{});
        CHECK(report.peak_to_mean == 0);
        CHECK(report.relative_stddev == 0);
        CHECK(report.skewed.empty());
        CHECK_FALSE(mentions(report.to_string(), "nan"));
    }
}

TEST_CASE("a small zone carries more replicas", "[load_report]") {
    const Ring<std::string> ring{{"a", {.zone = "small"}}, "b", "c", "d"};
    const Names keys = numbered("key:", 1000);
    const auto report = load_report(ring, keys, {.replicas = 2, .spread = Spread::zones});
    CHECK(report.nodes[0].replica_load == 1000);
    CHECK(report.replica_peak_to_mean == 2);
    CHECK(mentions(report.to_string(), "copies"));
    CHECK_FAILS(unsupported, "no replicas",
                load_report(Modulo<std::string>{"a"}, keys, {.replicas = 2}));
}

TEST_CASE("the verdict counts copies", "[load_report]") {
    std::vector<Member<std::string>> members;
    for (int i = 0; i < 9; ++i)
        members.emplace_back(concat("n", i), MemberOptions{.zone = concat("z", i / 4)});
    const auto report = load_report(Rendezvous<std::string>(members), numbered("key:", 5000),
                                    {0.2, 3, Spread::zones});
    CHECK(std::ranges::count(report.skewed, "n8") == 1);
    CHECK_THAT(report.to_string(), Catch::Matchers::Contains("3.000 in copies"));
}

TEST_CASE("fair shares follow a range map's pins", "[load_report]") {
    const std::vector<Member<std::string>> members{{"eu1", {.zone = "eu"}},
                                                   {"eu2", {.zone = "eu"}},
                                                   {"us1", {.zone = "us"}},
                                                   {"us2", {.zone = "us"}}};
    auto map = RangeMap<int, std::string>::presplit(members, {40, 80, 90});
    map.pin({lowest, 80}, "eu");
    std::vector<int> keys(100);
    std::iota(keys.begin(), keys.end(), 0);
    CHECK(load_report(map, keys).skewed == Names{});
    map.pin({80, highest}, "us");
    CHECK(load_report(AnyDistributor<int, std::string>(map), keys).skewed == Names{});
    map.assign(90, "us1");
    CHECK(load_report(map, keys).skewed == Names{"us1", "us2"});
}

}  // namespace test
