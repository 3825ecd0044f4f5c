#include "../support/check.hpp"

namespace test {

TEST_CASE("Maglev is even to one slot, in any order", "[maglev]") {
    Maglev<std::string> maglev(numbered("n", 30), {.table_size = 5003});
    maglev.set_weight("n7", 4);
    const std::vector<double> shares = maglev.shares();
    for (std::size_t node = 0; node < shares.size(); ++node)
        CHECK_THAT(shares[node] * 5003,
                   WithinAbs(5003 * maglev.weight(maglev.nodes()[node]) / 33, 1));
    CHECK(maglev == Maglev<std::string>(Random(3).shuffled(maglev.members()), maglev.options()));
}

TEST_CASE("a node that leaves Maglev disturbs few others", "[maglev]") {
    const Maglev<std::string> before(numbered("n", 100));
    auto after = before;
    after.remove("n50");
    CHECK(moved_fraction(before, after) > 0.01);
    CHECK(moved_fraction(before, after) < 0.02);
}

TEST_CASE("a Maglev table is prime and has room", "[maglev]") {
    CHECK_FAILS(bad_argument, "not prime", Maglev<std::string>(MaglevOptions{49}));
    CHECK_FAILS(bad_argument, "not prime", Maglev<std::string>(MaglevOptions{1}));
    CHECK_FAILS(limit_exceeded, "table_size", Maglev<std::string>(numbered("n", 8), {7}));
    CHECK(Maglev<std::string>({{"a", {.weight = 1000}}, {"b", {.weight = 0.001}}}, {7}).share("b") >
          0);
}

}  // namespace test
