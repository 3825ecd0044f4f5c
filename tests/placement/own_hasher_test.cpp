// A user's own hasher gives right answers, or is refused.
#include <set>

#include "../support/check.hpp"
#include "../support/own_hashers.hpp"

namespace test::own_hasher {

inline Names four() { return {"a", "b", "c", "d"}; }

template <class Hasher>
void check_tables_refuse(const Hasher& hasher, std::string_view words) {
    CHECK_FAILS(bad_argument, words, Partitions(four(), {}, hasher));
    CHECK_FAILS(bad_argument, words, Maglev(four(), {}, hasher));
    CHECK_FAILS(bad_argument, words, PartitionTable<std::string, Hasher>({}, hasher).add("a"));
}

template <class Word>
void check_narrow(unsigned bits) {
    CAPTURE(bits);
    const Masked<Word> hasher{static_cast<Word>(top >> (64 - bits))};
    check_tables_refuse(hasher, concat("only ", bits, " of the ", 8 * sizeof(Word)));

    const Names keys = numbered("user:", 20'000);
    const Ring before(four(), {}, hasher);
    auto after = before;
    after.add("e");
    const double moved = movement(before, after, keys).fraction();
    const AnyDistributor<std::string, std::string> any = before;
    CHECK_THAT(moved_fraction(before, after), WithinAbs(moved, 0.01));
    CHECK(moved_fraction(any, after) == moved_fraction(before, after));
    double parts = 0;
    for (const auto& part : moved_parts(before, after)) parts += part.share;
    CHECK_THAT(parts, WithinAbs(moved, 0.01));
    for (const auto& row : load_report(before, keys).nodes)
        CHECK_THAT(before.share(row.node), WithinAbs(row.share, 0.01));

    CHECK(load_report(Modulo(four(), hasher), keys).peak_to_mean < 1.05);
    CHECK(load_report(Jump(four(), hasher), keys).peak_to_mean < 1.05);
    CHECK(load_report(Rendezvous(four(), hasher), keys).peak_to_mean < 1.05);
}

TEST_CASE("a hasher that cannot fill its type makes no table, and a ring measures it", "[hasher]") {
    check_narrow<std::uint32_t>(31);
    for (const unsigned bits : {32U, 48U, 63U}) check_narrow<std::uint64_t>(bits);
    check_tables_refuse(Masked<std::uint64_t>{0xffffffff}, "return std::uint32_t");
    const auto is_taken = [](auto hasher) { return Partitions(four(), {64}, hasher).size() == 4; };
    CHECK(is_taken(Masked<std::uint32_t>{}));
    CHECK((is_taken(Crc32{}) && is_taken(Fnv1a32{}) && is_taken(Fnv1a64{}) && is_taken(Md5{})));
}

TEST_CASE("a hasher that fills no range evenly is not measured", "[hasher]") {
    using Function = std::uint64_t (*)(std::string_view);
    const Function prime = [](std::string_view key) { return Xxh3{}(key) % 1'000'000'007; };
    const Function sign_extended = [](std::string_view key) {
        return static_cast<std::uint64_t>(static_cast<std::int32_t>(Xxh3{}(key)));
    };
    const Function times_33 = [](std::string_view key) {
        std::uint64_t hash = 5381;
        for (const char byte : key) hash = hash * 33 + static_cast<unsigned char>(byte);
        return hash;
    };
    check_tables_refuse(
        [times_33](std::string_view key) { return static_cast<std::uint32_t>(times_33(key)); },
        "numbered keys");
    for (const Function hasher : {prime, sign_extended, times_33}) {
        check_tables_refuse(hasher, "does not spread");
        const Ring before(four(), {}, hasher);
        const Ring after(Names{"a"}, {}, hasher);
        CHECK_FAILS(unsupported, "load_report", before.share("a"));
        CHECK_FAILS(unsupported, "movement", moved_fraction(before, after));
        CHECK(!moved_ranges(before, after).empty());
    }
}

TEST_CASE("a hasher that reads its key as a number is taken at its word", "[hasher]") {
    const auto number = [](std::string_view key) -> std::uint64_t {
        return std::stoull(std::string(key));
    };
    CHECK(PartitionTable(four(), {4}, number).locate("1") == "a");
    Ring<std::string, decltype(number)> before;
    before.add_at("S1", {25});
    before.add_at("S2", {55});
    auto after = before;
    after.add_at("S3", {40});
    CHECK(after.locate("30") == "S3");
    CHECK(moved_fraction(before, after) == 15 / 0x1p64);
}

TEST_CASE("a hasher that looks at a part of the key is not the hash that it wraps", "[hasher]") {
    const auto after_colon = [](std::string_view key) {
        return Xxh3{}(key.substr(key.find(':') + 1));
    };
    CHECK_FAILS(different_hashers, "hashers",
                moved_fraction(Ring(four()), Ring(four(), {}, after_colon)));

    const auto past_prefix = [](std::string_view key) { return Xxh3{}(key.substr(1).substr(1)); };
    const Ring ring(Names{"n-a", "n-b"}, {}, past_prefix);
    CHECK(moved_fraction(ring, ring) == 0);

    const auto digits = [](std::string_view key) {
        return Xxh3{}(key.substr(std::min(key.size(), key.find_first_of("0123456789"))));
    };
    CHECK_FAILS(bad_argument, "one hash", Rendezvous(four(), digits));
    CHECK_FAILS(bad_argument, "one hash", Partitions(four(), {64}, digits));
}

TEST_CASE("even splits of a hashed field stay within its hasher's values", "[hasher]") {
    using Field = HashedBy<Crc32>;
    CHECK_FAILS(bad_range, "4294967295", even_splits<Field>(4));
    CHECK(even_splits<Field>(2, {0}, {0xffffffff}).at(0) == Bound<Field>(Field{0x80000000}));
}

template <class D, class Hash>
concept TakesHash =
    requires(const D& map, Hash hash) { map.locate_hash(hash); } ||
    requires(const D& map, Hash hash) { map.try_locate_hash(hash); } ||
    requires(const D& map, Hash hash, bool (*up)(const int&)) { map.locate_hash_if(hash, up); } ||
    requires(const D& map, Hash hash, std::span<const int*> out) {
        map.replicas_of_hash(hash, out);
    };

TEST_CASE("a hash of another width is no argument", "[hasher]") {
    STATIC_REQUIRE(TakesHash<Ring<int>, std::uint64_t> &&
                   TakesHash<Ring<int, Crc32>, std::uint32_t>);
    STATIC_REQUIRE(!TakesHash<Ring<int>, std::uint32_t> &&
                   !TakesHash<Partitions<int>, std::uint32_t>);
    STATIC_REQUIRE(!TakesHash<Ring<int, Crc32>, std::uint64_t> && !TakesHash<Jump<int>, short>);
    Ring<int, Crc32> ring;
    ring.add_at(1, {42});
    ring.add_at(2, {4'000'000'000});
    CHECK(ring.locate_hash(42) == 1);
    CHECK(ring.locate_hash(4'000'000'000) == 2);
}

TEST_CASE("failover from a hash is failover from its key", "[hasher]") {
    const auto check = [](const auto& map) {
        const auto healthy = [](const std::string& node) { return node > "b"; };
        for (const std::string& key : numbered("k", 100)) {
            REQUIRE(map.locate_hash_if(map.hash(key), healthy) == map.locate_if(key, healthy));
            REQUIRE(*map.locate_hash_if(map.hash(key), healthy) > "b");
        }
    };
    check(Ring(four()));
    check(Rendezvous(four()));
    check(Maglev(four(), {251}));
    check(Modulo(four()));
}

TEST_CASE("a ring's points follow the hasher's point", "[hasher]") {
    const auto expected = [](const std::vector<std::pair<std::string, std::size_t>>& counts) {
        std::multiset<std::uint64_t> all;
        for (const auto& [id, count] : counts) {
            for (std::size_t i = 0; i < count; ++i) all.insert(Xxh3{}(concat(id, "-", i)));
        }
        return std::vector(all.begin(), all.end());
    };
    Ring<std::string, Labelled> ring({"a"}, {.vnodes = 10}, {"-"});
    ring.add("b");
    ring.set_weight("a", 2);
    CHECK(std::ranges::equal(ring.positions(), expected({{"a", 20}, {"b", 10}})));

    const Ring plain(four());
    const Ring same(four(), {}, Labelled{"#"});
    const Ring other(four(), {}, Labelled{"-"});
    CHECK(same.fingerprint() == plain.fingerprint());
    CHECK(other.fingerprint() != plain.fingerprint());
    CHECK(moved_fraction(plain, same) == 0);
    CHECK_THAT(moved_fraction(plain, other),
               WithinAbs(movement(plain, other, numbered("k", 20'000)).fraction(), 0.01));
    CHECK(Maglev(four(), {251}, Labelled{"-"}).fingerprint() ==
          Maglev(four(), {251}).fingerprint());
}

}  // namespace test::own_hasher
