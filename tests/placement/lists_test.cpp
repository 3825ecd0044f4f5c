// Lists as service discovery gives them.
#include <map>

#include "../support/check.hpp"

namespace test::lists {

using Members = std::vector<Member<std::string>>;
using Any = AnyDistributor<std::string, std::string>;

/// `set_members` gives the error that `check_members` returns, and changes nothing.
template <class D>
bool is_refused(D& map, const Members& list, ErrorCode code, std::string_view words) {
    const D before = map;
    const std::optional<Error> error = map.check_members(list);
    return error && error->code() == code && mentions(error->what(), words) &&
           unexpected_outcome(code, words, [&] { map.set_members(list); }).empty() && map == before;
}

TEST_CASE("a list that would move keys by accident is refused", "[members]") {
    const std::string kind =
        GENERATE("ring", "partitions", "partition_table", "maglev", "rendezvous", "modulo", "jump");
    const bool numbers_nodes = kind == "modulo" || kind == "jump";
    const double weight = numbers_nodes ? 1 : 4;
    Any map = make_distributor<std::string, std::string>(kind, Members{{"a", {weight, "eu"}}, "b"});
    CAPTURE(kind);
    CHECK(is_refused(map, {"a", "b"}, ErrorCode::bad_argument, "Bare::keep"));
    if (numbers_nodes) {
        CHECK(is_refused(map, {{"a", {}}, "b", "b"}, ErrorCode::duplicate_node, "weight"));
        CHECK_FAILS(duplicate_node, "twice", make_distributor<int, int>(kind, {1, 1}));
    } else {
        CHECK(map.set_members({"a", "b", "a"}, Bare::keep).empty());
        CHECK(make_distributor<int, int>(kind, {1, 1}).size() == 1);
    }
    CHECK(is_refused(map, {{"a", {}}, "b", {"b", {.zone = "us"}}}, ErrorCode::duplicate_node,
                     "twice"));
    CHECK(is_refused(map, {}, ErrorCode::no_nodes, "clear()"));
    CHECK(is_refused(map, {{"a", {0}}, {"b", {0}}}, ErrorCode::bad_weight, "weight 0"));
    CHECK(is_refused(map, {{"a", {-1}}}, ErrorCode::bad_weight, "from 0"));
    for (const std::string id : {"c ", " c", "c\r", "c\td", "c\x7f", "\xef\xbb\xbfz", "c\xc2\xa0",
                                 "c\xe2\x80\x8b", "c\xc2\x85z"})
        CHECK(is_refused(map, {{"a", {}}, "b", id}, ErrorCode::bad_argument, "trim it"));
    CHECK(is_refused(map, {{"a", {.zone = "eu\r"}}, "b"}, ErrorCode::bad_argument, "trim it"));
    CHECK_FAILS(duplicate_node, "already", map.add("b"));
    CHECK(map.set_members({{"a", {}}, "b", "c d", "caf\xc3\xa9"}).changed == Names{"a"});
    map.clear();
    CHECK(map.empty());
}

TEST_CASE("a directory and a range map check a list too", "[members]") {
    Directory<std::string, std::string> directory{{"a", {.zone = "eu"}}, "b"};
    directory.assign("key", "b");
    CHECK(is_refused(directory, {"a", "b"}, ErrorCode::bad_argument, "Bare::keep"));
    CHECK(is_refused(directory, {{"a", {}}}, ErrorCode::node_in_use, "still holds"));
    auto ranges = RangeMap<int, std::string>::presplit(Members{"a", {"b", {0}}, "c"}, {10, 20, 30});
    CHECK(ranges.locate(15) == "c");
    CHECK(is_refused(ranges, {"a", {"b", {}}}, ErrorCode::node_in_use, "still owns"));
    ranges.set_weight("c", 0);
    const auto plan = plan_balance(ranges, std::vector<std::uint64_t>(4, 1));
    REQUIRE(plan.moves.size() == 2);
    CHECK((plan.moves[0].to == "a" && plan.moves[1].to == "a"));
}

TEST_CASE("a node of weight 0 holds what a removed one would", "[members]") {
    const Members all{{"a", {1, "x"}}, {"b", {2, "x"}}, {"c", {1, "y"}}, {"d", {1, "z"}}};
    const std::vector<Any> maps{Ring<std::string>(all),
                                Rendezvous<std::string>(all),
                                Maglev<std::string>(all, {251}),
                                Partitions<std::string>(all, {256, 4, Spread::zones}),
                                PartitionTable<std::string>(all, {256}),
                                PartitionTable<std::string>(all, {256, 4, Spread::zones})};
    for (std::size_t i = 0; i < 2 * maps.size(); ++i) {
        const std::string node = i % 2 == 0 ? "b" : "c";
        Any drained = maps[i / 2];
        Any removed = drained;
        drained.set_weight(node, 0);
        removed.remove(node);
        CAPTURE(i);
        CHECK(drained.contains(node));
        const auto not_a = [](const std::string& id) { return id != "a"; };
        for (const std::string& key : numbered("k", 100)) {
            REQUIRE(drained.locate(key) == removed.locate(key));
            REQUIRE(*drained.locate_if(key, not_a) == *removed.locate_if(key, not_a));
            if (i / 2 != 2 && i / 2 != 4)
                REQUIRE(drained.replicas(key, 4, Spread::zones) ==
                        removed.replicas(key, 4, Spread::zones));
        }
        CHECK(drained.locate_if("k", [&](const std::string& id) { return id == node; }) == nullptr);
        CHECK(load_report(drained, numbered("k", 100)).relative_stddev ==
              load_report(removed, numbered("k", 100)).relative_stddev);
    }
}

TEST_CASE("weights too light for a ring are refused, but one node can be ramped up", "[members]") {
    Members light;
    for (const std::string& id : numbered("n", 100)) light.push_back({id, {0.01}});
    Ring<std::string> ring{"a", "b"};
    CHECK(is_refused(ring, light, ErrorCode::bad_weight, "one fixed factor, such as 100"));
    CHECK(is_refused(ring, {{"a", {1e6}}}, ErrorCode::limit_exceeded, "one fixed factor"));
    for (const double weight : {0.001, 0.1, 1.0}) ring.set_members({"a", "b", {"c", {weight}}});
    CHECK(Ring<std::string>({"a", "b"}, {.vnodes = 1}).positions().size() == 2);

    light.emplace_back("stray ", MemberOptions{0.01});
    Ring<std::string> stored(unchecked(light));
    stored.add("more", {0.01});
    CHECK(stored.size() == 102);
}

TEST_CASE("copies over several zones need a spread", "[members]") {
    const Members zoned{{"a", {.zone = "x"}}, {"b", {.zone = "x"}}, {"c", {.zone = "y"}}};
    const Ring<std::string> ring(zoned);
    Directory<std::string, std::string, Ring<std::string>> listed{Ring<std::string>{"a", "b"}};
    CHECK(listed.replicas("k", 2).size() == 2);
    listed.add("vip", {.zone = "y"});
    CHECK_FAILS(bad_argument, "Spread::zones", ring.replicas("k", 2));
    CHECK_FAILS(bad_argument, "Spread::nodes", Rendezvous<std::string>(zoned).replicas("k", 2));
    CHECK_FAILS(bad_argument, "several zones", Transition<Any>(ring).replicas(std::string("k"), 2));
    CHECK_FAILS(bad_argument, "several zones", listed.replicas("k", 2));
    CHECK_FAILS(bad_argument, "several zones", load_report(ring, Names{"k"}, {.replicas = 2}));
    CHECK_FAILS(bad_argument, "several zones", moved_replicas(ring, ring, 2));
    CHECK(ring.replicas("k", 1) == Names{ring.locate("k")});
    CHECK_FAILS(bad_argument, "several zones", Partitions<std::string>(zoned, {64, 2}));
    CHECK_FAILS(bad_argument, "several zones", PartitionTable({"a"}, {64, 2}).add("b", {1, "y"}));
    const PartitionTable<std::string> table(zoned, {64, 2, Spread::zones});
    CHECK(load_report(table, numbered("k", 50), {.replicas = 2}).nodes.at(2).replica_load == 50);
}

TEST_CASE("nodes and weights may be written as they come to hand", "[members]") {
    Ring ring{"a", "b"};
    STATIC_REQUIRE(std::same_as<decltype(ring), Ring<std::string>>);
    STATIC_REQUIRE(std::same_as<decltype(Modulo{"a", "b"}), Modulo<std::string>>);
    STATIC_REQUIRE(std::same_as<decltype(Ring{ring}), Ring<std::string>>);
    ring.add("c", 2);
    CHECK(ring == Ring<std::string>(std::map<std::string, int>{{"a", 1}, {"b", 1}, {"c", 2}}));
    CHECK(ring == Ring{"a", "b", {"c", 2.0}});
    ring.add("d", {});
    CHECK(ring.weight("d") == 1);
    CHECK(Ring{1, 2}.size() == 2);
    CHECK(Ring<int>({1, 2}).size() == 2);
}

TEST_CASE("light traffic stays on its owners", "[bounded_loads]") {
    BoundedLoads balancer(Ring<std::string>(numbered("n", 10)));
    std::array<decltype(balancer)::Lease, 8> in_flight;
    for (std::size_t i = 0; i < 10'000; ++i) {
        in_flight[i % 8].release();
        in_flight[i % 8] = balancer.acquire(i);
    }
    CHECK(balancer.loads().spills < 100);
}

}  // namespace test::lists
