#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string>
#include <utility>
#include <vector>

#include "shardring/migration/postgres/session.hpp"
#include "shardring/migration/postgres/writer.hpp"

namespace shardring::detail {

/// Some tenants' rows from one snapshot, in an order that their foreign keys allow.
class PostgresScan {
public:
    PostgresScan(PostgresConnection& connection, Schema schema, std::vector<std::string> checksums,
                 Selection selection)
        : connection_(connection),
          transaction_(connection,
                       "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL "
                       "cursor_tuple_fraction = 1"),
          schema_(std::move(schema)),
          checksums_(std::move(checksums)),
          selection_(std::move(selection)) {
        lock_tables(connection_, schema_, "ACCESS SHARE", std::chrono::seconds(30));
        const auto has_rows = [](const TableShape& table) {
            return concat("EXISTS (TABLE ", table.name, ")");
        };
        const PostgresResult filled = connection_.query(
            concat("SELECT unnest(ARRAY[", sql::joined(schema_.tables, has_rows), "])"));
        for (std::size_t i = 0; i < filled.size(); ++i) {
            const std::size_t table = schema_.cyclic ? i : schema_.order[i];
            if (filled.text(table) == "t") tables_.push_back(table);
        }
        if (selection_.order == Order::for_writing) std::ranges::reverse(tables_);
        by_tenant_ =
            schema_.cyclic && !tables_.empty() &&
            (selection_.wanted == Wanted::values || selection_.order == Order::for_deleting);
        if (by_tenant_) declare(sql::tenants(schema_, tables_));
    }

    /// False once there are no more.
    bool next(std::size_t limit, std::uint64_t most_bytes, std::vector<Row>& rows) {
        for (std::uint64_t bytes = 0; rows.size() < limit && bytes < most_bytes;) {
            const std::size_t known = rows.size();
            if (!(by_tenant_ ? next_tenants(limit, most_bytes, rows) : next_row(rows)))
                return false;
            if (selection_.wanted == Wanted::values)
                bytes += size_of(std::span(rows).subspan(known));
        }
        return true;
    }

private:
    void declare(const std::string& tenants) {
        connection_.query("DECLARE tenants NO SCROLL CURSOR FOR " + tenants);
        declared_ = true;
    }

    /// The next selected ones, since all of them might not fit in memory. False at their end.
    bool fetch_tenants() {
        while (tenants_.empty()) {
            const PostgresResult found = connection_.query("FETCH 100000 FROM tenants");
            if (found.size() == 0) return false;
            for (std::size_t i = 0; i < found.size(); ++i) {
                if (std::string tenant = found.text(i);
                    selection_.contains(sql::any_key_of(tenant)))
                    tenants_.push_back(std::move(tenant));
            }
        }
        return true;
    }

    void ask_for(std::size_t table, std::span<const std::string> tenants,
                 const std::string& limit = "") {
        sql::TextArray some;
        for (const std::string& tenant : tenants) some.add(tenant);
        connection_.copy_out(sql::rows(schema_, table, selection_, checksums_[table],
                                       connection_.literal(some.text())) +
                             limit);
    }

    bool read_row(std::size_t table, std::vector<Row>& rows) {
        if (!connection_.next_fields(fields_)) return false;
        Row& row = rows.emplace_back();
        row.key = sql::join_key(table, fields_[0], fields_[1]);
        if (selection_.wanted == Wanted::values || selection_.wanted == Wanted::checksums) {
            row.value = fields_[2];
            if (fields_.size() > 3) row.hint = fields_[3];
            return true;
        }
        row.value.emplace();
        row.count = parse_integer<std::uint64_t>(fields_[2]).value_or(0);
        row.size = parse_integer<std::uint64_t>(fields_[3]).value_or(0);
        if (selection_.wanted == Wanted::sizes)
            row.size += row.count * (row.key.size() - fields_[1].size());  // the start of each key
        return true;
    }

    /// The tables are taken from the end.
    bool next_row(std::vector<Row>& rows) {
        while (!tables_.empty()) {
            const std::size_t table = tables_.back();
            if (read_row(table, rows)) return true;
            if (!declared_) declare(sql::tenants(schema_, {table}));
            if (fetch_tenants()) {
                ask_for(table, std::exchange(tenants_, {}));
            } else {
                connection_.query("CLOSE tenants");
                declared_ = false;
                tables_.pop_back();
            }
        }
        return false;
    }

    /// Whole tenants, as many at once as keep within the limits; one may pass them.
    bool next_tenants(std::size_t limit, std::uint64_t most_bytes, std::vector<Row>& rows) {
        if (!fetch_tenants()) return false;
        const std::size_t count = std::min(at_once_, tenants_.size());
        std::vector<Row> found;
        std::uint64_t bytes = 0;
        std::size_t seen = 0;
        const auto fits = [&] { return count == 1 || (seen < limit && bytes < most_bytes); };
        for (std::size_t i = 0; i < tables_.size() && fits(); ++i) {
            ask_for(tables_[i], std::span(tenants_).last(count),
                    count == 1 ? "" : concat(" LIMIT ", limit));
            for (; read_row(tables_[i], found); ++seen) {
                bytes += size_of(found.back());
                if (!fits()) found.clear();
            }
        }
        at_once_ = !fits() ? count / 2 : (found.size() < limit / 4 ? 2 * count : count);
        if (!fits()) return true;
        tenants_.resize(tenants_.size() - count);
        std::ranges::move(found, std::back_inserter(rows));
        return true;
    }

    PostgresConnection& connection_;
    PostgresConnection::Transaction transaction_;
    Schema schema_;
    std::vector<std::string> checksums_;
    Selection selection_;
    std::vector<std::string_view> fields_;
    /// Those that have rows.
    std::vector<std::size_t> tables_;
    /// In a cycle of foreign keys, only all of a tenant's rows can be stored or deleted.
    bool by_tenant_ = false;
    std::size_t at_once_ = 1;
    std::vector<std::string> tenants_;
    bool declared_ = false;
};

}  // namespace shardring::detail
