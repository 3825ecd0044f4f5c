#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "shardring/migration/postgres/row_text.hpp"
#include "shardring/migration/postgres/tenancy.hpp"

// The SQL that reads and writes tenants' rows.
namespace shardring::detail::sql {

/// Under these, every type's text is exact, and the same on every server.
inline constexpr std::array<std::string_view, 6> text_settings{
    "DateStyle = 'ISO, MDY'", "IntervalStyle = postgres", "TimeZone = 'UTC'",
    "extra_float_digits = 3", "bytea_output = hex",       "lc_monetary = 'C'"};

[[nodiscard]] inline std::string key_of(const TableShape& table, const std::string& record) {
    return concat(
        "ARRAY[",
        joined(table.key,
               [&](const Column& column) { return concat(record, ".", column.name, "::text"); }),
        "]::text");
}

/// Of the record `t`.
[[nodiscard]] inline std::string value_of(const TableShape& table) {
    return concat("ROW(",
                  joined(table.columns, [](const Column& column) { return "t." + column.name; }),
                  ")::text");
}

/// Earlier versions made a cutover's digest with `md5`, which is slow, and which a server in FIPS
/// mode lacks. The `native` hash is that of hash partitions, and so never changes.
enum class Hash { native, md5 };

/// Of the record `t`. `more` is text that counts too, unless it is empty.
[[nodiscard]] inline std::string checksum(const TableShape& table, Hash hash = Hash::native,
                                          const std::string& more = "''") {
    if (hash == Hash::md5) return concat("md5(", value_of(table), " || ", more, ")");
    const std::string texts = joined(table.columns, [](const Column& column) {
        return concat("t.", column.name, "::text COLLATE \"C\"");
    });
    return concat("hash_array_extended(ARRAY[", texts, ", ", more, "], 0)");
}

[[nodiscard]] inline std::vector<std::string> checksums(const Schema& schema,
                                                        Hash hash = Hash::native) {
    std::vector<std::string> all;
    all.reserve(schema.tables.size());
    for (const TableShape& table : schema.tables) all.push_back(checksum(table, hash));
    return all;
}

/// That the record has the tenant `k.tenant` and the key `k.key`.
[[nodiscard]] inline std::string has_key(const Schema& schema, std::size_t table,
                                         const std::string& record = "t") {
    // IS TRUE, or the planner might join by the tenant, and look that up for all of the table.
    std::string text = concat("(", Tenancy(schema, table, record).scalar(), " = k.tenant) IS TRUE");
    int place = 0;
    for (const Column& column : schema.tables[table].key)
        text += concat(" AND ", record, ".", column.name, " ", column.equals, " (k.key::text[])[",
                       ++place, "]::", column.type);
    return text;
}

/// Each tenant that has a row in a listed table. With an index it jumps from one to the next.
[[nodiscard]] inline std::string tenants_in(const TableShape& table) {
    const std::string column = "t." + table.tenant.name;
    const std::string from = concat(" FROM ", table.name, " t WHERE ", column);
    // Comparing as another type's text would skip tenants.
    if (!table.indexed ||
        (table.tenant.equals != "=" && table.tenant.equals != "OPERATOR(pg_catalog.=)"))
        return concat("SELECT DISTINCT ", column, "::text", from, " IS NOT NULL");
    return concat("WITH RECURSIVE hop (tenant) AS ((SELECT ", column, from,
                  " IS NOT NULL ORDER BY 1 LIMIT 1) UNION ALL SELECT (SELECT ", column, from,
                  " > hop.tenant ORDER BY 1 LIMIT 1) FROM hop WHERE hop.tenant IS NOT NULL) SELECT "
                  "tenant::text FROM hop WHERE tenant IS NOT NULL");
}

/// Each tenant that may have a row in one of these tables.
[[nodiscard]] inline std::string tenants(const Schema& schema,
                                         const std::vector<std::size_t>& tables) {
    std::set<std::size_t> roots;
    for (const std::size_t table : tables) roots.merge(Tenancy(schema, table, "t").roots);
    std::string text;
    for (const std::size_t root : roots)
        text += concat(text.empty() ? "(" : " UNION (", tenants_in(schema.tables[root]), ")");
    return text;
}

/// The selected rows of `tenants`, which is an array. Each is its tenant, its key, its value, and
/// then its place. Where no contents are wanted, it is a tenant, one key, a count and a size.
[[nodiscard]] inline std::string rows(const Schema& schema, std::size_t table,
                                      const Selection& selection, const std::string& its_checksum,
                                      const std::string& tenants) {
    const TableShape& shape = schema.tables[table];
    const Tenancy way(schema, table, "t");
    const std::string key = key_of(shape, "t");
    const std::string from = concat(" FROM ", shape.name, " t", way.joins, " WHERE ", way.value,
                                    " = ANY (", tenants, "::text[]::", way.type, "[])");
    const std::string start = concat("SELECT ", way.value, "::text, ");
    if (selection.wanted == Wanted::values) return concat(start, key, ", ", value_of(shape), from);
    if (selection.wanted == Wanted::checksums)
        return concat(start, key, ", ", its_checksum, "::text",
                      selection.order == Order::for_deleting ? ", concat(t.ctid, t.tableoid)" : "",
                      from);
    std::string size = selection.wanted == Wanted::stored_sizes ? "pg_column_size(t.*)" : "0";
    if (selection.wanted == Wanted::sizes)
        size = concat("octet_length(", value_of(shape), ") + octet_length(", key, ")");
    const std::string alone =
        selection.wanted == Wanted::sizes && selection.largest != 0
            ? concat("CASE WHEN ", size, " > ", selection.largest, " THEN ", key, " END")
            : "NULL::text";
    return concat(start, alone, ", count(*)::text, sum(", size, ")::text", from, " GROUP BY ",
                  way.value, ", 2");
}

/// The rows with the tenants $1 and the keys $2, as they are now, and their checksums. Both are
/// NULL for one that is gone.
[[nodiscard]] inline std::string rows_by_key(const Schema& schema, std::size_t table) {
    const TableShape& shape = schema.tables[table];
    return concat(
        "SELECT k.tenant, k.key, found.* FROM unnest($1::text[], $2::text[]) k (tenant, key) LEFT "
        "JOIN LATERAL (SELECT ",
        value_of(shape), ", ", checksum(shape), " FROM ", shape.name, " t WHERE ",
        has_key(schema, table), " OFFSET 0) AS found ON true");
}

/// The rows that refer to those with the tenants $1 and the keys $2.
[[nodiscard]] inline std::string referring_rows(const Schema& schema, const ForeignKey& key) {
    const TableShape& child = schema.tables[key.child_table];
    return concat("SELECT ", Tenancy(schema, key.child_table, "t").scalar(), ", ",
                  key_of(child, "t"), ", ", value_of(child),
                  " FROM unnest($1::text[], $2::text[]) k (tenant, key), ", key.parent, " p, ",
                  key.child, " t WHERE ", has_key(schema, key.parent_table, "p"), " AND ",
                  refers(key, "t", "p"));
}

/// Takes tenants, keys, and the checksums that the rows must have, which may be empty.
[[nodiscard]] inline std::string delete_by_key(const Schema& schema, std::size_t table,
                                               std::size_t parameter,
                                               const std::string& its_checksum) {
    const TableShape& shape = schema.tables[table];
    return concat("DELETE FROM ", shape.name, " t USING unnest($", parameter, "::text[], $",
                  parameter + 1, "::text[], $", parameter + 2,
                  "::text[]) k (tenant, key, checksum) WHERE ", has_key(schema, table),
                  " AND (k.checksum = '' OR k.checksum = ", its_checksum, "::text)");
}

/// Takes the rows' places and the partitions that those are in.
[[nodiscard]] inline std::string delete_by_place(const TableShape& table, std::size_t parameter) {
    const std::string places = concat("$", parameter, "::tid[]");
    const std::string parts = concat("$", parameter + 1, "::oid[]");
    return concat("DELETE FROM ", table.name, " t WHERE t.ctid = ANY (", places, ") AND ",
                  table.partitioned ? concat("(t.ctid, t.tableoid) IN (SELECT * FROM unnest(",
                                             places, ", ", parts, "))")
                                    : concat("t.tableoid = (", parts, ")[1]"));
}

[[nodiscard]] inline std::string stored_columns(const TableShape& table) {
    return joined(table.columns,
                  [](const Column& column) { return column.generated ? "" : column.name; });
}

[[nodiscard]] inline std::string insert(const TableShape& table, std::size_t parameter,
                                        const std::string& condition) {
    // OFFSET 0 has each record parsed once, and not once for each column.
    return concat(
        "INSERT INTO ", table.name, " AS t (", stored_columns(table),
        ") OVERRIDING SYSTEM VALUE SELECT ",
        joined(table.columns,
               [](const Column& column) { return column.generated ? "" : "(v.r)." + column.name; }),
        " FROM (SELECT item::", table.name, " AS r FROM unnest($", parameter,
        "::text[]) item OFFSET 0) v WHERE ", condition);
}

/// It follows an insert. It leaves a row alone that is another tenant's, or that it could not make
/// equal to the new one.
[[nodiscard]] inline std::string or_update(const Schema& schema, std::size_t table) {
    const TableShape& shape = schema.tables[table];
    const std::string conflict =
        concat(" ON CONFLICT (",
               joined(shape.key, [](const Column& column) { return column.name; }), ") DO ");
    const std::string changes = joined(shape.columns, [](const Column& column) {
        return column.generated || column.always_identity
                   ? ""
                   : concat(column.name, " = EXCLUDED.", column.name);
    });
    if (changes.empty()) return conflict + "NOTHING";
    return concat(conflict, "UPDATE SET ", changes, " WHERE ", Tenancy(schema, table, "t").scalar(),
                  " = ", Tenancy(schema, table, "excluded").scalar(),
                  joined(
                      shape.columns,
                      [](const Column& column) {
                          return column.always_identity
                                     ? concat(" AND t.", column.name, " = EXCLUDED.", column.name)
                                     : "";
                      },
                      ""));
}

/// The values that the rows of `from` have in one side of a foreign key, for `dangling`.
[[nodiscard]] inline std::string linking_values(const ForeignKey& key, const std::string& from,
                                                bool of_parent) {
    const std::string values = joined(key.columns, [of_parent](const ForeignKey::Pair& pair) {
        return concat("t.", of_parent ? pair.parent : pair.child, "::text");
    });
    return concat("(SELECT array_agg(DISTINCT ARRAY[", values, "]::text) FROM ", from, " t)");
}

/// One of the values $1 that a row has in a foreign key, and that refers to no row.
[[nodiscard]] inline std::string dangling(const ForeignKey& key) {
    int place = 0;
    const std::string has_value = joined(
        key.columns,
        [&place](const ForeignKey::Pair& pair) {
            return concat("(k.link::text[])[", ++place, "]::", pair.type, " ", pair.equals, " t.",
                          pair.child);
        },
        " AND ");
    return concat("SELECT k.link FROM unnest($1::text[]) k (link), ", key.child, " t WHERE ",
                  has_value, " AND NOT EXISTS (SELECT FROM ", key.parent, " p WHERE ",
                  refers(key, "t", "p"), ") LIMIT 1");
}

}  // namespace shardring::detail::sql
