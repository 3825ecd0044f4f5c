#include "../support/check.hpp"
#include "costs.hpp"

namespace test {

TEST_CASE("a migration reads each stored row only a few times, and none in a freeze",
          "[migrator]") {
    // With one copy and with three. The sources are read to count, copy, compare, clean and audit.
    // Each further wave reads them again, and several copies are compared before and after.
    const std::map<std::string, std::pair<double, double>> most{
        {"join a ring of 3", {5.4, 8.2}},
        {"leave a ring of 4", {4.6, 9.4}},
        {"join a ring of 30", {5.2, 10.7}},
        {"leave a ring of 31", {4.2, 12}},
        {"join a directory over a ring of 30", {5.2, 10.7}},
        {"double 8 nodes", {5.7, 20.5}},
        {"modulo to ring on 8", {9.5, 0}}};
    const std::size_t copies = GENERATE(1U, 3U);
    for (const CostCase& measured : cost_cases()) {
        if (copies > 1 && !measured.replicates) continue;
        const Cost cost = measured.measure(copies, 3000 / copies);
        CAPTURE(measured.name, copies);
        const auto [with_one, with_three] = most.at(measured.name);
        CHECK(cost.read_over_stored <= (copies == 1 ? with_one : with_three));
        CHECK(cost.read_frozen == 0);
        CHECK(cost.misplaced == "");
    }
}

}  // namespace test
