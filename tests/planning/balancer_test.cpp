#include <numeric>
#include <set>

#include "../support/check.hpp"

namespace test {

using Cluster = RangeMap<std::int64_t, std::string>;
using Sizes = std::vector<std::uint64_t>;

/// Chunk i starts at i.
inline Cluster cluster_of(const std::vector<Member<std::string>>& members,
                          const std::vector<NodeIndex>& owners) {
    return Cluster::presplit(
        members, even_splits<std::int64_t>(owners.size(), 0, std::ssize(owners) - 1), owners);
}

TEST_CASE("an oversized chunk splits at medians, unless it is one key", "[auto_split]") {
    const Cluster map{"a", {{100, "a"}, {200, "a"}, {300, "a"}}};
    const auto plan =
        plan_splits(map, Sizes{400, 100, 300, 101},
                    {1, 2, 3, 4, 5, 6, 7, 8, 150, 160, 210, 250, 250, 250}, {.limit = 100});
    CHECK(plan.splits == std::vector<Bound<std::int64_t>>{3, 5, 7, 250});
    CHECK(plan.jumbo == std::vector<KeyRange<std::int64_t>>{{250, 300}});
    CHECK(plan.undersampled == std::vector<KeyRange<std::int64_t>>{{300, highest}});
    CHECK(plan_splits(Cluster("a"), Sizes{default_chunk_bytes}, {1, 2}).splits.empty());
    CHECK_FAILS(bad_argument, "4 chunks", plan_splits(map, Sizes{1}, {}));
}

TEST_CASE("the balancer drains, then repairs zones, then evens out", "[balancer]") {
    Cluster map = cluster_of({"old", {"eu", {.zone = "EU"}}, "us", "idle"}, {2, 2, 2, 2, 2, 2, 0});
    map.pin({1, 2}, "EU");
    const Sizes sizes(7, 100);
    const auto reasons = [&](std::uint64_t budget) {
        std::vector<MoveReason> found;
        for (const auto& move :
             plan_balance(map, sizes, {.threshold = 0, .budget = budget, .leaving = {"old"}}).moves)
            found.push_back(move.reason);
        std::sort(found.begin(), found.end());
        return found;
    };
    CHECK(reasons(199) == std::vector{MoveReason::drain});
    CHECK(reasons(200) == std::vector{MoveReason::drain, MoveReason::zone});
    CHECK(reasons(300) == std::vector{MoveReason::drain, MoveReason::zone, MoveReason::balance});

    const auto short_plan = plan_balance(map, sizes, {.budget = 100, .leaving = {"old"}});
    CHECK(short_plan.budget_ran_out);
    CHECK(short_plan.stuck == std::vector<KeyRange<std::int64_t>>{{1, 2}});
    CHECK_FAILS(bad_zone, "\"EU\"", plan_balance(map, sizes, {.leaving = {"eu"}}));
    CHECK_FAILS(no_nodes, "every node",
                plan_balance(map, sizes, {.leaving = {"old", "eu", "us", "idle"}}));

    const auto plan = plan_balance(map, sizes, {.threshold = 0, .leaving = {"old"}});
    apply_plan(plan, map);
    map.remove("old");
    CHECK(map.locate(1) == "eu");
}

TEST_CASE("the balancer respects its threshold, jumbo chunks and a changed map", "[balancer]") {
    Cluster map = cluster_of({"a", "b"}, {0, 0, 0, 0});
    const Sizes sizes(4, 100);
    CHECK(plan_balance(map, sizes, {.threshold = 400}).empty());
    CHECK(plan_balance(map, sizes, {.threshold = 399}).moves.size() == 1);
    CHECK(plan_balance(map, sizes, {.threshold = 0, .jumbo = {{lowest, 3}}}).moves.size() == 1);
    CHECK_FAILS(limit_exceeded, "64 bits", plan_balance(map, Sizes(4, top / 2)));

    const auto plan = plan_balance(map, sizes, {.threshold = 0});
    map.assign(plan.moves.back().range.start, "b");
    const Cluster before = map;
    CHECK_FAILS(stale_map, "plan again", apply_plan(plan, map));
    CHECK(map == before);
}

TEST_CASE("old measurements do not make the balancer swing back", "[balancer]") {
    const Cluster map = cluster_of({"a", "b"}, {0, 0, 0, 0});
    const Sizes sizes(4, 100);
    const auto running = plan_balance(map, sizes, {.threshold = 0}).moves;
    REQUIRE(running.size() == 2);
    CHECK(plan_balance(map, sizes, {.threshold = 0, .running = running}).empty());
    const auto rest = plan_balance(map, sizes, {.threshold = 0, .running = {running[0]}});
    REQUIRE(rest.moves.size() == 1);
    CHECK(rest.moves[0].round == 1);
}

struct RandomCluster {
    explicit RandomCluster(Random& random) {
        std::vector<Member<std::string>> members;
        for (int i = random.between(2, 12); i > 0; --i)
            members.emplace_back(
                concat("n", i),
                MemberOptions{static_cast<double>(random.between(1, 3)), concat("z", i % 2)});
        std::vector<NodeIndex> owners;
        for (int i = random.between(20, 300); i > 0; --i) {
            owners.push_back(
                static_cast<NodeIndex>(random.below(1 + random.below(members.size()))));
            sizes.push_back(random.below(1001));
        }
        map = cluster_of(members, owners);
    }

    /// What lies above the nodes' fair shares.
    [[nodiscard]] double excess() const {
        std::vector<std::pair<std::string, double>> loads;
        for (std::size_t chunk = 0; chunk < sizes.size(); ++chunk)
            loads.emplace_back(map.nodes()[map.chunk_owner(chunk)], sizes[chunk]);
        const auto report = measured_load_report(map, loads);
        double sum = 0;
        for (const auto& row : report.nodes)
            sum += std::max(0.0, row.load - row.fair_share * report.total);
        return sum;
    }

    Cluster map;
    Sizes sizes;
};

TEST_CASE("one plan evens a cluster out, and moves little more than it must", "[balancer]") {
    for (std::uint64_t seed = 0; seed < 150; ++seed) {
        Random random(seed);
        RandomCluster cluster(random);
        const std::uint64_t threshold = seed % 2 * 1000;
        const auto plan = plan_balance(cluster.map, cluster.sizes, {.threshold = threshold});
        const double slack = 1000.0 * static_cast<double>(cluster.map.size());
        std::set<std::pair<std::size_t, std::string>> busy;
        for (const auto& move : plan.moves)
            busy.insert({{move.round, move.from}, {move.round, move.to}});
        CAPTURE(seed);
        REQUIRE(busy.size() == 2 * plan.moves.size());
        REQUIRE(static_cast<double>(plan.bytes) <= 1.1 * cluster.excess() + slack);
        apply_plan(plan, cluster.map);
        REQUIRE(cluster.excess() <= slack);
        REQUIRE(plan_balance(cluster.map, cluster.sizes, {.threshold = threshold}).empty());
    }
}

TEST_CASE("with a budget and zones, repeated planning ends and never returns to a map",
          "[balancer]") {
    for (std::uint64_t seed = 0; seed < 30; ++seed) {
        Random random(seed);
        RandomCluster cluster(random);
        cluster.map.pin({3, 12}, "z1");
        std::set<std::uint64_t> seen;
        for (bool done = false; !done;) {
            const auto plan =
                plan_balance(cluster.map, cluster.sizes, {.threshold = 0, .budget = 8000});
            CAPTURE(seed);
            REQUIRE(seen.insert(cluster.map.fingerprint()).second);
            REQUIRE(plan.bytes <= 8000);
            apply_plan(plan, cluster.map);
            done = plan.empty();
        }
        for (int key = 3; key < 12; ++key)
            REQUIRE(cluster.map.zone(cluster.map.locate(key)) == "z1");
    }
}

TEST_CASE("a very light node does not stop the balancer", "[balancer]") {
    auto map = RangeMap<std::int64_t, std::string>::presplit(
        {{"a"}, {"b"}, {"c", {.weight = 0.001}}, {"d"}}, even_splits<std::int64_t>(100),
        std::vector<NodeIndex>(100, 0));
    apply_plan(plan_balance(map, std::vector<std::uint64_t>(100, 64), {.threshold = 0}), map);
    std::array<int, 4> held{};
    for (std::size_t chunk = 0; chunk < 100; ++chunk) ++held[map.chunk_owner(chunk)];
    std::sort(held.begin(), held.end());
    CHECK(held == std::array{0, 33, 33, 34});
}

TEST_CASE("a plan that a new pin forbids is stale", "[balancer]") {
    auto map = RangeMap<std::int64_t, std::string>::presplit(
        {{"eu", {.zone = "EU"}}, {"us", {.zone = "US"}}}, {1, 2, 3}, std::vector<NodeIndex>(4, 0));
    const auto plan = plan_balance(map, std::vector<std::uint64_t>(4, 64), {.threshold = 0});
    map.pin({lowest, highest}, "EU");
    CHECK_FAILS(stale_map, "plan again", apply_plan(plan, map));
}

}  // namespace test
