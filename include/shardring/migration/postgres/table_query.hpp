#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <vector>

#include "shardring/migration/postgres/statements.hpp"
#include "shardring/store/postgres_connection.hpp"

// Asks the catalog about all tables in one statement. A query is written for one table, `given`.
// `part` is that table and each of its partitions, `own_constraint` has their constraints, and
// `holds` each type that a column is made of. Columns that only newer catalogs have are read
// through to_jsonb.
namespace shardring::detail {

/// With the empty search path, every name that the catalog gives has its schema.
inline constexpr const char* postgres_full_names = "SET LOCAL search_path = ''";
inline constexpr const char* postgres_own_names = "";

/// Left to itself, the planner would read whole catalogs once for each table, or a whole index for
/// its order.
inline constexpr const char* postgres_each_table_begin =
    R"(BEGIN; SET LOCAL jit = off; SET LOCAL enable_indexscan = off;
    SET LOCAL enable_seqscan = off; SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off; )";

inline constexpr const char* postgres_each_table = R"(SELECT given.place - 1, found.*
FROM unnest($1::oid[], $2::text[], $3::text[], $4::text[]) WITH ORDINALITY AS given (id, tenant, tenant_type, deciding, place),
LATERAL (WITH RECURSIVE part AS (
    SELECT c.*, c.oid::regclass AS name FROM pg_class c
    WHERE c.oid = ANY (given.id || ARRAY(SELECT relid::oid FROM pg_partition_tree(given.id)))),
own_constraint AS (SELECT name, c.* FROM part, LATERAL (SELECT * FROM pg_constraint WHERE conrelid = part.oid OFFSET 0) AS c),
holds (attname, type) AS (
    SELECT attname, atttypid FROM pg_attribute WHERE attrelid = given.id AND attnum > 0 AND NOT attisdropped
    UNION SELECT holds.attname, coalesce(field.atttypid, nullif(typbasetype, 0), rngsubtype, typelem)
        FROM holds JOIN pg_type t ON t.oid = type LEFT JOIN pg_range ON t.oid IN (rngtypid, rngmultitypid)
            LEFT JOIN pg_attribute field ON attrelid = typrelid AND attnum > 0)
)";

struct TableRow {
    /// Its table's place in the schema.
    std::size_t table;
    std::vector<std::string> fields{};

    const std::string& operator[](std::size_t field) const { return fields[field]; }
    [[nodiscard]] bool is(std::size_t field) const { return fields[field] == "t"; }
    [[nodiscard]] std::size_t number(std::size_t field) const { return std::stoul(fields[field]); }
};

/// The rows come table by table. It opens a transaction of its own. `given.deciding` has the
/// columns that decide a row's tenant.
[[nodiscard]] inline std::vector<TableRow> query_tables(PostgresConnection& connection,
                                                        const Schema& schema, const char* query,
                                                        const char* names = postgres_full_names) {
    sql::TextArray ids;
    sql::TextArray tenants;
    sql::TextArray types;
    sql::TextArray deciding;
    for (const TableShape& table : schema.tables) {
        sql::TextArray columns;
        if (table.owners.empty()) columns.add(table.tenant.name);
        for (const std::size_t owner : table.owners) {
            for (const ForeignKey::Pair& pair : schema.foreign_keys[owner].columns)
                columns.add(pair.child);
        }
        ids.add(table.oid);
        tenants.add(table.tenant.name);
        types.add(table.tenant.base_type);
        deciding.add(columns.text());
    }
    const PostgresConnection::Transaction transaction(connection,
                                                      concat(postgres_each_table_begin, names));
    const PostgresResult found =
        connection.query(concat(postgres_each_table, query, ") AS found"),
                         {ids.text(), tenants.text(), types.text(), deciding.text()});
    std::vector<TableRow> rows;
    for (std::size_t i = 0; i < found.size(); ++i) {
        rows.push_back({static_cast<std::size_t>(found.number(i))});
        for (int field = 1; field < PQnfields(found.handle()); ++field)
            rows.back().fields.push_back(found.text(i, field));
    }
    return rows;
}

/// The names of the tables that may have rows. Unlike a look at the rows, this never holds two
/// tables at once.
[[nodiscard]] inline std::set<std::string> filled_tables(PostgresConnection& connection,
                                                         const Schema& schema) {
    std::set<std::string> filled;
    for (const TableRow& row : query_tables(connection, schema, R"(SELECT FROM pg_class
            WHERE oid = given.id AND (relhassubclass OR pg_relation_size(oid) > 0))"))
        filled.insert(schema.tables[row.table].name);
    return filled;
}

}  // namespace shardring::detail
