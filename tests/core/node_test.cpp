#include <limits>
#include <memory>

#include "../support/check.hpp"

namespace test {

struct ForeignNode {
    int port;
};

}  // namespace test

template <>
struct shardring::NodeTraits<test::ForeignNode> {
    static int id(const test::ForeignNode& node) { return node.port; }
};

namespace test {

TEST_CASE("a node's id is text", "[node]") {
    CHECK(node_id(-12) == "-12");
    CHECK(node_id(Server{"a", "10.0.0.1"}) == "a");
    CHECK(node_id(ForeignNode{80}) == "80");
    CHECK(node_id(std::make_shared<const Server>(Server{"b", ""})) == "b");
    CHECK_FAILS(empty_id, "null", node_id(std::shared_ptr<Server>()));
    STATIC_REQUIRE(!ShardNode<std::string_view>);
    STATIC_REQUIRE(!ShardNode<const char*>);
    CHECK(Ring<int>{1, 2}.fingerprint() == Ring<std::string>{"1", "2"}.fingerprint());
}

TEST_CASE("braces list nodes", "[node]") {
    CHECK(Ring<std::string>{"a", "b"}.size() == 2);
    CHECK(Ring<int>{3, 160}.size() == 2);
    CHECK(Ring<std::string>{"solo"}.size() == 1);
    CHECK(Ring<std::string>({"a", "b"}).size() == 2);
    CHECK(Ring<std::string>{"small", {"large", {.weight = 4}}}.positions().size() == 800);
    STATIC_REQUIRE(!std::constructible_from<Ring<int>, decltype("abc")>);
    CHECK_FAILS(bad_argument, "300", Member<std::uint8_t>(300));
}

TEST_CASE("a new address or another order moves no key", "[node]") {
    Ring<Server> ring{Server{"a", "10.0.0.1"}, Server{"b", "10.0.0.2"}};
    const auto before = ring;
    ring.replace({"a", "10.9.9.9"});
    CHECK(ring.find("a")->address == "10.9.9.9");
    CHECK(before.find("a")->address == "10.0.0.1");
    CHECK(ring == before);

    const auto change = ring.set_members({Server{"b", "10.8.8.8"}, Server{"a", "10.9.9.9"}});
    CHECK(change.changed == std::vector<Server>{{"b", "10.8.8.8"}});
    CHECK(ring.fingerprint() == before.fingerprint());
    CHECK_FAILS(unknown_node, "\"c\"", ring.replace({"c", ""}));
}

TEST_CASE("set_members reports what it did", "[node]") {
    Ring<std::string> ring{"a", "b", "c"};
    const auto change = ring.set_members({"d", {"b", {.weight = 2}}, "a"});
    CHECK(change.added == Names{"d"});
    CHECK(change.removed == Names{"c"});
    CHECK(change.changed == Names{"b"});
    CHECK(ring == Ring<std::string>{"a", {"b", {.weight = 2}}, "d"});
    CHECK(ring.set_members(ring.members()).empty());
}

TEST_CASE("a weight is rounded once, to millionths", "[node]") {
    CHECK(detail::to_millionths(0.03) == 30'000U);
    CHECK(detail::to_millionths(1.0000004) == 1'000'000U);
    CHECK(detail::to_millionths(1.0000006) == 1'000'001U);
    CHECK(detail::to_millionths(0.0078125) == 7813U);  // exactly 7812.5
    CHECK(detail::to_millionths(std::numeric_limits<double>::denorm_min()) == 1U);
    CHECK(detail::to_millionths(1e6) == 1'000'000'000'000U);
}

TEST_CASE("an id stays on one line in an error", "[node]") {
    CHECK_FAILS(unknown_node, "\"a\\x0ab\"", Ring<std::string>().remove("a\nb"));
    CHECK_FAILS(unknown_node, "xx...\"", Ring<std::string>().remove(std::string(5000, 'x')));
}

}  // namespace test
