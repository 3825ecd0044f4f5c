#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "shardring/migration/postgres/refusals.hpp"
#include "shardring/migration/postgres/statements.hpp"
#include "shardring/util/function_ref.hpp"

// Whether a unique index would still hold after a move. Only a server knows which values are equal
// in it, so the values of one shard are looked up on the other.
namespace shardring::detail {

/// A unique index that two tenants can collide in.
struct SharedIndex {
    std::string name;
    std::string table;
    /// Gives each entry's tenant, and its value as an array of texts.
    std::string entries;
    /// For an array of such values, gives the tenant and value of each entry that equals one.
    std::string equals;
};

/// Values are compared as the type that the index's operator takes, or if that stands for many, as
/// the type under any domains.
inline constexpr const char* postgres_shared_indexes = R"(
SELECT indexrelid::regclass, min(format('%s.%I', relnamespace::regnamespace, relname)),
    coalesce(min(pg_get_expr(indpred, indrelid)), 'true'), string_agg(value || '::text', ', ' ORDER BY place),
    string_agg(format(CASE WHEN to_jsonb(i) ->> 'indnullsnotdistinct' = 'true'
            THEN '(%s %s v.entry[%s]::%s %s OR %1$s IS NULL AND v.entry[%3$s] IS NULL)' ELSE '%s %s v.entry[%s]::%s %s' END,
        value, format('OPERATOR(%s.%s)', oprnamespace::regnamespace, oprname), place, type,
        'COLLATE ' || collnamespace::regnamespace || '.' || quote_ident(collname)), ' AND ')
FROM part JOIN pg_index i ON indrelid = part.oid CROSS JOIN generate_series(1, indnkeyatts) place
    JOIN pg_attribute ON attrelid = indexrelid AND attnum = place JOIN pg_opclass class ON class.oid = indclass[place - 1]
    JOIN pg_amop ON (amopfamily, amoplefttype, amoprighttype, amopstrategy) = (opcfamily, opcintype, opcintype, 3)
    JOIN pg_operator o ON o.oid = amopopr LEFT JOIN pg_collation c ON c.oid = indcollation[place - 1],
    LATERAL (WITH RECURSIVE under (base, depth) AS (VALUES (opcintype, 0), (atttypid, 1)
            UNION SELECT typbasetype, depth FROM pg_type JOIN under ON oid = base WHERE typtype = 'd')
        SELECT format_type(base, -1) AS type FROM under JOIN pg_type ON oid = base
        WHERE typtype NOT IN ('d', 'p') ORDER BY depth LIMIT 1) AS types,
    format('(%s)::%s', pg_get_indexdef(indexrelid, place, false), type) AS value
WHERE indisunique AND NOT indisexclusion AND NOT EXISTS (SELECT FROM pg_inherits WHERE inhrelid = indexrelid)
GROUP BY 1 HAVING NOT bool_or(pg_get_indexdef(indexrelid, place, false) = $2 AND opcdefault AND collisdeterministic IS NOT FALSE)
ORDER BY 1)";

[[nodiscard]] inline std::vector<SharedIndex> shared_indexes(PostgresConnection& connection,
                                                             const Schema& schema,
                                                             std::size_t place) {
    const TableShape& table = schema.tables[place];
    const PostgresResult found = connection.query(concat(postgres_parts, postgres_shared_indexes),
                                                  {table.oid, table.tenant.name});
    const std::string tenant = sql::Tenancy(schema, place, "t").scalar();
    std::vector<SharedIndex> indexes;
    indexes.reserve(found.size());
    for (std::size_t i = 0; i < found.size(); ++i) {
        const std::string rows = concat(" FROM ", found.text(i, 1), " t WHERE ", found.text(i, 2));
        // With the OFFSET, the planner looks each value up, and does not read the table per batch.
        indexes.push_back(
            {found.text(i), found.text(i, 1),
             concat("SELECT ", tenant, ", ARRAY[", found.text(i, 3), "]", rows),
             concat("SELECT tenant, '(' || array_to_string(entry, ',', '') || ')' FROM (SELECT "
                    "unnest($1::text[])::text[] OFFSET 0) AS v (entry), LATERAL (SELECT ",
                    tenant, rows, " AND ", found.text(i, 4), " OFFSET 0) AS found (tenant)")});
    }
    return indexes;
}

/// Throws if two rows that would meet on the first of `servers` have one value in the index. Those
/// are its own rows whose tenant is not `arriving`, and the others' rows whose tenant is.
inline void refuse_clashes(const std::vector<PostgresConnection*>& servers,
                           const SharedIndex& index,
                           FunctionRef<bool(const std::string&)> arriving) {
    const auto moves = [&](const PostgresResult& rows, std::size_t row) {
        return !rows.is_null(row) && arriving(rows.text(row));
    };
    std::size_t clashes = 0;
    std::string example;
    for (std::size_t first = 0; first + 1 < servers.size(); ++first) {
        if (servers[first]->query(concat("SELECT FROM ", index.table, " LIMIT 1")).size() == 0)
            continue;
        sql::TextArray batch;
        const auto look_up = [&] {
            const PostgresResult equal = servers[first]->query(index.equals, {batch.text()});
            for (std::size_t i = 0; i < equal.size(); ++i) {
                if (moves(equal, i) == (first != 0) && clashes++ == 0) example = equal.text(i, 1);
            }
            batch = {};
        };
        for (std::size_t later = first + 1; later < servers.size(); ++later) {
            servers[later]->stream(index.entries);
            while (const auto entry = servers[later]->next_row()) {
                if (moves(*entry, 0)) batch.add(entry->text(0, 1));
                if (batch.size() == 5000) look_up();
            }
        }
        look_up();
    }
    if (clashes > 0)
        fail(ErrorCode::key_clash, clashes,
             " rows would have the value of another tenant's row in the unique index ",
             printable(index.name), ", such as ", quote(example),
             "; make the values unique across shards");
}

}  // namespace shardring::detail
