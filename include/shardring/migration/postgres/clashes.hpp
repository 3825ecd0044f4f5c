#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "shardring/migration/postgres/table_query.hpp"
#include "shardring/util/function_ref.hpp"

// Whether a unique index would still hold after a move. Only a server knows which values are equal
// in it, so the values of one shard are looked up on the other.
namespace shardring::detail {

/// The unique indexes that two tenants can collide in: the name, the table or partition, the
/// condition, an entry's values as texts, and the test that it equals `v.entry`. Values are
/// compared as the type that the index's operator takes, or if that stands for many, as the type
/// under any domains.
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
GROUP BY 1 HAVING NOT bool_or(pg_get_indexdef(indexrelid, place, false) = given.tenant AND opcdefault AND collisdeterministic IS NOT FALSE)
ORDER BY 1)";

/// Throws if two rows that would meet on the first of `servers` have one value in the index. Those
/// are its own rows whose tenant is not `arriving`, and the others' rows whose tenant is.
inline void refuse_clashes(const std::vector<PostgresConnection*>& servers, const Schema& schema,
                           const TableRow& index, FunctionRef<bool(const std::string&)> arriving) {
    const std::string tenant = sql::Tenancy(schema, index.table, "t").scalar();
    const std::string from = concat(" FROM ", index[1], " t WHERE ", index[2]);
    // With the OFFSET, the planner looks each value up, and does not read the table per batch.
    const std::string equals = concat(
        "SELECT tenant, '(' || array_to_string(entry, ',', '') || ')' FROM (SELECT "
        "unnest($1::text[])::text[] OFFSET 0) AS v (entry), LATERAL (SELECT ",
        tenant, from, " AND ", index[4], " OFFSET 0) AS found (tenant)");
    const auto moves = [&](const PostgresResult& rows, std::size_t row) {
        return !rows.is_null(row) && arriving(rows.text(row));
    };
    std::size_t clashes = 0;
    std::string example;
    for (std::size_t first = 0; first + 1 < servers.size(); ++first) {
        if (servers[first]->query(concat("SELECT FROM ", index[1], " LIMIT 1")).size() == 0)
            continue;
        sql::TextArray batch;
        const auto look_up = [&] {
            const PostgresResult equal = servers[first]->query(equals, {batch.text()});
            for (std::size_t i = 0; i < equal.size(); ++i) {
                if (moves(equal, i) == (first != 0) && clashes++ == 0) example = equal.text(i, 1);
            }
            batch = {};
        };
        for (std::size_t later = first + 1; later < servers.size(); ++later) {
            servers[later]->stream(concat("SELECT ", tenant, ", ARRAY[", index[3], "]", from));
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
             printable(index[0]), ", such as ", quote(example),
             "; make the values unique across shards");
}

}  // namespace shardring::detail
