#include "../support/check.hpp"

namespace test {

TEST_CASE("modulo keeps the order given", "[modulo]") {
    Modulo<std::string> modulo{"d", "a", "c"};
    modulo.add("b");
    CHECK(modulo.locate_hash(0) == "d");
    CHECK(modulo.locate_hash(top) == "b");
    modulo.remove("a");
    CHECK(modulo.locate_hash(4) == "c");
    CHECK(modulo != Modulo<std::string>{"b", "c", "d"});
    CHECK_FAILS(bad_weight, "no weights", modulo.set_weight("d", 2));
}

TEST_CASE("jump gives the answers of the paper's formula", "[jump]") {
    const auto paper = [](std::uint64_t key, std::int64_t buckets) {
        std::int64_t bucket = -1;
        for (std::int64_t next = 0; next < buckets;) {
            bucket = next;
            key = key * 2862933555777941757 + 1;
            next = static_cast<std::int64_t>(static_cast<double>(bucket + 1) *
                                             (0x1p31 / static_cast<double>((key >> 33) + 1)));
        }
        return bucket;
    };
    Random random(1);
    std::size_t wrong = 0;
    for (const int buckets : {1, 2, 7, 1000}) {
        const Jump<std::string> jump(numbered("n", static_cast<std::size_t>(buckets)));
        for (int i = 0; i < 5000; ++i) {
            const std::uint64_t hash = random.next();
            wrong += jump.owner_index(hash) != paper(hash, buckets) ? 1U : 0U;
        }
    }
    CHECK(wrong == 0);
}

TEST_CASE("in jump only the last node joins or leaves", "[jump]") {
    const Jump<std::string> before{"a", "b", "c"};
    auto after = before;
    CHECK_FAILS(unsupported, "only the last node (\"c\")", after.remove("a"));
    CHECK_FAILS(unsupported, "\"b\"", after.set_members({"a", "c", "b"}));
    after.add("d");
    const auto moves = movement(before, after, numbered("key:", 20'000));
    CHECK(moves.between_unchanged == 0);
    CHECK_THAT(moves.fraction(), WithinAbs(0.25, 0.015));
    after.remove("d");
    CHECK(after == before);
}

}  // namespace test
