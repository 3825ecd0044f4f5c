#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "shardring/migration/inspection.hpp"
#include "shardring/migration/postgres/refusals.hpp"

namespace shardring::detail {

/// For the schemas $1, the names $2 and the tenant columns $3.
inline constexpr const char* postgres_listed = R"(
SELECT c.oid, c.oid::regclass, relkind = 'p', row_security_active(c.oid), quote_ident(attname), EXISTS (
        SELECT FROM pg_index JOIN pg_class i ON i.oid = indexrelid JOIN pg_am a ON a.oid = i.relam
        WHERE indrelid = c.oid AND indkey[0] = attnum AND indisvalid AND indpred IS NULL AND amname = 'btree')
FROM unnest($1::text[], $2::text[], $3::text[]) WITH ORDINALITY AS listed (space, name, tenant, place)
    LEFT JOIN pg_namespace n ON nspname = space
    LEFT JOIN pg_class c ON relnamespace = n.oid AND relname = name AND relkind IN ('r', 'p')
    LEFT JOIN pg_attribute ON attrelid = c.oid AND attname = tenant AND attnum > 0 AND NOT attisdropped
ORDER BY place)";

/// Each table with each that it refers to. A table also stands for its partitions.
inline constexpr const char* postgres_followers = R"(
SELECT oid, oid::regclass, relkind = 'p', row_security_active(oid), parent FROM pg_class JOIN (
    SELECT DISTINCT coalesce(pg_partition_root(conrelid)::oid, conrelid) AS oid,
        unnest(confrelid || ARRAY(SELECT relid::oid FROM pg_partition_ancestors(confrelid))) AS parent
    FROM pg_constraint WHERE contype = 'f') AS child USING (oid)
ORDER BY oid::regclass::text COLLATE "C")";

/// The last field says how often the column is in the table's key.
inline constexpr const char* postgres_columns = R"(
SELECT quote_ident(attname), format_type(atttypid, atttypmod), base::regtype,
    coalesce((SELECT format('OPERATOR(%s.=)', oprnamespace::regnamespace) FROM pg_operator
        WHERE oprname = '=' AND oprleft = base AND oprright = base LIMIT 1), '='),
    attgenerated <> '', attidentity = 'a', rank() OVER (ORDER BY attnum) - 1, attnotnull,
    coalesce(cardinality(array_positions((SELECT array_agg(attname ORDER BY attname)
        FROM pg_index CROSS JOIN unnest(indkey[0:indnkeyatts - 1]) AS number
            LEFT JOIN pg_attribute ON attrelid = given.id AND attnum = number
        WHERE indrelid = given.id AND indisunique AND indimmediate AND indisvalid AND indpred IS NULL
        GROUP BY indexrelid, indisprimary HAVING bool_and(coalesce(attnotnull, false))
        ORDER BY indisprimary DESC, 1 LIMIT 1), attname)), 0)
FROM pg_attribute, LATERAL (WITH RECURSIVE under (base) AS (SELECT atttypid
        UNION SELECT typbasetype FROM pg_type JOIN under ON oid = base WHERE typtype = 'd')
    SELECT base FROM under JOIN pg_type ON oid = base WHERE typtype <> 'd') AS types
WHERE attrelid = given.id AND attnum > 0 AND NOT attisdropped ORDER BY attname)";

inline constexpr const char* postgres_partition_columns = R"(
SELECT string_agg(DISTINCT ', ' || quote_ident(attname), '') FROM part JOIN pg_partitioned_table ON partrelid = part.oid
    JOIN pg_attribute ON attrelid = partrelid AND attnum = ANY (partattrs))";

inline constexpr const char* postgres_facts = R"(
SELECT format('the partition %s %s', name, pg_get_expr(relpartbound, oid)) FROM part WHERE relispartition
UNION ALL SELECT format('the constraint %s', CASE contype WHEN 'c' THEN quote_ident(conname)
            || CASE to_jsonb(c) ->> 'conenforced' WHEN 'false' THEN ' NOT ENFORCED' ELSE '' END
        ELSE pg_get_constraintdef(c.oid) END)
    FROM own_constraint c WHERE (contype IN ('c', 'f') OR conexclop IS NOT NULL) AND conparentid = 0
UNION ALL SELECT format('the label %L of the type %s', enumlabel, enumtypid::regtype) FROM holds JOIN pg_enum ON enumtypid = type
UNION ALL SELECT format('a unique index on (%s)%s', string_agg(pg_get_indexdef(indexrelid, place, true), ', ' ORDER BY place),
        min(substring(pg_get_indexdef(indexrelid) FROM ' NULLS NOT DISTINCT')))
    FROM part JOIN pg_index ON indrelid = part.oid, generate_series(1, indnkeyatts) place
    WHERE indisunique GROUP BY indexrelid)";

/// A row for each column of each key.
inline constexpr const char* postgres_foreign_keys = R"(
SELECT quote_ident(conname), conrelid::regclass, confrelid::regclass, coalesce(pg_partition_root(confrelid)::oid, confrelid),
    quote_ident(ours.attname), quote_ident(theirs.attname), format('OPERATOR(%s.%s)', oprnamespace::regnamespace, oprname),
    format_type(theirs.atttypid, theirs.atttypmod), ours.attnotnull AND conrelid = given.id, place,
    NOT convalidated AND to_jsonb(c) ->> 'conenforced' = 'false'
FROM own_constraint c, generate_subscripts(conkey, 1) place,
    pg_attribute ours, pg_attribute theirs, pg_operator o
WHERE contype = 'f' AND conparentid = 0 AND (ours.attrelid, ours.attnum) = (conrelid, conkey[place])
    AND (theirs.attrelid, theirs.attnum) = (confrelid, confkey[place]) AND o.oid = conpfeqop[place]
ORDER BY pg_get_constraintdef(c.oid) COLLATE "C", c.oid, place)";

/// Reads a database's catalog into the model.
class SchemaReader {
public:
    SchemaReader(PostgresConnection& connection, const std::string& node)
        : connection_(connection), node_(node) {}

    [[nodiscard]] Schema read(const std::vector<PostgresTable>& listed) {
        find_tables(listed);
        read_columns();
        if (std::ranges::any_of(schema_.tables,
                                [](const TableShape& table) { return table.key.empty(); }))
            refuse_keyless();
        for (const TableRow& row : query_tables(connection_, schema_, postgres_facts))
            schema_.tables[row.table].facts.insert(row[0]);
        for (const TableRow& row : query_tables(connection_, schema_, postgres_foreign_keys))
            add_key_column(row);
        choose_owners(listed.size());
        put_in_order();
        judge_schema(connection_, schema_);
        return std::move(schema_);
    }

private:
    template <class... Parts>
    [[noreturn]] void refuse(const Parts&... parts) const {
        fail(ErrorCode::schema_mismatch, "on node ", quote(node_), ", ",
             printable(concat(parts...)));
    }

    void find_tables(const std::vector<PostgresTable>& listed) {
        const PostgresConnection::Transaction transaction(
            connection_,
            concat("BEGIN; ", postgres_full_names,
                   "; SELECT current_setting('server_encoding'), hashtext('byte order')"));
        schema_.encoding = transaction.first_result().text();
        schema_.sample_hash = transaction.first_result().text(0, 1);
        const auto all = [&listed](std::string PostgresTable::*field) {
            sql::TextArray array;
            for (const PostgresTable& table : listed) array.add(table.*field);
            return array.text();
        };
        const PostgresResult found = connection_.query(
            postgres_listed, {all(&PostgresTable::schema), all(&PostgresTable::name),
                              all(&PostgresTable::tenant_column)});
        for (std::size_t i = 0; i < listed.size(); ++i) {
            if (found.is_null(i))
                refuse("there is no table ", quote(listed[i].name), " in schema ",
                       quote(listed[i].schema));
            if (!add_table(found, i)) refuse("table ", quote(listed[i].name), " is listed twice");
            if (found.is_null(i, 4))
                refuse("table ", found.text(i, 1), " has no column ",
                       quote(listed[i].tenant_column));
            schema_.tables[i].tenant.name = found.text(i, 4);
            schema_.tables[i].indexed = found.text(i, 5) == "t";
        }
        add_followers();
    }

    /// Breadth first and by name, so that every server numbers them alike.
    void add_followers() {
        const PostgresResult found = connection_.query(postgres_followers);
        std::map<std::string, std::vector<std::size_t>> children;
        for (std::size_t i = 0; i < found.size(); ++i) children[found.text(i, 4)].push_back(i);
        // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile
        for (std::size_t parent = 0; parent < schema_.tables.size(); ++parent) {
            for (const std::size_t row : children[schema_.tables[parent].oid])
                add_table(found, row);
        }
    }

    /// False if it is known already.
    bool add_table(const PostgresResult& found, std::size_t row) {
        if (!places_.emplace(found.text(row), schema_.tables.size()).second) return false;
        if (found.text(row, 3) == "t")
            refuse("row security hides rows of ", found.text(row, 1),
                   " from the migrator; run ALTER ROLE ",
                   connection_.query("SELECT quote_ident(current_user)").text(),
                   " BYPASSRLS, or migrate under another role that has that");
        schema_.tables.push_back({found.text(row), found.text(row, 1), found.text(row, 2) == "t"});
        return true;
    }

    void read_columns() {
        for (const TableRow& row : query_tables(connection_, schema_, postgres_columns)) {
            TableShape& table = schema_.tables[row.table];
            const Column column{row[0],    row[1],    row[2],        row[3],
                                row.is(4), row.is(5), row.number(6), row.is(7)};
            table.columns.push_back(column);
            table.key.insert(table.key.end(), row.number(8), column);
            if (column.name == table.tenant.name) table.tenant = column;
            table.facts.insert(concat("the column ", column.name, " ", column.type,
                                      column.generated ? " GENERATED" : "",
                                      column.required ? " NOT NULL" : ""));
        }
        for (TableShape& table : schema_.tables)
            table.facts.insert("the key " +
                               sql::joined(table.key, std::mem_fn(&Column::name), " "));
    }

    /// A partitioned table's key must have the columns that it is partitioned by.
    void refuse_keyless() {
        Findings findings;
        for (const TableRow& row : query_tables(connection_, schema_, postgres_partition_columns)) {
            const TableShape& table = schema_.tables[row.table];
            if (!table.key.empty()) continue;
            findings.check([&] {
                refuse("table ", table.name,
                       " has no primary key, nor a unique index on NOT NULL columns, that is not "
                       "deferrable; run ALTER TABLE ",
                       table.name,
                       " ADD shardring_id uuid NOT NULL DEFAULT gen_random_uuid(), ADD ",
                       table.partitioned ? "PRIMARY KEY" : "UNIQUE", " (shardring_id", row[0], ")");
            });
        }
        findings.raise_any();
    }

    void add_key_column(const TableRow& row) {
        const std::size_t parent = places_.contains(row[3]) ? places_[row[3]] : ForeignKey::outside;
        if (row.is(10)) {
            // A key that is not enforced stops no move, but cannot be relied on for a tenant.
            if (parent == ForeignKey::outside || !schema_.tables[row.table].tenant.name.empty())
                return;
            schema_.refusals.push_back(concat(
                "table ", row[1],
                " would follow a foreign key that is not enforced; run ALTER TABLE ", row[1],
                " ALTER CONSTRAINT ", row[0], " ENFORCED, or give it a tenant column and list it"));
        }
        if (row.number(9) == 1)
            schema_.foreign_keys.push_back({row[0], row[1], row[2], row.table, parent});
        ForeignKey& key = schema_.foreign_keys.back();
        key.columns.push_back({row[4], row[5], row[6], row[7]});
        key.required = key.required && row.is(8);
    }

    /// All keys of a follower, but for those that would make the way to the tenant a cycle. Those
    /// that cannot be NULL come first, and then those to tables that were found earlier.
    void choose_owners(std::size_t first_follower) {
        const std::vector<ForeignKey>& keys = schema_.foreign_keys;
        for (const bool to_earlier : {true, false}) {
            for (std::size_t i = 0; i < keys.size(); ++i) {
                const ForeignKey& key = keys[i];
                if (key.child_table >= first_follower && key.parent_table != ForeignKey::outside &&
                    (key.parent_table < key.child_table) == to_earlier &&
                    !leads_to(key.parent_table, key.child_table))
                    schema_.tables[key.child_table].owners.push_back(i);
            }
        }
        for (TableShape& table : schema_.tables)
            std::stable_partition(table.owners.begin(), table.owners.end(),
                                  [&keys](std::size_t i) { return keys[i].required; });
        keep_certain_owners();
    }

    /// A key that always leads to a tenant makes the others needless.
    void keep_certain_owners() {
        std::vector<bool> certain;
        certain.reserve(schema_.tables.size());
        for (const TableShape& table : schema_.tables) certain.push_back(table.tenant.required);
        const auto always_leads = [&](std::size_t owner) {
            return schema_.foreign_keys[owner].required &&
                   certain[schema_.foreign_keys[owner].parent_table];
        };
        for (bool more = true; std::exchange(more, false);) {
            for (std::size_t table = 0; table < certain.size(); ++table) {
                std::vector<std::size_t>& owners = schema_.tables[table].owners;
                const auto found = std::ranges::find_if(owners, always_leads);
                if (certain[table] || found == owners.end()) continue;
                owners = {*found};
                certain[table] = more = true;
            }
        }
    }

    [[nodiscard]] bool leads_to(std::size_t from, std::size_t to) const {
        std::set<std::size_t> seen{from};
        for (std::vector<std::size_t> open{from}; !open.empty();) {
            const std::size_t table = open.back();
            open.pop_back();
            for (const std::size_t owner : schema_.tables[table].owners) {
                const std::size_t parent = schema_.foreign_keys[owner].parent_table;
                if (seen.insert(parent).second) open.push_back(parent);
            }
        }
        return seen.contains(to);
    }

    void put_in_order() {
        std::vector<std::vector<std::size_t>> parents(schema_.tables.size());
        for (const ForeignKey& key : schema_.foreign_keys)
            parents[key.child_table].push_back(key.parent_table);
        std::set<std::size_t> placed{ForeignKey::outside};
        const auto is_placed = [&placed](std::size_t table) { return placed.contains(table); };
        for (bool more = true; std::exchange(more, false);) {
            for (std::size_t table = 0; table < parents.size(); ++table) {
                if (!std::ranges::all_of(parents[table], is_placed) || !placed.insert(table).second)
                    continue;
                schema_.order.push_back(table);
                more = true;
            }
        }
        schema_.cyclic = schema_.order.size() < schema_.tables.size();
    }

    PostgresConnection& connection_;
    const std::string& node_;
    Schema schema_;
    /// By oid.
    std::map<std::string, std::size_t> places_;
};

}  // namespace shardring::detail
