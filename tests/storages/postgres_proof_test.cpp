// What PostgreSQL contributes to the proof of a migration.
#ifdef HAVE_POSTGRES
#include <thread>

#include "../support/bad_report.hpp"
#include "../support/check.hpp"
#include "two_databases.hpp"

namespace test::postgres {

using namespace std::chrono_literals;

TEST_CASE("a removed database is safe to wipe only if others have all that it holds",
          "[postgres]") {
    TwoDatabases two(
        "CREATE TABLE countries (name text); CREATE TABLE invoices (tenant text); CREATE TABLE "
        "notes (id serial PRIMARY KEY, tenant text)",
        {{"notes", "tenant"}});
    two.a.query(
        "INSERT INTO countries VALUES ('Peru'); INSERT INTO invoices VALUES ('t'), ('u'); INSERT "
        "INTO notes (tenant) VALUES ('t'), (NULL)");
    two.b.query("INSERT INTO countries VALUES ('Chad'), ('Peru')");
    const ClusterReport report = bad_report_of([&] { two.move(); });
    CHECK(report.nodes.at(0).unmanaged ==
          std::map<std::string, std::uint64_t>{{"table public.invoices", 2},
                                               {"table public.notes, without a tenant", 1}});
    CHECK(report.nodes.at(1).in_place == 1);
    two.a.query("SET shardring.role = migrator; TRUNCATE invoices, notes");
    CHECK(two.migrator().verify(Names{"a"}).nodes.at(0).safe_to_wipe());
}

TEST_CASE("a row written past the guard stays, with the rows that it refers to", "[postgres]") {
    TwoDatabases two(
        "CREATE TABLE users (id int PRIMARY KEY, tenant text); CREATE TABLE files (id int PRIMARY "
        "KEY REFERENCES users ON DELETE CASCADE, tenant text, body text)",
        {{"users", "tenant"}, {"files", "tenant"}});
    two.a.query(
        "INSERT INTO users SELECT i, i FROM generate_series(1, 40) i; INSERT INTO files TABLE "
        "users");
    const auto write = [&](const MigrationProgress& /*progress*/) {
        if (two.shared.history().back().reason.starts_with("cleaning"))
            two.a.query("SET shardring.role = migrator; UPDATE files SET body = 'past'");
    };
    const NodeReport old =
        bad_report_of([&] { two.move({.batch_rows = 30, .on_progress = write}); }).nodes.at(0);
    CHECK(old.only_here.rows == 24);  // the first batch had 16
    CHECK(old.misplaced.rows == 48);
    CHECK(mentions(old.only_here.examples.at(0), "files {"));
}

TEST_CASE("a chunk is not deleted where its rows were when they were scanned", "[postgres]") {
    TwoDatabases two = notes();
    two.a.query(
        "INSERT INTO notes (tenant, note) SELECT 'stays', 'kept' FROM generate_series(1, 9); "
        "INSERT INTO notes (tenant) SELECT 'goes' FROM generate_series(1, 9)");
    const auto goes = [&](std::string_view key) {
        return two.shards.routing_key(key) == "goes" ? RowRole::leaves : RowRole::unselected;
    };
    std::vector<Row> rows =
        two.shards.scan({"a", 1}, {goes, Wanted::checksums, Order::for_deleting}, "", 100).rows;
    detail::strip_to_checksums(rows);
    two.a.query("CREATE INDEX by_tenant ON notes (tenant); CLUSTER notes USING by_tenant");
    two.shards.erase({"a", 1}, rows);
    CHECK(two.a.query("SELECT string_agg(DISTINCT tenant, ' ') || count(*) FROM notes").text() ==
          "stays9");
}

TEST_CASE("COPY carries any text, and the foreign keys hold without the server's checks",
          "[postgres]") {
    TwoDatabases two(R"(CREATE TABLE kinds (name text PRIMARY KEY);
        CREATE TABLE notes (id int PRIMARY KEY, tenant text, kind text REFERENCES kinds);
        CREATE FUNCTION nothing() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
        CREATE TRIGGER mine BEFORE INSERT ON notes FOR EACH ROW EXECUTE FUNCTION nothing();
        INSERT INTO kinds VALUES (''), ('\N'), (E'a\tb\n\\.\r\n"c",\\'), ('plain'))",
                     {{"notes", "tenant"}});
    PostgresConnection(two.server.admin_address())
        .query("GRANT SET ON PARAMETER session_replication_role TO app");
    two.a.query(
        "INSERT INTO notes SELECT row_number() OVER (), 't', name FROM (TABLE kinds UNION SELECT "
        "NULL) AS k");
    const char* const all = "SELECT array_agg(notes ORDER BY id) FROM notes";
    const std::string before = two.a.query(all).text();
    PostgresShards<> shards(two.addresses, {{"notes", "tenant"}});
    Migrator migrator(two.shared, shards);
    migrator.begin([](Map& map) { map = Map{"b"}; }, "test");
    const std::string odd =
        two.b.query("DELETE FROM kinds WHERE name LIKE 'a%' RETURNING name").text();
    CHECK_FAILS(io_failure, "would refer to the row", migrator.resume());
    two.b.query("INSERT INTO kinds VALUES ($1)", {odd});
    migrator.resume();
    CHECK(two.b.query(all).text() == before);
}

TEST_CASE("tenants in a cycle of foreign keys move several at once, whatever their size",
          "[postgres]") {
    TwoDatabases two(
        "CREATE TABLE notes (id int PRIMARY KEY, tenant text, above int REFERENCES notes); CREATE "
        "INDEX ON notes (above)",
        {{"notes", "tenant"}});
    two.a.query(
        "INSERT INTO notes SELECT i, i % 300, nullif(greatest(i - 300, 0), 0) FROM "
        "generate_series(1, 600) i; "
        "INSERT INTO notes SELECT i, '150', 150 FROM generate_series(601, 900) i");
    CHECK(two.move({.batch_rows = 100}).rows_copied == 900);
    CHECK(two.a.query("TABLE notes").size() == 0);
}

TEST_CASE("columns may have the names that the migrator's statements use", "[postgres]") {
    std::string columns;
    for (const char* name : {"k", "t", "p", "v", "r", "l", "link", "key", "item", "entry", "found",
                             "hop", "one", "checksum", "excluded", "gone_1"})
        columns += concat(", ", name, " int DEFAULT 1");
    TwoDatabases two(
        concat("CREATE TABLE notes (id int PRIMARY KEY, tenant text", columns, "); ",
               "CREATE TABLE lines (id int PRIMARY KEY, note int REFERENCES notes", columns, R"();
        CREATE FUNCTION nothing() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
        CREATE TRIGGER mine BEFORE INSERT ON notes FOR EACH ROW EXECUTE FUNCTION nothing())"),
        {{"notes", "tenant"}});
    PostgresConnection(two.server.admin_address())
        .query("GRANT SET ON PARAMETER session_replication_role TO app");
    two.a.query(
        "INSERT INTO notes VALUES (1, 't'), (2, 't'); INSERT INTO lines VALUES (1, 1), (2, 2)");
    const std::uint64_t bytes = two.migrator().preview([](Map& map) { map = Map{"b"}; }).bytes;
    const auto write = [&, done = false](const MigrationProgress& progress) mutable {
        if (progress.rows_copied == 0 || std::exchange(done, true)) return;
        CHECK(progress.bytes_copied == bytes);
        two.write("t",
                  "DELETE FROM lines WHERE id = 2; DELETE FROM notes WHERE id = 2; UPDATE lines "
                  "SET k = 7");
    };
    two.move({.on_progress = write});
    CHECK(two.b.query("SELECT sum(k) FROM lines").number() == 7);
}

TEST_CASE("a hung migrator holds neither writes nor its successor up", "[postgres]") {
    TwoDatabases two = notes();
    two.write("t", "INSERT INTO notes (tenant) VALUES ('t')");
    two.migrator().begin([](Map& map) { map = Map{"b"}; }, "test");
    two.shards.set_gate({"a", 2}, {2, 1, GateMode::frozen, 0, 20ms});
    two.write("t", "INSERT INTO notes (tenant) VALUES ('t')");
    CHECK_FAILS(timed_out, "lapsed", two.shards.set_gate({"a", 2}, {1, 1, GateMode::closed}));

    PostgresConnection hung(two.addresses["a"]);
    const PostgresConnection::Transaction holding(hung,
                                                  "BEGIN; LOCK shardring.guard IN EXCLUSIVE MODE");
    CHECK(two.migrator().resume().report.ok());
    CHECK(two.b.query("SELECT count(*) FROM notes").number() == 2);
}

TEST_CASE("a silent PostgreSQL is an error that names its node", "[postgres]") {
    TwoDatabases two = notes();
    Shards hasty(two.addresses, {{"notes", "tenant"}}, 2s);
    Migrator migrator(two.shared, hasty);
    CHECK(migrator.verify().ok());
    const std::vector<pid_t> paused = local::pause_backends(two.addresses["a"], "datname = 'a'");
    CHECK_FAILS(store_unavailable, "node \"a\": PostgreSQL at", migrator.enrol("a"));
    local::continue_backends(paused);
    migrator.enrol("a");
}

TEST_CASE("nothing is cleaned ahead of a standby", "[postgres]") {
    TwoDatabases two = notes();
    two.write("t", "INSERT INTO notes (tenant) VALUES ('t')");
    const local::Postgres standby(two.server.admin_address());
    PostgresConnection admin(two.server.admin_address());
    while (admin.query("SELECT count(*) FROM pg_stat_replication WHERE state = 'streaming'")
               .number() == 0)
        std::this_thread::sleep_for(10ms);
    CHECK_FAILS(not_durable, "GRANT pg_read_all_stats TO app", two.move());
    admin.query("GRANT pg_read_all_stats TO app");

    std::vector<pid_t> paused;
    const auto lag = [&](const MigrationProgress& progress) {
        if (progress.checkpoint.stage != Stage::cleaning || !paused.empty()) return;
        paused = local::pause_backends(standby.admin_address(), "backend_type = 'walreceiver'");
        two.write("t", "INSERT INTO notes (id, tenant) VALUES (9, 't')");
    };
    CHECK_FAILS(timed_out, "all its replicas", two.move({.on_progress = lag, .max_wait = 3s}));
    CHECK(two.a.query("SELECT count(*) FROM notes").number() == 1);
    local::continue_backends(paused);
    CHECK(two.migrator().resume().report.ok());
}

TEST_CASE("enrolling again waits for no open transaction", "[postgres]") {
    TwoDatabases two = notes();
    const PostgresConnection::Transaction open(
        two.a,
        "BEGIN; SELECT shardring.admit('a', 1, 0, true); INSERT INTO notes (tenant) VALUES ('t')");
    Shards hasty(two.addresses, {{"notes", "tenant"}}, 10s);
    Migrator(two.shared, hasty).enrol("a");
    CHECK(hasty.cluster("a") == two.shared.read().map.cluster());
}

}  // namespace test::postgres
#endif
