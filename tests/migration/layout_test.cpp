#include <shardring/shardring.hpp>

#include "../support/check.hpp"
#include "cluster.hpp"

namespace test::layouts {

using Map = Ring<std::string>;
using Any = AnyDistributor<std::string, std::string>;
using Listed = Directory<std::string, std::string, Map>;
using Ranges = RangeMap<std::string, std::string>;

template <class D>
void check_rule(const D& before, const D& after, Numbering rule, std::size_t copies = 1) {
    CAPTURE(numbering_name(rule), copies);
    const auto typed = Layout<D>(before, {copies}).migrating_to(std::make_shared<D>(after), 2);
    const auto erased = Layout<Any>(before, {copies}).migrating_to(std::make_shared<Any>(after), 2);
    CHECK(typed.plan()->numbering() == rule);
    CHECK(to_json_text(typed) == to_json_text(erased));
    const auto loaded = from_json_text<Layout<Any>>(to_json_text(typed));
    std::set<std::uint32_t> transfers;
    for (const std::string& key : numbered("k", 300)) {
        REQUIRE(loaded.place(key).transfer == typed.place(key).transfer);
        transfers.insert(typed.place(key).transfer);
    }
    CHECK(transfers.size() > 2);
}

TEST_CASE("a layout that gets zones later must name its spread", "[plan]") {
    const auto zoned = std::make_shared<Map>(Map{"a", "b", {"c", {.zone = "eu"}}});
    const auto unnamed = from_json_text<Layout<Map>>(to_json_text(Layout(Map{"a", "b"}, {2})));
    CHECK_FAILS(bad_argument, "with_spread", unnamed.migrating_to(zoned, 1));
    const auto named = unnamed.with_spread(Spread::zones);
    CHECK_NOTHROW(ChangeRule<Layout<Map>>::check_update(unnamed, named));
    CHECK(named.migrating_to(zoned, 1).replication().spread == Spread::zones);
    CHECK_FAILS(unsupported, "one zone",
                Layout(*zoned, {2, Spread::nodes}).with_spread(Spread::zones));
}

TEST_CASE("the rule for numbering follows from the maps, whatever their type", "[plan]") {
    const Map three({"a", "b", "c"}, {8});
    const Map four({"a", "b", "c", "d"}, {8});
    Listed pinned(three);
    for (const std::string& key : numbered("k", 30)) pinned.assign(key, "a");
    for (const std::size_t copies : {1U, 2U}) {
        check_rule(three, four, Numbering::runs, copies);
        check_rule(Listed(three), pinned, Numbering::entries, copies);
        check_rule(pinned, Listed(four), Numbering::routes, copies);
    }
    check_rule(Ranges("a", {{"k2", "b"}, {"k4", "a"}}), Ranges("b"), Numbering::runs);
    check_rule(Modulo<std::string>{"a"}, Modulo<std::string>{"a", "b"}, Numbering::pairs);
    CHECK_FAILS(
        bad_argument, "does not fit",
        Layout<Map>(three).migrating_to(std::make_shared<Map>(four), 1, Numbering::entries));
    CHECK_FAILS(unsupported, "replicas",
                Layout<Any>(Partitions<std::string>({"a", "b", "c"}, {8}), {3}));
    CHECK_FAILS(unsupported, "3 copies", Layout<Any>(Modulo<std::string>{"a"}, {3}));
}

TEST_CASE("a layout's rule is part of its fingerprint", "[plan]") {
    Json json = Json::parse(
        to_json_text(Layout<Map>(Map{"a"}).migrating_to(std::make_shared<Map>(Map{"a", "b"}), 8)));
    json["migration"]["numbering"] = "pairs";
    CHECK_FAILS(bad_format, "fingerprint", from_json_text<Layout<Map>>(json.dump()));
}

TEMPLATE_TEST_CASE("a new tenant publishes a few bytes, through wrappers too", "[layout]", Listed,
                   Any) {
    Listed map(Map(numbered("n", 50), {2}));
    for (const std::string& key : numbered("tenant", 2000)) map.assign(key, "n1");
    Cluster<TestType> cluster(map, {}, 0);
    const auto published = [&](const std::string& key) {
        cluster.migrator().assign_new(key, "n2");
        CHECK(cluster.layout().place(key).nodes == Names{"n2"});
        CHECK(cluster.layout().enrolled().size() == 50);
        return cluster.store->read(cluster.store->newest(), Part::delta).size();
    };
    CHECK(published("idle") < 300);
    map.assign("idle", "n2");
    map.update_fallback([](Map& ring) { ring.add("more"); });
    cluster.migrator().begin([&](TestType& next) { next = map; }, "grow");
    CHECK(published("busy") < 600);
}

TEST_CASE("only a migration or a restore changes where a layout places keys", "[layout]") {
    Cluster<Ranges> cluster(Ranges("a", {{"key:3", "b"}}));
    const Layout<Ranges> first = cluster.layout();
    const Layout<Ranges> moved(Ranges("a", {{"key:5", "b"}}));
    for (const Layout<Ranges>& next :
         {moved, first.with_lost(Names{"a"}), first.migrating_to(moved.map(), 1).at({1})}) {
        CHECK_FAILS(unsupported, "move no rows",
                    cluster.shared.update([&](Layout<Ranges>& layout) { layout = next; }, {}));
        CHECK_FAILS(unsupported, "move no rows",
                    cluster.shared.try_publish(cluster.shared.read(), next, {}));
    }

    const Layout<Ranges> split(Ranges("a", {{"key:3", "b"}, {"key:5", "b"}}));
    cluster.shared.update([&](Layout<Ranges>& layout) { layout = split; }, {});
    CHECK(cluster.layout().map()->chunk_count() == 3);
    cluster.migrator().enrol("c");
    cluster.shared.roll_back(1, {});
    CHECK(cluster.layout().enrolled().size() == 3);
    CHECK(cluster.misplaced() == "");

    cluster.migrator().restore(moved, {}, DataLoss::accept);
    CHECK_FAILS(unsupported, "move no rows", cluster.shared.roll_back(1, {}));
}

TEST_CASE("no reason steers the migrator", "[layout]") {
    const char* reason = GENERATE("take over", "abort", "transfer 1 is cut over",
                                  "the migration is slow, so this tenant goes to a");
    Cluster<Listed> cluster{Listed(Map{"a"})};
    cluster.migrator().begin(
        [](Listed& map) { map.update_fallback([](Map& ring) { ring.add("b"); }); }, reason);
    SECTION("into deleting a last copy") {
        const std::string last = moved_keys(Map{"a"}, Map{"a", "b"}, numbered("last", 9)).at(0).key;
        cluster.shards.store("b", {last, "the only copy"});
        CHECK_FAILS(leftover_rows, last, cluster.migrator().resume());
        cluster.migrator().assign_new("newcomer", "a", reason);
        CHECK_FAILS(leftover_rows, last, cluster.migrator().resume());
    }
    SECTION("into forgetting a wiped source") {
        cluster.resume_until([](const MigrationProgress& at) { return at.rows_copied > 100; });
        cluster.migrator().assign_new("newcomer", "a", reason);
        cluster.shards.shards["a"] = {};
        CHECK_FAILS(shard_forgot, "\"a\"", cluster.migrator().resume());
    }
}

}  // namespace test::layouts
