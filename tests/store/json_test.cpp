#include <shardring/store/json.hpp>

#include "../../examples/support/process.hpp"
#include "../../examples/support/scratch.hpp"
#include "../support/check.hpp"
#include "../support/hidden_library.hpp"

namespace test {

using AnyMap = AnyDistributor<std::string, std::string>;
using Readings = RangeMap<std::tuple<Hashed, std::chrono::sys_seconds>, int>;

inline std::string format_1(const std::string& name) {
    return concat(TESTS_DIRECTORY, "/store/format_1/", name);
}

/// The maps in format_1/, with ids and keys that are awkward in JSON. Neither may ever change.
inline std::map<std::string, AnyMap> maps_of_each_kind() {
    const auto plain = unchecked<std::string>({"b\"\n", "a", "\xff\xfe"});
    const auto weighted =
        unchecked<std::string>({{"b\"\n", {0.03, "eu"}}, {"a", {2, "\xe9"}}, "\xff\xfe"});
    Ring<std::string> ring(weighted, {40}, Xxh3{top});
    ring.add_at("tokens", {0, top - 1});
    PartitionTable<std::string> table(weighted, {8});
    table.assign(0, "b\"\n");
    RangeMap<std::string, std::string> chunks(weighted[0],
                                              {{"key:3", plain[1]}, {"key:7\xff", plain[1]}});
    chunks.pin({lowest, "key:2"}, "eu");
    chunks.retire({"key:9", highest});
    Directory<std::string, std::string> tenants(weighted);
    tenants.assign("key:1", "a");
    tenants.assign(std::string("\0\xff", 2), "\xff\xfe");
    Directory<std::string, std::string, AnyMap> pinned{AnyMap(ring)};
    pinned.add("vip");
    pinned.assign("key:2", "vip");
    return {{"ring", ring},
            {"modulo", Modulo<std::string>(plain)},
            {"jump", Jump<std::string>(plain)},
            {"rendezvous", Rendezvous<std::string>(weighted)},
            {"maglev", Maglev<std::string>(weighted, {251})},
            {"partitions", Partitions<std::string>(weighted, {256, 2, Spread::zones})},
            {"partition_table", table},
            {"range_map", chunks},
            {"directory", tenants},
            {"directory_with_fallback", pinned}};
}

inline Readings readings() {
    auto map = Readings::presplit(std::vector{1, 2}, even_splits<Readings::key_type>(3));
    map.open({hashed(7), std::chrono::sys_seconds(std::chrono::seconds(-5))}, 3);
    return map;
}

TEST_CASE("every kind loads as it was saved, now and from format 1", "[json]") {
    for (const auto& entry : maps_of_each_kind()) {
        CAPTURE(entry.first);
        CHECK(from_json_text<AnyMap>(to_json_text(entry.second)) == entry.second);
        const auto stored = load<AnyMap>(format_1(entry.first + ".json"));
        CHECK(stored == entry.second);
        CHECK(movement(stored, entry.second, numbered("key:", 300)).moved == 0);
    }
    CHECK(from_json_text<Readings>(to_json_text(readings())) == readings());
    CHECK(load<Readings>(format_1("compound_range_map.json")) == readings());
}

#ifdef HAVE_JQ
TEST_CASE("a map survives jq", "[json]") {
    const local::Scratch scratch;
    for (const auto& entry : maps_of_each_kind()) {
        save(entry.second, scratch / "map");
        REQUIRE(local::Process({"jq", "--sort-keys", "--ascii-output", ".", scratch / "map"},
                               scratch / entry.first)
                    .wait() == 0);
        CHECK(load<AnyMap>(scratch / entry.first) == entry.second);
    }
}
#endif

TEST_CASE("a typed ring file loads however it is laid out", "[json]") {
    const Ring<std::string> ring{"a", {"b", {2, "eu"}}, "7"};
    for (const char* text :
         {R"({"nodes": ["a", {"id": "b", "weight": 2, "zone": "eu"}, 7]})",
          "\xef\xbb\xbf{\r\n\"vnodes\": 160.0,\r\n\"nodes\": [\"7\", {\"zone\": \"eu\", "
          "\"weight\": 2.0, \"id\": \"\\u0062\"}, {\"id\": \"a\"}]}\r\n"}) {
        CHECK(from_json_text<Ring<std::string>>(text) == ring);
    }
}

TEST_CASE("nodes, keys and hashers of the user's own types load", "[json]") {
    const auto hasher = [](std::string_view bytes) { return Xxh64{5}(bytes); };
    using Fleet = Modulo<Server, decltype(hasher)>;
    const Fleet fleet{Server{"a", "old address"}};
    const std::string text = to_json_text(fleet);
    CHECK(from_json_text<Fleet>(text, {.make_node =
                                           [](const std::string& id) {
                                               return Server{id, "new"};
                                           }})
              .locate(1)
              .address == "new");
    CHECK_FAILS(bad_argument, "make_node", from_json_text<Fleet>(text));
    CHECK_FAILS(bad_format, "\"a\"",
                from_json_text<Fleet>(text, {.make_node = [](const std::string&) {
                                          return Server{"b", ""};
                                      }}));

    enum class Region : std::uint8_t { north = 200 };
    using Key = std::pair<Region, std::array<std::byte, 2>>;
    const Key key{Region::north, {std::byte{0xff}, {}}};
    CHECK(KeyCodec<Key>::read(JsonView(KeyCodec<Key>::write(key))) == key);
    CHECK_FAILS(bad_format, "2 bytes", KeyCodec<Key>::read(JsonView(Json::array({1, "abc"}))));
}

TEST_CASE("only a balanced ring needs format 4, and it loads whole", "[json]") {
    Ring<std::string> ring(numbered("n", 20));
    PartitionTable table(numbered("n", 20));
    CHECK(mentions(to_json_text(ring), "\"format\": 3"));
    apply_plan(plan_balance(table, numbered("k", 400), {Sample::complete}), table);
    CHECK(mentions(to_json_text(table), "\"format\": 3"));
    apply_plan(plan_balance(ring), ring);
    const std::string away = ring.handed_points()[0].holder;
    ring.remove(away);
    CHECK(mentions(to_json_text(ring), "\"format\": 4"));
    auto loaded = from_json_text<AnyMap>(to_json_text(ring));
    CHECK(loaded == AnyMap(ring));
    loaded.add(away);
    ring.add(away);
    CHECK(moved_fraction(loaded, AnyMap(ring)) == 0);
}

TEST_CASE("a ring of format 4 keeps its owners", "[json]") {
    auto ring = from_json_text<Ring<std::string>>(R"({"format": 4, "kind": "ring",
        "nodes": [{"id": "a", "positions": ["100", "200"]}, "b"], "vnodes": 1,
        "handed": [{"position": "100", "holder": "b", "least_weight": 0.5},
                   {"position": "150", "holder": "b", "least_weight": 1},
                   {"position": "200", "holder": "away", "least_weight": 1}]})");
    const auto owners = [&ring] {
        std::string all;
        for (const std::uint64_t hash : {100U, 150U, 200U}) all += ring.locate_hash(hash);
        return all;
    };
    CHECK(owners() == "bba");
    ring.set_weight("b", 0.5);
    CHECK(owners() == "baa");
    ring.remove("b");
    CHECK(owners() == "aaa");
}

TEST_CASE("a bad file gets an error that names the cause", "[json]") {
    std::string wide_object = "{";
    for (int field = 0; field < 33; ++field) wide_object += concat("\"", field, "\": 0,");
    struct Case {
        std::string text;
        ErrorCode code;
        const char* words;
    };
    using enum ErrorCode;
    const std::string chunks = R"({"kind": "range_map", "key": "text", "nodes": ["a"], "chunks": )";
    const std::string first = R"({"start": {"bound": "lowest"}, "owner": "a"})";
    const std::string table =
        R"({"kind": "partition_table", "count": 2, "nodes": ["a"], "owners": )";
    const std::vector<Case> cases{
        {"", bad_format, "not JSON"},
        {R"({"nodes": ["a")", bad_format, "truncated"},
        {std::string("{\0\"\0", 4), bad_format, "UTF-16"},
        {std::string(100'000, '['), limit_exceeded, "deeper"},
        {wide_object, limit_exceeded, "more than 32 fields"},
        {R"({"nodes": true})", bad_format, "an array, not true"},
        {"[]", bad_format, "an object"},
        {"{}", bad_format, "\"nodes\""},
        {R"({"format": 5, "hologram": 1})", newer_format, "format 5"},
        {R"({"kind": "spiral"})", bad_format, "spiral"},
        {R"({"nodes": ["a"], "nodes": []})", bad_format, "twice"},
        {R"({"nodes": ["a", "a"]})", duplicate_node, "\"a\""},
        {R"({"nodes": [{"id": "a", "wieght": 2}]})", bad_format, "wieght"},
        {R"({"nodes": [{"id": "a", "weight": -2}]})", bad_weight, "-2"},
        {R"({"nodes": [{"id": "a", "weight": true}]})", bad_format, "weight must be a number"},
        {R"({"nodes": [{"id": "a", "weight": 900000}]})", limit_exceeded, "\"a\""},
        {R"({"nodes": [{"id": "a", "positions": [18446744073709551615]}]})", bad_format,
         "in quotes"},
        {R"({"nodes": [{"hex": "f"}]})", bad_format, "hex"},
        {R"({"nodes": ["a"], "fingerprint": "00"})", bad_format, "fingerprint"},
        {R"({"nodes": ["a"], "hasher": {"name": "cityhash"}})", different_hashers, "cityhash"},
        {R"({"nodes": ["a"], "hasher": {"name": "xxh3", "signature": "00"}})", different_hashers,
         "other hashes"},
        {R"({"kind": "partitions", "nodes": [], "spread": "wide"})", bad_format, "\"zones\""},
        {table + "[0]}", bad_format, "each of 2"},
        {table + "[0, 1]}", bad_format, "among the 1"},
        {chunks + "[]}", bad_format, "one or more"},
        {chunks + R"([{"start": "m", "owner": "a"}]})", bad_format, "lowest"},
        {chunks + "[" + first + "," + first + "]}", bad_range, "must rise"},
        {chunks + "[" + first + R"(, {"start": "m", "owner": "b"}]})", unknown_node, "\"b\""},
        {R"({"kind": "range_map", "key": "integer"})", bad_format, "integer"},
        {R"({"kind": "directory", "key": "text", "nodes": ["a"], "entries": [{"node": "a", "keys": ["k", "k"]}]})",
         bad_format, "twice"}};
    for (const Case& bad : cases) {
        CAPTURE(bad.text.substr(0, 200));
        CHECK(unexpected_outcome(bad.code, bad.words,
                                 [&] { return from_json_text<AnyMap>(bad.text); }) == "");
    }
    CHECK_FAILS(bad_format, "\"jump\"", load<Ring<std::string>>(format_1("jump.json")));
    CHECK_FAILS(different_hashers, "seed",
                load<Ring<std::string>>(format_1("ring.json"), {.hasher = Xxh3{}}));
    CHECK_FAILS(limit_exceeded, "100 bytes",
                load<Ring<std::string>>(format_1("ring.json"), {.max_bytes = 100}));
    CHECK_FAILS(limit_exceeded, "points",
                load<Ring<std::string>>(format_1("ring.json"), {.max_table = 100}));
    CHECK_FAILS(io_failure, "No such file", load<Ring<std::string>>(format_1("none.json")));
}

TEST_CASE("an AnyDistributor is saved with any of our hashers, and over any fallback", "[json]") {
    using Any = AnyDistributor<std::string, std::string>;
    Directory<std::string, std::string, Maglev<std::string, Xxh64>> listed(
        Maglev<std::string, Xxh64>({"a", "b"}, {31}, {5}));
    listed.add("vip");
    listed.assign("acme", "vip");
    for (const Any& map : {Any(Ring<std::string, Murmur3>({"a", "b"}, {}, {7})),
                           Any(Jump<std::string, Xxh64>{"a", "b"}), Any(listed)}) {
        const Any loaded = from_json_text<Any>(to_json_text(map));
        CHECK(loaded == map);
        CHECK(movement(loaded, map, numbered("key:", 100)).moved == 0);
        CHECK(to_json_text(loaded) == to_json_text(map));
    }
    CHECK(to_json_text(Any(listed)) == to_json_text(listed));
}

TEST_CASE("a map loads only with the hasher that LoadOptions names", "[json]") {
    using Map = Ring<std::string, BuiltinHasher>;
    using Function = BuiltinHasher::Function;
    constexpr std::uint64_t wide_7 = (std::uint64_t{1} << 32) + 7;
    const auto loaded = [](const std::string& text, Function function, std::uint64_t seed) {
        return from_json_text<Map>(text, {.hasher = BuiltinHasher{function, seed}});
    };

    const Map xxh64({"a", "b"}, {}, {Function::xxh64, 7});
    const std::string text = to_json_text(xxh64);
    CHECK(loaded(text, Function::xxh64, 7) == xxh64);
    CHECK(from_json_text<Map>(text) == xxh64);
    CHECK_FAILS(different_hashers, "\"xxh64\", but this program uses \"xxh3\"",
                loaded(text, Function::xxh3, 7));
    CHECK_FAILS(different_hashers, "seed 7, but this program uses 8",
                loaded(text, Function::xxh64, 8));
    CHECK_FAILS(different_hashers, "uses 4294967303", loaded(text, Function::xxh64, wide_7));

    // Murmur3 uses only the low 32 bits of a seed.
    const Map murmur3({"a", "b"}, {}, {Function::murmur3, wide_7});
    CHECK(loaded(to_json_text(murmur3), Function::murmur3, wide_7) == murmur3);
    CHECK(loaded(to_json_text(murmur3), Function::murmur3, 7) == murmur3);
    CHECK_FAILS(different_hashers, "seed 7", loaded(to_json_text(murmur3), Function::murmur3, 8));

    CHECK(loaded(R"({"nodes": ["a", "b"]})", Function::xxh64, 7) == xxh64);
    CHECK_FAILS(different_hashers, "seed 0",
                loaded(R"({"nodes": ["a"], "hasher": {"name": "xxh64"}})", Function::xxh64, 7));
    CHECK_FAILS(different_hashers, "custom",
                loaded(R"({"nodes": ["a"], "hasher": {"name": "custom"}})", Function::xxh64, 7));

    CHECK_FAILS(different_hashers, "xxh64", from_json_text<AnyMap>(text, {.hasher = Xxh3{7}}));
    const std::string listed =
        to_json_text(Directory<std::string, std::string, AnyMap>(AnyMap(xxh64)));
    CHECK_FAILS(different_hashers, "xxh64", from_json_text<AnyMap>(listed, {.hasher = Xxh3{7}}));
}

TEST_CASE("a map from a library with hidden symbols is saved", "[json]") {
    CHECK(to_json_text(hidden::ring()) == to_json_text(Ring<std::string>{"a", "b"}));
    for (const AnyMap& map : {hidden::directory(), hidden::range_map()})
        CHECK(from_json_text<AnyMap>(to_json_text(map)) == map);
}

TEST_CASE("a table with replicas is saved with all its holders", "[json]") {
    using Table = PartitionTable<std::string>;
    Table table({"a", "b", "c", "d"}, {16, 3, Spread::zones});
    table.assign(3, "d");
    Json json = Json::parse(to_json_text(table));
    CHECK(from_json_text<Table>(json.dump()) == table);
    json["backups"][0] = json["owners"];
    CHECK_FAILS(duplicate_node, "twice", from_json_text<Table>(json.dump()));
    json["backups"].erase(0);
    CHECK_FAILS(bad_format, "2 lists", from_json_text<Table>(json.dump()));
}

}  // namespace test
