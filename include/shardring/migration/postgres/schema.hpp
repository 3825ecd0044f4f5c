#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include "shardring/store/postgres_connection.hpp"

namespace shardring {

/// A table whose rows belong to tenants. Names are taken as they are, and are never SQL.
struct PostgresTable {
    std::string name;
    std::string tenant_column;
    std::string schema = "public";
};

namespace detail {

/// A table as one server's catalog has it. All names here are quoted for SQL.
struct TableShape {
    struct Column {
        std::string name;
        std::string type;
        bool in_key;
        bool generated;
        bool always_identity;

        friend bool operator==(const Column&, const Column&) = default;
    };

    std::string oid;
    std::string name;
    std::vector<Column> columns{};
    Column tenant{};
    /// An index starts with the tenant column.
    bool indexed = false;
    /// The places, among the tables, of those that it has foreign keys to.
    std::vector<std::size_t> parents{};
};

struct Schema {
    std::vector<TableShape> tables;
    /// Places in `tables`, parents first.
    std::vector<std::size_t> order{};
    /// Foreign keys form a cycle, so only a tenant's rows together satisfy them.
    bool cyclic = false;
};

class SchemaReader {
public:
    SchemaReader(PostgresConnection& connection, const std::string& node)
        : connection_(connection), node_(node) {}

    [[nodiscard]] Schema read(const std::vector<PostgresTable>& wanted) {
        Schema schema;
        for (const PostgresTable& table : wanted) schema.tables.push_back(read_table(table));
        for (std::size_t parent = 0; parent < wanted.size(); ++parent)
            read_children(schema, parent);
        const auto is_placed = [&schema](std::size_t table) {
            return std::ranges::count(schema.order, table) > 0;
        };
        for (std::size_t round = 0; round < wanted.size(); ++round) {
            for (std::size_t table = 0; table < wanted.size(); ++table) {
                if (!is_placed(table) &&
                    std::ranges::all_of(schema.tables[table].parents, is_placed))
                    schema.order.push_back(table);
            }
        }
        schema.cyclic = schema.order.size() < wanted.size();
        return schema;
    }

private:
    template <class... Parts>
    [[noreturn]] void refuse(const Parts&... parts) const {
        fail(ErrorCode::schema_mismatch, "on node ", quote(node_), ", ",
             printable(concat(parts...)));
    }

    TableShape read_table(const PostgresTable& wanted) {
        const PostgresResult found =
            connection_.query(R"(SELECT c.oid, format('%I.%I', n.nspname, c.relname) FROM pg_class c
            JOIN pg_namespace n ON n.oid = c.relnamespace WHERE n.nspname::text = $1 AND c.relname::text = $2 AND c.relkind IN ('r', 'p'))",
                              {wanted.schema, wanted.name});
        if (found.size() == 0)
            refuse("there is no table ", quote(wanted.name), " in schema ", quote(wanted.schema));
        TableShape table{found.text(0, 0), found.text(0, 1)};
        const PostgresResult columns =
            connection_.query(R"(SELECT quote_ident(attname), format_type(atttypid, atttypmod),
                EXISTS (SELECT FROM pg_constraint WHERE conrelid = attrelid AND contype = 'p' AND NOT condeferrable AND attnum = ANY (conkey)),
                attgenerated <> '', attidentity = 'a', attname::text = $2,
                EXISTS (SELECT FROM pg_index WHERE indrelid = attrelid AND indkey[0] = attnum AND indisvalid AND indpred IS NULL)
            FROM pg_attribute WHERE attrelid = $1::oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum)",
                              {table.oid, wanted.tenant_column});
        for (std::size_t i = 0; i < columns.size(); ++i) {
            const auto flag = [&](int column) { return columns.text(i, column) == "t"; };
            table.columns.push_back(
                {columns.text(i, 0), columns.text(i, 1), flag(2), flag(3), flag(4)});
            if (!flag(5)) continue;
            table.tenant = table.columns.back();
            table.indexed = flag(6);
        }
        if (table.tenant.name.empty())
            refuse("table ", table.name, " has no column ", quote(wanted.tenant_column));
        if (std::ranges::none_of(table.columns, &TableShape::Column::in_key))
            refuse("table ", table.name, " has no primary key, or only a deferrable one");
        return table;
    }

    void read_children(Schema& schema, std::size_t parent) {
        const PostgresResult children = connection_.query(
            "SELECT conrelid, conrelid::regclass FROM pg_constraint WHERE contype = 'f' AND "
            "confrelid = $1::oid AND conparentid = 0",
            {schema.tables[parent].oid});
        for (std::size_t i = 0; i < children.size(); ++i) {
            const auto child = std::ranges::find(schema.tables, children.text(i), &TableShape::oid);
            // Cleaning would fail on its rows, or cascade to them.
            if (child == schema.tables.end())
                refuse("table ", children.text(i, 1), " has a foreign key to ",
                       schema.tables[parent].name, ", but is not among the tables to move");
            child->parents.push_back(parent);
        }
    }

    PostgresConnection& connection_;
    const std::string& node_;
};

inline void check_same_schema(const std::string& node, const Schema& ours,
                              const std::string& other_node, const Schema& theirs) {
    for (std::size_t i = 0; i < ours.tables.size(); ++i) {
        const TableShape& a = ours.tables[i];
        const TableShape& b = theirs.tables[i];
        const auto [x, y] = std::ranges::mismatch(a.columns, b.columns);
        if (x == a.columns.end() && y == b.columns.end() &&
            std::ranges::is_permutation(a.parents, b.parents))
            continue;
        const auto shown = [](auto at, const TableShape& table) {
            return at == table.columns.end()
                       ? "no more columns"
                       : printable(
                             concat(at->name, " ", at->type, at->in_key ? " in the key" : "",
                                    at->generated || at->always_identity ? " generated" : ""));
        };
        const bool same_columns = a.columns == b.columns;
        fail(ErrorCode::schema_mismatch, "table ", printable(a.name), " has ",
             same_columns ? "some foreign keys" : shown(x, a), " on node ", quote(node), ", but ",
             same_columns ? "others" : shown(y, b), " on node ", quote(other_node));
    }
}

}  // namespace detail
}  // namespace shardring
