#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <vector>

#include "shardring/core/xxhash.hpp"
#include "shardring/migration/postgres/guard.hpp"
#include "shardring/migration/postgres/table_query.hpp"
#include "shardring/util/bits.hpp"

namespace shardring::detail {

/// Each part that takes triggers, with each that it has. One counts if it fires in the replica role
/// too, which those of earlier versions do not, and is the same in all partitions below.
inline constexpr const char* postgres_sound_triggers = R"(
SELECT name, tgname, tgfoid::regproc FROM part LEFT JOIN pg_trigger t ON tgrelid = part.oid AND tgenabled = 'A'
    AND (relkind = 'r' OR NOT EXISTS (SELECT FROM pg_partition_tree(part.oid) JOIN pg_trigger below ON below.tgrelid = relid
        WHERE below.tgname = t.tgname AND (below.tgenabled <> 'A' OR below.tgfoid <> t.tgfoid)))
WHERE relkind IN ('r', 'p'))";

/// The triggers that note a table's writes, and refuse those that bypass the guard.
class PostgresTriggers {
public:
    /// The table's rows of `postgres_sound_triggers`.
    using Sound = std::set<std::vector<std::string>>;

    PostgresTriggers(PostgresConnection& connection, const Schema& schema,
                     const std::vector<sql::Tenancy>& ways, std::size_t table)
        : connection_(connection),
          schema_(schema),
          ways_(ways),
          place_(table),
          table_(schema.tables[table]),
          function_(concat("shardring.note_", to_hex(view_of(big_endian(Xxh3{}(table_.name)))))) {}

    /// Adds only those that are missing, since that must wait for the table's open transactions.
    /// The function is always replaced, so that sessions drop plans for a column's earlier type.
    void install(const Sound& sound) {
        std::string settings;
        for (const std::string_view setting : sql::text_settings)
            settings += concat(" SET ", setting);
        connection_.query(concat("CREATE OR REPLACE FUNCTION ", function_,
                                 "() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET "
                                 "search_path = pg_catalog, pg_temp",
                                 settings, " AS ", connection_.literal(noting())));
        const std::string statements = missing(sound);
        if (!statements.empty()) run_between_transactions(connection_, statements);
    }

    [[nodiscard]] bool has_body(const std::string& body) const { return body == noting(); }

private:
    [[nodiscard]] std::string missing(Sound sound) const {
        std::string statements;
        const auto add = [&](const std::string& table, const char* name, const char* when,
                             const std::string& rest, const std::string& function) {
            if (sound.insert({table, name, function}).second)
                statements += concat("CREATE OR REPLACE TRIGGER ", name, " ", when, " ON ", table,
                                     rest, " EXECUTE FUNCTION ", function, "(); ALTER TABLE ",
                                     table, " ENABLE ALWAYS TRIGGER ", name, "; ");
        };
        const std::string role = "current_setting('shardring.role', true)";
        const std::string noted = concat(" FOR EACH ROW WHEN (", role, " = 'noting')");
        const std::string unadmitted =
            concat(" WHEN (coalesce(", role,
                   ", '') NOT IN ('admitted', 'watched', 'noting', 'migrator'))");
        const std::string cascaded =
            concat(" FOR EACH ROW WHEN (", role, " = 'migrator' AND pg_trigger_depth() > 0)");
        add(table_.name, "shardring_note", "AFTER INSERT OR UPDATE OR DELETE",
            concat(" FOR EACH ROW WHEN (coalesce(", role, ", '') NOT IN ('admitted', 'migrator'))"),
            function_);
        // Afterwards, the way from the old row to its tenant may be gone.
        if (!table_.owners.empty() || !note_followers("OLD").empty())
            add(table_.name, "shardring_note_old", "BEFORE UPDATE OR DELETE", noted, function_);
        add(table_.name, "shardring_guard", "BEFORE INSERT OR UPDATE OR DELETE", unadmitted,
            "shardring.refuse_unguarded");
        // Only triggers for rows reach a write that names a partition, or that of a subscription.
        add(table_.name, "shardring_guard_row", "AFTER INSERT OR UPDATE OR DELETE",
            " FOR EACH ROW" + unadmitted, "shardring.refuse_unguarded");
        add(table_.name, "shardring_cascade", "AFTER DELETE", cascaded, "shardring.refuse_cascade");
        add(table_.name, "shardring_cascade_update", "AFTER UPDATE", cascaded,
            "shardring.refuse_cascade");
        for (const std::vector<std::string>& row : Sound(sound))
            add(row[0], "shardring_truncate", "BEFORE TRUNCATE",
                concat(" WHEN (", role, " IS DISTINCT FROM 'migrator')"),
                "shardring.refuse_unguarded");
        return statements;
    }

    [[nodiscard]] std::string note(const std::string& record) const {
        return concat("INSERT INTO shardring.noted VALUES (", connection_.literal(table_.name),
                      ", ", sql::Tenancy(schema_, place_, record).scalar(), ", ",
                      sql::key_of(table_, record), "); ");
    }

    /// The rows that reach their tenant through this one.
    [[nodiscard]] std::string note_followers(const std::string& record) const {
        std::string text;
        for (std::size_t other = 0; other < schema_.tables.size(); ++other) {
            const TableShape& follower = schema_.tables[other];
            const sql::Tenancy& way = ways_[other];
            for (const auto& ancestor : way.ancestors) {
                if (ancestor.first != place_) continue;
                const auto same = [&](const Column& column) {
                    return concat(ancestor.second, ".", column.name, " ", column.equals, " ",
                                  record, ".", column.name);
                };
                text += concat("INSERT INTO shardring.noted SELECT ",
                               connection_.literal(follower.name), ", ", way.value, "::text, ",
                               sql::key_of(follower, "t"), " FROM ", follower.name, " t", way.joins,
                               " WHERE ", sql::joined(table_.key, same, " AND "), "; ");
            }
        }
        return text;
    }

    /// The columns through which followers reach their tenant.
    [[nodiscard]] std::string links(const std::string& record) const {
        std::vector<std::string> names{table_.tenant.name};
        for (const TableShape& other : schema_.tables) {
            for (const std::size_t owner : other.owners) {
                const ForeignKey& key = schema_.foreign_keys[owner];
                for (const ForeignKey::Pair& pair : key.columns) {
                    if (key.child_table == place_) names.push_back(pair.child);
                    if (key.parent_table == place_) names.push_back(pair.parent);
                }
            }
        }
        return concat("ROW(",
                      sql::joined(names,
                                  [&](const std::string& name) {
                                      return name.empty() ? "" : concat(record, ".", name);
                                  }),
                      ")::text");
    }

    [[nodiscard]] std::string noting() const {
        const std::string relinked =
            concat("IF TG_OP <> 'UPDATE' OR ", links("OLD"), " <> ", links("NEW"), " THEN NULL; ");
        const auto tenant = [this](const char* record) {
            return sql::Tenancy(schema_, place_, record).scalar() + " COLLATE \"C\"";
        };
        // A loader may write a child whose parent is not here.
        std::string named;
        for (const std::size_t owner : table_.owners) {
            const ForeignKey& key = schema_.foreign_keys[owner];
            for (const ForeignKey::Pair& pair : key.columns) {
                if (pair.parent == schema_.tables[key.parent_table].tenant.name)
                    named += concat(", NEW.", pair.child, "::text COLLATE \"C\"");
            }
        }
        // A deploy may have changed these names. That must stop only the writes that need noting.
        return concat(
            "BEGIN BEGIN PERFORM shardring.refuse_leaver(l.tenant, l.wave) FROM shardring.leaving "
            "l "
            "WHERE l.tenant IN (",
            tenant("OLD"), ", ", tenant("NEW"), named,
            "); EXCEPTION WHEN syntax_error_or_access_rule_violation OR invalid_schema_name THEN "
            "IF current_setting('shardring.role', true) = 'noting' THEN RAISE; END IF; END; ",
            "IF current_setting('shardring.role', true) IS DISTINCT FROM 'noting' AND TG_WHEN = "
            "'AFTER' THEN RETURN NULL; END IF; ",
            "IF TG_OP <> 'INSERT' THEN ", note("OLD"), "END IF; IF TG_WHEN = 'BEFORE' THEN ",
            relinked, note_followers("OLD"),
            "END IF; IF TG_OP = 'DELETE' THEN RETURN OLD; END IF; RETURN NEW; END IF; ",
            "IF TG_OP <> 'DELETE' THEN ", note("NEW"), relinked, note_followers("NEW"),
            "END IF; END IF; RETURN NULL; END");
    }

    PostgresConnection& connection_;
    const Schema& schema_;
    const std::vector<sql::Tenancy>& ways_;
    std::size_t place_;
    const TableShape& table_;
    std::string function_;
};

/// Each table has a transaction of its own, since one that held two could deadlock with a writer.
inline void fit_guard(PostgresConnection& connection, const Schema& schema) {
    install_guard(connection);
    std::vector<PostgresTriggers::Sound> sound(schema.tables.size());
    for (const TableRow& row : query_tables(connection, schema, postgres_sound_triggers))
        sound[row.table].insert(row.fields);
    const std::vector<sql::Tenancy> ways = sql::tenancies(schema);
    for (std::size_t table = 0; table < schema.tables.size(); ++table)
        PostgresTriggers(connection, schema, ways, table).install(sound[table]);
}

/// Whether each table notes its writes as `fit_guard` would have it now.
[[nodiscard]] inline bool guard_fits(PostgresConnection& connection, const Schema& schema) {
    const std::vector<sql::Tenancy> ways = sql::tenancies(schema);
    std::size_t fitting = 0;
    for (const TableRow& row : query_tables(
             connection, schema, R"(SELECT prosrc FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid
            WHERE tgrelid = given.id AND tgname = 'shardring_note' AND tgenabled = 'A')")) {
        if (PostgresTriggers(connection, schema, ways, row.table).has_body(row[0])) ++fitting;
    }
    return fitting == schema.tables.size();
}

}  // namespace shardring::detail
