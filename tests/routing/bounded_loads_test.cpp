#include <cmath>
#include <deque>

#include "../support/check.hpp"

namespace test {

using Bounded = BoundedLoads<Ring<std::string>>;

TEST_CASE("skewed traffic never takes a node past its cap", "[bounded_loads]") {
    Ring<std::string> ring(numbered("n", 10));
    ring.set_weight("n0", 3);
    Bounded bounded(ring, 1.25);
    std::vector<double> cumulative;
    for (int rank = 1; rank <= 1000; ++rank)
        cumulative.push_back((cumulative.empty() ? 0 : cumulative.back()) + std::pow(rank, -1.1));

    Random random(6);
    std::deque<Bounded::Lease> leases;
    std::size_t wrong = 0;
    std::size_t spilled = 0;
    for (int request = 0; request < 5000; ++request) {
        const double draw = static_cast<double>(random.next() >> 11) / 0x1p53 * cumulative.back();
        const auto key =
            std::lower_bound(cumulative.begin(), cumulative.end(), draw) - cumulative.begin();
        const std::string expected = *ring.locate_if(key, [&](const std::string& node) {
            return bounded.load(node) < 4 ||
                   static_cast<double>(bounded.load(node)) <
                       std::ceil(1.25 * ring.weight(node) * static_cast<double>(leases.size() + 1) /
                                 12);
        });
        leases.push_back(bounded.acquire(key));
        wrong += leases.back().node() != expected ? 1U : 0U;
        spilled += expected != ring.locate(key) ? 1U : 0U;
        if (leases.size() > 300) leases.pop_front();
    }
    CHECK(wrong == 0);
    CHECK(spilled > 100);
    leases.clear();
    CHECK(bounded.in_flight() == 0);
}

TEST_CASE("the first request is admitted, even on one point at factor 1", "[bounded_loads]") {
    Bounded bounded(Ring<std::string>({"a"}, {.vnodes = 1}), 1);
    const auto first = bounded.acquire("key");
    CHECK(bounded.acquire("key").node() == first.node());
    CHECK_FAILS(bad_argument, "0.99", Bounded(Ring<std::string>{"a"}, 0.99));
    CHECK_FAILS(no_nodes, "no node", Bounded(Ring<std::string>()).acquire("key"));
}

TEST_CASE("a lease outlasts its node and the balancer", "[bounded_loads]") {
    Bounded::Lease lease;
    {
        Bounded bounded(Ring<std::string>{"a"});
        lease = bounded.acquire("key");
        lease = bounded.acquire("key");
        bounded.update([](auto& ring) { ring.set_members({"b"}); });
        CHECK(bounded.acquire("key").node() == "b");
        bounded.update([](auto& ring) { ring.add("a"); });
        CHECK(bounded.load("a") == 1);
        CHECK(bounded.load("b") == 0);
        CHECK(bounded.in_flight() == 1);
        CHECK(bounded.distributor().size() == 2);
    }
    CHECK(lease.node() == "a");
    lease.release();
    lease.release();
    CHECK_FAILS(no_owner, "released", lease.node());
}

TEST_CASE("the cap follows the members that can take requests", "[bounded_loads]") {
    std::vector<Member<std::string>> members;
    for (int i = 0; i < 10; ++i)
        members.emplace_back(concat("n", i), MemberOptions{.zone = i < 5 ? "up" : "down"});
    Bounded bounded(Ring<std::string>(members), 1.25);
    std::vector<Bounded::Lease> leases;
    for (int key = 0; key < 1000; ++key) leases.push_back(bounded.acquire(key));
    const bool removed = GENERATE(true, false);
    if (removed) {
        bounded.update([&](Ring<std::string>& ring) {
            for (int i = 5; i < 10; ++i) ring.remove(concat("n", i));
            CHECK(bounded.load("n0") > 0);  // no deadlock
        });
    }
    for (int request = 0; request < 300; ++request) {
        auto lease = bounded.try_acquire(
            "hot", [](const std::string&, const std::string& zone) { return zone == "up"; });
        REQUIRE(lease.has_value());
        REQUIRE(lease->node() < "n5");
        leases.push_back(std::move(*lease));
    }
    const LoadSnapshot<std::string> loads = bounded.loads();
    std::uint64_t on_healthy = 0;
    std::uint64_t peak = 0;
    for (std::size_t i = 0; i < 5; ++i) {
        on_healthy += loads.nodes[i].load;
        peak = std::max(peak, loads.nodes[i].load);
    }
    CHECK(peak == (on_healthy + 3) / 4);
    CHECK(loads.in_flight == 1300);
    CHECK(loads.spills > 100);
    CHECK_FALSE(bounded.try_acquire("hot", [](const std::string&) { return false; }).has_value());
    CHECK(
        bounded.try_acquire("hot", [](const std::string& node) { return node == "n3"; })->node() ==
        "n3");
}

TEST_CASE("loads and the cap count cost", "[bounded_loads]") {
    const Ring<std::string> ring(numbered("n", 8));
    Bounded bounded(ring, 1.25, 0);
    const std::uint64_t most = GENERATE(std::uint64_t{3}, std::uint64_t{0xffffffff});
    Random random(7);
    std::vector<Bounded::Lease> leases;
    std::uint64_t total = 0;
    std::size_t wrong = 0;
    for (int request = 0; request < 500; ++request) {
        const std::uint64_t cost = random.next() % (most + 1);
        const std::string expected = *ring.locate_if("hot", [&](const std::string& node) {
            return bounded.load(node) * 32 < 5 * (total + std::max<std::uint64_t>(cost, 1));
        });
        leases.push_back(request % 2 == 0
                             ? bounded.acquire("hot", cost)
                             : *bounded.try_acquire(
                                   "hot", [](const std::string&) { return true; }, cost));
        wrong += leases.back().node() != expected ? 1U : 0U;
        total += cost;
    }
    CHECK(wrong == 0);
    CHECK_FAILS(bad_argument, "4294967296", bounded.acquire("hot", std::uint64_t{1} << 32));
    CHECK(bounded.in_flight() == total);
    leases.front() = bounded.acquire("hot", 9);
    leases.clear();
    CHECK(bounded.in_flight() == 0);
    CHECK(bounded.acquire("hot", most).node() == ring.locate("hot"));
    CHECK(bounded.acquire("hot", 0).node() == ring.locate("hot"));
}

}  // namespace test
