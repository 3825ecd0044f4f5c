// What the guard holds against deploys, wrong tickets and bulk loaders.
#ifdef HAVE_POSTGRES
#include <future>
#include <thread>

#include "../support/check.hpp"
#include "two_databases.hpp"

namespace test::postgres::guard {

using namespace std::chrono_literals;

/// Does something once, when the newest version's reason has this text.
MigratorOptions at(TwoDatabases& two, const std::string& step, const std::function<void()>& work) {
    return {.on_progress = [&two, step, work, done = std::make_shared<bool>()](const auto&) {
        if (*done || !mentions(two.shared.history().back().reason, step)) return;
        *done = true;
        work();
    }};
}

/// As another process would.
bool resume(TwoDatabases& two) {
    Shards fresh(two.addresses, {{"notes", "tenant"}});
    return Migrator(two.shared, fresh).resume().report.ok();
}

std::string as(TwoDatabases& two, const std::string& node, const std::string& role) {
    std::string address = two.addresses[node];
    return address.replace(address.find("app"), 3, role);
}

std::string admit(int transfer) {
    return concat("BEGIN; SELECT shardring.admit('a', 999, ", transfer, ", true); ");
}

void write_on_a(TwoDatabases& two, int transfer, const std::string& sql) {
    PostgresConnection(two.addresses["a"]).query(admit(transfer) + sql + "; COMMIT");
}

const char* const two_notes = "INSERT INTO notes (tenant, note) VALUES ('t', '1'), ('u', '2')";
const char* const update_t = "UPDATE notes SET note = 'new' WHERE tenant = 't'";

TEST_CASE("a deploy before the cutover stops the move, and resume carries it over", "[postgres]") {
    struct Deploy {
        std::string change;
        std::string write;
        std::string look;
    };
    const Deploy deploy = GENERATE(
        Deploy{"ALTER TABLE notes ADD paid int", "UPDATE notes SET paid = 15",
               "SELECT sum(paid) FROM notes"},
        Deploy{"ALTER TABLE notes ALTER note TYPE text USING note || '0'", "SELECT",
               "SELECT sum(note::int) FROM notes"},
        Deploy{"CREATE TABLE tags (note int PRIMARY KEY REFERENCES notes ON DELETE CASCADE, n int)",
               "INSERT INTO tags SELECT id, 15 FROM notes", "SELECT sum(n) FROM tags"},
        Deploy{"ALTER TABLE notes DISABLE TRIGGER USER", "UPDATE notes SET note = '15'",
               "SELECT sum(note::int) FROM notes"});
    CAPTURE(deploy.change);
    TwoDatabases two = notes();
    two.a.query(two_notes);
    CHECK_FAILS(schema_mismatch, "has changed", two.move(at(two, "freezing", [&] {
        two.a.query(deploy.change);
        write_on_a(two, 1, deploy.write);
    })));
    CHECK(two.a.query(deploy.look).number() == 30);
    if (mentions(deploy.change, " int")) CHECK_FAILS(schema_mismatch, "differ", resume(two));
    two.b.query(deploy.change);
    CHECK(resume(two));
    CHECK(two.b.query(deploy.look).number() == 30);
}

TEST_CASE("a deploy that reaches the target first stops the move, which aborts", "[postgres]") {
    TwoDatabases two = notes();
    two.a.query(two_notes);
    CHECK_FAILS(schema_mismatch, "node \"b\" has changed",
                two.move(at(two, "freezing", [&] { two.b.query("ALTER TABLE notes DROP note"); })));
    two.migrator().abort();
    CHECK(two.b.query("TABLE notes").size() == 0);
    write_on_a(two, 0, update_t);
    CHECK(two.a.query("SELECT string_agg(note, ' ' ORDER BY id) FROM notes").text() == "new 2");
}

TEST_CASE("a deploy after the cutover stops the cleaning until it is everywhere", "[postgres]") {
    const std::string change =
        GENERATE("ALTER TABLE notes ADD paid int, ADD seen boolean DEFAULT true",
                 "CREATE TABLE tags (note int PRIMARY KEY REFERENCES notes ON DELETE CASCADE)");
    TwoDatabases two = notes();
    two.a.query(two_notes);
    CHECK_FAILS(schema_mismatch, "has changed",
                two.move(at(two, "cut over", [&] { two.a.query(change); })));
    CHECK_FAILS(schema_mismatch, "differ", resume(two));
    CHECK(two.a.query("TABLE notes").size() == 2);
    two.b.query(change);
    two.write("t", update_t);
    CHECK(resume(two));
    CHECK(two.a.query("TABLE notes").size() == 0);
    CHECK(two.b.query("SELECT string_agg(note, ' ' ORDER BY id) FROM notes").text() == "new 2");
}

TEST_CASE("a delete notices a deploy that came after its rows were read", "[postgres]") {
    TwoDatabases two = notes();
    two.a.query(two_notes);
    MigratorOptions options = at(two, "cleaning", [&] {
        two.a.query(
            "ALTER TABLE notes ADD paid int; SET shardring.role = migrator; UPDATE notes SET paid "
            "= 1");
    });
    options.batch_rows = 1;
    CHECK_FAILS(schema_mismatch, "has changed", two.move(options));
    CHECK(two.a.query("SELECT count(paid) FROM notes").number() == 1);
}

TEST_CASE("writes in the replica role are carried over, or refused", "[postgres]") {
    TwoDatabases two = notes();
    two.a.query(two_notes);
    PostgresConnection loader(as(two, "a", "admin"), "SET session_replication_role = replica");
    two.move(at(two, "freezing", [&] {
        CHECK_FAILS(io_failure, "not admitted", loader.query("DELETE FROM notes"));
        loader.query(admit(1) + "DELETE FROM notes WHERE tenant = 't'; COMMIT");
    }));
    CHECK(two.b.query("SELECT string_agg(tenant, ' ') FROM notes").text() == "u");
}

TEST_CASE("no ticket writes for a tenant that has left, until it is back", "[postgres]") {
    TwoDatabases two = notes();
    two.a.query(two_notes);
    const std::string insert = "INSERT INTO notes (tenant) VALUES ('t')";
    PostgresConnection slow(two.addresses["a"]);
    const MigratorOptions open = at(two, "freezing", [&] { slow.query(admit(0) + insert); });
    const MigratorOptions stop = at(two, "cut over", [&] {
        CHECK_FAILS(io_failure, "t has moved", slow.query("COMMIT"));
        for (const int transfer : {0, 1, 2})
            CHECK_FAILS(io_failure, "t has moved", write_on_a(two, transfer, update_t));
        CHECK_FAILS(io_failure, "t has moved", two.a.query(insert));
        write_on_a(two, 0,
                   "INSERT INTO notes (tenant) VALUES ('v'); DELETE FROM notes WHERE tenant = 'v'");
        two.write("t", "DELETE FROM notes WHERE tenant = 't'");
        throw Error(ErrorCode::interrupted, "stop");
    });
    CHECK_FAILS(interrupted, "stop", two.move({.on_progress = [&](const auto& progress) {
        open.on_progress(progress);
        stop.on_progress(progress);
    }}));
    CHECK(two.migrator().abort().report.ok());
    two.write("t", insert);
    CHECK(two.a.query("TABLE notes").size() == 2);
    two.shards.set_retired("b", 999, false);
    CHECK_FAILS(io_failure, "u has moved", two.b.query("INSERT INTO notes (tenant) VALUES ('u')"));
    two.shards.take_back_tenant("b", "u");
    two.shards.take_back({"b"}, {[](std::string_view /*key*/) { return RowRole::arrives; }});
    CHECK(two.b.query("TABLE shardring.leaving").size() == 0);
}

TEST_CASE("a tenant that has left comes back without rows by assign_new or restore", "[postgres]") {
    using Listed = Directory<std::int64_t, std::string, Map>;
    const local::Postgres server;
    const PostgresAddresses addresses{{"a", server.create_database("a")},
                                      {"b", server.create_database("b")}};
    PostgresConnection a(addresses.at("a"));
    PostgresConnection b(addresses.at("b"));
    for (auto* db : {&a, &b}) db->query("CREATE TABLE notes (tenant bigint PRIMARY KEY)");
    a.query("INSERT INTO notes VALUES (1), (2)");
    PostgresShards<std::int64_t> shards(addresses, {{"notes", "tenant"}});
    Migrator migrator(SharedMap<Layout<Listed>>(std::make_shared<MemoryStore>()), shards);
    migrator.init(Layout(Listed(Map{"a"})), Names{"b"});
    migrator.migrate([](Listed& next) { next.set_fallback(Map{{"a", 0}, "b"}); }, "drain");
    b.query("DELETE FROM notes");

    CHECK_FAILS(io_failure, "has moved", a.query("INSERT INTO notes VALUES (1)"));
    migrator.assign_new(1, "a");
    a.query("INSERT INTO notes VALUES (1)");
    CHECK_FAILS(io_failure, "has moved", a.query("INSERT INTO notes VALUES (2)"));
    migrator.restore(Layout(Listed(Map{"a"})), Names{"b"});
    CHECK(a.query("INSERT INTO notes VALUES (2) RETURNING tenant").size() == 1);
}

TEST_CASE("a freeze holds a wrong ticket, and lets other tenants write", "[postgres]") {
    TwoDatabases two = notes();
    two.a.query(two_notes);
    PostgresConnection holder(two.addresses["a"]);
    std::string refusal;
    std::thread client;
    const auto interfere = [&] {
        while (two.a.query("SELECT mode FROM shardring.guard").number() != 2)
            std::this_thread::sleep_for(2ms);
        try {
            write_on_a(two, 0, "INSERT INTO notes (tenant, note) VALUES ('v', 'v')");
            write_on_a(two, 0, update_t);
        } catch (const Error& error) {
            refusal = error.what();
        }
        holder.query("UPDATE notes SET note = 'held' WHERE tenant = 'u'; COMMIT");
    };
    two.move(at(two, "freezing", [&] {
        holder.query(admit(1));
        client = std::thread(interfere);
    }));
    client.join();
    CHECK(mentions(refusal, "t is being handed over"));
    CHECK(two.b.query("SELECT string_agg(note, ' ' ORDER BY id) FROM notes").text() == "1 held v");
}

TwoDatabases shop() {
    return {R"(CREATE TABLE notes (tenant text PRIMARY KEY);
        CREATE TABLE lines (id int PRIMARY KEY, note text REFERENCES notes);
        CREATE TABLE tags (id int PRIMARY KEY, line int REFERENCES lines))",
            {{"notes", "tenant"}}};
}

TEST_CASE("a deploy at rest stops no write, and verify asks for init", "[postgres]") {
    const std::string change =
        GENERATE("ALTER TABLE lines RENAME note TO owner", "ALTER TABLE lines RENAME TO parts",
                 "ALTER TABLE tags DROP line, ADD note text REFERENCES notes");
    CAPTURE(change);
    TwoDatabases two = shop();
    two.a.query("INSERT INTO notes VALUES ('t')");
    two.move();
    two.migrator().migrate([](Map& map) { map = Map{"a"}; }, "back");
    two.a.query("INSERT INTO shardring.leaving VALUES ('gone', 0)");
    for (auto* db : {&two.a, &two.b}) db->query(change);
    const std::string lines = mentions(change, "parts") ? "parts" : "lines";
    two.write("t", "INSERT INTO " + lines + " VALUES (1, 't'); INSERT INTO tags VALUES (1)");
    CHECK(two.a.query("TABLE tags").size() == 1);
    CHECK(two.migrator().verify().problems ==
          Names{"the guard of node \"a\" does not fit its schema; call prepare (shardring init "
                "CLUSTER)"});
    two.migrator().prepare();
    CHECK(two.migrator().verify().ok());
}

TEST_CASE("rows without their parent stop a move, and are refused for a tenant that left",
          "[postgres]") {
    TwoDatabases two = shop();
    PostgresConnection loader(as(two, "a", "admin"), "SET session_replication_role = replica");
    loader.query("INSERT INTO lines VALUES (1, 't'), (2, NULL)");
    CHECK_FAILS(schema_mismatch, "1 rows of public.lines refer to rows that public.notes lacks",
                two.move());
    CHECK(mentions(two.migrator().verify().problems.at(0), "such as \"(t)\""));
    loader.query("INSERT INTO notes VALUES ('t'); DELETE FROM lines WHERE id = 2");
    two.move();
    CHECK(two.b.query("SELECT note FROM lines").text() == "t");
    two.shards.set_retired("a", 999, false);
    CHECK_FAILS(io_failure, "t has moved", loader.query("INSERT INTO lines VALUES (3, 't')"));
}

TEST_CASE("the ids of a table that a deploy adds are shared out before the cutover", "[postgres]") {
    TwoDatabases two = notes();
    two.a.query(two_notes);
    two.migrator().begin([](Map& map) { map = Map{"b"}; }, "test");
    for (auto* db : {&two.a, &two.b})
        db->query("CREATE TABLE tags (id serial PRIMARY KEY, note int REFERENCES notes)");
    const char* const next = "SELECT nextval('tags_id_seq')";
    Names ids;
    two.migrator(at(two, "freezing",
                    [&] {
                        ids = {two.a.query(next).text(), two.b.query(next).text()};
                    }))
        .resume();
    CHECK(ids.at(0) == "1");
    CHECK(std::stol(ids.at(1)) > 100'000);
}

TEST_CASE("a scan gives way to a deploy that takes the tables in another order", "[postgres]") {
    TwoDatabases two = shop();
    two.a.query("INSERT INTO notes VALUES ('t'); INSERT INTO lines VALUES (1, 't')");
    PostgresConnection reader(two.addresses["a"]);
    const detail::Schema schema = detail::SchemaReader(reader, "a").read({{"notes", "tenant"}});
    two.a.query("BEGIN; SET LOCAL lock_timeout = '900ms'; LOCK tags");
    auto scanned = std::async(std::launch::async, [&] {
        std::vector<Row> rows;
        detail::PostgresScan(reader, schema, detail::sql::checksums(schema),
                             {[](std::string_view /*key*/) { return RowRole::stays; }})
            .next(10, 1000, rows);
        return rows.size();
    });
    while (two.b.query("SELECT FROM pg_locks WHERE NOT granted").size() == 0)
        std::this_thread::sleep_for(2ms);
    CHECK_NOTHROW(two.a.query("LOCK notes"));
    two.a.query("COMMIT");
    CHECK(scanned.get() == 2);
}

TEST_CASE("rows move without md5, and any role may use the guard", "[postgres]") {
    TwoDatabases two(
        "ALTER DEFAULT PRIVILEGES REVOKE ALL ON FUNCTIONS FROM PUBLIC; CREATE TABLE notes (id "
        "serial "
        "PRIMARY KEY, tenant text, note text); GRANT ALL ON notes TO PUBLIC",
        {{"notes", "tenant"}});
    two.a.query(two_notes);
    PostgresConnection(two.server.admin_address()).query("CREATE ROLE web LOGIN");
    for (const char* node : {"a", "b"})
        PostgresConnection(as(two, node, "admin")).query("ALTER FUNCTION md5(text) RENAME TO gone");
    CHECK(two.move(at(two, "freezing",
                      [&] {
                          PostgresConnection(as(two, "a", "web"))
                              .query(admit(0) + update_t + "; COMMIT");
                      }))
              .report.ok());
    CHECK(two.b.query("SELECT string_agg(note, ' ' ORDER BY id) FROM notes").text() == "new 2");
}

}  // namespace test::postgres::guard
#endif
