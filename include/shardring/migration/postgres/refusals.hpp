#pragma once

#include <string>
#include <vector>

#include "shardring/migration/postgres/table_query.hpp"

// What may belong to a table that moves. Each query names the kinds that we understand, and gives
// a sentence with a cure for everything else.
namespace shardring::detail {

inline constexpr const char* postgres_refusals = R"(
SELECT format('%s is neither an ordinary nor a partitioned table; run ALTER TABLE %s DETACH PARTITION %1$s', name, given.id::regclass)
    FROM part WHERE relkind NOT IN ('r', 'p')
UNION ALL SELECT format('table %s is not logged, so a crash would empty its new copy; run ALTER TABLE %1$s SET LOGGED', name)
    FROM part WHERE relpersistence <> 'p'
UNION ALL SELECT format('table %s is a partition; list %s in its place', name, pg_partition_root(oid))
    FROM part WHERE oid = given.id AND relispartition
UNION ALL SELECT format('table %s inherits from %s; run ALTER TABLE %1$s NO INHERIT %2$s, and list both', inhrelid::regclass, inhparent::regclass)
    FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid
    WHERE NOT c.relispartition AND given.id IN (inhrelid, inhparent)
UNION ALL SELECT format('this role does not own table %s; run GRANT %s TO %I', name, relowner::regrole, current_user)
    FROM part WHERE NOT pg_has_role(relowner, 'USAGE')
UNION ALL SELECT format('this role may not read and write table %s; run GRANT ALL ON %1$s TO %I', name, current_user)
    FROM part WHERE oid = given.id AND false IN (SELECT has_table_privilege(oid, unnest('{SELECT,INSERT,UPDATE,DELETE,TRIGGER}'::text[])))
UNION ALL SELECT format('the database is read-only; run ALTER DATABASE %I RESET default_transaction_read_only', current_database())
    WHERE current_setting('transaction_read_only') = 'on'
UNION ALL SELECT format('column %I of %s may point to large objects, which do not move; run ALTER TABLE %2$s ALTER %1$I TYPE bytea USING lo_get(%1$I)', attname, given.id::regclass)
    FROM holds WHERE type = 'oid'::regtype
UNION ALL SELECT format('old rows of %s may break its constraint %I, and could then not be copied; mend them, and run ALTER TABLE %1$s VALIDATE CONSTRAINT %2$I', name, conname)
    FROM own_constraint c WHERE NOT convalidated AND conparentid = 0 AND to_jsonb(c) ->> 'conenforced' IS DISTINCT FROM 'false'
UNION ALL SELECT format('old values in column %I of %s may break the constraint %I of their domain, and could then not be copied; mend them, and run ALTER DOMAIN %s VALIDATE CONSTRAINT %3$I, or drop it', attname, given.id::regclass, conname, contypid::regtype)
    FROM holds, LATERAL (SELECT * FROM pg_constraint WHERE contypid = type OFFSET 0) AS c WHERE NOT convalidated AND type <> 0
UNION ALL SELECT format('by the foreign key %I of %s, a row may refer to several rows; run ALTER TABLE %2$s DROP CONSTRAINT %1$I', conname, name)
    FROM own_constraint JOIN pg_index ON indexrelid = conindid WHERE contype = 'f' AND conparentid = 0 AND indisexclusion
UNION ALL SELECT format('triggers cannot read the virtual column %I of %s; run ALTER TABLE %2$s DROP %1$I, ADD %1$I %3$s GENERATED ALWAYS AS (%4$s) STORED', attname, attrelid::regclass, format_type(atttypid, atttypmod), pg_get_expr(adbin, adrelid))
    FROM pg_attribute JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
    WHERE attrelid = given.id AND attgenerated = 'v' AND (quote_ident(attname) = given.tenant OR EXISTS (
        SELECT FROM pg_constraint WHERE conrelid = attrelid AND contype IN ('f', 'p', 'u') AND attnum = ANY (conkey)))
UNION ALL SELECT format('constraint %I of %s could set two tenants against each other; run ALTER TABLE %2$s DROP CONSTRAINT %1$I, and add it again with the tenant column', conname, name)
    FROM own_constraint WHERE contype NOT IN ('c', 'f', 'n', 'p', 't', 'u', 'x') OR (conexclop IS NOT NULL AND NOT given.deciding::text[] <@ ARRAY(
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
UNION ALL SELECT format('the tenant column %s of %s has the type %s, in which one tenant can be spelled in several ways; run ALTER TABLE %2$s ALTER %1$s TYPE text COLLATE "default", and spell each tenant one way', given.tenant, attrelid::regclass, format_type(atttypid, atttypmod) || coalesce(' COLLATE ' || collname, ''))
    FROM pg_attribute LEFT JOIN pg_collation c ON c.oid = attcollation AND NOT collisdeterministic
    WHERE attrelid = given.id AND quote_ident(attname) = given.tenant AND (c.oid IS NOT NULL OR NOT (
        given.tenant_type IN ('smallint', 'integer', 'bigint', 'text', 'character varying', 'character', 'uuid', 'date')
        OR EXISTS (SELECT FROM pg_enum WHERE enumtypid::regtype::text = given.tenant_type))))";

/// The user's triggers that a move would fire: all but those that look at shardring.role.
inline constexpr const char* postgres_user_triggers = R"(
SELECT quote_ident(tgname), name, tgenabled FROM part JOIN pg_trigger t ON tgrelid = part.oid JOIN pg_proc p ON p.oid = tgfoid
WHERE NOT tgisinternal AND tgenabled <> 'D' AND tgtype & 28 <> 0 AND pronamespace::regnamespace::text <> 'shardring'
    AND strpos(prosrc || pg_get_triggerdef(t.oid), 'shardring.role') = 0 ORDER BY 2, 1)";

/// By trying, since managed services grant it where the catalog does not show.
[[nodiscard]] inline bool may_take_replica_role(PostgresConnection& connection) {
    try {
        const PostgresConnection::Transaction trial(
            connection, "BEGIN; SET LOCAL session_replication_role = replica");
        return true;
    } catch (const PostgresError& error) {
        if (error.state().empty()) throw;
        return false;
    }
}

inline void judge_schema(PostgresConnection& connection, Schema& schema) {
    for (const TableRow& row : query_tables(connection, schema, postgres_refusals))
        schema.refusals.push_back(row[0]);
    std::string ordinary;
    std::vector<std::string> of_replicas;
    for (const TableRow& row : query_tables(connection, schema, postgres_user_triggers)) {
        const std::string which = concat("trigger ", row[0], " of ", row[1]);
        if (row[2] == "O")
            ordinary = which;
        else
            (row[2] == "R" ? of_replicas : schema.refusals)
                .push_back(concat(
                    which, " would fire for a move even in the replica role; run ALTER TABLE ",
                    row[1], " ENABLE TRIGGER ", row[0]));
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

}  // namespace shardring::detail
