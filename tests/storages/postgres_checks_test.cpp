// What the dry run, init and verify know of PostgreSQL. The cases with [postgres18] need that
// version.
#ifdef HAVE_POSTGRES
#include <thread>

#include "../support/check.hpp"
#include "databases.hpp"

namespace test::postgres::checks {

inline std::string lines(const std::vector<std::string>& sentences) {
    std::string text;
    for (const std::string& sentence : sentences) text += sentence + "\n";
    return text;
}

inline std::string admin_of(std::string address) {
    return address.replace(address.find("app@"), 3, "admin");
}

/// Runs what the dry run's refusal says to run on both shards, and returns the refusal.
template <class Key>
std::string cure(Databases<Key>& two, const std::string& end) {
    const auto error = detail::attempt(ErrorCode::io_failure, [&] { two.move_to(Map{"b"}); });
    REQUIRE(error);
    std::string text = error->cause();
    text = text.substr(0, text.find('\n'));
    const std::size_t start = text.find("run ALTER") + 4;
    for (const char* node : {"a", "b"})
        two.on(node, text.substr(start, text.find(end, start) - start));
    return text;
}

TEST_CASE("no block of ids that a sequence's value stands for is on two shards", "[postgres]") {
    Random random(32);
    for (int round = 0; round < 2000; ++round) {
        const std::int64_t step = random.between(1, random.one_in(9) ? 900'000 : 60);
        const std::int64_t limit = random.one_in(2) ? 2'147'483'647 : INT64_MAX;
        std::vector<std::int64_t> values(2 + random.below(3));
        std::vector<detail::IdRange> given;
        for (std::int64_t& value : values) {
            value = random.between(1, random.one_in(2) ? 200 : 3'000'000);
            given.push_back(detail::IdRange::of_values(value, limit, step));
        }
        const auto ranges = detail::separate(given, std::ranges::max(values), limit);
        REQUIRE(ranges.size() == given.size());
        for (std::size_t i = 0; i < values.size(); ++i) {
            if (ranges[i].next == given[i].next) continue;
            REQUIRE(ranges[i].lowest_value() % step == values[i] % step);
            values[i] = ranges[i].lowest_value();
        }
        for (std::size_t i = 0; i < values.size(); ++i) {
            REQUIRE(values[i] <= ranges[i].highest_value());
            for (std::size_t other = 0; other < values.size(); ++other)
                REQUIRE((other == i || values[other] < values[i] ||
                         ranges[i].highest_value() < values[other] - 2 * (step - 1)));
        }
    }
}

TEST_CASE("sequences in steps of 50 get ranges, and verify reports those that overlap",
          "[postgres][checks]") {
    const local::Postgres server;
    Databases<> two(server,
                    "CREATE TABLE t (id bigserial PRIMARY KEY, tenant int); ALTER SEQUENCE "
                    "t_id_seq INCREMENT 50",
                    {{"t", "tenant"}});
    two.on(
        "a",
        "INSERT INTO t SELECT i, i FROM generate_series(1, 777) i; SELECT setval('t_id_seq', 777)");
    two.move_to(Map{"a", "b"});
    CHECK(lines(two.migrator().prepare()).find("stays as it is") != std::string::npos);
    CHECK(two.migrator().verify().ok());
    CHECK(two.on("a", "SELECT nextval('t_id_seq')") == "827");
    const std::int64_t first_of_b = std::stoll(two.on("b", "SELECT nextval('t_id_seq')"));
    const std::string most = "SELECT max_value FROM pg_sequences WHERE sequencename = 't_id_seq'";
    CHECK(std::stoll(two.on("a", most)) + 49 < first_of_b - 49);

    two.on("b", "ALTER SEQUENCE t_id_seq MINVALUE 1 RESTART 1002");
    CHECK(lines(two.migrator().verify().problems)
              .starts_with(
                  "sequence public.t_id_seq overlaps on nodes \"a\" and \"b\", from id 953"));
    two.migrator().prepare();
    CHECK(two.migrator().verify().ok());

    two.on("b", "ALTER TABLE t ADD extra int");
    CHECK(lines(two.migrator().verify().problems)
              .find("only node \"b\" has, in table public.t, the column extra") !=
          std::string::npos);
}

TEST_CASE("values clash when their index takes them for equal", "[postgres][checks]") {
    struct Case {
        std::string column;
        std::string index;
        std::string ours;
        std::string equal;
        std::string other;
    };
    const std::vector<Case> cases{
        {"citext", "(v)", "'Ann'", "'ann'", "'bob'"},
        {"citext", "(v text_ops)", "'Ann'", "'Ann'", "'ann'"},
        {"numeric", "(v)", "1.0", "1.00", "1.01"},
        {"numeric[]", "(v)", "'{1.0}'", "'{1}'", "'{1,1}'"},
        {"interval", "(v)", "'1 day'", "'24 hours'", "'1 hour'"},
        {"varchar(9)", "(v COLLATE blind)", "'Ann'", "'ANN'", "'Anne'"},
        {"text", "(lower(v), length(v)) WHERE v <> 'ANN'", "'Ann'", "'ann'", "'ANN'"},
        {"feeling", "(v)", "'calm'", "'calm'", "'glad'"},
        {"name", "(v)", R"('"{,\')", R"('"{,\')", "'NULL'"},
        {"int", "(v) NULLS NOT DISTINCT", "NULL", "NULL", "0"},
        {"int", "(v)", "0", "0", "NULL"},
    };
    const local::Postgres server;
    Databases<> three(server,
                      "CREATE EXTENSION citext; CREATE TYPE mood AS ENUM ('calm', 'glad'); CREATE "
                      "DOMAIN feeling AS mood;"
                      "CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level2', "
                      "deterministic = false);"
                      "CREATE TABLE t (tenant int PRIMARY KEY, v int)",
                      {{"t", "tenant"}}, {"a", "b", "c"});
    const Map both{"a", "b"};
    three.migrator().init(Layout<Map>(both), Names{"c"});
    for (std::int64_t tenant = 0; tenant < 20; ++tenant) {
        const std::string& node = both.locate(tenant);
        three.on(node, concat("INSERT INTO t SELECT ", tenant, " WHERE NOT EXISTS (TABLE t)"));
    }
    for (const Case& one : cases) {
        CAPTURE(one.column, one.index);
        for (const char* node : {"a", "b", "c"})
            three.on(node, "ALTER TABLE t DROP v, ADD v " + one.column +
                               "; CREATE UNIQUE INDEX ON t " + one.index);
        three.on("a", "UPDATE t SET v = " + one.ours);
        three.on("b", "UPDATE t SET v = " + one.equal);
        for (const char* target : {"b", "c"})
            CHECK_FAILS(key_clash, "1 rows would have",
                        three.migrator().preview([&](Map& map) { map = Map{target}; }));
        three.on("b", "UPDATE t SET v = " + one.other);
        CHECK(three.migrator().preview([](Map& map) { map = Map{"c"}; }).rows == 2);
    }
}

TEST_CASE("a new cluster refuses padded tenants, and the cure keeps their keys",
          "[postgres][checks]") {
    const local::Postgres server;
    Databases<std::string> two(server, "CREATE TABLE t (tenant char(8) PRIMARY KEY)",
                               {{"t", "tenant"}});
    two.on("a", "INSERT INTO t VALUES ('shop')");
    CHECK(cure(two, "\n").find("padding") != std::string::npos);
    CHECK(two.move_to(Map{"b"}).report.ok());
    CHECK(two.on("b", "SELECT tenant FROM t") == "shop");
    for (const char* node : {"a", "b"}) two.on(node, "ALTER TABLE t ALTER tenant TYPE char(8)");
    CHECK(two.move_to(Map{"a"}).report.ok());
}

TEST_CASE("the dry run names each table with a tenant column that stays, and each parent once",
          "[postgres][checks]") {
    const local::Postgres server;
    Databases<> two(server, std::string(users) + R"(CREATE TABLE countries (id int);
        CREATE TABLE visits (tenant int) PARTITION BY LIST (tenant);
        CREATE TABLE homes (id int PRIMARY KEY, tenant int); ALTER TABLE users ADD home int REFERENCES homes;
        CREATE TABLE paid (id int PRIMARY KEY, payer int) PARTITION BY LIST (id);
        CREATE TABLE one PARTITION OF paid (FOREIGN KEY (payer) REFERENCES users) FOR VALUES IN (1);
        CREATE TABLE rest PARTITION OF paid (FOREIGN KEY (payer) REFERENCES users) DEFAULT)",
                    {{"users", "tenant"}});
    two.init();
    const auto preview = [&] {
        return two.migrator().preview([](Map& map) { map = Map{"b"}; }).notes;
    };
    const std::string why = ": it is not listed, and has no foreign key to one that moves";
    const std::string visits =
        "table public.visits stays, though it has the tenant column tenant" + why;
    CHECK(preview() ==
          Names{"table public.paid follows public.users",
                "table public.homes stays, though it has the tenant column tenant" + why, visits,
                "table public.countries stays" + why});
    two.on("a", "INSERT INTO homes VALUES (1, 1); INSERT INTO users VALUES (1, 1, 1)");
    CHECK_FAILS(schema_mismatch, visits, preview());
}

TEST_CASE("the checks need neither md5 nor a log position, and try the replica role",
          "[postgres][checks]") {
    const local::Postgres server;
    allow_replica_role(server);
    Databases<> two(server,
                    std::string(users) +
                        R"(CREATE TABLE plans (id int PRIMARY KEY); INSERT INTO plans VALUES (5);
        ALTER TABLE users ADD plan int DEFAULT 5 REFERENCES plans; INSERT INTO users VALUES (0, NULL);
        SELECT lo_from_bytea(99999, 'x');
        CREATE TRIGGER same BEFORE UPDATE ON users FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger())",
                    {{"users", "tenant"}});
    for (const auto& entry : two.addresses)
        PostgresConnection(admin_of(entry.second))
            .query(
                "REVOKE ALL ON FUNCTION md5(text), md5(bytea), pg_current_wal_lsn, "
                "pg_current_wal_flush_lsn, has_parameter_privilege(text, text) FROM PUBLIC");
    two.on("a", "INSERT INTO users VALUES (1, 1)");
    CHECK(two.move_to(Map{"b"}).report.ok());
    CHECK(two.migrator().verify().ok());
    CHECK(two.on("b", "SELECT id FROM users ORDER BY 1") == "0 1");
}

TEST_CASE("an archiver is no standby, and a logical slot is a reader", "[postgres][checks]") {
    local::Postgres server;
    PostgresConnection admin(server.admin_address());
    admin.query("GRANT pg_read_all_stats TO app");
    admin.query("ALTER SYSTEM SET wal_level = logical");
    server.kill();
    server.start();
    Databases<> two(server, users, {{"users", "tenant"}});
    two.on("a", "INSERT INTO users VALUES (1, 1)");
    const local::Scratch directory;
    const local::Process archiver(
        {local::postgres_program("pg_receivewal"), "--no-loop", "--dbname", server.admin_address(),
         "--directory", directory / ""},
        directory / "log");
    while (admin.query("SELECT FROM pg_stat_replication WHERE state = 'streaming'").size() == 0)
        std::this_thread::sleep_for(std::chrono::milliseconds(10));

    PostgresConnection(admin_of(two.addresses["a"]))
        .query(
            "SELECT pg_create_logical_replication_slot('audit', 'test_decoding'), "
            "pg_create_logical_replication_slot('other_tables', 'pgoutput')");
    Findings readers;
    two.shards.check({.occasion = Inspection::resume, .losing = {"a", "b"}}, readers);
    CHECK(readers.errors().size() == 1);
    CHECK_FAILS(unsupported, "deleted to the logical slot audit (test_decoding); stop",
                readers.raise_any());
    CHECK_FAILS(unsupported, "the logical slot audit", two.move_to(Map{"b"}));
    MigratorOptions options;
    options.max_wait = std::chrono::seconds(10);
    options.accept_false_deletes = true;
    two.migrator(options).begin([](Map& map) { map = Map{"b"}; }, "accepted once");
    CHECK(two.migrator().resume().report.ok());

    two.migrator().begin([](Map& map) { map = Map{"a"}; }, "back");
    PostgresConnection(admin_of(two.addresses["b"]))
        .query("SELECT pg_create_logical_replication_slot('late', 'test_decoding')");
    two.on("b", "UPDATE shardring.guard SET mode = 3");
    CHECK_FAILS(unsupported, "the logical slot late", two.migrator().resume());
    CHECK(two.on("b", "SELECT mode FROM shardring.guard") == "0");
    options.should_stop = [&] { return two.shared.read().map.checkpoint().done > 0; };
    CHECK_FAILS(interrupted, "interrupted", two.migrator(options).resume());
    CHECK_FAILS(unsupported, "the logical slot audit", two.migrator().abort());
    CHECK(!two.shared.read().map.checkpoint().aborting);
    options.should_stop = {};
    CHECK(two.migrator(options).abort().report.ok());
    CHECK(two.on("b", "SELECT id FROM users") == "1");
}

TEST_CASE("what PostgreSQL 18 adds is refused with a cure that runs", "[postgres18]") {
    const std::string temporal =
        "CREATE EXTENSION btree_gist; CREATE TABLE terms (id int, during int4range, PRIMARY KEY "
        "(id, during WITHOUT OVERLAPS));";
    const std::vector<std::array<std::string, 3>> cases{
        {"ALTER TABLE users DROP tenant, ADD tenant int GENERATED ALWAYS AS (id + 1) VIRTUAL",
         "virtual column", "\n"},
        {"ALTER TABLE users ADD CONSTRAINT known NOT NULL tenant NOT VALID",
         "may break its constraint known", "\n"},
        {"CREATE TABLE posts (id int PRIMARY KEY, author int REFERENCES users NOT ENFORCED)",
         "not enforced", ", or"},
        {temporal + "ALTER TABLE users ADD during int4range, ADD FOREIGN KEY (id, PERIOD during) "
                    "REFERENCES terms (id, PERIOD during)",
         "several rows", "\n"},
        {"CREATE EXTENSION btree_gist; ALTER TABLE users ADD during int4range, ADD UNIQUE (id, "
         "during WITHOUT OVERLAPS)",
         "against each other", ", and"},
    };
    const local::Postgres server;
    for (const auto& one : cases) {
        CAPTURE(one[0]);
        Databases<> two(server, users + one[0], {{"users", "tenant"}});
        CHECK(cure(two, one[2]).find(one[1]) != std::string::npos);
        two.on("a", "INSERT INTO users (id" + std::string(one[1] == "virtual column"
                                                              ? ") VALUES (1)"
                                                              : ", tenant) VALUES (1, 2)"));
        CHECK(two.move_to(Map{"b"}).report.ok());
        CHECK(two.on("b", "SELECT tenant FROM users") == "2");
    }
}

TEST_CASE("virtual columns, loose constraints and temporal keys move", "[postgres18]") {
    const local::Postgres server;
    Databases<> two(server,
                    std::string(users) +
                        R"(CREATE EXTENSION btree_gist; CREATE TABLE plans (id int PRIMARY KEY);
        ALTER TABLE users ADD score int CHECK (score < 0) NOT ENFORCED, ADD twice int GENERATED ALWAYS AS (score * 2) VIRTUAL NOT NULL,
            ADD plan int DEFAULT 7 REFERENCES plans NOT ENFORCED, ADD boss int REFERENCES users NOT ENFORCED;
        CREATE TABLE stays (guest int REFERENCES users, during int4range, PRIMARY KEY (guest, during WITHOUT OVERLAPS)))",
                    {{"users", "tenant"}});
    two.on("a",
           "INSERT INTO users (id, tenant, score, boss) VALUES (1, 1, 1, 2), (2, 2, 2, 9); INSERT "
           "INTO stays VALUES (1, '[1,3)'), (1, '[3,5)')");
    CHECK(two.move_to(Map{"b"},
                      two.writing("UPDATE users SET score = 5 WHERE id = 1; DELETE FROM stays "
                                  "WHERE during = '[3,5)'; UPDATE stays SET during = '[1,9)'"))
              .report.ok());
    CHECK(two.on("b", "SELECT twice FROM users ORDER BY id") == "10 4");
    CHECK(two.on("b", "SELECT during FROM stays") == "[1,9)");
}

}  // namespace test::postgres::checks
#endif
