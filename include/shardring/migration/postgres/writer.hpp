#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "shardring/migration/postgres/statements.hpp"
#include "shardring/store/postgres_connection.hpp"

namespace shardring::detail {

/// From the columns tenant, key, value and perhaps checksum.
inline void append_rows(const PostgresResult& result, std::size_t table, Wanted wanted,
                        std::vector<Row>& rows) {
    for (std::size_t i = 0; i < result.size(); ++i) {
        Row& row =
            rows.emplace_back(Row{sql::join_key(table, result.text(i, 0), result.text(i, 1))});
        if (result.is_null(i, 2)) continue;
        row.value =
            wanted == Wanted::sizes || wanted == Wanted::stored_sizes ? "" : result.text(i, 2);
        if (wanted == Wanted::sizes) row.size = row.key.size() + result.number(i, 2);
        if (wanted == Wanted::stored_sizes) row.size = result.number(i, 2);
        if (PQnfields(result.handle()) > 3) row.checksum = result.text(i, 3);
    }
}

/// Stores and deletes rows in an open transaction. Afterwards all foreign keys hold, and no row
/// has changed but those that it was given.
class PostgresWriter {
public:
    PostgresWriter(PostgresConnection& connection, const Schema& schema,
                   std::vector<std::string> checksums)
        : connection_(connection), schema_(schema), checksums_(std::move(checksums)) {
        if (schema.silenced) connection.query("SET LOCAL session_replication_role = replica");
    }

    /// False, or a unique violation, where only `replace` can do it: a unique value has changed
    /// hands, or an identity column that cannot be updated has changed.
    [[nodiscard]] bool update(std::span<const Row> rows) {
        const bool all_stored = apply(rows, true);
        if (all_stored) check_references();
        return all_stored;
    }

    /// Deletes the rows, and inserts them again.
    void replace(std::span<const Row> given) {
        std::vector<Row> rows(given.begin(), given.end());
        if (!schema_.silenced) add_referring_rows(rows);
        std::vector<Row> deletions;
        deletions.reserve(rows.size());
        for (const Row& row : rows) deletions.push_back({row.key});
        std::erase_if(rows, [](const Row& row) { return !row.value; });
        apply(deletions, false);
        apply(rows, false);
        check_references();
    }

private:
    struct Changes {
        sql::TextArray tenants;
        sql::TextArray keys;
        sql::TextArray checksums;
        sql::TextArray records;
    };

    [[nodiscard]] std::vector<Changes> by_table(std::span<const Row> rows, bool keys_only) const {
        std::vector<Changes> changes(schema_.tables.size());
        for (const Row& row : rows) {
            const sql::RowKey key = sql::split_key(row.key);
            Changes& of_table = changes.at(key.table);
            if (row.value && !keys_only) {
                of_table.records.add(sql::in_own_order(schema_.tables[key.table], *row.value));
            } else {
                of_table.tenants.add(key.tenant);
                of_table.keys.add(key.primary);
                of_table.checksums.add(row.checksum);
            }
        }
        return changes;
    }

    /// One statement, since foreign keys are checked at its end.
    bool apply(std::span<const Row> rows, bool may_update) {
        if (rows.empty()) return true;
        const std::vector<Changes> changes = by_table(rows, false);
        std::string steps;
        std::string stored = "0";
        std::string touched;
        std::vector<std::size_t> checked;
        std::size_t to_store = 0;
        std::vector<std::string> parameters;
        const auto add_step = [&](const std::string& name, const std::string& step,
                                  std::size_t table, bool deletes) {
            steps += concat(steps.empty() ? "WITH " : ", ", name, " AS (", step, " RETURNING ",
                            schema_.silenced ? "t.*" : "1", ")");
            for (std::size_t i = 0; schema_.silenced && i < schema_.foreign_keys.size(); ++i) {
                const ForeignKey& key = schema_.foreign_keys[i];
                if ((deletes ? key.parent_table : key.child_table) != table) continue;
                checked.push_back(i);
                touched += concat(", ", sql::linking_values(key, name, deletes));
            }
        };
        for (std::size_t i = 0; i < changes.size(); ++i) {
            std::string condition = "true";
            if (changes[i].keys.size() > 0) {
                add_step(concat("gone_", i),
                         sql::delete_by_key(schema_, i, parameters.size() + 1, checksums_[i]), i,
                         true);
                parameters.insert(parameters.end(),
                                  {changes[i].tenants.text(), changes[i].keys.text(),
                                   changes[i].checksums.text()});
                condition = concat("(SELECT count(*) FROM gone_", i,
                                   ") >= 0");  // deletes first, to free unique values
            }
            if (changes[i].records.size() == 0) continue;
            add_step(concat("stored_", i),
                     sql::insert(schema_.tables[i], parameters.size() + 1, condition) +
                         (may_update ? sql::or_update(schema_, i) : ""),
                     i, false);
            parameters.push_back(changes[i].records.text());
            stored += concat(" + (SELECT count(*) FROM stored_", i, ")");
            to_store += changes[i].records.size();
        }
        const PostgresResult result =
            connection_.query(concat(steps, " SELECT ", stored, touched), parameters);
        for (std::size_t i = 0; i < checked.size(); ++i) {
            const int column = static_cast<int>(i) + 1;
            if (!result.is_null(0, column))
                unchecked_.emplace_back(checked[i], result.text(0, column));
        }
        return result.number() == to_store;
    }

    /// The replica role turns the server's own checks off.
    void check_references() {
        for (const auto& [place, values] : std::exchange(unchecked_, {})) {
            const ForeignKey& key = schema_.foreign_keys[place];
            if (const PostgresResult found = connection_.query(sql::dangling(key), {values});
                found.size() > 0)
                throw PostgresError(
                    ErrorCode::io_failure,
                    printable(concat("a row of ", key.child, " would refer to the row ",
                                     found.text(), ", which ", key.parent,
                                     " lacks, against the foreign key ", key.name)),
                    "23503");
        }
    }

    /// Deleting a row would fail on the rows that refer to it, or cascade to them, so those go too.
    void add_referring_rows(std::vector<Row>& rows) {
        std::set<std::string> known;
        for (const Row& row : rows) known.insert(row.key);
        for (std::size_t done = 0; done < rows.size();) {
            const std::vector<Changes> parents = by_table(std::span(rows).subspan(done), true);
            done = rows.size();
            std::vector<Row> found;
            for (const ForeignKey& key : schema_.foreign_keys) {
                if (key.parent_table == ForeignKey::outside ||
                    parents[key.parent_table].keys.size() == 0)
                    continue;
                const Changes& of_parent = parents[key.parent_table];
                append_rows(connection_.query(sql::referring_rows(schema_, key),
                                              {of_parent.tenants.text(), of_parent.keys.text()}),
                            key.child_table, Wanted::values, found);
            }
            for (Row& row : found) {
                if (known.insert(row.key).second) rows.push_back(std::move(row));
            }
        }
    }

    PostgresConnection& connection_;
    const Schema& schema_;
    std::vector<std::string> checksums_;
    /// Foreign keys, each with the values that were stored in it or deleted from under it.
    std::vector<std::pair<std::size_t, std::string>> unchecked_;
};

}  // namespace shardring::detail
