#include "../support/check.hpp"
#include "costs.hpp"

namespace test {

TEST_CASE("a migration reads each stored row at most five times, and none in a freeze",
          "[migrator]") {
    for (const CostCase& measured : cost_cases()) {
        const Cost cost = measured.measure(1, 3000);
        CAPTURE(measured.name);
        CHECK(cost.read_over_stored <= 5);
        CHECK(cost.read_frozen == 0);
        CHECK(cost.misplaced == "");
    }
}

TEST_CASE("a wrapped ring has the plan of the bare one", "[plan]") {
    using Map = Ring<std::string>;
    const Map before(numbered("n", 20));
    const Map after(numbered("n", 21));
    const auto transfers = []<class D>(const D& from, const D& to, std::size_t copies, bool exact) {
        const auto layout = Layout<D>(from, {copies})
                                .migrating_to(std::make_shared<D>(to), 1,
                                              exact ? Numbering::exact : Numbering::by_type);
        const std::string text = to_json_text(layout);
        CHECK(Json::parse(text)["format"] == (exact ? 2 : 1));
        return from_json_text<Layout<D>>(text).plan()->transfers().size();
    };
    using Any = AnyDistributor<std::string, std::string>;
    using Listed = Directory<std::string, std::string, Map>;
    CHECK(transfers(Any(before), Any(after), 1, false) == 400);
    CHECK(transfers(Listed(before), Listed(after), 1, false) == 400);
    for (const std::size_t copies : {1U, 3U}) {
        CHECK(transfers(Any(before), Any(after), copies, true) ==
              transfers(before, after, copies, true));
        CHECK(transfers(Listed(before), Listed(after), copies, true) ==
              transfers(before, after, copies, true));
    }
    CHECK_FAILS(unsupported, "replicas",
                Layout<Any>(Partitions<std::string>({"a", "b", "c"}, {8}), {3}));
    CHECK_FAILS(unsupported, "3 copies", Layout<Any>(Modulo<std::string>{"a"}, {3}));
}

/// Finds rows by their arcs, as the hash of a key would be indexed.
struct SeekingShards : MemoryShards {
    RowPage scan(const std::string& node, std::uint64_t epoch,
                 const Selection<Ring<std::string>>& selection, const std::string& /*cursor*/,
                 std::size_t /*limit*/) {
        RowPage page;
        for (const auto& [key, row] : enter(node, epoch).rows) {
            for (const auto& arc : selection.transfer.parts) {
                if (arc.first <= Xxh3{}(key) && Xxh3{}(key) <= arc.last) page.rows.push_back(row);
            }
        }
        return page;
    }
};

struct FilteringShards : MemoryShards {
    RowPage scan(const std::string& node, std::uint64_t epoch,
                 const Selection<Ring<std::string>>& selection, const std::string& cursor,
                 std::size_t limit) {
        return MemoryShards::scan(node, epoch, selection, cursor, limit);
    }
};

TEST_CASE("only a storage that seeks gets several slices", "[plan]") {
    using Map = Ring<std::string>;
    const auto join = [](Map& map) { map.add("c"); };
    CHECK(Cluster<Map, SeekingShards>(Map{"a", "b"}).migrator().preview(join).slices() == 8);
    CHECK(Cluster<Map, FilteringShards>(Map{"a", "b"}).migrator().preview(join).slices() == 1);
}

}  // namespace test
