#include <chrono>
#include <map>
#include <memory>

#include "../support/check.hpp"

namespace test::warming {

using namespace std::chrono_literals;
using Map = Ring<std::string>;
constexpr int keys = 2000;

template <HasNodes D = Map>
struct Fleet {
    explicit Fleet(const D& map)
        : balancer(map, {.warm_up = 100s, .now = [this] {
                             ++readings;
                             return time;
                         }}) {}

    void join(const Names& names) {
        balancer.update([&](D& map) {
            for (const std::string& name : names) map.add(name);
        });
    }
    void leave(const std::string& name) {
        balancer.update([&](D& map) { map.remove(name); });
    }

    Names routes() {
        Names nodes;
        for (int key = 0; key < keys; ++key) nodes.push_back(balancer.acquire(key).node());
        return nodes;
    }

    std::chrono::steady_clock::time_point time{};
    int readings = 0;
    BoundedLoads<D> balancer;
};

template <HasNodes D>
Names owners(const D& map) {
    Names nodes;
    for (int key = 0; key < keys; ++key) nodes.push_back(map.locate(key));
    return nodes;
}

inline double share(const Names& nodes, const char* prefix) {
    double found = 0;
    for (const std::string& node : nodes) found += node.starts_with(prefix) ? 1 : 0;
    return found / keys;
}

TEST_CASE("18 nodes that join 2 take their keys evenly, also under load", "[bounded_loads]") {
    Fleet<> fleet(Map(numbered("old", 2)));
    fleet.join(numbered("new", 18));
    const double full = share(owners(fleet.balancer.distributor()), "new");
    for (int step = 0; step <= 4; ++step, fleet.time += 25s) {
        CHECK_THAT(share(fleet.routes(), "new"), WithinAbs(full * step / 4, 0.03));
        std::vector<BoundedLoads<Map>::Lease> leases;
        Names loaded;
        for (int key = 0; key < keys; ++key)
            loaded.push_back(leases.emplace_back(fleet.balancer.acquire(key)).node());
        CHECK_THAT(share(loaded, "new"), WithinAbs(full * step / 4, 0.04));
    }
    const int readings = fleet.readings;
    CHECK(fleet.routes() == owners(fleet.balancer.distributor()));
    CHECK(fleet.readings == readings);
}

TEST_CASE("a key changes over once after overlapping joins", "[bounded_loads]") {
    Fleet<> fleet(Map(numbered("old", 2)));
    fleet.join(numbered("b", 4));
    fleet.time += 40s;
    Names last = fleet.routes();
    fleet.join(numbered("c", 4));
    CHECK(fleet.routes() == last);
    const Names target = owners(fleet.balancer.distributor());
    int wrong = 0;
    for (int step = 0; step < 5; ++step) {
        fleet.time += 20s;
        fleet.join({});
        const Names next = fleet.routes();
        for (std::size_t i = 0; i < next.size(); ++i)
            wrong += next[i] != last[i] && next[i] != target[i] ? 1 : 0;
        last = next;
    }
    CHECK(wrong == 0);
    CHECK(last == target);
}

TEST_CASE("keys wait only on a healthy member", "[bounded_loads]") {
    Fleet<> fleet(Map{"a", "b"});
    const Names before = fleet.routes();
    fleet.join(numbered("new", 18));
    const Map map = fleet.balancer.distributor();
    const bool removed = GENERATE(true, false);
    if (removed) fleet.leave("a");
    const auto healthy = [](const std::string& node) { return node != "a"; };
    int wrong = 0;
    for (int key = 0; key < keys; ++key) {
        const bool stays = before[static_cast<std::size_t>(key)] == "b";
        const std::string expected = stays ? "b" : *map.locate_if(key, healthy);
        wrong += fleet.balancer.try_acquire(key, healthy)->node() != expected ? 1 : 0;
    }
    CHECK(wrong == 0);

    std::vector<BoundedLoads<Map>::Lease> leases;
    for (int key = 0; key < keys; ++key)
        leases.push_back(*fleet.balancer.try_acquire(key, healthy));
    CHECK(fleet.balancer.load("b") < keys * 6 / 10);
}

TEST_CASE("first members are warm, and a node that returns is cold", "[bounded_loads]") {
    Fleet<> fleet{Map()};
    fleet.join({"a", "b"});
    CHECK(fleet.routes() == owners(fleet.balancer.distributor()));
    fleet.join({"c"});
    fleet.time += 50s;
    const std::string node = GENERATE("a", "c");
    fleet.leave(node);
    const Names without = fleet.routes();
    fleet.join({node});
    CHECK(fleet.routes() == without);
    fleet.time += 100s;
    CHECK(fleet.routes() == owners(fleet.balancer.distributor()));
}

TEST_CASE("keys move between old nodes at once", "[bounded_loads]") {
    Fleet<Maglev<std::string>> fleet{Maglev<std::string>(numbered("old", 10))};
    const Names before = fleet.routes();
    fleet.join({"new"});
    Names expected = owners(fleet.balancer.distributor());
    for (std::size_t i = 0; i < expected.size(); ++i) {
        if (expected[i] == "new") expected[i] = before[i];
    }
    CHECK(expected != before);
    CHECK(fleet.routes() == expected);
}

/// Counts its copies.
struct Counted : Map {
    std::shared_ptr<int> copies;
};

TEST_CASE("constant churn keeps few maps", "[bounded_loads]") {
    const auto copies = std::make_shared<int>();
    Fleet<Counted> fleet(Counted{Map({"a", "b"}, {.vnodes = 4}), copies});
    long most = 0;
    for (int round = 0; round < 400; ++round, fleet.time += 1s) {
        fleet.join({"c"});
        most = std::max(most, copies.use_count() - 2);
        fleet.leave("c");
    }
    CHECK(most >= 32);
    CHECK(most <= 97);
    fleet.time += 100s;
    fleet.join({});
    CHECK(copies.use_count() == 2);
}

TEST_CASE("the options are checked, and no warm-up needs no clock", "[bounded_loads]") {
    const Map map{"a"};
    CHECK_FAILS(bad_argument, "0.5", BoundedLoads<Map>(map, {.factor = 0.5}));
    CHECK_FAILS(bad_argument, "-1000", BoundedLoads<Map>(map, {.warm_up = -1s}));
    CHECK_FAILS(bad_argument, "now", BoundedLoads<Map>(map, {.now = nullptr}));
    int readings = 0;
    BoundedLoads balancer(map, {.factor = 2, .floor = 0, .now = [&] {
                                    ++readings;
                                    return std::chrono::steady_clock::time_point();
                                }});
    balancer.update([](Map& next) { next.add("b"); });
    for (int key = 0; key < 20; ++key)
        CHECK(balancer.acquire(key).node() == balancer.distributor().locate(key));
    CHECK(readings == 0);
    CHECK(BoundedLoads(map, 2, 0).acquire(1).node() == "a");
}

}  // namespace test::warming
