#pragma once

#include <algorithm>
#include <cstddef>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "shardring/migration/parts/findings.hpp"
#include "shardring/migration/postgres/refusals.hpp"

namespace shardring::detail {

/// With the empty search path, every name that the catalog gives has its schema.
inline constexpr const char* postgres_catalog_begin = "BEGIN; SET LOCAL search_path = ''";

/// Reads a database's catalog into the model.
class SchemaReader {
public:
    SchemaReader(PostgresConnection& connection, const std::string& node)
        : connection_(connection), node_(node) {}

    [[nodiscard]] Schema read(const std::vector<PostgresTable>& listed) {
        const PostgresConnection::Transaction transaction(connection_, postgres_catalog_begin);
        schema_.encoding = connection_.query("SHOW server_encoding").text();
        for (const PostgresTable& table : listed) add_listed(table);
        add_followers();
        findings_.raise_any();
        for (std::size_t table = 0; table < schema_.tables.size(); ++table)
            read_foreign_keys(table);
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

    [[nodiscard]] std::size_t place_of(const std::string& oid) const {
        const auto found = std::ranges::find(schema_.tables, oid, &TableShape::oid);
        return found == schema_.tables.end()
                   ? ForeignKey::outside
                   : static_cast<std::size_t>(found - schema_.tables.begin());
    }

    void add_listed(const PostgresTable& wanted) {
        const PostgresResult found =
            connection_.query(R"(SELECT c.oid, quote_ident($3) FROM pg_class c
            JOIN pg_namespace n ON n.oid = c.relnamespace WHERE n.nspname::text = $1 AND c.relname::text = $2 AND c.relkind IN ('r', 'p'))",
                              {wanted.schema, wanted.name, wanted.tenant_column});
        if (found.size() == 0)
            refuse("there is no table ", quote(wanted.name), " in schema ", quote(wanted.schema));
        if (place_of(found.text()) != ForeignKey::outside)
            refuse("table ", quote(wanted.name), " is listed twice");
        TableShape& table = add_table(found.text());
        const auto tenant = std::ranges::find(table.columns, found.text(0, 1), &Column::name);
        if (tenant == table.columns.end())
            refuse("table ", table.name, " has no column ", quote(wanted.tenant_column));
        table.tenant = *tenant;
        table.indexed =
            connection_
                .query(
                    R"(SELECT FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[0]
            JOIN pg_class c ON c.oid = indexrelid JOIN pg_am a ON a.oid = relam
            WHERE indrelid = $1::oid AND quote_ident(attname) = $2 AND indisvalid AND indpred IS NULL AND amname = 'btree')",
                    {table.oid, tenant->name})
                .size() > 0;
    }

    /// Breadth first and by name, so that every server numbers them alike.
    void add_followers() {
        // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile
        for (std::size_t parent = 0; parent < schema_.tables.size(); ++parent) {
            const PostgresResult children = connection_.query(concat(postgres_parts, R"(
                SELECT child::oid FROM (SELECT DISTINCT coalesce(pg_partition_root(conrelid), conrelid) AS child
                    FROM pg_constraint JOIN part ON confrelid = part.oid WHERE contype = 'f') AS found
                ORDER BY child::regclass::text COLLATE "C")"),
                                                              {schema_.tables[parent].oid});
            for (std::size_t i = 0; i < children.size(); ++i) {
                if (place_of(children.text(i)) == ForeignKey::outside) add_table(children.text(i));
            }
        }
    }

    TableShape& add_table(const std::string& oid) {
        const PostgresResult found = connection_.query(
            "SELECT oid::regclass, relkind = 'p', row_security_active(oid), "
            "quote_ident(current_user) FROM pg_class WHERE oid = $1::oid",
            {oid});
        TableShape& table =
            schema_.tables.emplace_back(TableShape{oid, found.text(), found.text(0, 1) == "t"});
        if (found.text(0, 2) == "t")
            refuse("row security hides rows of ", table.name, " from the migrator; run ALTER ROLE ",
                   found.text(0, 3), " BYPASSRLS, or migrate under another role that has that");
        read_columns(table);
        read_key(table);
        const PostgresResult facts = connection_.query(concat(postgres_parts, R"(
            SELECT format('the partition %s %s', name, pg_get_expr(relpartbound, oid)) FROM part WHERE relispartition
            UNION SELECT format('the constraint %s', CASE contype WHEN 'c' THEN quote_ident(conname)
                        || CASE to_jsonb(c) ->> 'conenforced' WHEN 'false' THEN ' NOT ENFORCED' ELSE '' END
                    ELSE pg_get_constraintdef(c.oid) END)
                FROM part JOIN pg_constraint c ON conrelid = part.oid WHERE (contype IN ('c', 'f') OR conexclop IS NOT NULL) AND conparentid = 0
            UNION SELECT format('the label %L of the type %s', enumlabel, enumtypid::regtype) FROM holds JOIN pg_enum ON enumtypid = type
            UNION SELECT format('a unique index on (%s)%s', string_agg(pg_get_indexdef(indexrelid, place, true), ', ' ORDER BY place),
                    min(substring(pg_get_indexdef(indexrelid) FROM ' NULLS NOT DISTINCT')))
                FROM part JOIN pg_index ON indrelid = part.oid, generate_series(1, indnkeyatts) place
                WHERE indisunique GROUP BY indexrelid)"),
                                                       {oid});
        for (std::size_t i = 0; i < facts.size(); ++i) table.facts.insert(facts.text(i));
        return table;
    }

    void read_columns(TableShape& table) {
        const PostgresResult found = connection_.query(
            R"(SELECT quote_ident(attname), format_type(atttypid, atttypmod), base::regtype,
                coalesce((SELECT format('OPERATOR(%s.=)', oprnamespace::regnamespace) FROM pg_operator
                    WHERE oprname = '=' AND oprleft = base AND oprright = base LIMIT 1), '='),
                attgenerated <> '', attidentity = 'a', rank() OVER (ORDER BY attnum) - 1, attnotnull
            FROM pg_attribute, LATERAL (WITH RECURSIVE under (base) AS (SELECT atttypid
                    UNION SELECT typbasetype FROM pg_type JOIN under ON oid = base WHERE typtype = 'd')
                SELECT base FROM under JOIN pg_type ON oid = base WHERE typtype <> 'd') AS types
            WHERE attrelid = $1::oid AND attnum > 0 AND NOT attisdropped ORDER BY attname)",
            {table.oid});
        for (std::size_t i = 0; i < found.size(); ++i) {
            const Column& column = table.columns.emplace_back(
                Column{found.text(i), found.text(i, 1), found.text(i, 2), found.text(i, 3),
                       found.text(i, 4) == "t", found.text(i, 5) == "t",
                       static_cast<std::size_t>(found.number(i, 6)), found.text(i, 7) == "t"});
            table.facts.insert(concat("the column ", column.name, " ", column.type,
                                      column.generated ? " GENERATED" : "",
                                      column.required ? " NOT NULL" : ""));
        }
    }

    void read_key(TableShape& table) {
        const PostgresResult found = connection_.query(R"(SELECT quote_ident(unnest(names)) FROM (
                SELECT array_agg(attname ORDER BY attname) AS names
                FROM pg_index, unnest(indkey[0:indnkeyatts - 1]) AS number
                    LEFT JOIN pg_attribute ON attrelid = $1::oid AND attnum = number
                WHERE indrelid = $1::oid AND indisunique AND indimmediate AND indisvalid AND indpred IS NULL
                GROUP BY indexrelid, indisprimary HAVING bool_and(coalesce(attnotnull, false))
                ORDER BY indisprimary DESC, 1 LIMIT 1) AS best)",
                                                       {table.oid});
        for (std::size_t i = 0; i < found.size(); ++i)
            table.key.push_back(*std::ranges::find(table.columns, found.text(i), &Column::name));
        if (table.key.empty()) findings_.check([&] { refuse_keyless(table); });
        std::string names;
        for (const Column& column : table.key) names += " " + column.name;
        table.facts.insert("the key" + names);
    }

    /// A partitioned table's key must have the columns that it is partitioned by.
    [[noreturn]] void refuse_keyless(const TableShape& table) {
        const PostgresResult more = connection_.query(concat(postgres_parts, R"(
            SELECT string_agg(DISTINCT ', ' || quote_ident(attname), '') FROM part JOIN pg_partitioned_table ON partrelid = part.oid
                JOIN pg_attribute ON attrelid = partrelid AND attnum = ANY (partattrs))"),
                                                      {table.oid});
        refuse("table ", table.name,
               " has no primary key, nor a unique index on NOT NULL columns, that is not "
               "deferrable; run ALTER TABLE ",
               table.name, " ADD shardring_id uuid NOT NULL DEFAULT gen_random_uuid(), ADD ",
               table.partitioned ? "PRIMARY KEY" : "UNIQUE", " (shardring_id", more.text(), ")");
    }

    void read_foreign_keys(std::size_t table) {
        const PostgresResult found = connection_.query(concat(postgres_parts, R"(
            SELECT quote_ident(conname), conrelid::regclass, confrelid::regclass, coalesce(pg_partition_root(confrelid)::oid, confrelid),
                quote_ident(ours.attname), quote_ident(theirs.attname), format('OPERATOR(%s.%s)', oprnamespace::regnamespace, oprname),
                format_type(theirs.atttypid, theirs.atttypmod), ours.attnotnull AND conrelid = $1::oid, place,
                to_jsonb(pg_constraint) ->> 'conenforced' = 'false'
            FROM part JOIN pg_constraint ON conrelid = part.oid, generate_subscripts(conkey, 1) place,
                pg_attribute ours, pg_attribute theirs, pg_operator o
            WHERE contype = 'f' AND conparentid = 0 AND (ours.attrelid, ours.attnum) = (conrelid, conkey[place])
                AND (theirs.attrelid, theirs.attnum) = (confrelid, confkey[place]) AND o.oid = conpfeqop[place]
            ORDER BY pg_get_constraintdef(pg_constraint.oid) COLLATE "C", pg_constraint.oid, place)"),
                                                       {schema_.tables[table].oid});
        for (std::size_t i = 0; i < found.size(); ++i) {
            const std::size_t parent = place_of(found.text(i, 3));
            if (found.text(i, 10) == "t") {
                // A key that is not enforced stops no move, but cannot be relied on for a tenant.
                if (parent == ForeignKey::outside || !schema_.tables[table].tenant.name.empty())
                    continue;
                schema_.refusals.push_back(
                    concat("table ", found.text(i, 1),
                           " would follow a foreign key that is not enforced; run ALTER TABLE ",
                           found.text(i, 1), " ALTER CONSTRAINT ", found.text(i),
                           " ENFORCED, or give it a tenant column and list it"));
            }
            if (found.number(i, 9) == 1)
                schema_.foreign_keys.push_back(
                    {found.text(i), found.text(i, 1), found.text(i, 2), table, parent});
            ForeignKey& key = schema_.foreign_keys.back();
            key.columns.push_back(
                {found.text(i, 4), found.text(i, 5), found.text(i, 6), found.text(i, 7)});
            key.required = key.required && found.text(i, 8) == "t";
        }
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
        for (std::size_t round = 0; round < certain.size(); ++round) {
            for (std::size_t table = 0; table < certain.size(); ++table) {
                std::vector<std::size_t>& owners = schema_.tables[table].owners;
                const auto found = std::ranges::find_if(owners, always_leads);
                if (found == owners.end()) continue;
                owners = {*found};
                certain[table] = true;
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
        const auto is_placed = [this](std::size_t table) {
            return table == ForeignKey::outside || std::ranges::count(schema_.order, table) > 0;
        };
        for (std::size_t round = 0; round < schema_.tables.size(); ++round) {
            for (std::size_t table = 0; table < schema_.tables.size(); ++table) {
                const auto is_ready = [&](const ForeignKey& key) {
                    return key.child_table != table || is_placed(key.parent_table);
                };
                if (!is_placed(table) && std::ranges::all_of(schema_.foreign_keys, is_ready))
                    schema_.order.push_back(table);
            }
        }
        schema_.cyclic = schema_.order.size() < schema_.tables.size();
    }

    PostgresConnection& connection_;
    const std::string& node_;
    Schema schema_;
    Findings findings_;
};

}  // namespace shardring::detail
