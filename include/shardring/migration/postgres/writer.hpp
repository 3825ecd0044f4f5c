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
inline void append_rows(const PostgresResult& result, std::size_t table, std::vector<Row>& rows) {
    for (std::size_t i = 0; i < result.size(); ++i) {
        Row& row =
            rows.emplace_back(Row{sql::join_key(table, result.text(i, 0), result.text(i, 1))});
        if (result.is_null(i, 2)) continue;
        row.value = result.text(i, 2);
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

    /// For new rows, with parents before their children. Anything else is an error of the server.
    void copy(std::span<const Row> rows) {
        while (!rows.empty()) {
            const std::size_t table = sql::split_key(rows.front().key).table;
            const auto end = std::ranges::find_if(
                rows, [table](const Row& row) { return sql::split_key(row.key).table != table; });
            copy_into(table, {rows.begin(), end});
            rows = {end, rows.end()};
        }
        check_references();
    }

    /// Deletes whatever lies where a scan found the rows. False unless the digest of that is the
    /// rows' own; the transaction must then be rolled back.
    [[nodiscard]] bool erase_in_place(std::span<const Row> rows) {
        std::map<std::size_t, std::pair<sql::TextArray, sql::TextArray>> places;
        std::int64_t digest = 0;
        for (const Row& row : rows) {
            const auto checksum = parse_integer<std::int64_t>(row.checksum);
            const std::size_t split = row.hint.find(')') + 1;
            if (!checksum || split == 0) return false;
            digest ^= *checksum;
            const std::size_t table = sql::split_key(row.key).table;
            auto& [tids, parts] = places[table];
            tids.add(std::string_view(row.hint).substr(0, split));
            if (parts.size() == 0 || schema_.tables.at(table).partitioned)
                parts.add(row.hint.substr(split));
        }
        Statement statement;
        std::string sums = "0";
        for (const auto& [table, found] : places) {
            const std::string name = concat("gone_", table);
            add_step(
                statement, name,
                sql::delete_by_place(schema_.tables.at(table), statement.parameters.size() + 1),
                table, true, checksums_[table]);
            statement.parameters.insert(statement.parameters.end(),
                                        {found.first.text(), found.second.text()});
            sums += concat(" # (SELECT coalesce(bit_xor(shardring_result), 0) FROM ", name, ")");
        }
        connection_.query(
            "SET LOCAL enable_seqscan = off");  // it would read the table for each chunk
        if (run(statement, sums).text() != concat(digest)) return false;
        check_references();
        return true;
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

    /// Several changes in one statement, since foreign keys are checked at its end.
    struct Statement {
        std::string steps;
        std::vector<std::string> parameters;
        /// The foreign keys that we must check ourselves, and the values to check each for.
        std::vector<std::size_t> keys;
        std::string linking_values;
    };

    void add_step(Statement& to, const std::string& name, const std::string& step,
                  std::size_t table, bool deletes, const std::string& result = "1") const {
        to.steps += concat(to.steps.empty() ? "WITH " : ", ", name, " AS (", step, " RETURNING ",
                           result, " AS shardring_result", schema_.silenced ? ", t.*)" : ")");
        for (std::size_t i = 0; schema_.silenced && i < schema_.foreign_keys.size(); ++i) {
            const ForeignKey& key = schema_.foreign_keys[i];
            if ((deletes ? key.parent_table : key.child_table) != table) continue;
            to.keys.push_back(i);
            to.linking_values += concat(", ", sql::linking_values(key, name, deletes));
        }
    }

    PostgresResult run(const Statement& statement, const std::string& answer) {
        PostgresResult result =
            connection_.query(concat(statement.steps, " SELECT ", answer, statement.linking_values),
                              statement.parameters);
        for (std::size_t i = 0; i < statement.keys.size(); ++i) {
            if (const int column = static_cast<int>(i) + 1; !result.is_null(0, column))
                unchecked_.emplace_back(statement.keys[i], result.text(0, column));
        }
        return result;
    }

    bool apply(std::span<const Row> rows, bool may_update) {
        if (rows.empty()) return true;
        const std::vector<Changes> changes = by_table(rows, false);
        Statement statement;
        std::vector<std::string>& parameters = statement.parameters;
        std::string stored = "0";
        std::size_t to_store = 0;
        for (std::size_t i = 0; i < changes.size(); ++i) {
            std::string condition = "true";
            if (changes[i].keys.size() > 0) {
                add_step(statement, concat("gone_", i),
                         sql::delete_by_key(schema_, i, parameters.size() + 1, checksums_[i]), i,
                         true);
                parameters.insert(parameters.end(),
                                  {changes[i].tenants.text(), changes[i].keys.text(),
                                   changes[i].checksums.text()});
                // It deletes first, to free unique values.
                condition = concat("(SELECT count(*) FROM gone_", i, ") >= 0");
            }
            if (changes[i].records.size() == 0) continue;
            add_step(statement, concat("stored_", i),
                     sql::insert(schema_.tables[i], parameters.size() + 1, condition) +
                         (may_update ? sql::or_update(schema_, i) : ""),
                     i, false);
            parameters.push_back(changes[i].records.text());
            stored += concat(" + (SELECT count(*) FROM stored_", i, ")");
            to_store += changes[i].records.size();
        }
        return run(statement, stored).number() == to_store;
    }

    void copy_into(std::size_t place, std::span<const Row> rows) {
        const TableShape& table = schema_.tables.at(place);
        std::string lines;
        std::vector<std::string_view> fields;
        std::map<std::size_t, std::set<std::string>> links;
        for (std::size_t i = 0; schema_.silenced && i < schema_.foreign_keys.size(); ++i) {
            if (schema_.foreign_keys[i].child_table == place) links[i];
        }
        for (const Row& row : rows) {
            sql::split_value(table, *row.value, fields);
            for (std::size_t i = 0; i < fields.size(); ++i) {
                if (table.columns[i].generated) continue;
                sql::append_for_copy(lines, fields[i]);
                lines += '\t';
            }
            lines.back() = '\n';
            for (auto& [key, values] : links) {
                sql::TextArray value;
                for (const ForeignKey::Pair& pair : schema_.foreign_keys[key].columns) {
                    const auto column = std::ranges::find(table.columns, pair.child, &Column::name);
                    const std::string_view field =
                        fields[static_cast<std::size_t>(column - table.columns.begin())];
                    if (!field.empty()) value.add(sql::unquoted(field));
                }
                if (value.size() == schema_.foreign_keys[key].columns.size())
                    values.insert(value.text());
            }
        }
        connection_.copy_in(
            concat("COPY ", table.name, " (", sql::stored_columns(table), ") FROM STDIN"), lines);
        for (const auto& [key, values] : links) {
            sql::TextArray all;
            for (const std::string& value : values) all.add(value);
            unchecked_.emplace_back(key, all.text());
        }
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
                            key.child_table, found);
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
