#pragma once

#include <algorithm>
#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "shardring/migration/parts/row_marks.hpp"
#include "shardring/migration/postgres/table_query.hpp"

// Whether a foreign key would still hold after a move.
namespace shardring::detail {

/// For a tenant: the transfer that brings it to the target in question, or 0.
using ArrivalOf = FunctionRef<std::uint32_t(const std::string&)>;

/// The replica role checks no foreign key, and a row without its parent would never move.
[[nodiscard]] inline std::vector<std::string> find_orphans(const std::string& node,
                                                           PostgresConnection& connection,
                                                           const Schema& schema) {
    std::vector<std::string> found;
    const std::set<std::string> filled = filled_tables(connection, schema);
    for (const TableShape& table : schema.tables) {
        if (!filled.contains(table.name)) continue;
        for (const std::size_t owner : table.owners) {
            const ForeignKey& key = schema.foreign_keys[owner];
            const std::string columns = sql::joined(
                key.columns, [](const ForeignKey::Pair& pair) { return "t." + pair.child; });
            const PostgresResult rows = connection.query(
                concat("SELECT count(*), min(ROW(", columns, ")::text) FROM ", key.child,
                       " t WHERE num_nulls(", columns, ") = 0 AND NOT EXISTS (SELECT FROM ",
                       key.parent, " p WHERE ", sql::refers(key, "t", "p"), ")"));
            if (rows.number() > 0)
                found.push_back(concat("on node ", quote(node), ", ", rows.number(), " rows of ",
                                       printable(key.child), " refer to rows that ",
                                       printable(key.parent), " lacks, such as ",
                                       quote(rows.text(0, 1)),
                                       ", and so have no tenant; add their parents, move them to "
                                       "their parents' shard, or delete them"));
        }
    }
    return found;
}

/// Throws if a row of one tenant refers to a row of another, and they would not arrive together.
inline void refuse_parted(PostgresConnection& source, const Schema& schema, const ForeignKey& key,
                          ArrivalOf arrival) {
    const TableShape& child = schema.tables[key.child_table];
    if (key.parent_table == ForeignKey::outside ||
        (child.owners.size() == 1 && &schema.foreign_keys[child.owners[0]] == &key))
        return;
    const sql::Tenancy ours(schema, key.child_table, "t");
    const sql::Tenancy theirs(schema, key.parent_table, "p");
    source.stream(concat("SELECT DISTINCT ", ours.value, "::text, ", theirs.value, "::text FROM ",
                         key.child, " t JOIN ", key.parent, " p ON ", sql::refers(key, "t", "p"),
                         ours.joins, theirs.joins, " WHERE ", theirs.value, " IS NOT NULL AND ",
                         ours.value, "::text IS DISTINCT FROM ", theirs.value, "::text"));
    std::uint64_t parted = 0;
    std::string example;
    std::uint64_t ownerless = 0;
    while (const auto pair = source.next_row()) {
        const std::uint32_t of_parent = arrival(pair->text(0, 1));
        if (pair->is_null(0)) {
            ownerless += of_parent != 0 ? 1U : 0U;
            continue;
        }
        const std::uint32_t of_child = arrival(pair->text());
        // In a cycle, tenants go one by one.
        if ((of_child != of_parent || (schema.cyclic && of_child != 0)) && parted++ == 0)
            example = concat("tenant ", quote(pair->text()), " refers to tenant ",
                             quote(pair->text(0, 1)));
    }
    const std::string subject = concat("the foreign key ", key.name, " of ", key.child, " links ");
    if (ownerless > 0)
        refuse_schema(subject, "rows without a tenant to ", ownerless,
                      " tenants that would move; give those rows their tenant, in ",
                      child.owners.empty()
                          ? child.tenant.name
                          : "a column that leads to it without passing this table again");
    // Without a key that leads to the tenant, rows would stay behind.
    const bool may_go = std::ranges::none_of(
        child.owners, [&](std::size_t owner) { return &schema.foreign_keys[owner] == &key; });
    if (parted > 0)
        refuse_schema(subject, parted, " pairs of tenants that would not move together: ", example,
                      "; list them on the node that they are on, or ",
                      may_go ? concat("run ALTER TABLE ", key.child, " DROP CONSTRAINT ", key.name)
                             : "unlink them");
}

/// Throws if arriving rows refer to rows that no tenant owns, and that the target lacks or has
/// otherwise.
inline void refuse_missing_references(PostgresConnection& source, PostgresConnection& target,
                                      const Schema& schema, const ForeignKey& key,
                                      ArrivalOf arrival) {
    const std::string value = concat(
        "ROW(",
        sql::joined(key.columns, [](const ForeignKey::Pair& pair) { return "p." + pair.parent; }),
        ")::text, sha256(textsend(ROW(",
        source
            .query(
                R"(SELECT string_agg(format('p.%I', attname), ', ' ORDER BY attname) FROM pg_attribute
            WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped)",
                {key.parent})
            .text(),
        ")::text))");
    const std::string unowned =
        key.parent_table == ForeignKey::outside
            ? "true"
            : sql::Tenancy(schema, key.parent_table, "p").scalar() + " IS NULL";
    const sql::Tenancy ours(schema, key.child_table, "t");
    const auto needed = [&](Emit emit) {
        source.stream(concat("SELECT DISTINCT ", ours.value, "::text, ", value, " FROM ", key.child,
                             " t JOIN ", key.parent, " p ON ", sql::refers(key, "t", "p"),
                             ours.joins, " WHERE ", ours.value, " IS NOT NULL AND ", unowned));
        while (const auto row = source.next_row()) {
            if (arrival(row->text()) != 0)
                emit(Xxh3{}(row->text(0, 2)), key.name, Row{row->text(0, 1)});
        }
    };
    const auto present = [&](Emit emit) {
        target.stream(concat("SELECT ", value, " FROM ", key.parent, " p"));
        while (const auto row = target.next_row()) emit(Xxh3{}(row->text(0, 1)), key.name, Row{});
    };
    RowCount missing;
    compare_feeds(MigratorOptions().max_memory, needed, present,
                  [&](const std::string& /*key*/, const Row& row) {
                      if (missing.rows++ == 0) missing.examples.push_back(row.key);
                  });
    if (missing.rows > 0)
        refuse_schema("table ", key.parent, " lacks rows that arriving rows of ", key.child,
                      " refer to, or has other values in them, such as ",
                      quote(missing.examples.front()),
                      "; make it the same on all shards (pg_dump --data-only --inserts "
                      "--on-conflict-do-nothing --table ",
                      key.parent,
                      " adds what it lacks), or if its rows belong to tenants, give it a "
                      "tenant column and list it");
}

}  // namespace shardring::detail
