#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "shardring/migration/postgres/shard.hpp"

namespace shardring::detail {

[[nodiscard]] inline std::set<std::string> postgres_tenants(PostgresConnection& connection,
                                                            const Schema& schema) {
    std::set<std::string> tenants;
    for (const TableShape& table : schema.tables) {
        const PostgresResult found = connection.query(sql::tenants(table));
        for (std::size_t i = 0; i < found.size(); ++i) tenants.insert(found.text(i));
    }
    return tenants;
}

/// Some tenants' rows from one snapshot, in an order that their foreign keys allow.
class PostgresScan {
public:
    template <class Selects>
    PostgresScan(PostgresConnection& connection, Schema schema, Wanted wanted,
                 const Selects& selects)
        : connection_(connection),
          transaction_(connection,
                       "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL "
                       "cursor_tuple_fraction = 1"),
          schema_(std::move(schema)),
          wanted_(wanted) {
        for (const std::string& tenant : postgres_tenants(connection, schema_)) {
            if (selects(tenant)) tenants_.push_back(tenant);
        }
    }

    /// False once there are no more.
    bool next(std::size_t limit, std::vector<Row>& rows) {
        return !tenants_.empty() &&
               (schema_.cyclic ? next_tenants(limit, rows) : next_of_table(limit, rows));
    }

private:
    bool next_of_table(std::size_t limit, std::vector<Row>& rows) {
        const std::size_t table = schema_.order[tables_done_];
        if (!std::exchange(declared_, true)) {
            sql::TextArray all;
            for (const std::string& tenant : tenants_) all.add(tenant);
            connection_.query(
                "DECLARE page NO SCROLL CURSOR FOR " + sql::rows(schema_.tables[table], wanted_),
                {all.text()});
        }
        PostgresShard::append_rows(connection_.query(concat("FETCH ", limit, " FROM page")), table,
                                   rows);
        if (rows.size() == limit) return true;
        connection_.query("CLOSE page");
        declared_ = false;
        return ++tables_done_ < schema_.order.size();
    }

    bool next_tenants(std::size_t limit, std::vector<Row>& rows) {
        for (; !tenants_.empty() && rows.size() < limit; tenants_.pop_back()) {
            sql::TextArray one;
            one.add(tenants_.back());
            for (std::size_t table = 0; table < schema_.tables.size(); ++table)
                PostgresShard::append_rows(
                    connection_.query(sql::rows(schema_.tables[table], wanted_), {one.text()}),
                    table, rows);
        }
        return !tenants_.empty();
    }

    PostgresConnection& connection_;
    PostgresConnection::Transaction transaction_;
    Schema schema_;
    Wanted wanted_;
    std::vector<std::string> tenants_;
    std::size_t tables_done_ = 0;
    bool declared_ = false;
};

}  // namespace shardring::detail
