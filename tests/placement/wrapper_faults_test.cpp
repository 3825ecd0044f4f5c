// Ordinary slips around maps and their wrappers.
#include <shardring/compat/libmemcached.hpp>
#include <shardring/compat/nginx.hpp>
#include <shardring/compat/spymemcached.hpp>
#include <shardring/compat/twemproxy.hpp>
#include <shardring/shardring.hpp>

#include "../support/check.hpp"

namespace test {

TEST_CASE("a directory has one address for each id", "[directory]") {
    Directory<std::string, Server, Ring<Server>> map(Ring<Server>{Server{"a", "old"}});
    map.assign("listed", "a");
    CHECK(map.set_members({Server{"a", "new"}}).changed.size() == 1);
    CHECK(map.locate("listed").address == "new");
    CHECK(map.locate("other").address == "new");
    map.update_fallback([](auto& ring) { ring.add(Server{"b", "b"}); });
    CHECK(map.find("a")->address == "new");
}

TEST_CASE("assigning through a base class leaves a map that can change", "[ring]") {
    Ring<std::string> ring({"a"}, {.vnodes = 2});
    static_cast<Continuum<std::string>&>(ring) = Ring<std::string>({"a", "b"}, {.vnodes = 300});
    ring.add("c");
    CHECK(ring == Ring<std::string>({"a", "b", "c"}, {.vnodes = 2}));

    Partitions<std::string> table({"a", "b"}, {.count = 4, .replicas = 2});
    static_cast<Slotted<std::string, Xxh3>&>(table) =
        Partitions<std::string>({"a", "b"}, {.count = 4096});
    CHECK_FAILS(unsupported, "replicas", table.replicas("key", 2));
}

TEST_CASE("a key that does not convert exactly is refused", "[any]") {
    const AnyDistributor<int, int> narrow = Ring<int>{1, 2, 3};
    CHECK(narrow.locate(std::int64_t{-7}) == narrow.locate(-7));
    CHECK_FAILS(bad_argument, "4294967297", narrow.locate(std::int64_t{4'294'967'297}));
    const AnyDistributor<std::tuple<std::int16_t, int>, int> compound = Ring<int>{1};
    CHECK_FAILS(bad_argument, "70000", compound.try_locate(std::tuple(70'000, 1)));
    const AnyDistributor<std::string, int> text = Ring<int>{1};
    CHECK_FAILS(bad_argument, "null", text.locate(static_cast<const char*>(nullptr)));
    STATIC_REQUIRE_FALSE(ConvertsToKey<int, std::string>);
    STATIC_REQUIRE_FALSE(ConvertsToKey<double, int>);
}

TEST_CASE("a change of order is a change", "[bucket_list]") {
    Names names = numbered("n", 12);
    Modulo<std::string> map(names);
    CHECK(map.set_members(names).empty());
    std::sort(names.begin(), names.end());
    CHECK_FAILS(bad_argument, "another order", map.set_members(names));
    names.emplace_back("new");
    const auto change = map.set_members(names);
    CHECK(change.reordered);
    CHECK_FALSE(change.empty());
    CHECK(!Ring<std::string>(numbered("n", 12)).set_members(names).reordered);
}

TEST_CASE("an edit of a copy does not compile", "[live]") {
    using Map = Ring<int>;
    const auto by_value = [](Map next) { next.add(1); };
    const auto generic_by_value = [](auto next) { next.add(1); };
    const auto by_reference = [](auto&& next) { next.add(1); };
    STATIC_REQUIRE_FALSE(EditOf<decltype(by_value), Map>);
    STATIC_REQUIRE_FALSE(EditOf<decltype(generic_by_value), Map>);
    STATIC_REQUIRE_FALSE(EditOf<void (&)(Map), Map>);
    CHECK(Live<Map>({}).update(by_reference).after->size() == 1);
}

struct FixedNode {
    const std::string name;
    const int port;
    friend const std::string& shard_id(const FixedNode& node) { return node.name; }
};

TEST_CASE("a node need not be assignable", "[ring]") {
    Ring<FixedNode> ring{FixedNode{"a", 1}, FixedNode{"b", 2}, FixedNode{"c", 3}};
    ring.remove("a");
    ring.replace({"b", 9});
    AnyDistributor<int, FixedNode> any = ring;
    any.remove("c");
    CHECK(any.locate(1).port == 9);
    CHECK(moved_ranges(AnyDistributor<int, FixedNode>(ring), any).at(0).from.name == "c");
}

TEST_CASE("moved_replicas uses the map's own spread", "[movement]") {
    const Partitions<std::string> before(
        {{"a", {.zone = "x"}}, {"b", {.zone = "x"}}, {"c", {.zone = "y"}}}, {64, 2, Spread::zones});
    auto after = before;
    after.add("d", {.zone = "y"});
    CHECK(moved_replicas(before, after, 2).size() ==
          moved_replicas(before, after, 2, Spread::zones).size());
    CHECK(moved_replicas(before, after, 2).at(0).losses == Names{"c"});
}

TEST_CASE("the ketama dialects take a user's nodes", "[compat]") {
    const std::vector<Server> nodes{
        {"one", "10.0.0.2"}, {"two", "10.0.0.1"}, {"three", "10.0.0.3"}};
    const auto address = [](const Server& node) { return compat::Server{node.address, 11211}; };
    const std::vector<compat::Server> servers{
        {"10.0.0.2", 11211}, {"10.0.0.1", 11211}, {"10.0.0.3", 11211}};
    const Names keys = numbered("key:", 300);
    const auto check_alike = [&keys](const auto& ours, const auto& named) {
        for (const std::string& key : keys)
            REQUIRE(ours.locate(key).address + ":11211" == named.locate(key));
    };
    check_alike(compat::libmemcached_over(nodes, address), compat::libmemcached(servers));
    check_alike(compat::spymemcached_over(nodes, address), compat::spymemcached(servers));
    check_alike(compat::twemproxy_over(nodes, address), compat::twemproxy(servers));
    check_alike(compat::nginx_over(nodes, address), compat::nginx(servers));
    CHECK_THAT(
        movement(compat::libmemcached_over(nodes, address), Ring<Server>(nodes), keys).fraction(),
        WithinAbs(0.67, 0.1));
    CHECK_FAILS(duplicate_node, "1 distinct", compat::libmemcached_over(nodes, [](const Server&) {
                    return compat::Server{"same"};
                }));
}

}  // namespace test
