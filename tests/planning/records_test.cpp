// Sizes, and the questions that people ask before they choose.
#include <cmath>

#include "../support/check.hpp"

namespace test::records {

using Map = Ring<std::string>;

struct Object {
    std::string name;
    int bytes;
};

inline std::vector<Object> objects() {
    std::vector<Object> list;
    for (const std::string& name : numbered("k", 2000))
        list.push_back({name, static_cast<int>(list.size() % 97)});
    return list;
}

TEST_CASE("sizes add up as a plain loop adds them", "[movement]") {
    const Map before{"a", "b", "c"};
    const Map after{"b", "c", "d"};
    std::map<std::string, std::array<double, 2>> loads;
    std::map<std::pair<std::string, std::string>, double> flows;
    double moved = 0;
    for (const Object& object : objects()) {
        const std::pair owners(before.locate(object.name), after.locate(object.name));
        loads[owners.first][0] += object.bytes;
        loads[owners.second][1] += object.bytes;
        flows[owners] += object.bytes;
        moved += owners.first != owners.second ? object.bytes : 0;
    }
    const auto moves = movement(before, after, objects(), &Object::name, &Object::bytes);
    CHECK(moves.moved_size == moved);
    CHECK(moves.moved == movement(before, after, numbered("k", 2000)).moved);
    for (const auto& flow : moves.flows) CHECK(flow.size == flows[{flow.from, flow.to}]);
    REQUIRE(moves.loads.size() == 4);
    for (const auto& load : moves.loads)
        CHECK(std::array{load.size_before, load.size_after} == loads[load.node]);
    for (const auto& row : load_report(after, objects(), &Object::name, &Object::bytes).nodes)
        CHECK(row.load == loads[row.node][1]);
    for (const auto& move : moved_keys(before, after, objects(), &Object::name, &Object::bytes))
        moved -= move.size;
    CHECK(moved == 0);
    CHECK_FAILS(
        bad_argument, "size is -1",
        movement(before, after, objects(), &Object::name, [](const Object&) { return -1; }));
    STATIC_REQUIRE(!KeysOf<std::map<std::string, int>, Map>);
    STATIC_REQUIRE(KeysOf<std::vector<std::pair<std::string, int>>, Map>);
}

TEST_CASE("weights that are scaled alike leave the nodes unchanged", "[movement]") {
    const Map before{"a", {"b", {2}}, "c"};
    const Map after{{"a", {1.0 / 3}}, {"b", {2.0 / 3}}, {"c", {1.0 / 3}}, {"d", {1.0 / 3}}};
    const auto moves = movement(before, after, numbered("k", 2000));
    CHECK(moves.between_unchanged > 0);
    CHECK(moves.between_unchanged == moves.moved - moves.loads[3].after);
    CHECK(movement(Map{"a", "b"}, Map{"a", {"b", {2}}}, numbered("k", 2000)).between_unchanged ==
          0);
}

TEST_CASE("a loss on a ring leaves the loads that a removal leaves", "[load_report]") {
    const Map ring{{"a", {1, "x"}}, {"b", {2, "x"}}, {"c", {1, "y"}}, {"d", {3, "z"}}};
    const auto report = loss_report(ring, objects(), &Object::name, &Object::bytes);
    REQUIRE((report.nodes.size() == 4 && report.zones.size() == 3));
    for (const auto* losses : {&report.nodes, &report.zones}) {
        CHECK(std::ranges::is_sorted(*losses, std::greater{}, &Loss<std::string>::ratio));
        for (const auto& loss : *losses) {
            Map rest = ring;
            for (const std::string& node : ring.nodes()) {
                if (node == loss.lost || ring.zone(node) == loss.lost) rest.remove(node);
            }
            const auto rows = load_report(rest, objects(), &Object::name, &Object::bytes).nodes;
            const auto fullest = std::ranges::max(rows, {}, &NodeLoad<std::string>::ratio);
            CHECK((loss.fullest == fullest.node && loss.load == fullest.load));
        }
    }
    const auto alone = loss_report(Map{"a"}, Names{"k"});
    CHECK((!alone.nodes.at(0).fullest && alone.nodes[0].lost_load == 1 && alone.zones.empty()));
}

TEST_CASE("more vnodes even a ring out, and changing them moves keys", "[load_report]") {
    const auto choices = compare_vnodes(Map(numbered("n", 10)), {10, 160, 640});
    CHECK(choices[0].relative_stddev > 2 * choices[2].relative_stddev);
    CHECK(choices[1].moved_fraction == 0);
    CHECK(std::abs(choices[2].moved_fraction - 0.675) < 0.05);
}

}  // namespace test::records
