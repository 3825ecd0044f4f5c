// The kinds of schema that move, and those that are refused.
#ifdef HAVE_POSTGRES
#include <atomic>
#include <shardring/store/postgres_store.hpp>
#include <shardring/store/text.hpp>
#include <thread>

#include "../support/bad_report.hpp"
#include "../support/check.hpp"
#include "databases.hpp"

namespace test::postgres {

TEST_CASE("ordinary schemas move, under writes that are hard to follow", "[postgres]") {
    struct Case {
        const char* name;
        std::string schema;
        std::string rows;
        std::string write;
        std::string look;
        std::string expected;
    };
    const std::string posts =
        "CREATE TABLE posts (id int PRIMARY KEY, author int NOT NULL REFERENCES users ON DELETE "
        "CASCADE);";
    const std::vector<Case> cases{
        {"followers, deleted by a cascade or given away",
         posts +
             "CREATE TABLE likes (id int PRIMARY KEY, post int REFERENCES posts ON DELETE CASCADE)",
         "INSERT INTO posts VALUES (1, 1), (2, 2), (3, 3); INSERT INTO likes VALUES (1, 1), (2, "
         "2), (3, 3)",
         "DELETE FROM users WHERE id = 1; UPDATE posts SET author = 3 WHERE id = 2; INSERT INTO "
         "likes VALUES (4, 2)",
         "SELECT likes.id || ':' || author FROM likes JOIN posts ON post = posts.id ORDER BY 1",
         "2:3 3:3 4:3"},
        {"a follower with either of two parents",
         posts + "CREATE TABLE flags (id int PRIMARY KEY, post int REFERENCES posts, person int "
                 "REFERENCES users)",
         "INSERT INTO posts VALUES (1, 1); INSERT INTO flags VALUES (1, 1, NULL), (2, NULL, 2)",
         "INSERT INTO flags VALUES (3, 1, 1)", "SELECT id FROM flags ORDER BY 1", "1 2 3"},
        {"a follower whose first required key leads to no tenant",
         "CREATE TABLE tasks (id int PRIMARY KEY, author int NOT NULL REFERENCES users, owner int "
         "NOT NULL REFERENCES users);"
         "INSERT INTO users VALUES (9, NULL)",
         "INSERT INTO tasks VALUES (1, 9, 1)", "INSERT INTO tasks VALUES (2, 9, 2)",
         "SELECT id FROM tasks ORDER BY 1", "1 2"},
        {"a cycle through a follower", posts + "ALTER TABLE users ADD pinned int REFERENCES posts",
         "INSERT INTO posts VALUES (1, 1), (2, 1); UPDATE users SET pinned = 1 WHERE id = 1",
         "UPDATE users SET pinned = 2 WHERE id = 1", "SELECT pinned FROM users WHERE id = 1", "2"},
        {"partitions, with keys to and from one",
         "CREATE TABLE events (id int, year int, person int, PRIMARY KEY (id, year)) PARTITION BY "
         "LIST (year); CREATE TABLE old PARTITION OF events FOR VALUES IN (1);"
         "ALTER TABLE old ADD FOREIGN KEY (person) REFERENCES users; CREATE TABLE remarks (id int "
         "PRIMARY KEY, event int, year int, FOREIGN KEY (event, year) REFERENCES old ON DELETE "
         "CASCADE)",
         "INSERT INTO events VALUES (1, 1, 1); INSERT INTO remarks VALUES (1, 1, 1)",
         "INSERT INTO old VALUES (2, 1, 2); INSERT INTO remarks VALUES (2, 2, 1)",
         "SELECT id FROM remarks ORDER BY 1", "1 2"},
        {"a unique index for a key, of an extension's type",
         "CREATE EXTENSION ltree; CREATE TABLE tags (person int NOT NULL REFERENCES users, path "
         "ltree NOT NULL, UNIQUE (path, person))",
         "INSERT INTO tags VALUES (1, 'a.b'), (1, 'a.c')", "DELETE FROM tags WHERE path = 'a.b'",
         "SELECT path FROM tags", "a.c"},
        {"a check that relies on the search path",
         "CREATE TABLE plans AS SELECT 'free' AS name; CREATE FUNCTION known(text) RETURNS bool "
         "LANGUAGE plpgsql AS 'BEGIN RETURN $1 IN (TABLE plans); END';"
         "ALTER TABLE users ADD plan text DEFAULT 'free' CHECK (known(plan))",
         "SELECT 1", "INSERT INTO users VALUES (4, 4)", "SELECT count(plan) FROM users", "4"},
        {"unique values that change hands, above a cascade",
         posts + "ALTER TABLE users ADD rank int UNIQUE",
         "UPDATE users SET rank = id, tenant = 1; INSERT INTO posts VALUES (1, 1)",
         "UPDATE users SET rank = 0 WHERE id = 1; UPDATE users SET rank = 1 WHERE id = 2; UPDATE "
         "users SET rank = 2 WHERE id = 1",
         "SELECT rank FROM users JOIN posts ON author = users.id", "2"},
        {"a row that comes back with a new identity",
         "ALTER TABLE users ADD revision int GENERATED ALWAYS AS IDENTITY", "SELECT 1",
         "DELETE FROM users WHERE id = 1; INSERT INTO users VALUES (1, 1)",
         "SELECT revision FROM users WHERE id = 1", "4"},
        {"an exclusion constraint within a tenant",
         "CREATE EXTENSION btree_gist; ALTER TABLE users ADD during int4range, ADD EXCLUDE USING "
         "gist (tenant WITH =, during WITH &&)",
         "UPDATE users SET tenant = 1, during = int4range(id, id + 1)",
         "UPDATE users SET during = NULL WHERE id = 1; UPDATE users SET during = '[1,3)' WHERE id "
         "= 2; UPDATE users SET during = '[7,8)' WHERE id = 1",
         "SELECT during FROM users ORDER BY id", "[7,8) [1,3) [3,4)"},
        {"a view, a policy and a trigger that skips the migrator",
         "CREATE VIEW all_users AS TABLE users; ALTER TABLE users ENABLE ROW LEVEL SECURITY; "
         "CREATE POLICY none ON users USING (false); CREATE TABLE log (id int);"
         "CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN IF "
         "current_setting('shardring.role', true) IS DISTINCT FROM 'migrator' THEN INSERT INTO log "
         "VALUES (1); END IF; RETURN NULL; END $$;"
         "CREATE TRIGGER note AFTER INSERT ON users EXECUTE FUNCTION note()",
         "SELECT 1", "TRUNCATE log", "SELECT count(*) FROM log", "0"},
    };
    const local::Postgres server;
    const bool silenced = GENERATE(false, true);
    if (silenced) allow_replica_role(server);
    const std::string trigger = silenced
                                    ? "; CREATE TRIGGER same BEFORE UPDATE ON users FOR EACH ROW "
                                      "EXECUTE FUNCTION suppress_redundant_updates_trigger()"
                                    : "";
    for (const Case& one : cases) {
        CAPTURE(one.name, silenced);
        Databases<> two(server, users + one.schema + trigger, {{"users", "tenant"}});
        two.on("a", "INSERT INTO users VALUES (1, 1), (2, 2), (3, 3);" + one.rows);
        CHECK(two.move_to(Map{"b"}, two.writing(one.write)).report.ok());
        CHECK(two.on("b", one.look) == one.expected);
        CHECK(two.on("a", "SELECT count(tenant) FROM users") == "0");
    }
}

TEST_CASE("what we do not understand is refused by the dry run, with its cure", "[postgres]") {
    const std::string trigger =
        "CREATE TRIGGER same BEFORE UPDATE ON users FOR EACH ROW EXECUTE FUNCTION "
        "suppress_redundant_updates_trigger();";
    const std::vector<std::array<std::string, 3>> cases{
        {"CREATE TABLE admins () INHERITS (users)", "", "NO INHERIT public.users"},
        {"CREATE EXTENSION lo; ALTER TABLE users ADD photos lo[]", "", "large objects"},
        {"ALTER TABLE users SET UNLOGGED", "", "SET LOGGED"},
        {"CREATE RULE keep AS ON DELETE TO users DO INSTEAD NOTHING", "", "DROP RULE keep"},
        {"CREATE PUBLICATION feed FOR TABLE users", "", "ALTER PUBLICATION feed"},
        {"ALTER TABLE users ADD during int4range, ADD EXCLUDE USING gist (during WITH &&)", "",
         "DROP CONSTRAINT"},
        {trigger, "", "GRANT SET ON PARAMETER session_replication_role TO app"},
        {trigger + "ALTER TABLE users ENABLE ALWAYS TRIGGER same", "", "ENABLE TRIGGER same"},
        {"", "ALTER TABLE users ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY",
         "ALTER ROLE app BYPASSRLS"},
        {"", "REVOKE DELETE ON users FROM app", "GRANT ALL ON public.users TO app"},
        {"", "ALTER TABLE users ALTER tenant SET NOT NULL", "tenant integer NOT NULL"},
        {"", "CREATE TABLE log (person int REFERENCES users)", "has no primary key"},
        {"ALTER TABLE users ADD boss int REFERENCES users", "UPDATE users SET boss = 1",
         "would not move together"},
        {"CREATE TABLE plans (id int PRIMARY KEY); ALTER TABLE users ADD plan int REFERENCES plans",
         "INSERT INTO plans VALUES (5); UPDATE users SET plan = 5", "public.plans lacks rows"},
        {"CREATE TABLE plans (id int PRIMARY KEY, name text); INSERT INTO plans VALUES (5, "
         "'free'); ALTER TABLE users ADD plan int DEFAULT 5 REFERENCES plans",
         "UPDATE plans SET name = 'pro'", "other values"},
        {"CREATE TABLE posts (id int PRIMARY KEY, author int REFERENCES users, parent int "
         "REFERENCES posts)",
         "INSERT INTO posts SELECT id, id FROM users; INSERT INTO posts SELECT -id, NULL, id FROM "
         "users",
         "give those rows their tenant"},
        {"ALTER TABLE users ADD CHECK (id > 0) NOT VALID", "", "VALIDATE CONSTRAINT"},
        {"CREATE DOMAIN age AS int; CREATE TYPE ages AS RANGE (subtype = age); ALTER TABLE users "
         "ADD span ages",
         "ALTER DOMAIN age ADD CONSTRAINT born CHECK (VALUE > 0) NOT VALID",
         "ALTER DOMAIN public.age VALIDATE CONSTRAINT born"},
        {"CREATE TABLE log (person int PRIMARY KEY REFERENCES users) PARTITION BY LIST (person); "
         "CREATE TABLE rest PARTITION OF log DEFAULT;"
         "ALTER TABLE rest ADD CONSTRAINT odd CHECK (person > 0) NOT VALID",
         "", "ALTER TABLE public.rest VALIDATE CONSTRAINT odd"},
        {"CREATE EXTENSION btree_gist; ALTER TABLE users ADD EXCLUDE USING gist (tenant WITH <>, "
         "id WITH =)",
         "", "DROP CONSTRAINT"},
        {"CREATE TYPE mood AS ENUM ('calm'); ALTER TABLE users ADD moods mood[]",
         "ALTER TYPE mood ADD VALUE 'glad'", "the label 'glad'"},
        {"", "CREATE SEQUENCE hibernate_sequence", "OWNED BY"},
        {"", "CREATE TABLE log (person int REFERENCES users, day date) PARTITION BY LIST (day)",
         "PRIMARY KEY (shardring_id, day)"},
    };
    const local::Postgres server;
    for (const auto& one : cases) {
        Databases<> two(server, users + one[0], {{"users", "tenant"}});
        two.init();
        two.on("a", "INSERT INTO users SELECT i, i FROM generate_series(1, 20) i;" + one[1]);
        CHECK_FAILS(schema_mismatch, one[2],
                    two.migrator().preview([](Map& map) { map.add("b"); }));
    }
    Databases<std::string> cased(
        server, "CREATE EXTENSION citext; CREATE TABLE t (tenant citext PRIMARY KEY)",
        {{"t", "tenant"}});
    CHECK_FAILS(
        schema_mismatch, "make them \"text\"",
        Databases<>(server, "CREATE TABLE t (tenant text PRIMARY KEY)", {{"t", "tenant"}}).init());
    CHECK_FAILS(schema_mismatch, "several ways", cased.move_to(Map{"b"}));
    CHECK_FAILS(schema_mismatch, "make them \"integer\"",
                Databases<std::string>(server, users, {{"users", "tenant"}}).init());
}

TEST_CASE("columns in another order, bytes that are no text, and UUIDs arrive", "[postgres]") {
    const local::Postgres server;
    Databases<Uuid> two(server, "CREATE TABLE t (tenant uuid PRIMARY KEY)", {{"t", "tenant"}},
                        {"a", "b"}, "ENCODING 'SQL_ASCII' TEMPLATE template0");
    two.on("a", "ALTER TABLE t ADD x text, ADD y text, ADD z text");
    two.on("b", "ALTER TABLE t ADD z text, ADD y text, ADD x text");
    const std::string tenant = "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11";
    two.on("a", "INSERT INTO t VALUES ('" + tenant + R"(', E'caf\351', '",)(', NULL))");
    CHECK(two.move_to(Map{"b"}).report.ok());
    CHECK(two.on("b", "SELECT encode(x::bytea, 'hex') || y FROM t WHERE z IS NULL") ==
          "636166e9\",)(");
    CHECK(Uuid(tenant).text() == two.on("b", "SELECT tenant FROM t"));
    CHECK(Uuid("{a0eebc999c0b4ef8bb6d6bb9bd380a11}").text() == Uuid(tenant).text());
    CHECK_FAILS(bad_argument, "not a UUID", Uuid("acme"));
}

TEST_CASE("no write gets past the guard of a source", "[postgres]") {
    const local::Postgres server;
    Databases<> two(server,
                    "CREATE TABLE t (tenant int, id int, PRIMARY KEY (tenant, id)) PARTITION BY "
                    "LIST (id); CREATE TABLE part PARTITION OF t DEFAULT",
                    {{"t", "tenant"}});
    two.on("a", "INSERT INTO t VALUES (1, 1), (1, 2)");
    two.init();
    two.on("a", "INSERT INTO part VALUES (1, 3)");
    PostgresConnection early(two.addresses["a"]);
    const PostgresConnection::Transaction old_snapshot(
        early, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
    const MigratorOptions under_another_ticket =
        two.writing("DELETE FROM t WHERE id = 1; INSERT INTO part VALUES (1, 4)", 0);
    bool tried = false;
    const auto interfere = [&](const MigrationProgress& progress) {
        under_another_ticket.on_progress(progress);
        if (progress.rows_copied == 0 || std::exchange(tried, true)) return;
        CHECK_FAILS(io_failure, "not admitted", two.on("a", "DELETE FROM part"));
        CHECK_FAILS(io_failure, "truncated",
                    two.on("a", "BEGIN; SELECT shardring.admit('a', 999, 1, true); TRUNCATE part"));
        CHECK_FAILS(io_failure, "has changed", early.query("INSERT INTO t VALUES (1, 5)"));
    };
    CHECK(two.move_to(Map{"b"}, {.on_progress = interfere}).report.ok());
    CHECK(two.on("b", "SELECT id FROM t ORDER BY 1") == "2 3 4");

    CHECK_FAILS(io_failure, "was removed", two.on("a", "INSERT INTO part VALUES (1, 6)"));
    CHECK(two.on("a", "SELECT shardring.admit('a', 999, 0, true)") == "stale");
    const auto erase = [&](const MigrationProgress& progress) {
        if (progress.checkpoint.stage == Stage::cleaning && std::exchange(tried, false))
            two.on("b", "SET shardring.role = migrator; DELETE FROM t WHERE id = 2");
    };
    CHECK(bad_report_of([&] { two.move_to(Map{"a"}, {.on_progress = erase}); })
              .nodes.at(1)
              .undeleted == 1);
    two.on("a", "INSERT INTO part VALUES (1, 6)");
}

TEST_CASE("each shard gets its own ids, and keeps those that its owner gave it", "[postgres]") {
    const local::Postgres server;
    const auto next_ids = [&](const std::string& on_a, const std::string& on_b) {
        Databases<> two(server, "CREATE TABLE t (id serial PRIMARY KEY, tenant int)",
                        {{"t", "tenant"}});
        two.on("a", on_a + "; INSERT INTO t (tenant) SELECT generate_series(1, 10)");
        two.on("b", on_b);
        two.move_to(Map{"a", "b"});
        const std::string ask =
            "SELECT nextval('t_id_seq') || '-' || max_value FROM pg_sequences WHERE sequencename = "
            "'t_id_seq'";
        return two.on("a", ask) + " " + two.on("b", ask);
    };
    const std::string alter = "ALTER SEQUENCE t_id_seq ";
    CHECK(next_ids("", "SELECT 1") == "11-1073741828 1073741829-2147483646");
    CHECK(next_ids("", alter + "RESTART 5000000") == "11-4999999 5000000-2147483647");
    CHECK(next_ids(alter + "MAXVALUE 999", alter + "MAXVALUE 1999 RESTART 1000") ==
          "11-999 1000-1999");
    CHECK(next_ids(alter + "INCREMENT 10", alter + "INCREMENT 10 RESTART 2") ==
          "101-1073741859 1073741882-2147483636");
    CHECK_FAILS(limit_exceeded, "AS bigint",
                next_ids(alter + "RESTART 2147400000", alter + "RESTART 2147400000"));
    CHECK_FAILS(schema_mismatch, "NO CYCLE", next_ids(alter + "CYCLE", "SELECT 1"));
}

TEST_CASE("a later table gets its own ids, and later shards stay below 2^53", "[postgres]") {
    const local::Postgres server;
    Databases<> three(server, std::string(users) + "CREATE TABLE loose (person int)",
                      {{"users", "tenant"}}, {"a", "b", "c"});
    three.move_to(Map{"a", "b"});
    for (const char* node : {"a", "b", "c"})
        three.on(node,
                 "CREATE TABLE posts (id bigserial PRIMARY KEY, author int REFERENCES users)");
    CHECK(three.migrator().prepare().at(1).starts_with("table public.loose stays"));
    const std::string next = "SELECT nextval('posts_id_seq')";
    CHECK(std::stoll(three.on("b", next)) > 1'000'000);
    three.move_to(Map{"a", "b", "c"});
    CHECK(std::stoll(three.on("c", next)) < 7'000'000'000'000'000);
}

TEST_CASE("separated ranges share no id", "[postgres]") {
    Random random(22);
    for (int round = 0; round < 2000; ++round) {
        constexpr std::int64_t limit = 2'147'483'647;
        const std::int64_t highest = random.between(1, 3'000'000);
        std::vector<detail::IdRange> given(1 + random.below(5));
        for (detail::IdRange& range : given) {
            range = {random.one_in(2) ? 1 : random.between(1, 3'000'000),
                     random.one_in(3) ? 4'000'000 : limit};
            if (range.next <= highest) range.first_taken = highest;
        }
        const auto ranges = detail::separate(
            given, std::max(highest, std::ranges::max(given, {}, &detail::IdRange::next).next),
            limit);
        REQUIRE(ranges.size() == given.size());
        for (const detail::IdRange& one : ranges) {
            REQUIRE((one.next < one.last && (highest < one.next || highest > one.last)));
            for (const detail::IdRange& other : ranges)
                REQUIRE((&one == &other || one.last < other.next || other.last < one.next));
        }
    }
}

TEST_CASE("a bookshop goes from one database to three and back to two, while it sells",
          "[postgres]") {
    const local::Postgres server;
    allow_replica_role(server);
    Databases<> shop(server, read_text_file(TESTS_DIRECTORY "/../examples/bookshop.sql"),
                     {{"customers", "id"}}, {"a", "b", "c"});
    shop.on(
        "a",
        R"(INSERT INTO customers (email) SELECT generate_series(1, 40); INSERT INTO orders (customer_id) SELECT i % 40 + 1 FROM generate_series(1, 300) i;
        INSERT INTO order_lines (order_id, book_id) SELECT i % 300 + 1, i % 2 + 1 FROM generate_series(1, 900) i)");
    const auto all = [&shop](const std::string& sql) {
        std::multiset<std::string> rows;
        for (const auto& entry : shop.addresses) {
            const PostgresResult found = PostgresConnection(entry.second).query(sql);
            for (std::size_t i = 0; i < found.size(); ++i) rows.insert(found.text(i));
        }
        return rows;
    };
    const std::string old_orders =
        "SELECT o::text || l::text FROM orders o JOIN order_lines l ON order_id = o.id WHERE o.id "
        "<= 300";
    const auto before = all(old_orders);
    shop.init();
    std::atomic<bool> stop = false;
    std::multiset<std::string> sold;
    std::optional<Error> failure;
    std::thread seller([&] {
        failure = detail::attempt(ErrorCode::io_failure, [&] {
            MapCache<Layout<Map>> cache(shop.shared);
            PostgresClient<Map, std::int64_t> client(cache, shop.addresses,
                                                     {.patience = std::chrono::minutes(1)});
            for (std::int64_t sale = 0; !stop; ++sale) {
                std::string order;
                client.transaction(sale % 40 + 1, Access::write, [&](PostgresConnection& db) {
                    order = db.query("INSERT INTO orders (customer_id) VALUES ($1) RETURNING id",
                                     {concat(sale % 40 + 1)})
                                .text();
                    db.query("INSERT INTO order_lines (order_id, book_id) VALUES ($1, 2)", {order});
                });
                sold.insert(order + " 12.00");
            }
        });
    });
    std::vector<std::string> notes;
    bool ok = false;
    const auto error = detail::attempt(ErrorCode::io_failure, [&] {
        notes = shop.migrator().preview([](Map& map) { map.add("b"); }).notes;
        shop.move_to(Map{"a", "b", "c"});
        try {
            ok = shop.move_to(Map{"a", "b"}).report.ok();
        } catch (const BadReport& bad) {  // the outbox of "c" stays, if it has sold anything
            ok = bad.report().problems.empty() && bad.report().nodes.back().misplaced.rows == 0;
        }
    });
    stop = true;
    seller.join();
    REQUIRE(std::string(error ? error->what() : "") + (failure ? failure->what() : "") == "");
    CHECK(ok);
    CHECK(notes.at(1) == "table public.order_lines follows public.orders");
    CHECK(all(old_orders) == before);
    CHECK(all("SELECT id || ' ' || total FROM orders WHERE id > 300") == sold);
    CHECK(std::set(sold.begin(), sold.end()).size() == sold.size());
    CHECK(all("SELECT event FROM outbox").count("INSERT") == 300 + sold.size());
    CHECK(all("SELECT event FROM outbox").count("DELETE") == 0);
}

TEST_CASE("init and a dry run ask about all tables at once", "[postgres]") {
    local::Postgres server;
    PostgresConnection admin(server.admin_address());
    admin.query("CREATE EXTENSION pg_stat_statements");
    admin.query("ALTER SYSTEM SET shared_preload_libraries = pg_stat_statements");
    server.kill();
    server.start();
    const auto statements_for = [&](int followers) {
        std::string schema = users;
        for (int i = 0; i < followers; ++i)
            schema += concat("CREATE TABLE t", i,
                             " (id int PRIMARY KEY, author int NOT NULL REFERENCES users, editor "
                             "int REFERENCES users);");
        Databases<> two(server, schema, {{"users", "tenant"}});
        admin.query("SELECT pg_stat_statements_reset()");
        two.init();
        CHECK(two.migrator().preview([](Map& map) { map.add("b"); }).rows == 0);
        // Each table needs its DDL, and a scan of its rows.
        return admin
            .query(R"(SELECT sum(calls) FROM pg_stat_statements WHERE userid = 'app'::regrole
                AND query !~ '^(CREATE|ALTER|SET LOCAL lock_timeout|DECLARE|FETCH|CLOSE)')")
            .number();
    };
    const std::uint64_t few = statements_for(2);
    CHECK(few > 0);
    CHECK(statements_for(20) == few);
}

#ifdef PGBOUNCER
TEST_CASE("applications may go through PgBouncer, and the migrator may not", "[postgres]") {
    const local::Postgres server;
    Databases<> two(server, users, {{"users", "tenant"}});
    const local::Server bouncer = server.start_pooler(PGBOUNCER);
    PostgresAddresses pooled;
    for (const auto& [node, address] : two.addresses)
        pooled[node] = concat("postgresql://app@127.0.0.1:", bouncer.port(),
                              address.substr(address.rfind('/')));
    PostgresShards<std::int64_t> behind(pooled, {{"users", "tenant"}});
    CHECK_FAILS(unsupported, "transaction pooler",
                Migrator(two.shared, behind).init(Layout<Map>(Map{"a"})));

    two.shared = SharedMap<Layout<Map>>(std::make_shared<PostgresStore>(pooled["b"]));
    two.init();
    MapCache<Layout<Map>> cache(two.shared);
    PostgresClient<Map, std::int64_t> client(cache, pooled);
    int written = 0;
    const auto write = [&](const MigrationProgress&) {
        client.transaction(1, Access::write, [&](PostgresConnection& db) {
            db.query("INSERT INTO users VALUES ($1, 1)", {concat(++written)});
        });
    };
    CHECK(two.move_to(Map{"b"}, {.on_progress = write}).report.ok());
    CHECK(PostgresConnection(pooled["b"])
              .query("SELECT count(*) || coalesce(current_setting('shardring.role', true), '') || "
                     "current_setting('statement_timeout') FROM users")
              .text() == concat(written, 0));
}
#endif

}  // namespace test::postgres
#endif
