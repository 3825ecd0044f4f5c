// Moves all rows of one PostgreSQL database to another in two ways: with a migration, and with COPY
// through a pipe and DELETE. It does that for many small tenants, and for a large one with child
// tables. Then it times a point read with and without the guard.
// Usage: shardring-postgres-bench [ROWS]
#include <sys/resource.h>

#include <iostream>
#include <shardring/migration/migrator.hpp>
#include <shardring/migration/postgres_client.hpp>
#include <shardring/migration/postgres_shards.hpp>
#include <shardring/store/text.hpp>

#include "../examples/support/postgres.hpp"
#include "../tests/support/memory_store.hpp"

namespace {

using namespace shardring;
using text::concat;
using text::fixed;
using Map = Ring<std::string>;

template <std::invocable Work>
double seconds_of(const Work& work) {
    const auto began = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
}

struct Shape {
    std::string name;
    std::string schema;
    /// Parents first, each with the rows that it gets for the numbers `i`.
    std::vector<std::pair<std::string, std::string>> tables;
};

PostgresAddresses two_databases(const local::Postgres& server, const std::string& name,
                                const Shape& shape, const std::string& rows) {
    PostgresAddresses addresses{{"a", server.create_database(name + "_a")},
                                {"b", server.create_database(name + "_b")}};
    for (const auto& entry : addresses) PostgresConnection(entry.second).query(shape.schema);
    PostgresConnection source(addresses["a"]);
    for (const auto& [table, filling] : shape.tables)
        source.query(
            concat("WITH numbers (i) AS (SELECT generate_series(0, $1::int - 1)) INSERT INTO ",
                   table, " ", filling),
            {rows});
    source.query("VACUUM ANALYZE");
    PostgresConnection(server.admin_address()).query("CHECKPOINT");
    return addresses;
}

void copy_and_delete(const PostgresAddresses& addresses, const Shape& shape) {
    std::string deletes;
    for (const auto& table : shape.tables) {
        if (local::Process(
                {"sh", "-c",
                 R"("$0" -Xq "$1" -c "COPY $3 TO STDOUT" | "$0" -Xq "$2" -c "COPY $3 FROM STDIN")",
                 local::postgres_program("psql"), addresses.at("a"), addresses.at("b"),
                 table.first})
                .wait() != 0)
            throw std::runtime_error("COPY failed");
        deletes.insert(0, concat("DELETE FROM ", table.first, ";"));
    }
    PostgresConnection(addresses.at("a")).query(deletes);
}

/// Returns the databases that it has migrated.
PostgresAddresses compare(const local::Postgres& server, const Shape& shape,
                          const std::string& rows, const SharedMap<Layout<Map>>& shared) {
    const PostgresAddresses plain = two_databases(server, shape.name + "_plain", shape, rows);
    const double copying = seconds_of([&] { copy_and_delete(plain, shape); });

    PostgresAddresses addresses = two_databases(server, shape.name, shape, rows);
    PostgresShards<std::int64_t> shards(addresses, {{"t", "tenant"}});
    Migrator migrator(shared, shards);
    migrator.init(Layout<Map>(Map{"a"}));
    migrator.enrol("b");
    MigrationProgress done;
    const double migrating =
        seconds_of([&] { done = migrator.migrate([](Map& map) { map = Map{"b"}; }, "bench"); });
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    std::cout << shape.name << ": COPY and DELETE " << fixed(copying, 2) << " s, migration of "
              << done.rows_copied << " rows " << fixed(migrating, 2)
              << " s: " << fixed(migrating / copying, 1) << "x; writes held for "
              << fixed(std::chrono::duration<double, std::milli>(done.longest_freeze).count(), 0)
              << " ms; " << usage.ru_maxrss / 1024 << " MiB\n";
    return addresses;
}

}  // namespace

int main(int argc, char** argv) try {
    const std::string rows = argc > 1 ? argv[1] : "500000";
    const local::Postgres server;
    const Shape small_tenants{
        "small_tenants",
        "CREATE TABLE t (tenant bigint, id bigint, body text, PRIMARY KEY (tenant, id))",
        {{"t", "SELECT i % 1000, i, repeat(md5(i::text), 3) FROM numbers"}}};
    const Shape large_tenant{
        "large_tenant",
        R"(CREATE TABLE t (tenant bigint PRIMARY KEY);
        CREATE TABLE orders (id bigint PRIMARY KEY, tenant bigint NOT NULL REFERENCES t, body text);
        CREATE TABLE lines (id bigint PRIMARY KEY, of_order bigint NOT NULL REFERENCES orders, body text);
        CREATE INDEX ON orders (tenant); CREATE INDEX ON lines (of_order))",
        {{"t", "VALUES (7)"},
         {"orders", "SELECT i / 5, 7, repeat(md5(i::text), 3) FROM numbers WHERE i % 5 = 0"},
         {"lines", "SELECT i, i / 5, repeat(md5(i::text), 3) FROM numbers WHERE i % 5 <> 0"}}};
    const SharedMap<Layout<Map>> shared(std::make_shared<test::MemoryStore>());
    const PostgresAddresses addresses = compare(server, small_tenants, rows, shared);
    compare(server, large_tenant, rows,
            SharedMap<Layout<Map>>(std::make_shared<test::MemoryStore>()));

    constexpr int reads = 20'000;
    const auto read = [](PostgresConnection& db, int i) {
        db.query("SELECT body FROM t WHERE tenant = $1 AND id = $2", {concat(i % 1000), concat(i)});
    };
    PostgresConnection direct(addresses.at("b"));
    MapCache<Layout<Map>> cache(shared);
    PostgresClient<Map, std::int64_t> client(cache, addresses);
    const double bare = seconds_of([&] {
        for (int i = 0; i < reads; ++i) read(direct, i);
    });
    const double guarded = seconds_of([&] {
        for (int i = 0; i < reads; ++i)
            client.transaction(i % 1000, Access::read,
                               [&](PostgresConnection& db) { read(db, i); });
    });
    std::cout << "a point read " << fixed(bare / reads * 1e6, 0) << " us, through the guard "
              << fixed(guarded / reads * 1e6, 0) << " us: " << fixed(guarded / bare, 1) << "x\n";
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
