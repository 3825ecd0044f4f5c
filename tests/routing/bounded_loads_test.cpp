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
            return static_cast<double>(bounded.load(node)) <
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
        CHECK((bounded.load("a") == 1 && bounded.load("b") == 0 && bounded.in_flight() == 1));
        CHECK(bounded.distributor().size() == 2);
    }
    CHECK(lease.node() == "a");
    lease.release();
    lease.release();
    CHECK_FAILS(no_owner, "released", lease.node());
}

}  // namespace test
