#pragma once

#include <cstddef>
#include <set>
#include <string>

#include "shardring/migration/postgres/table_query.hpp"
#include "shardring/migration/storage.hpp"

// Reads of a whole database, before and after a move.
namespace shardring::detail {

/// Each with the columns of its record `t`, and its column that is named as a tenant column is.
/// A partitioned table stands for its partitions.
[[nodiscard]] inline PostgresResult staying_tables(PostgresConnection& connection,
                                                   const Schema& schema) {
    sql::TextArray listed;
    sql::TextArray tenants;
    for (const TableShape& table : schema.tables) {
        listed.add(table.oid);
        tenants.add(table.tenant.name);
    }
    return connection.query(
        R"(SELECT format('%I.%I', nspname, relname), fields, tenant, relkind = 'p'
        FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace, LATERAL (
            SELECT string_agg(format('t.%I', attname), ', ' ORDER BY attname) AS fields,
                min(quote_ident(attname)) FILTER (WHERE quote_ident(attname) = ANY ($2::text[])) AS tenant
            FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped) AS own
        WHERE relkind IN ('r', 'p') AND NOT relispartition AND relpersistence <> 't' AND c.oid <> ALL ($1::oid[])
            AND nspname NOT IN ('pg_catalog', 'information_schema', 'shardring') ORDER BY 1)",
        {listed.text(), tenants.text()});
}

/// The tables that are not listed, the listed rows without a tenant, and the large objects.
inline void scan_unmanaged(PostgresConnection& connection, const std::string& node,
                           const Schema& schema, const UnmanagedVisitor& visitor) {
    const auto read = [&](const std::string& place, const std::string& statement) {
        if (!visitor.wants(place)) return;
        try {
            // Equal rows are numbered, so that each needs one of its own elsewhere.
            connection.stream(
                concat("SELECT encode(item, 'hex') || row_number() OVER (PARTITION BY item) FROM (",
                       statement, ") AS found (item)"));
            while (const auto row = connection.next_row()) visitor.visit(place, row->text());
        } catch (const PostgresError& error) {
            if (error.state() != "42501") throw;
            visitor.visit(place + ", which this role may not read", node);
        }
    };
    const std::set<std::string> filled = filled_tables(connection, schema);
    for (std::size_t i = 0; i < schema.tables.size(); ++i) {
        const TableShape& table = schema.tables[i];
        if (!filled.contains(table.name)) continue;
        const sql::Tenancy way(schema, i, "t");
        read(concat("table ", table.name, ", without a tenant"),
             concat("SELECT sha256(textsend(", sql::value_of(table), ")) FROM ", table.name, " t",
                    way.joins, " WHERE ", way.value, " IS NULL"));
    }
    const PostgresResult others = staying_tables(connection, schema);
    for (std::size_t i = 0; i < others.size(); ++i)
        read("table " + others.text(i),
             concat("SELECT sha256(textsend(ROW(", others.text(i, 1), ")::text)) FROM ",
                    others.text(i, 3) == "t" ? "" : "ONLY ", others.text(i), " t"));
    read("large objects",
         "SELECT oidsend(oid) || sha256(lo_get(oid)) FROM pg_largeobject_metadata");
}

}  // namespace shardring::detail
