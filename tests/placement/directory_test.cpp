#include <map>

#include "../support/check.hpp"

namespace test {

using Tenants = Directory<std::string, std::string>;
using Pinned = Directory<std::string, std::string, Ring<std::string>>;

TEST_CASE("an error shows a compound key field by field", "[directory]") {
    const Directory<std::tuple<std::string, int>, std::string> tenants{"a"};
    CHECK_FAILS(no_owner, R"(("EU", -7))", tenants.locate({"EU", -7}));
}

TEST_CASE("a directory knows only its listed keys and nodes", "[directory]") {
    Tenants tenants{"shard-1", "shard-7"};
    tenants.assign("zeta", "shard-7");
    tenants.assign("acme", "shard-7");
    CHECK(tenants.locate("acme") == "shard-7");
    CHECK(tenants.keys_of("shard-7") == Names{"acme", "zeta"});
    CHECK(tenants.entries().front() == std::pair<std::string, std::string>("acme", "shard-7"));
    CHECK_FAILS(unknown_node, "shard-77", tenants.assign("acme", "shard-77"));
    CHECK_FAILS(no_owner, "\"nobody\"", tenants.locate("nobody"));
    CHECK_FAILS(node_in_use, "still holds", tenants.remove("shard-7"));
    CHECK(tenants.erase("acme"));
    CHECK_FALSE(tenants.erase("acme"));
    CHECK(tenants.try_locate("acme") == nullptr);
    CHECK(tenants.memory_bytes() > Tenants().memory_bytes());
}

TEST_CASE("a hot key gets a node of its own, and the rest stay on the ring", "[directory]") {
    const Ring<std::string> ring{"a", "b"};
    Pinned pinned{ring};
    pinned.add("vip");
    pinned.assign("key:7", "vip");
    const auto moves = moved_keys(ring, pinned, numbered("key:", 500));
    REQUIRE(moves.size() == 1);
    CHECK(moves[0].to == "vip");
    CHECK(pinned.locate(tagged("{key:7}:cart")) == "vip");

    CHECK_FAILS(node_in_use, "update_fallback", pinned.remove("a"));
    CHECK_FAILS(node_in_use, "update_fallback", pinned.replace("a"));
    pinned.assign("held", "b");
    CHECK_FAILS(node_in_use, "\"held\"",
                pinned.update_fallback([](auto& next) { next.remove("b"); }));
    CHECK(pinned.fallback() == ring);
    pinned.update_fallback([](auto& next) { next.set_members({"b", "c"}); });
    CHECK(Names(pinned.nodes().begin(), pinned.nodes().end()) == Names{"b", "c", "vip"});
}

TEST_CASE("a directory and its copies follow a std::map", "[directory]") {
    Random random(5);
    Tenants tenants{"n0"};
    std::map<std::string, std::string> model;
    for (int round = 0; round < 12; ++round) {
        const Tenants copy = tenants;
        const auto copied_model = model;
        tenants.add(concat("m", 20 - round));
        for (int step = 0; step < 4000; ++step) {
            const std::string key = concat("k", random.below(12'000));
            if (random.one_in(3)) {
                tenants.erase(key);
                model.erase(key);
            } else {
                tenants.assign(key, model[key] = random.pick(tenants.nodes()));
            }
        }
        const auto holds = [](const Tenants& map,
                              const std::map<std::string, std::string>& expected) {
            return map.entry_count() == expected.size() &&
                   std::all_of(expected.begin(), expected.end(), [&](const auto& entry) {
                       return map.locate(entry.first) == entry.second;
                   });
        };
        REQUIRE(holds(tenants, model));
        REQUIRE(holds(copy, copied_model));
    }
    Tenants rebuilt(tenants.members());
    for (const auto& entry : model) rebuilt.assign(entry.first, entry.second);
    CHECK(rebuilt == tenants);
    CHECK(rebuilt.fingerprint() == tenants.fingerprint());
    rebuilt.erase(model.begin()->first);
    CHECK(rebuilt.differing_keys(tenants) == Names{model.begin()->first});
}

}  // namespace test
