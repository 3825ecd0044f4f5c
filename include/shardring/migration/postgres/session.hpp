#pragma once

#include <chrono>
#include <string>
#include <thread>

#include "shardring/migration/postgres/statements.hpp"
#include "shardring/store/postgres_connection.hpp"

// The migrator's connections.
namespace shardring::detail {

/// None of these needs a superuser. The search path stays, for the user's checks and defaults.
[[nodiscard]] inline std::string postgres_migrator_setup() {
    std::string text =
        R"(SET shardring.role = migrator; SET row_security = off; SET synchronous_commit = on;
        SET lock_timeout = '30s'; SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0;
        SET default_transaction_isolation = 'read committed'; SET jit = off; SET xmloption = content; SET array_nulls = on;
        SELECT set_config(name, '0', false) FROM pg_settings WHERE name = 'transaction_timeout';
        SELECT set_config('client_encoding', 'SQL_ASCII', false) WHERE current_setting('server_encoding') = 'SQL_ASCII')";
    for (const std::string_view setting : sql::text_settings) text += concat("; SET ", setting);
    return text;
}

/// The settings above would reach other clients. A pooler makes up its process id, and one that
/// pools transactions also lets two clients share a session, or moves one client between two.
inline void refuse_transaction_pooler(const std::string& address,
                                      std::chrono::milliseconds timeout) {
    const auto session = [](PostgresConnection& client) {
        return client.query("SELECT pg_backend_pid()").text();
    };
    PostgresConnection first(address, {}, timeout);
    const std::string ours = session(first);
    if (ours == concat(PQbackendPID(first.handle()))) return;
    PostgresConnection second(address, {}, timeout);
    for (int round = 0; round < 5; ++round) {
        if (session(first) != ours || session(second) == ours || session(first) != ours)
            fail(ErrorCode::unsupported,
                 "this address leads to a transaction pooler, such as PgBouncer; applications may "
                 "use "
                 "that, but give the migrator the address of the server itself");
    }
}

/// Takes all tables or none until the open transaction ends. It lets go sooner than a deploy that
/// takes them in another order would deadlock.
inline void lock_tables(PostgresConnection& connection, const Schema& schema, const char* mode,
                        std::chrono::milliseconds patience) {
    const std::string lock =
        concat("SAVEPOINT hold; SET LOCAL lock_timeout = '50ms'; LOCK ",
               sql::joined(schema.tables, [](const TableShape& table) { return table.name; }),
               " IN ", mode, " MODE; SET LOCAL lock_timeout = '30s'; RELEASE hold");
    for (const auto deadline = std::chrono::steady_clock::now() + patience;;) {
        try {
            connection.query(lock);
            return;
        } catch (const PostgresError& error) {
            if (error.state() != "55P03") throw;
        }
        connection.query("ROLLBACK TO hold; RELEASE hold");
        if (std::chrono::steady_clock::now() >= deadline)
            fail(ErrorCode::timed_out, "a table is still locked after ", patience.count(), " ms");
    }
}

/// For DDL that must wait for open transactions. New ones would queue behind it, so it waits only
/// briefly each time.
inline void run_between_transactions(PostgresConnection& connection, const std::string& statement) {
    for (int tries = 1;; ++tries) {
        try {
            connection.query("SET LOCAL lock_timeout = '200ms'; " + statement);
            return;
        } catch (const PostgresError& error) {
            if (error.state() != "55P03") throw;
            if (tries == 60)
                fail(ErrorCode::timed_out, "an open transaction has kept us from running ",
                     quote(statement.substr(0, statement.find(';'))),
                     " for a minute; end it, and try again");
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(800));
    }
}

}  // namespace shardring::detail
