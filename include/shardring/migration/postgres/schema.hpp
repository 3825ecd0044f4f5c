#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <set>
#include <string>
#include <vector>

#include "shardring/core/error.hpp"

namespace shardring {

/// A table whose rows belong to tenants. Tables that refer to it need not be named: they follow
/// their foreign keys. Names are taken as they are, and are never SQL.
struct PostgresTable {
    std::string name;
    std::string tenant_column;
    std::string schema = "public";
};

// The model of one database's schema. All names in it are quoted for SQL.
namespace detail {

struct Column {
    std::string name;
    std::string type;
    /// The type under any domains.
    std::string base_type;
    /// How to write = for it, whatever the search path.
    std::string equals;
    bool generated = false;
    bool always_identity = false;
    /// Its place in the table's own records.
    std::size_t place = 0;
    bool required = false;
};

struct ForeignKey {
    static constexpr std::size_t outside = ~std::size_t{0};

    std::string name;
    /// Either may be a partition.
    std::string child;
    std::string parent;
    /// Their places among the tables that move. Only the parent can be `outside`.
    std::size_t child_table = outside;
    std::size_t parent_table = outside;

    struct Pair {
        std::string child;
        std::string parent;
        std::string equals;
        std::string type;
    };
    std::vector<Pair> columns{};
    /// All of the child's columns are NOT NULL, in all of its partitions.
    bool required = true;
};

struct TableShape {
    std::string oid;
    std::string name;
    bool partitioned = false;
    /// Ordered by name, so that servers agree whatever order they have.
    std::vector<Column> columns{};
    /// The columns of its primary key, or of a unique index that can stand for one.
    std::vector<Column> key{};
    /// Without a name where the table has no tenant column. It then has `owners`.
    Column tenant{};
    /// An index starts with the tenant column.
    bool indexed = false;
    /// The places of the foreign keys that lead to its tenant. The first that is set counts.
    std::vector<std::size_t> owners{};
    /// What must be the same on every shard.
    std::set<std::string> facts{};
};

struct Schema {
    /// The listed ones first.
    std::vector<TableShape> tables{};
    std::vector<ForeignKey> foreign_keys{};
    /// Places in `tables`, parents first.
    std::vector<std::size_t> order{};
    /// Foreign keys form a cycle, so only a tenant's rows together satisfy them.
    bool cyclic = false;
    /// The migrator writes in the replica role, to keep the user's triggers from firing.
    bool silenced = false;
    std::string encoding{};
    /// It depends on the processor's byte order, as the checksums of rows do.
    std::string sample_hash{};
    /// What we do not understand, each with its cure.
    std::vector<std::string> refusals{};
};

/// The parts hold the user's names, and so are made printable.
template <class... Parts>
[[noreturn]] void refuse_schema(const Parts&... parts) {
    fail(ErrorCode::schema_mismatch, printable(concat(parts...)));
}

inline void check_same_schema(const std::string& node, const Schema& ours,
                              const std::string& other_node, const Schema& theirs) {
    const auto facts_of = [](const Schema& schema) {
        std::set<std::string> facts{"the encoding " + schema.encoding,
                                    "a byte order that gives the hash " + schema.sample_hash};
        for (const TableShape& table : schema.tables) {
            for (const std::string& fact : table.facts)
                facts.insert(concat("in table ", table.name, ", ", fact));
        }
        return facts;
    };
    const auto only_in = [&](const std::string& id, const Schema& one, const Schema& other) {
        std::vector<std::string> facts;
        std::ranges::set_difference(facts_of(one), facts_of(other), std::back_inserter(facts));
        if (facts.empty()) return std::string();
        return concat("; only node ", quote(id), " has, ", printable(facts.front()),
                      facts.size() > 1 ? concat(" (and ", facts.size() - 1, " more)") : "");
    };
    const std::string differences = only_in(node, ours, theirs) + only_in(other_node, theirs, ours);
    if (!differences.empty())
        fail(ErrorCode::schema_mismatch, "the schemas differ", differences, "; make them the same");
}

}  // namespace detail
}  // namespace shardring
