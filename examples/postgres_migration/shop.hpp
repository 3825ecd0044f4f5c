#pragma once

// The application: a shop with many tenants, in three tables with foreign keys.
#include <atomic>
#include <chrono>
#include <cstdint>
#include <deque>
#include <mutex>
#include <random>
#include <shardring/migration/postgres_client.hpp>
#include <shardring/migration/postgres_shards.hpp>
#include <shardring/store/postgres_store.hpp>
#include <string>
#include <thread>
#include <vector>

namespace shop {

using namespace shardring;
using Tenant = std::int64_t;
using Map = Directory<Tenant, std::string, Ring<std::string>>;

inline constexpr const char* schema = R"(
    CREATE TABLE accounts (tenant bigint PRIMARY KEY, sales bigint NOT NULL);
    CREATE TABLE orders (tenant bigint REFERENCES accounts, id bigint, placed timestamptz DEFAULT now(), PRIMARY KEY (tenant, id));
    CREATE TABLE items (tenant bigint, "order" bigint, line int, price numeric DEFAULT 9.99,
        PRIMARY KEY (tenant, "order", line), FOREIGN KEY (tenant, "order") REFERENCES orders ON DELETE CASCADE))";

inline std::vector<PostgresTable> tables() {
    return {{"items", "tenant"}, {"orders", "tenant"}, {"accounts", "tenant"}};
}

/// An account, and old orders of one item each, which have negative ids.
inline void open_account(PostgresConnection& db, Tenant tenant, std::int64_t old_orders) {
    const std::vector<std::string> values{std::to_string(tenant), std::to_string(old_orders)};
    if (db.query("INSERT INTO accounts VALUES ($1, 0) ON CONFLICT DO NOTHING RETURNING 1",
                 {values[0]})
            .size() == 0)
        return;
    db.query("INSERT INTO orders SELECT $1, -generate_series(1, $2::int)", values);
    db.query("INSERT INTO items SELECT $1, -generate_series(1, $2::int), 1", values);
}

/// Sale `number` adds an order, and every third cancels the one before. It is safe to repeat.
/// False if the sale before it is missing.
inline bool sell(PostgresConnection& db, Tenant tenant, std::int64_t number) {
    const std::vector<std::string> values{std::to_string(tenant), std::to_string(number)};
    if (db.query("UPDATE accounts SET sales = $2 WHERE tenant = $1 AND sales = $2::bigint - 1 "
                 "RETURNING 1",
                 values)
            .size() == 0)
        return db.query("SELECT FROM accounts WHERE tenant = $1 AND sales = $2", values).size() ==
               1;
    db.query("INSERT INTO orders VALUES ($1, $2)", values);
    db.query("INSERT INTO items VALUES ($1, $2, 1)", values);
    if (number % 3 == 0)
        db.query("DELETE FROM orders WHERE tenant = $1 AND id = $2::bigint - 1", values);
    return true;
}

/// Repeats a request until it is acknowledged, as a user would during an outage.
template <class Request>
void insist(Request request) {
    for (int attempt = 0;; ++attempt) {
        try {
            return request();
        } catch (const Error&) {
            if (attempt == 6000) throw;
            std::this_thread::sleep_for(std::chrono::milliseconds(20));
        }
    }
}

}  // namespace shop
