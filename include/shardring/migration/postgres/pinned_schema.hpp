#pragma once

#include <chrono>
#include <cstddef>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "shardring/migration/postgres/catalog.hpp"
#include "shardring/migration/postgres/guard.hpp"
#include "shardring/migration/postgres/triggers.hpp"

namespace shardring::detail {

/// Changes with all in the catalog that bears on the rows of the tables $1. `xmin` also shows a
/// change that was undone, or that rewrote a column and kept its type.
inline constexpr const char* postgres_stamp = R"(WITH RECURSIVE part (id) AS (
    SELECT unnest($1::oid[]) UNION SELECT inhrelid FROM pg_inherits JOIN part ON inhparent = id),
holds (type) AS (SELECT atttypid FROM pg_attribute JOIN part ON attrelid = id
    UNION SELECT coalesce(atttypid, nullif(typbasetype, 0), typelem)
        FROM holds JOIN pg_type t ON t.oid = type LEFT JOIN pg_attribute ON attrelid = typrelid AND attnum > 0),
fact (fact) AS (
    SELECT ROW(id, relname, relnamespace, relpersistence, relrowsecurity, relforcerowsecurity)::text FROM pg_class JOIN part ON oid = id
    UNION ALL SELECT xmin::text FROM pg_attribute
        WHERE attrelid = ANY (ARRAY(TABLE part) || ARRAY(SELECT typrelid FROM pg_type WHERE oid = ANY (ARRAY(TABLE holds))))
    UNION ALL SELECT xmin::text FROM pg_attrdef WHERE adrelid IN (TABLE part)
    UNION ALL SELECT xmin::text FROM pg_constraint WHERE conrelid IN (TABLE part) OR confrelid IN (TABLE part) OR contypid IN (TABLE holds) AND contypid <> 0
    UNION ALL SELECT xmin::text FROM pg_inherits WHERE inhrelid IN (TABLE part)
    UNION ALL SELECT xmin::text FROM pg_enum WHERE enumtypid IN (TABLE holds)
    UNION ALL SELECT xmin::text FROM pg_rewrite WHERE ev_class IN (TABLE part)
    UNION ALL SELECT indexrelid::text FROM pg_index WHERE indrelid IN (TABLE part) AND indisunique
    UNION ALL SELECT concat(xmin, (SELECT xmin FROM pg_proc WHERE oid = tgfoid AND pronamespace <> 'shardring'::regnamespace))
        FROM pg_trigger WHERE tgrelid IN (TABLE part))
SELECT sha256(textsend(string_agg(fact, ' ' ORDER BY fact COLLATE "C"))) FROM fact)";

/// The schema by which a run moves one database's rows, and whether the database still has it.
class PinnedSchema {
public:
    PinnedSchema(PostgresConnection& connection, const std::string& node,
                 const std::vector<PostgresTable>& tables)
        : connection_(connection), node_(node), tables_(tables) {}

    const Schema& get() { return stamp_.empty() ? renew() : schema_; }
    void forget() { stamp_.clear(); }

    /// Takes the schema as it is now, and brings the guard up to date with it.
    const Schema& renew() {
        if (!stamp_.empty() && stamp() == stamp_) return schema_;
        forget();
        // Only a reading between two equal stamps is of one schema.
        std::string before;
        for (int round = 0; round < 10; ++round) {
            schema_ = SchemaReader(connection_, node_).read(tables_);
            fit_guard(connection_, schema_);
            if (const std::string earlier = std::exchange(before, stamp()); earlier != before)
                continue;
            stamp_ = before;
            return schema_;
        }
        refuse();
    }

    void check() {
        if (stamp() != stamp_) refuse();
    }

    /// Checks it, and keeps DDL out until the open transaction ends. Writers are not held up.
    void hold(std::chrono::milliseconds patience, const char* mode = "ROW EXCLUSIVE") {
        try {
            lock_tables(connection_, schema_, mode, patience);
        } catch (const PostgresError& error) {
            if (error.state() == "42P01" || error.state() == "3F000") refuse();
            throw;
        }
        check();
    }

    /// At a cutover, for `checksums`.
    void record_columns() {
        sql::TextArray names;
        for (const TableShape& table : schema_.tables) {
            for (const Column& column : table.columns) names.add(table.name + "." + column.name);
        }
        connection_.query("UPDATE shardring.wave SET columns = $1", {names.text()});
    }

    /// Each table's checksum. A column that was added since the cutover counts only where it was
    /// filled, so that the digest of the cutover still vouches for the other rows.
    [[nodiscard]] std::vector<std::string> checksums(sql::Hash hash) {
        const PostgresResult found =
            connection_.query("SELECT unnest(columns) FROM shardring.wave");
        std::set<std::string> recorded;
        for (std::size_t i = 0; i < found.size(); ++i) recorded.insert(found.text(i));
        std::vector<std::string> all;
        for (const TableShape& table : schema_.tables) {
            TableShape old = table;
            std::string added = "''";
            std::erase_if(old.columns, [&](const Column& column) {
                if (recorded.erase(table.name + "." + column.name) > 0) return false;
                if (!column.generated)
                    added += concat(" || concat(nullif(concat(t.", column.name,
                                    ") COLLATE \"C\", (SELECT (attmissingval::text::text[])[1] "
                                    "FROM pg_attribute "
                                    "WHERE attrelid = t.tableoid AND quote_ident(attname) = ",
                                    connection_.literal(column.name), ")))");
                return true;
            });
            all.push_back(old.columns.empty() ? sql::checksum(table, hash)
                                              : sql::checksum(old, hash, added));
        }
        // With a column gone, only the new holder's rows can vouch, and those are read whole.
        return recorded.empty() ? all : sql::checksums(schema_, hash);
    }

private:
    [[nodiscard]] std::string stamp() {
        sql::TextArray oids;
        for (const TableShape& table : schema_.tables) oids.add(table.oid);
        return connection_.query(postgres_stamp, {oids.text()}).text();
    }

    [[noreturn]] void refuse() {
        forget();
        fail(ErrorCode::schema_mismatch, "the schema of node ", quote(node_),
             " has changed while rows were moving; nothing is lost, so resume once the change has "
             "reached every shard");
    }

    PostgresConnection& connection_;
    const std::string& node_;
    const std::vector<PostgresTable>& tables_;
    Schema schema_;
    /// Empty while nothing is pinned.
    std::string stamp_;
};

}  // namespace shardring::detail
