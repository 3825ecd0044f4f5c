#include <chrono>
#include <limits>

#include "../support/check.hpp"
#include "../support/naive_ranges.hpp"

namespace test {

using Chunks = RangeMap<std::int64_t, std::string>;
using RegionKey = std::tuple<std::string, std::int64_t>;

TEST_CASE("a chunk includes its start and not its end", "[range_map]") {
    Chunks chunks{"A", {{1000, "B"}, {5000, "C"}}};
    CHECK(chunks.locate(std::numeric_limits<std::int64_t>::min()) == "A");
    CHECK(chunks.locate(999) == "A");
    CHECK(chunks.locate(1000) == "B");
    CHECK(chunks.locate(top) == "C");  // compared by value, not wrapped to -1
    CHECK(chunks.nodes_between(500, 2000) == Names{"A", "B"});
    CHECK(chunks.nodes_between(500, 1000) == Names{"A"});
    CHECK(chunks.nodes_between(700, 700).empty());

    const Chunks before = chunks;
    chunks.split(3000);
    CHECK(moved_ranges(before, chunks).empty());
    CHECK(chunks.fingerprint() != before.fingerprint());
    chunks.assign(3000, "D");
    CHECK(chunks.nodes_between(lowest, highest) == Names{"A", "B", "D", "C"});
    CHECK(chunks.chunks()[2].range == KeyRange<std::int64_t>{3000, 5000});
}

TEST_CASE("a range map refuses what would lose keys", "[range_map]") {
    const Chunks before{"A", {{1000, "B"}}};
    Chunks chunks = before;
    CHECK_FAILS(bad_range, "must rise", Chunks{"A", {{5, "B"}, {5, "C"}}});
    CHECK_FAILS(node_in_use, "[1000, highest)", chunks.remove("B"));
    CHECK_FAILS(bad_range, "differ in owner", chunks.merge(1000));
    CHECK_FAILS(bad_range, "no two chunks meet at 7", chunks.merge(7));
    CHECK_FAILS(bad_range, "is empty", chunks.assign_range({9, 9}, "new"));
    CHECK_FAILS(bad_range, "ends before", chunks.nodes_between(9, 1));
    CHECK_FAILS(bad_range, "does not fit", chunks.split(top));
    CHECK_FAILS(bad_argument, "no chunk 2", chunks.chunk_range(2));
    CHECK_FAILS(no_nodes, "no node", Chunks().locate(1));
    CHECK_FAILS(no_nodes, "no node to give chunks to", Chunks::presplit(Names{}, {1}));
    CHECK_FAILS(bad_argument, "1 owners",
                Chunks::presplit(Names{"a"}, {1}, std::vector<NodeIndex>{0}));
    CHECK_FAILS(unknown_node, "node 1",
                Chunks::presplit(Names{"a"}, {}, std::vector<NodeIndex>{1}));
    CHECK_FAILS(bad_range, "NaN", Bound<double>(std::numeric_limits<double>::quiet_NaN()));
    CHECK(chunks == before);
}

TEST_CASE("text keys are ordered as unsigned bytes", "[range_map]") {
    const RangeMap<std::string, std::string> map{"A", {{"m", "B"}, {"\x80", "C"}}};
    CHECK(map.locate("") == "A");
    CHECK(map.locate(std::string_view("zebra")) == "B");
    CHECK(map.locate("\xc3\xa9") == "C");
}

TEST_CASE("zones pin a region between its lowest and highest key", "[range_map]") {
    RangeMap<RegionKey, std::string> map({"us-1", {.zone = "US"}});
    const KeyRange<RegionKey> europe{{"EU", lowest}, {"EU", highest}};
    CHECK_FAILS(bad_zone, "no node", map.pin(europe, "EU"));
    map.add("eu-1", {.zone = "EU"});
    map.pin(europe, "EU");
    map.pin(europe, "EU");
    CHECK(map.chunk_zone(map.chunk_of(RegionKey{"EU", std::numeric_limits<std::int64_t>::max()})) ==
          "EU");
    CHECK(map.chunk_zone(map.chunk_of(RegionKey{"EU ", 0})).empty());
    CHECK_FAILS(bad_zone, "overlaps", map.pin({{"EU", 5}, {"FR"}}, "US"));
    CHECK_FAILS(bad_zone, "no node", map.remove("eu-1"));
    CHECK_FAILS(bad_zone, "without a name", map.pin({{"X"}, {"Y"}}, ""));
    CHECK_FAILS(bad_range, "owner or zone", map.merge(europe.start));
    CHECK(map.chunk_count() == 3);
    map.pin({europe.end, highest}, "US");  // ranges may touch
    map.pin({lowest, europe.start}, "US");
    map.unpin(europe);
    CHECK_FAILS(bad_zone, "not pinned", map.unpin(europe));
}

TEST_CASE("a time series opens its next period and retires its oldest", "[range_map]") {
    using namespace std::chrono;
    const auto day = [](int number) { return sys_seconds(days(number)); };
    RangeMap<sys_seconds, std::string> series("a");
    for (int today = 1; today <= 20; ++today) {
        series.open(day(today + 1), today % 2 == 0 ? "a" : "b");
        series.retire_before(day(today - 2));
    }
    CHECK(series.chunk_count() == 5);
    CHECK(series.locate(day(21) - seconds(1)) == "b");
    CHECK(series.locate(day(21)) == "a");
    CHECK(series.try_locate(day(18)) != nullptr);
    CHECK_FAILS(no_owner, "retired", series.locate(day(18) - seconds(1)));
}

TEST_CASE("refining the key moves nothing", "[range_map]") {
    RangeMap<std::string, std::string> map({"A", {.zone = "z"}}, {{"m", "B"}});
    map.pin({"c", "f"}, "z");
    auto refined = map.refine<std::int64_t>();
    for (const char* key : {"", "c", "l", "m", "z"})
        CHECK(refined.locate(RegionKey{key, std::numeric_limits<std::int64_t>::min()}) ==
              map.locate(key));
    CHECK(refined.zone_ranges()[0].range.to_string() == R"([("c", lowest), ("f", lowest)))");
    refined.open({"m", 100}, "C");
    CHECK(refined.locate(std::tuple("m", 99)) == "B");
}

TEST_CASE("even splits differ by at most one value", "[range_map]") {
    for (const std::size_t parts : {1U, 2U, 49U, 98U, 103U, 107U}) {
        std::vector<std::uint64_t> sizes_less_one;
        std::uint64_t start = std::uint64_t{1} << 63;
        for (const auto& split : even_splits<std::int64_t>(parts)) {
            const auto next = static_cast<std::uint64_t>(*std::get<0>(split.fields()).value());
            sizes_less_one.push_back(next - std::exchange(start, next) - 1);
        }
        sizes_less_one.push_back((top >> 1) - start);
        std::sort(sizes_less_one.begin(), sizes_less_one.end());
        CHECK(sizes_less_one.size() == parts);
        CHECK(sizes_less_one.back() - sizes_less_one.front() <= 1);
    }
    CHECK(even_splits<Hashed>(2)[0] == Bound<Hashed>(Hashed{std::uint64_t{1} << 63}));
    CHECK(even_splits<std::int64_t>(3, 0, 8) == std::vector<Bound<std::int64_t>>{3, 6});
    CHECK_FAILS(bad_range, "fewer than 10", even_splits<std::int64_t>(10, 0, 8));
}

TEST_CASE("quantile splits keep equal keys together", "[range_map]") {
    using Bounds = std::vector<Bound<std::int64_t>>;
    CHECK(quantile_splits<std::int64_t>(std::vector{8, 1, 7, 2, 6, 3, 5, 4}, 4) == Bounds{3, 5, 7});
    CHECK(quantile_splits<std::int64_t>(std::vector{1, 1, 1, 1, 1, 1, 5, 9}, 4) == Bounds{5});
    CHECK_FAILS(bad_argument, "empty sample", quantile_splits<std::int64_t>(std::vector<int>(), 4));
}

TEST_CASE("a lookup among many chunks is upper_bound", "[range_map]") {
    for (const std::int64_t count : {1, 2, 3, 2047, 2049, 10'001}) {
        const Chunks map = Chunks::presplit(
            Names{"a"},
            even_splits<std::int64_t>(static_cast<std::size_t>(count), 0, 2 * count - 1));
        for (std::int64_t key = 0; key < 2 * count; ++key)
            REQUIRE(map.chunk_of(key) == static_cast<std::size_t>(key / 2));
    }
}

TEST_CASE("no sequence of operations leaves a gap, an overlap or a wrong owner", "[range_map]") {
    for (std::uint64_t seed = 0; seed < 20; ++seed) {
        Random random(seed);
        NaiveRanges ranges;
        for (int step = 0; step < 100; ++step) {
            ranges.change(random);
            CAPTURE(seed, step);
            REQUIRE(ranges.agree());
        }
    }
}

}  // namespace test
