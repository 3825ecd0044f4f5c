#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "shardring/migration/parts/batch_size.hpp"
#include "shardring/migration/postgres/session.hpp"
#include "shardring/migration/postgres/writer.hpp"
#include "shardring/util/function_ref.hpp"

namespace shardring::detail {

/// Some tenants' rows from one snapshot, in an order that their foreign keys allow.
class PostgresScan {
public:
    using Selects = FunctionRef<bool(const std::string&)>;

    PostgresScan(PostgresConnection& connection, Schema schema, std::vector<std::string> checksums,
                 Wanted wanted, Order order)
        : connection_(connection),
          transaction_(connection,
                       "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL "
                       "cursor_tuple_fraction = 1"),
          schema_(std::move(schema)),
          checksums_(std::move(checksums)),
          wanted_(wanted) {
        lock_tables(connection_, schema_, "ACCESS SHARE", std::chrono::seconds(30));
        if (order == Order::for_writing) std::ranges::reverse(schema_.order);
        if (!schema_.cyclic) return;
        std::vector<std::size_t> all(schema_.tables.size());
        std::iota(all.begin(), all.end(), std::size_t{0});
        declare(sql::tenants(schema_, all));
    }

    /// False once there are no more.
    bool next(std::size_t limit, std::uint64_t most_bytes, Selects selects,
              std::vector<Row>& rows) {
        for (std::uint64_t bytes = 0; rows.size() < limit && bytes < most_bytes;) {
            const std::size_t known = rows.size();
            if (!(schema_.cyclic ? next_tenant(selects, rows) : next_row(selects, rows)))
                return false;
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
    bool fetch_tenants(Selects selects) {
        while (tenants_.empty()) {
            const PostgresResult found = connection_.query("FETCH 100000 FROM tenants");
            if (found.size() == 0) return false;
            for (std::size_t i = 0; i < found.size(); ++i) {
                if (std::string tenant = found.text(i); selects(tenant))
                    tenants_.push_back(std::move(tenant));
            }
        }
        return true;
    }

    /// The tables are taken from the end of `schema_.order`.
    bool next_row(Selects selects, std::vector<Row>& rows) {
        while (!schema_.order.empty()) {
            const std::size_t table = schema_.order.back();
            if (const auto row = connection_.next_row()) {
                append_rows(*row, table, wanted_, rows);
                return true;
            }
            if (!declared_) declare(sql::tenants(schema_, {table}));
            if (fetch_tenants(selects)) {
                sql::TextArray some;
                for (const std::string& tenant : std::exchange(tenants_, {})) some.add(tenant);
                connection_.stream(sql::rows(schema_, table, wanted_, checksums_[table]),
                                   {some.text()});
            } else {
                connection_.query("CLOSE tenants");
                declared_ = false;
                schema_.order.pop_back();
            }
        }
        return false;
    }

    bool next_tenant(Selects selects, std::vector<Row>& rows) {
        if (!fetch_tenants(selects)) return false;
        sql::TextArray one;
        one.add(tenants_.back());
        tenants_.pop_back();
        for (std::size_t table = 0; table < schema_.tables.size(); ++table)
            append_rows(connection_.query(sql::rows(schema_, table, wanted_, checksums_[table]),
                                          {one.text()}),
                        table, wanted_, rows);
        return true;
    }

    PostgresConnection& connection_;
    PostgresConnection::Transaction transaction_;
    Schema schema_;
    std::vector<std::string> checksums_;
    Wanted wanted_;
    std::vector<std::string> tenants_;
    bool declared_ = false;
};

}  // namespace shardring::detail
