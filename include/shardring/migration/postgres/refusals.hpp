#pragma once

#include <cstddef>
#include <string>

#include "shardring/migration/postgres/schema.hpp"
#include "shardring/migration/postgres/statements.hpp"
#include "shardring/store/postgres_connection.hpp"

// What may belong to a table that moves. Each query names the kinds that we understand, and gives
// a sentence with a cure for everything else. `part` is the table and each of its partitions,
// and `holds` has each type that a column is made of. Columns that only newer catalogs have are
// read through to_jsonb.
namespace shardring::detail {

inline constexpr const char* postgres_parts = R"(WITH RECURSIVE part AS (
    SELECT c.*, c.oid::regclass AS name FROM pg_class c
    WHERE c.oid = $1::oid OR c.oid IN (SELECT relid FROM pg_partition_tree($1::oid))),
holds (attname, type) AS (
    SELECT attname, atttypid FROM pg_attribute WHERE attrelid = $1::oid AND attnum > 0 AND NOT attisdropped
    UNION SELECT holds.attname, coalesce(field.atttypid, nullif(typbasetype, 0), rngsubtype, typelem)
        FROM holds JOIN pg_type t ON t.oid = type LEFT JOIN pg_range ON t.oid IN (rngtypid, rngmultitypid)
            LEFT JOIN pg_attribute field ON attrelid = typrelid AND attnum > 0)
)";

/// For a table, its tenant column, that column's base type, and the columns that decide its tenant.
inline constexpr const char* postgres_refusals = R"(
SELECT format('%s is neither an ordinary nor a partitioned table; run ALTER TABLE %s DETACH PARTITION %1$s', name, $1::oid::regclass)
    FROM part WHERE relkind NOT IN ('r', 'p')
UNION ALL SELECT format('table %s is not logged, so a crash would empty its new copy; run ALTER TABLE %1$s SET LOGGED', name)
    FROM part WHERE relpersistence <> 'p'
UNION ALL SELECT format('table %s is a partition; list %s in its place', name, pg_partition_root(oid))
    FROM part WHERE oid = $1::oid AND relispartition
UNION ALL SELECT format('table %s inherits from %s; run ALTER TABLE %1$s NO INHERIT %2$s, and list both', inhrelid::regclass, inhparent::regclass)
    FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid
    WHERE NOT c.relispartition AND $1::oid IN (inhrelid, inhparent)
UNION ALL SELECT format('this role does not own table %s; run GRANT %s TO %I', name, relowner::regrole, current_user)
    FROM part WHERE NOT pg_has_role(relowner, 'USAGE')
UNION ALL SELECT format('this role may not read and write table %s; run GRANT ALL ON %1$s TO %I', name, current_user)
    FROM part WHERE oid = $1::oid AND false IN (SELECT has_table_privilege(oid, unnest('{SELECT,INSERT,UPDATE,DELETE,TRIGGER}'::text[])))
UNION ALL SELECT format('the database is read-only; run ALTER DATABASE %I RESET default_transaction_read_only', current_database())
    WHERE current_setting('transaction_read_only') = 'on'
UNION ALL SELECT format('column %I of %s may point to large objects, which do not move; run ALTER TABLE %2$s ALTER %1$I TYPE bytea USING lo_get(%1$I)', attname, $1::oid::regclass)
    FROM holds WHERE type = 'oid'::regtype
UNION ALL SELECT format('old rows of %s may break its constraint %I, and could then not be copied; mend them, and run ALTER TABLE %1$s VALIDATE CONSTRAINT %2$I', name, conname)
    FROM part JOIN pg_constraint c ON conrelid = part.oid
    WHERE NOT convalidated AND conparentid = 0 AND to_jsonb(c) ->> 'conenforced' IS DISTINCT FROM 'false'
UNION ALL SELECT format('old values in column %I of %s may break the constraint %I of their domain, and could then not be copied; mend them, and run ALTER DOMAIN %s VALIDATE CONSTRAINT %3$I, or drop it', attname, $1::oid::regclass, conname, contypid::regtype)
    FROM holds JOIN pg_constraint ON contypid = type WHERE NOT convalidated AND type <> 0
UNION ALL SELECT format('by the foreign key %I of %s, a row may refer to several rows; run ALTER TABLE %2$s DROP CONSTRAINT %1$I', conname, name)
    FROM part JOIN pg_constraint ON conrelid = part.oid JOIN pg_index ON indexrelid = conindid
    WHERE contype = 'f' AND conparentid = 0 AND indisexclusion
UNION ALL SELECT format('triggers cannot read the virtual column %I of %s; run ALTER TABLE %2$s DROP %1$I, ADD %1$I %3$s GENERATED ALWAYS AS (%4$s) STORED', attname, attrelid::regclass, format_type(atttypid, atttypmod), pg_get_expr(adbin, adrelid))
    FROM pg_attribute JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
    WHERE attrelid = $1::oid AND attgenerated = 'v' AND (quote_ident(attname) = $2 OR EXISTS (
        SELECT FROM pg_constraint WHERE conrelid = attrelid AND contype IN ('f', 'p', 'u') AND attnum = ANY (conkey)))
UNION ALL SELECT format('constraint %I of %s could set two tenants against each other; run ALTER TABLE %2$s DROP CONSTRAINT %1$I, and add it again with the tenant column', conname, name)
    FROM part JOIN pg_constraint ON conrelid = part.oid
    WHERE contype NOT IN ('c', 'f', 'n', 'p', 't', 'u', 'x') OR (conexclop IS NOT NULL AND NOT $4::text[] <@ ARRAY(
        SELECT quote_ident(attname) FROM unnest(conkey, conexclop) AS pair (number, test) JOIN pg_operator o ON o.oid = test
            JOIN pg_attribute ON attrelid = conrelid AND attnum = number WHERE oprname = '='))
UNION ALL SELECT format('rule %I would rewrite the writes of a move to %s; run DROP RULE %1$I ON %2$s', rulename, name)
    FROM part JOIN pg_rewrite ON ev_class = part.oid WHERE ev_enabled <> 'D'
UNION ALL SELECT format('publication %I would send a move of %s to its subscribers as inserts and deletes; run ALTER PUBLICATION %1$I DROP TABLE %2$s, or DROP PUBLICATION %1$I', pubname, name)
    FROM part JOIN pg_publication_tables ON format('%I.%I', schemaname, tablename) = name::text
UNION ALL SELECT format('%s depends on table %s, and we do not know what a move would do to it; drop it', pg_describe_object(classid, objid, 0), name)
    FROM part JOIN pg_depend ON refclassid = 'pg_class'::regclass AND refobjid = part.oid
    WHERE classid::regclass::text NOT IN ('pg_attrdef', 'pg_class', 'pg_constraint', 'pg_policy', 'pg_proc',
        'pg_publication_rel', 'pg_rewrite', 'pg_statistic_ext', 'pg_trigger', 'pg_type')
UNION ALL SELECT format('the tenant column %s of %s has the type %s, in which one tenant can be spelled in several ways; run ALTER TABLE %2$s ALTER %1$s TYPE text COLLATE "default", and spell each tenant one way', $2, attrelid::regclass, format_type(atttypid, atttypmod) || coalesce(' COLLATE ' || collname, ''))
    FROM pg_attribute LEFT JOIN pg_collation c ON c.oid = attcollation AND NOT collisdeterministic
    WHERE attrelid = $1::oid AND quote_ident(attname) = $2 AND (c.oid IS NOT NULL OR NOT (
        $3 IN ('smallint', 'integer', 'bigint', 'text', 'character varying', 'character', 'uuid', 'date')
        OR EXISTS (SELECT FROM pg_enum WHERE enumtypid::regtype::text = $3))))";

/// The user's triggers that a move would fire: all but those that look at shardring.role.
inline constexpr const char* postgres_user_triggers = R"(
SELECT quote_ident(tgname), name, tgenabled FROM part JOIN pg_trigger t ON tgrelid = part.oid JOIN pg_proc p ON p.oid = tgfoid
WHERE NOT tgisinternal AND tgenabled <> 'D' AND tgtype & 28 <> 0 AND pronamespace::regnamespace::text <> 'shardring'
    AND strpos(prosrc || pg_get_triggerdef(t.oid), 'shardring.role') = 0 ORDER BY 2, 1)";

/// By trying, since managed services grant it where the catalog does not show. Needs a transaction.
[[nodiscard]] inline bool may_take_replica_role(PostgresConnection& connection) {
    bool may = true;
    try {
        connection.query("SAVEPOINT trial; SET LOCAL session_replication_role = replica");
    } catch (const PostgresError& error) {
        if (error.state().empty()) throw;
        may = false;
    }
    connection.query("ROLLBACK TO trial; RELEASE trial");
    return may;
}

inline void judge_triggers(PostgresConnection& connection, Schema& schema) {
    std::string ordinary;
    std::vector<std::string> of_replicas;
    for (const TableShape& table : schema.tables) {
        const PostgresResult found =
            connection.query(concat(postgres_parts, postgres_user_triggers), {table.oid});
        for (std::size_t i = 0; i < found.size(); ++i) {
            const std::string which = concat("trigger ", found.text(i), " of ", found.text(i, 1));
            if (found.text(i, 2) == "O") {
                ordinary = which;
                continue;
            }
            (found.text(i, 2) == "R" ? of_replicas : schema.refusals)
                .push_back(concat(
                    which, " would fire for a move even in the replica role; run ALTER TABLE ",
                    found.text(i, 1), " ENABLE TRIGGER ", found.text(i)));
        }
    }
    if (ordinary.empty()) return;
    schema.refusals.insert(schema.refusals.end(), of_replicas.begin(), of_replicas.end());
    schema.silenced = may_take_replica_role(connection);
    if (!schema.silenced)
        schema.refusals.push_back(concat(
            ordinary,
            " would fire for a move; run GRANT SET ON PARAMETER session_replication_role TO ",
            connection.query("SELECT quote_ident(current_user)").text(),
            " (before PostgreSQL 15, migrate as a superuser), or let the trigger skip the "
            "migrator"));
}

/// The search path must be empty.
inline void judge_schema(PostgresConnection& connection, Schema& schema) {
    for (const TableShape& table : schema.tables) {
        sql::TextArray deciding;
        if (table.owners.empty()) deciding.add(table.tenant.name);
        for (const std::size_t owner : table.owners) {
            for (const ForeignKey::Pair& pair : schema.foreign_keys[owner].columns)
                deciding.add(pair.child);
        }
        const PostgresResult found = connection.query(
            concat(postgres_parts, postgres_refusals),
            {table.oid, table.tenant.name, table.tenant.base_type, deciding.text()});
        for (std::size_t i = 0; i < found.size(); ++i) schema.refusals.push_back(found.text(i));
    }
    judge_triggers(connection, schema);
}

}  // namespace shardring::detail
