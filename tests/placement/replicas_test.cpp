#include <set>

#include "../support/check.hpp"

namespace test {

template <class D>
Names replicas_at(const D& map, std::uint64_t hash, std::size_t count, Spread spread) {
    std::vector<const std::string*> room(count);
    Names names;
    for (const std::string* node : map.replicas_of_hash(hash, room, spread)) names.push_back(*node);
    return names;
}

TEST_CASE("replicas are the next distinct nodes clockwise", "[replicas]") {
    Ring<std::string> ring;
    CHECK(ring.replicas("key", 3).empty());
    ring.add_at({"a", {.zone = "east"}}, {10, 20});
    ring.add_at({"b", {.zone = "east"}}, {30});
    ring.add_at({"c", {.zone = "east"}}, {40});
    ring.add_at({"d", {.zone = "west"}}, {50});
    ring.add_at({"e", {.zone = "west"}}, {60});
    CHECK(replicas_at(ring, 5, 3, Spread::nodes) == Names{"a", "b", "c"});
    CHECK(replicas_at(ring, 55, 2, Spread::nodes) == Names{"e", "a"});
    CHECK(replicas_at(ring, 61, 9, Spread::nodes) == Names{"a", "b", "c", "d", "e"});
    CHECK(replicas_at(ring, 5, 3, Spread::zones) == Names{"a", "d", "b"});
    CHECK(replicas_at(ring, 5, 9, Spread::zones) == Names{"a", "d", "b", "e", "c"});
    CHECK(ring.replicas("key", 0).empty());
    CHECK(Ring<std::string>{"a", "b"}.replicas("key", 3, Spread::zones).size() == 2);
}

TEMPLATE_TEST_CASE("failover is the map without the unhealthy nodes", "[replicas]",
                   Ring<std::string>, Rendezvous<std::string>) {
    TestType all(numbered("n", 8));
    all.set_weight("n3", 2.5);
    TestType rest = all;
    for (const char* down : {"n1", "n4", "n5"}) rest.remove(down);
    std::size_t wrong = 0;
    for (int key = 0; key < 2000; ++key) {
        const auto* found =
            all.locate_if(key, [&rest](const std::string& node) { return rest.contains(node); });
        wrong += *found != rest.locate(key) || all.replicas(key, 2)[0] != all.locate(key) ? 1U : 0U;
    }
    CHECK(wrong == 0);

    std::size_t asked = 0;
    const auto refuse = [&asked](const std::string& /*node*/) {
        ++asked;
        return false;
    };
    CHECK(all.locate_if("key", refuse) == nullptr);
    CHECK(asked == all.size());
}

}  // namespace test
