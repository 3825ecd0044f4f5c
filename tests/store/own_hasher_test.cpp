#include <shardring/store/json.hpp>

#include "../support/check.hpp"
#include "../support/own_hashers.hpp"

namespace test::saved_hashers {

TEST_CASE("a ring loads only with the points that it was saved with", "[json]") {
    using Own = Ring<std::string, Labelled>;
    const Own ring({"a", "b"}, {}, {"-"});
    const std::string text = to_json_text(ring);
    CHECK(from_json_text<Own>(text, {.hasher = Labelled{"-"}}) == ring);
    CHECK_FAILS(different_hashers, "points", from_json_text<Own>(text));

    using Table = Maglev<std::string, Labelled>;
    const Table table({"a", "b"}, {251}, {"-"});
    CHECK(from_json_text<Table>(to_json_text(table)) == table);
}

TEST_CASE("a stored table keeps its narrow hasher and its owners", "[json]") {
    using Table = PartitionTable<std::string, Masked<std::uint64_t>>;
    auto table = from_json_text<Table>(
        R"({"kind": "partition_table", "count": 2, "nodes": ["a", "b"], "owners": [1, 0]})",
        {.hasher = Masked<std::uint64_t>{0xffffffff}});
    CHECK(table.locate("any key") == "b");
    CHECK(table.share("b") == 1);
    table.add("c");
    CHECK(table.size() == 3);
}

TEST_CASE("a table's unnamed spread stays unnamed, and a stored one stays", "[json]") {
    using Table = Partitions<std::string>;
    auto loaded = from_json_text<Table>(to_json_text(Table({"a", "b"}, {64, 2})));
    CHECK_FAILS(bad_argument, "several zones", loaded.add("c", {.zone = "eu"}));
    const auto stored = from_json_text<Table>(
        R"({"kind": "partitions", "count": 64, "replicas": 2, "nodes": ["a", {"id": "b", "zone": "eu"}]})");
    CHECK(stored.options().spread == Spread::nodes);
}

}  // namespace test::saved_hashers
