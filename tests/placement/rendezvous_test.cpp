#include <cmath>

#include "../support/check.hpp"

namespace test {

TEST_CASE("the fixed-point logarithm is close and never rises", "[rendezvous]") {
    Random random(2);
    double worst = 0;
    for (int i = 0; i < 5000; ++i) {
        const std::uint64_t draw = (random.next() >> random.below(40)) | 1U;
        const double exact = 64 - std::log2(static_cast<double>(draw));
        worst = std::max(
            worst, std::abs(static_cast<double>(detail::negative_log2(draw)) / 0x1p32 - exact));
        REQUIRE(detail::negative_log2(draw - draw / 0x10000000) >= detail::negative_log2(draw));
    }
    CHECK(worst < 1e-8);
}

TEST_CASE("rendezvous loads follow the weights", "[rendezvous]") {
    const Rendezvous<std::string> map{
        {"a", {.weight = 0.5}}, {"b", {.weight = 2}}, {"c", {.weight = 7.5}}};
    const auto report = load_report(map, numbered("key:", 40'000));
    CHECK_THAT(report.nodes[0].share, WithinAbs(0.05, 0.005));
    CHECK_THAT(report.nodes[1].share, WithinAbs(0.20, 0.01));
}

TEST_CASE("the top k are the owners as the better ones leave", "[rendezvous]") {
    Rendezvous<std::string> all(numbered("n", 5));
    all.set_weight("n2", GENERATE(1.0, 3.0));
    for (int key = 0; key < 50; ++key) {
        Names owners;
        for (auto rest = all; !rest.empty(); rest.remove(owners.back()))
            owners.push_back(rest.locate(key));
        CHECK(all.replicas(key, 9) == owners);
    }
}

}  // namespace test
