#include <cmath>
#include <thread>

#include "../support/check.hpp"

namespace test::real_load {

using Map = Ring<std::string>;
using Any = AnyDistributor<std::string, std::string>;

/// Key number i is asked for about 1 / i as often as the first.
inline Names skewed_requests(std::size_t count, std::uint64_t seed) {
    Random random(seed);
    Names keys;
    while (keys.size() < count)
        keys.push_back(concat(
            "k",
            static_cast<int>(
                std::pow(20'000, static_cast<double>(random.below(1 << 20)) / (1 << 20)) * 4)));
    return keys;
}

template <class D, class... Sample>
D balanced(D map, const Sample&... sample) {
    apply_plan(plan_balance(map, sample...), map);
    return map;
}

TEST_CASE("a balance on one day's requests evens out the next day's", "[balancer]") {
    const Names nodes = numbered("n", 16);
    const Any before = GENERATE(0, 1) == 0 ? Any(Map(nodes)) : Any(PartitionTable(nodes));
    const Names today = skewed_requests(30'000, 1);
    const Names tomorrow = skewed_requests(30'000, 2);
    const auto plan = plan_balance(before, today);
    const Any after = balanced(before, today);
    const double excess = load_report(before, tomorrow).peak_to_mean - 1;
    CHECK(excess > 0.2);
    CHECK(load_report(after, tomorrow).peak_to_mean - 1 < 0.45 * excess);
    CHECK_THAT(plan.moved_fraction, WithinAbs(moved_fraction(before, after), 1e-9));
    CHECK(plan.moved_fraction < 0.1);
    CHECK_THAT(plan.total, WithinAbs(30'000, 1e-3));
    CHECK(plan_balance(after, today).empty());
    const auto thrifty = plan_balance(before, today, {.budget = 0.01});
    CHECK((thrifty.moved_load > 0 && thrifty.moved_load <= 300 && thrifty.budget_ran_out));
    Any other = after;
    CHECK_FAILS(stale_map, "plan again", apply_plan(plan, other));
}

TEST_CASE("noise is not learned, and an exact list is", "[balancer]") {
    const PartitionTable table(numbered("n", 64));
    Random random(3);
    Names keys;
    while (keys.size() < 2000) keys.push_back(concat("k", random.below(100'000)));
    CHECK(share_report(balanced(table, keys)).peak_to_mean <= 1.05);
    CHECK(load_report(table, keys).peak_to_mean > 1.3);
    CHECK(load_report(balanced(table, keys, EvenOptions{Sample::complete}), keys).peak_to_mean <
          1.04);
}

TEST_CASE("a sample that says little leaves a balance alone", "[balancer]") {
    const Names day = skewed_requests(30'000, 1);
    const Map ring = balanced(Map(numbered("n", 16)), day);
    for (const std::size_t count : {1U, 10U, 100U})
        CHECK(plan_balance(ring, skewed_requests(count, 2)).empty());
    CHECK(plan_balance(ring, Names(1000, "health")).empty());

    LoadMeter<std::string> meter;
    for (const std::string& key : day) meter.record(key);
    for (int round = 0; round < 20; ++round) {
        meter.decay();
        CHECK(plan_balance(ring, meter).moved_fraction < 0.002);
    }
}

TEST_CASE("sizes of keys that do not repeat need the kind of sample", "[balancer]") {
    const Map ring{"a", "b"};
    const std::map<std::string, int> totals{{"x", 900}, {"y", 30}, {"z", 7}};
    using Entry = std::pair<const std::string, int>;
    CHECK_FAILS(bad_argument, "Sample::complete",
                plan_balance(ring, totals, &Entry::first, &Entry::second));
    CHECK(plan_balance(ring, totals, &Entry::first, &Entry::second, {Sample::requests}).empty());
}

TEST_CASE("a balanced ring is still a ring", "[balancer]") {
    const Names nodes = numbered("n", 100);
    Map plain(nodes);
    plain.set_weight("n1", 2);
    const Map ring = balanced(plain);
    CHECK(share_report(ring).peak_to_mean <= 1.021);
    CHECK(moved_fraction(plain, ring) < 0.05);
    const auto changes_only = [](const Map& before, const Map& after, const std::string& node) {
        return std::ranges::all_of(moved_ranges(before, after), [&](const auto& move) {
            return move.from == node || move.to == node;
        });
    };
    const std::string taker = ring.handed_points()[0].holder;
    const std::string giver = plain.locate_hash(ring.handed_points()[0].position);
    for (const std::string& node : {taker, giver}) {
        Map next = ring;
        next.set_weight(node, ring.weight(node) / 4);
        CHECK(changes_only(ring, next, node));
        CHECK_THAT(next.share(node) / ring.share(node), WithinAbs(0.25, 0.12));
        next.remove(node);
        CHECK(changes_only(ring, next, node));
        const Map without = next;
        next.add("new");
        CHECK(changes_only(without, next, "new"));
        next.set_members(nodes, Bare::keep);
        next.set_weight(node, ring.weight(node));
        CHECK(next == ring);
    }
    Map reset = ring;
    reset.set_handed_points({});
    CHECK(reset == plain);
}

TEST_CASE("keys that no placement can even out are named, and kept apart", "[balancer]") {
    const Map ring(numbered("n", 8));
    std::map<std::string, double> sizes;
    for (const std::string& key : numbered("k", 3000)) sizes[key] = 1;
    Names together;
    for (const auto& entry : sizes) {
        if (together.size() < 2 && ring.locate(entry.first) == "n0")
            together.push_back(entry.first);
    }
    sizes[together[0]] = 1000;
    sizes[together[1]] = 500;
    using Entry = std::pair<const std::string, double>;
    const auto plan = plan_balance(ring, sizes, &Entry::first, &Entry::second, {Sample::complete});
    REQUIRE(plan.hot_keys.size() == 1);
    CHECK((plan.hot_keys[0].key == detail::quote(together[0]) && plan.hot_keys[0].load == 1000));
    CHECK(mentions(plan.advice, "SaltedKey"));
    CHECK_THAT(plan.peak_after, WithinAbs(1000 / (4498.0 / 8), 0.021));
}

TEST_CASE("pins, zones and dedicated nodes are kept", "[balancer]") {
    auto ranges = RangeMap<int, std::string>::presplit({{"eu", {.zone = "EU"}}, "x"}, {10, 20, 30},
                                                       std::vector<NodeIndex>(4, 0));
    ranges.pin({lowest, 30}, "EU");
    const auto evened = balanced(ranges, std::vector{5, 15, 25, 35}, EvenOptions{Sample::complete});
    CHECK((evened.locate(5) == "eu" && evened.locate(25) == "eu" && evened.locate(35) == "x"));

    const PartitionTable table({{"a", {1, "x"}}, {"b", {1, "x"}}, {"c", {1, "y"}}, {"d", {1, "y"}}},
                               {64, 2, Spread::zones});
    const auto spread = balanced(table, skewed_requests(5000, 4), EvenOptions{Sample::complete, 0});
    CHECK(spread != table);
    for (const std::string& key : numbered("k", 300)) {
        const Names holders = spread.replicas(key, 2);
        REQUIRE(spread.zone(holders[0]) != spread.zone(holders[1]));
    }

    Directory<std::string, std::string, Map> listed{Map{"a", "b"}};
    listed.add("vip");
    listed.assign("star", "vip");
    for (const char* key : {"x", "y"}) listed.assign(key, "a");
    const Any moved = balanced(Any(listed), Names{"star", "star", "star", "x", "y"},
                               EvenOptions{Sample::complete});
    CHECK((moved.locate("star") == "vip" && moved.locate("x") != moved.locate("y")));
    CHECK(share_report(balanced(listed).fallback()).peak_to_mean <= 1.021);
}

TEST_CASE("a scheme without parts is refused, with the one to use", "[balancer]") {
    CHECK_FAILS(unsupported, "Ring", plan_balance(Modulo{"a", "b"}));
    for (const char* kind : {"jump", "rendezvous", "maglev", "partitions"})
        CHECK_FAILS(unsupported, "no parts to hand over",
                    plan_balance(make_distributor<std::string, std::string>(kind, {"a"})));
    CHECK_FAILS(no_nodes, "no node", plan_balance(Map()));
    CHECK(plan_balance(Map{"a", "b"}, Names()).empty());
}

TEST_CASE("a meter that threads fill balances as the requests themselves do", "[balancer]") {
    const Map ring(numbered("n", 16));
    LoadMeter<std::string> meter(1024);
    LoadMeter<std::string> other(1024);
    const auto fill = [](LoadMeter<std::string>& into, std::uint64_t seed) {
        for (const std::string& key : skewed_requests(10'000, seed)) into.record(key);
    };
    std::thread second([&] { fill(meter, 1); });
    fill(meter, 2);
    second.join();
    fill(other, 3);
    meter.merge(other);
    const Names tomorrow = skewed_requests(30'000, 9);
    CHECK(load_report(balanced(ring, meter), tomorrow).peak_to_mean - 1 <
          0.45 * (load_report(ring, tomorrow).peak_to_mean - 1));
    meter.decay();
    CHECK(meter.hot_keys().total() == 15'000);
}

}  // namespace test::real_load
