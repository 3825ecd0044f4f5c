// Every capability over every scheme, alone and wrapped. docs/reference.md shows the same matrix.
#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <shardring/shardring.hpp>

#include "../support/check.hpp"

namespace test::capabilities {

using Any = AnyDistributor<std::string, std::string>;
using Members = std::vector<Member<std::string>>;

struct Can {
    bool replicas;
    bool fail_over;
    bool diff;
    bool fraction;
    bool diff_replicas;
};

inline Members zoned(std::size_t count) {
    Members members;
    for (std::size_t i = 0; i < count; ++i)
        members.emplace_back(concat("n", i), MemberOptions{.zone = concat("z", i % 3)});
    return members;
}

inline const Names& keys() {
    static const Names list = numbered("key:", 600);
    return list;
}

template <class D>
void check_lookups(const D& map, const Any& alone) {
    std::vector<const std::string*> owners(keys().size());
    detail::locate_many(map, keys(), std::span(owners));
    for (std::size_t i = 0; i < owners.size(); ++i) REQUIRE(*owners[i] == alone.locate(keys()[i]));
    CHECK(map.size() == 6);
    CHECK(map.zone("n4") == "z1");
    CHECK(group_by_owner(map, keys()).size() == 6);
}

template <class D>
void check_replicas(const D& map, const Any& alone, bool can) {
    if constexpr (Replicating<D, std::string>) {
        if (!can)
            return CHECK_FAILS(unsupported, concat(alone.kind(), "\" does not support replicas"),
                               map.replicas("key", 3));
        for (const std::string& key : keys()) {
            const Names held = map.replicas(key, 3, Spread::zones);
            REQUIRE(held[0] == map.locate(key));
            REQUIRE(std::set{map.zone(held[0]), map.zone(held[1]), map.zone(held[2])}.size() == 3);
            REQUIRE(held == alone.replicas(key, 3, Spread::zones));
        }
    } else {
        CHECK_FALSE(can);
    }
}

template <class D>
void check_failover(const D& map, const Any& alone, bool can) {
    if constexpr (FailsOver<D, std::string>) {
        const auto not_n0 = [](const std::string& node) { return node != "n0"; };
        if (!can)
            return CHECK_FAILS(unsupported, concat(alone.kind(), "\" does not support locate_if"),
                               map.locate_if("key", not_n0));
        std::set<std::string> heirs;
        for (const std::string& key : keys()) {
            const std::string& found = *map.locate_if(key, not_n0);
            REQUIRE(found == *alone.locate_if(key, not_n0));
            if (map.locate(key) == "n0") heirs.insert(found);
            if (map.locate(key) != "n0") REQUIRE(found == map.locate(key));
        }
        CHECK(heirs.size() >= 4);
        CHECK(heirs.count("n0") == 0);

        std::multiset<std::string> asked;
        CHECK(map.locate_if("key", [&](const std::string& node, const std::string& zone) {
            asked.insert(node + zone);
            return false;
        }) == nullptr);
        CHECK(asked == std::multiset<std::string>{"n0z0", "n1z1", "n2z2", "n3z0", "n4z1", "n5z2"});

        BoundedLoads<D> bounded(map, 1);
        std::vector<typename BoundedLoads<D>::Lease> leases;
        for (int i = 0; i < 60; ++i) leases.push_back(bounded.acquire(keys()[0]));
        for (const auto& row : bounded.loads().nodes) CHECK(row.load == 10);
    } else {
        CHECK_FALSE(can);
    }
}

template <class Parts>
auto part_holding(const Parts& parts, const std::string& key) {
    return std::find_if(parts.begin(), parts.end(), [&key, hash = Xxh3{}(key)](const auto& part) {
        if constexpr (std::same_as<decltype(part.start), Bound<std::string>>) {
            if (part.kind == PartKind::keys)
                return KeyRange<std::string>{part.start, part.end}.contains(key);
        }
        return part.first <= hash && hash <= part.last;
    });
}

template <class D>
void check_diffs(const D& before, const D& after, Can can) {
    if (can.diff) {
        const auto parts = moved_parts(before, after);
        for (const std::string& key : keys()) {
            const auto part = part_holding(parts, key);
            REQUIRE((part != parts.end() ? part->to : before.locate(key)) == after.locate(key));
        }
    } else {
        CHECK_FAILS(unsupported, "moved_ranges", moved_parts(before, after));
    }
    if constexpr (requires { moved_fraction(before, after); }) {
        if (!can.fraction)
            CHECK_FAILS(unsupported, "moved_fraction", moved_fraction(before, after));
        if (can.fraction)
            CHECK_THAT(moved_fraction(before, after),
                       WithinAbs(movement(before, after, keys()).fraction(), 0.05));
    } else {
        CHECK_FALSE(can.fraction);
    }
    if constexpr (requires { moved_replicas(before, after, 3); }) {
        if (!can.diff_replicas)
            return CHECK_FAILS(unsupported, "replicas", moved_replicas(before, after, 3));
        const auto moves = moved_replicas(before, after, 3, Spread::zones);
        REQUIRE_FALSE(moves.empty());
        for (const auto& move : moves) REQUIRE(move.sources.size() == 3);
    } else {
        CHECK_FALSE(can.diff_replicas);
    }
}

template <class D>
void check_all(const D& before, const D& after, const Any& alone, Can can) {
    check_lookups(before, alone);
    check_replicas(before, alone, can.replicas);
    check_failover(before, alone, can.fail_over);
    check_diffs(before, after, can);
}

template <class D>
void check_wrapped(const D& before, const D& after, Can can) {
    using Listed = Directory<std::string, std::string, Any>;
    CAPTURE(D::kind);
    check_all(before, after, before, can);
    check_all<Any>(before, after, before, can);
    check_all(Listed(before), Listed(after), before, can);
    check_all(Transition<Any>(before), Transition<Any>(after), before, can);
    check_all<Any>(Transition(Listed(before)), Transition(Listed(after)), before, can);
}

template <class D>
void check_scheme(D map, Can can) {
    map.set_members(zoned(6));
    Any grown = map;
    CHECK(grown.set_members(zoned(7)).added == Names{"n6"});
    CHECK(*grown.find("n6") == "n6");
    CHECK(grown.find("n7") == nullptr);
    check_wrapped(map, *grown.target<D>(), can);
}

TEST_CASE("each hash scheme has its capabilities, alone and wrapped", "[contract]") {
    check_scheme(Ring<std::string>({.vnodes = 40}), {true, true, true, true, true});
    check_scheme(Partitions<std::string>({256, 3, Spread::zones}), {true, true, true, true, true});
    check_scheme(PartitionTable<std::string>({256, 3, Spread::zones}),
                 {true, true, true, true, true});
    check_scheme(Maglev<std::string>({251}), {false, true, true, true, false});
    check_scheme(Rendezvous<std::string>(), {true, true, false, false, false});
    check_scheme(Modulo<std::string>(), {false, true, false, true, false});
    check_scheme(Jump<std::string>(), {false, true, false, false, false});
}

TEST_CASE("a range map has its capabilities, alone and wrapped", "[contract]") {
    const auto before = RangeMap<std::string, std::string>::presplit(
        zoned(6), {"key:15", "key:2", "key:3", "key:4", "key:5"});
    auto after = before;
    after.assign_range({"key:25", "key:35"}, "n6");
    check_wrapped(before, after, {false, false, true, false, false});
}

TEST_CASE("a listed key starts at its listed node", "[contract]") {
    using Listed = Directory<std::string, std::string, Ring<std::string>>;
    const Ring<std::string> ring(zoned(6), {40});
    Listed before(ring);
    check_all(before, Listed(Ring<std::string>(zoned(7), {40})), ring,
              {true, true, true, true, true});
    before.add("vip", {.zone = "z0"});
    for (std::size_t i = 0; i < 50; ++i) before.assign(keys()[i], i % 2 == 0 ? "vip" : "n1");
    for (std::size_t i = 0; i < 50; ++i) {
        const std::string& key = keys()[i];
        const Names held = Any(before).replicas(key, 3, Spread::zones);
        REQUIRE(held[0] == before.locate(key));
        REQUIRE(std::set{before.zone(held[0]), before.zone(held[1]), before.zone(held[2])}.size() ==
                3);
        const auto others = [&](const std::string& node) { return node != held[0]; };
        REQUIRE(*before.locate_if(key, others) == *ring.locate_if(key, others));
    }

    Listed after = before;
    after.update_fallback([](auto& fallback) { fallback.add("n6"); });
    after.assign(keys()[0], "n2");
    const auto parts = moved_ranges(Any(before), Any(after));
    CHECK(parts.size() == moved_ranges(ring, after.fallback()).size() + 1);
    CHECK(parts.back().key == keys()[0]);
    CHECK(Names{parts.back().from, parts.back().to} == Names{"vip", "n2"});

    Directory<std::string, std::string> alone{"a", "b"};
    CHECK_FAILS(unsupported, "directory", alone.replicas("key", 2));
    CHECK_FAILS(unsupported, "locate_if",
                alone.locate_if("key", [](const std::string&) { return true; }));
    CHECK(moved_ranges(Any(alone), Any(alone)).empty());
}

TEST_CASE("a scheme is made from its saved name", "[contract]") {
    for (const char* kind :
         {"ring", "modulo", "jump", "rendezvous", "maglev", "partitions", "partition_table"})
        CHECK(make_distributor<std::string, std::string>(kind, {"a", "b"}).kind() == kind);
    CHECK(make_distributor<std::string, std::string>("ring", zoned(3)) ==
          Ring<std::string>(zoned(3)));
    CHECK_FAILS(bad_argument, "the names are ring, modulo",
                make_distributor<int, int>("Ring", {1}));
}

}  // namespace test::capabilities
