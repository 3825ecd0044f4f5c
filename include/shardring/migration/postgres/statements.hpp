#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "shardring/migration/postgres/tenancy.hpp"
#include "shardring/migration/row.hpp"
#include "shardring/util/parse.hpp"

// The SQL that reads and writes tenants' rows. A row's value is its record as text, with the
// columns ordered by name, and its key is
// "table:length:" followed by its tenant and an array of its primary key.
namespace shardring::detail::sql {

/// Under these, every type's text is exact, and the same on every server.
inline constexpr std::array<std::string_view, 6> text_settings{
    "DateStyle = 'ISO, MDY'", "IntervalStyle = postgres", "TimeZone = 'UTC'",
    "extra_float_digits = 3", "bytea_output = hex",       "lc_monetary = 'C'"};

struct RowKey {
    std::size_t table;
    std::string_view tenant;
    std::string_view primary;
};

[[nodiscard]] inline std::string join_key(std::size_t table, std::string_view tenant,
                                          std::string_view primary) {
    return concat(table, ":", tenant.size(), ":", tenant, primary);
}

[[nodiscard]] inline RowKey split_key(std::string_view key) {
    const std::size_t first = key.find(':');
    const std::size_t second = key.find(':', first + 1);
    const auto table = parse_integer<std::size_t>(key.substr(0, first));
    const auto length = parse_integer<std::size_t>(key.substr(first + 1, second - first - 1));
    if (!table || !length || second == std::string_view::npos || *length > key.size() - second - 1)
        fail(ErrorCode::bad_argument, quote(key), " is not the key of a PostgreSQL row");
    return {*table, key.substr(second + 1, *length), key.substr(second + 1 + *length)};
}

/// A parameter of type text[].
class TextArray {
public:
    void add(std::string_view item) {
        text_ += count_++ == 0 ? "\"" : ",\"";
        for (const char byte : item) {
            if (byte == '"' || byte == '\\') text_ += '\\';
            text_ += byte;
        }
        text_ += '"';
    }

    [[nodiscard]] std::size_t size() const { return count_; }
    [[nodiscard]] std::string text() const { return text_ + "}"; }

private:
    std::string text_ = "{";
    std::size_t count_ = 0;
};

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

/// Earlier versions made a cutover's digest with `md5`, which a server in FIPS mode lacks.
enum class Hash { sha256, md5 };

[[nodiscard]] inline std::string checksum(const std::string& text, Hash hash = Hash::sha256) {
    return hash == Hash::md5 ? concat("md5(", text, ")")
                             : concat("encode(sha256(textsend(", text, ")), 'base64')");
}

/// Of the record `t`, for each table.
[[nodiscard]] inline std::vector<std::string> checksums(const Schema& schema,
                                                        Hash hash = Hash::sha256) {
    std::vector<std::string> all;
    all.reserve(schema.tables.size());
    for (const TableShape& table : schema.tables) all.push_back(checksum(value_of(table), hash));
    return all;
}

/// A value as the table's own type reads it.
[[nodiscard]] inline std::string in_own_order(const TableShape& table, std::string_view value) {
    std::vector<std::string_view> fields(table.columns.size());
    std::size_t field = 0;
    bool quoted = false;
    for (std::size_t start = 1, at = 1; at < value.size(); ++at) {
        quoted = quoted != (value[at] == '"');  // one within a field is doubled
        if (quoted || (value[at] != ',' && at + 1 < value.size())) continue;
        if (field < fields.size())
            fields[table.columns[field].place] = value.substr(start, at - start);
        ++field;
        start = at + 1;
    }
    if (field != fields.size())
        fail(ErrorCode::schema_mismatch, "a row of ", printable(table.name), " has ", field,
             " columns on its source, and ", fields.size(), " here");
    std::string record;
    record.reserve(value.size());
    for (const std::string_view text : fields)
        record.append(record.empty() ? "(" : ",").append(text);
    return record += ')';
}

/// That the record has the tenant `k.tenant` and the key `k.key`.
[[nodiscard]] inline std::string has_key(const Schema& schema, std::size_t table,
                                         const std::string& record = "t") {
    std::string text = Tenancy(schema, table, record).scalar() + " = k.tenant";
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

/// The rows of the tenants in $1.
[[nodiscard]] inline std::string rows(const Schema& schema, std::size_t table, Wanted wanted,
                                      const std::string& its_checksum) {
    const TableShape& shape = schema.tables[table];
    const std::string whole = value_of(shape);
    const std::array<std::string, 5> values{
        whole, its_checksum, "''", concat("octet_length(", whole, ")"), "pg_column_size(t.*)"};
    const Tenancy way(schema, table, "t");
    return concat("SELECT ", way.value, "::text, ", key_of(shape, "t"), ", ",
                  values[static_cast<std::size_t>(wanted)], " FROM ", shape.name, " t", way.joins,
                  " WHERE ", way.value, " = ANY ($1::text[]::", way.type, "[])");
}

/// The rows with the tenants $1 and the keys $2, as they are now, and their checksums. Both are
/// NULL for one that is gone.
[[nodiscard]] inline std::string rows_by_key(const Schema& schema, std::size_t table) {
    const TableShape& shape = schema.tables[table];
    return concat(
        "SELECT *, ", checksum("record"), " FROM (SELECT k.tenant, k.key, (SELECT ",
        value_of(shape), " FROM ", shape.name, " t WHERE ", has_key(schema, table),
        ") AS record FROM unnest($1::text[], $2::text[]) k (tenant, key) OFFSET 0) AS found");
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
                  " AND (k.checksum = '' OR k.checksum = ", its_checksum, ")");
}

[[nodiscard]] inline std::string insert(const TableShape& table, std::size_t parameter,
                                        const std::string& condition) {
    // OFFSET 0 has each record parsed once, and not once for each column.
    return concat(
        "INSERT INTO ", table.name, " AS t (",
        joined(table.columns,
               [](const Column& column) { return column.generated ? "" : column.name; }),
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
            return concat("(k::text[])[", ++place, "]::", pair.type, " ", pair.equals, " t.",
                          pair.child);
        },
        " AND ");
    return concat("SELECT k FROM unnest($1::text[]) k, ", key.child, " t WHERE ", has_value,
                  " AND NOT EXISTS (SELECT FROM ", key.parent, " p WHERE ", refers(key, "t", "p"),
                  ") LIMIT 1");
}

}  // namespace shardring::detail::sql
