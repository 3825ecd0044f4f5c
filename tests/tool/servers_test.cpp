// The tool against real programs: given their own configuration, and following the runbook.
#include <deque>
#include <fstream>
#include <shardring/migration/layout_codec.hpp>
#include <shardring/placement/ring.hpp>
#include <shardring/store/file_store.hpp>
#include <shardring/store/shared_map.hpp>
#include <shardring/store/text.hpp>
#include <sstream>

#include "../../examples/support/server.hpp"
#include "../support/check.hpp"
#ifdef HAVE_REDIS
#include <shardring/migration/redis_client.hpp>
#endif
#ifdef HAVE_POSTGRES
#include "../../examples/support/postgres.hpp"
#endif

namespace test {

/// All that the tool prints, after "failed: " if it does.
inline std::string tool(Names arguments) {
    const local::Scratch scratch;
    arguments.insert(arguments.begin(), TOOL);
    const int status = local::Process(arguments, scratch / "output").wait();
    return (status == 0 ? "" : "failed: ") + read_text_file(scratch / "output");
}

inline std::map<std::string, std::string> owners_by_tool(const std::string& map) {
    Names arguments = numbered("key{t}", 10);
    for (const std::string& key : numbered("key", 150)) arguments.push_back(key);
    arguments.insert(arguments.begin(), {"locate", map});
    const std::string output = tool(arguments);
    std::map<std::string, std::string> owners;
    std::istringstream lines(output);
    for (std::string key; lines >> key;) lines >> owners[key];
    CAPTURE(output);
    REQUIRE(owners.size() == 160);
    return owners;
}

#define CHECK_SAYS(words, ...) CHECK_THAT(tool({__VA_ARGS__}), Catch::Matchers::Contains(words))

#if defined(NUTCRACKER) && defined(HAVE_YAML_CPP) && defined(HAVE_REDIS)
TEST_CASE("the tool and twemproxy read one file alike", "[tool]") {
    const std::array<local::Server, 3> caches{
        local::Server(local::redis), local::Server(local::redis), local::Server(local::redis)};
    const std::string socket = caches[2].directory() / "socket";
    const local::Server proxy([&](const std::string& port, const local::Scratch& directory) {
        std::ofstream(directory / "pool.yml")
            << "pool:\n  listen: 127.0.0.1:" << port
            << "\n  redis: true\n  hash: md5\n  hash_tag: \"{}\"\n  servers:\n   - 127.0.0.1:"
            << caches[0].port() << ":2\n   - 127.0.0.1:" << caches[1].port() << ":1\n   - "
            << socket << ":2\n";
        return Names{NUTCRACKER,
                     "-c",
                     directory / "pool.yml",
                     "-a",
                     "127.0.0.1",
                     "-s",
                     concat(local::Socket::free_port())};
    });
    RedisConnection through_proxy({.port = proxy.port(), .timeout = std::chrono::seconds(30)});
    auto owners = owners_by_tool("twemproxy:" + (proxy.directory() / "pool.yml"));
    owners[""] = tool({"locate", "twemproxy:" + (proxy.directory() / "pool.yml"), ""}).substr(1);
    owners[""].pop_back();
    for (const auto& [key, owner] : owners) {
        const std::uint16_t port = owner.starts_with('/')
                                       ? caches[2].port()
                                       : static_cast<std::uint16_t>(std::stoi(owner.substr(10)));
        through_proxy.command({"SET", key, "v"});
        REQUIRE(RedisConnection({.port = port, .timeout = std::chrono::seconds(30)})
                    .command({"EXISTS", key})
                    .integer == 1);
    }
}
#endif

#ifdef NGINX
TEST_CASE("the tool and nginx read one file alike", "[tool]") {
    const local::Server nginx([&](const std::string& port, const local::Scratch& directory) {
        std::ofstream file(directory / "nginx.conf");
        file << "daemon off; master_process off; pid pid; events {}\nhttp { access_log off;";
        for (const char* kind : {"client_body", "proxy", "fastcgi", "uwsgi", "scgi"})
            file << kind << "_temp_path temp;";
        std::string upstream;
        for (const std::string& address :
             {concat("127.0.0.1:", local::Socket::free_port()),
              concat("127.0.0.1:", local::Socket::free_port()), "unix:" + (directory / "socket")}) {
            upstream += concat("server ", address, " weight=", 1 + upstream.size() % 3,
                               " max_fails=0; # a comment\n");
            file << "server { listen " << address << "; return 200 '<" << address << ">.'; }\n";
        }
        file << "upstream pool { hash $arg_k consistent;\n"
             << upstream << "} server { listen 127.0.0.1:" << port
             << "; location / { proxy_pass http://pool; } } }";
        return Names{NGINX, "-p", directory / "", "-c", "nginx.conf", "-e", "stderr"};
    });
    for (const auto& [key, owner] : owners_by_tool("nginx:" + (nginx.directory() / "nginx.conf"))) {
        const local::Socket socket;
        REQUIRE(socket.connect(nginx.port()));
        REQUIRE_THAT(socket.ask("GET /?k=" + key + " HTTP/1.0\r\n\r\n", ">."),
                     Catch::Matchers::EndsWith("<" + owner + ">."));
    }
}
#endif

#ifdef HAVE_REDIS
TEST_CASE("the tool reads a running Redis cluster's nodes.conf", "[tool]") {
    std::deque<local::Server> servers;
    std::vector<RedisConnection> nodes;
    for (const char* slots : {"0 9000", "9001 16383"}) {
        const std::string bus = concat(local::Socket::free_port());
        servers.emplace_back([&bus](const std::string& port, const local::Scratch& directory) {
            Names command = local::redis(port, directory);
            command.insert(command.end(), {"--cluster-enabled", "yes", "--cluster-port", bus});
            return command;
        });
        const std::string_view range = slots;
        nodes
            .emplace_back(
                RedisAddress{.port = servers.back().port(), .timeout = std::chrono::seconds(30)})
            .command({"CLUSTER", "ADDSLOTSRANGE", range.substr(0, range.find(' ')),
                      range.substr(range.find(' ') + 1)});
        if (nodes.size() == 2)
            nodes[0].command({"CLUSTER", "MEET", "127.0.0.1", concat(servers[1].port()), bus});
    }
    for (int attempt = 0;
         !mentions(*nodes[0].command({"CLUSTER", "INFO"}).text, "cluster_state:ok"); ++attempt) {
        REQUIRE(attempt < 600);
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
    nodes[0].command({"CLUSTER", "SAVECONFIG"});
    for (const auto& [key, owner] :
         owners_by_tool("redis-cluster:" + (servers[0].directory() / "nodes.conf"))) {
        RedisPipeline get;
        get.add({"GET", key});
        REQUIRE(nodes[0].send(get)[0].is_error == owner.ends_with(concat(":", servers[1].port())));
    }
}

TEST_CASE("an operator reshards Redis from a shell, on a bad day", "[tool]") {
    std::deque<local::Server> servers;
    RedisAddresses addresses;
    Json file{{"store", "layout"}};
    for (const char* node : {"a", "b", "c", "d"}) {
        addresses[node] = {.port = servers.emplace_back(local::redis).port(),
                           .timeout = std::chrono::seconds(30)};
        file["shards"].push_back(
            {{"id", node}, {"url", concat("redis://127.0.0.1:", addresses[node].port)}});
    }
    const local::Scratch scratch;
    const std::string cluster = scratch / "cluster.json";
    write_text_file(cluster, file.dump());
    CHECK_SAYS("3 nodes", "new", scratch / "map.json", "a", "b", "c");
    CHECK_SAYS("at most 1 copy", "init", cluster, scratch / "map.json", "--copies", "2");

    // An earlier version kept two. The application holds the map under its own type.
    using Map = Ring<std::string>;
    const SharedMap<Layout<Map>> shared(std::make_shared<FileStore>(scratch / "layout"));
    const Layout<Map> first(Map{"a", "b", "c"}, {2});
    shared.create(first, {});
    CHECK_SAYS("enrolled", "init", cluster);
    CHECK_SAYS("failed: shardring: the store has a layout already", "init", cluster,
               scratch / "map.json");
    MapCache<Layout<Map>> cache(shared);
    RedisClient<Map> client(cache, addresses);
    const Names keys = numbered("key:", 400);
    for (const std::string& key : keys) {
        for (const std::string& node : first.place(key).nodes)
            RedisConnection(addresses[node]).command({"SET", key, key});
    }
    const auto readable = [&] {
        return std::ranges::count_if(keys, [&](const std::string& key) {
            return client.command({"GET", key}).text == key;
        });
    };

    CHECK_SAYS("is not among the shards", "migrate", cluster, "--add", "dd");
    CHECK_SAYS("nothing was changed", "migrate", cluster, "--add", "d", "--dry-run");
    RedisConnection b(addresses["b"]);
    for (const std::string& key : keys) b.command({"SET", key, "behind", "XX"});
    CHECK_SAYS("trust the good node", "migrate", cluster, "--add", "d");
    CHECK_SAYS("no migration is running", "status", cluster);
    CHECK_SAYS("failed: not all is well", "verify", cluster);
    CHECK_SAYS("done", "trust", cluster, "a");

    b.command({"FLUSHALL"});
    CHECK_SAYS("was wiped", "init", cluster);
    servers[1].kill();
    CHECK_SAYS("done", "mark-lost", cluster, "b");
    CHECK_SAYS("last copy", "mark-lost", cluster, "a");
    CHECK(readable() == 400);
    CHECK_SAYS("finished", "migrate", cluster, "--add", "d", "--slices", "3", "--reason",
               "more traffic");
    CHECK_SAYS("more traffic", "history", cluster);
    CHECK(readable() == 400);

    CHECK_SAYS("0.00% of the hash space", "edit", cluster, "--output", scratch / "now.json");
    CHECK_SAYS("oldest version", "prune", cluster, "--keep", "1");
    std::filesystem::remove_all(scratch / "layout");
    file["shards"].erase(1);
    write_text_file(cluster, file.dump());
    CHECK_SAYS("restored", "restore", cluster, scratch / "now.json", "--copies", "2");
    CHECK(readable() == 400);
    CHECK(cache.get()->version > 1000);
    CHECK_SAYS("one copy", "keep-one-copy", cluster);
    CHECK(readable() == 400);

    // As a shell would.
    const Json found = Json::parse(tool({"locate", cluster, "{key:7}:views", "--json"}));
    const std::string node = found["nodes"][0];
    const auto version = found["ticket"]["version"].get<std::uint64_t>();
    const auto increment = [&](std::uint64_t under) {
        return RedisConnection(addresses[node])
            .command({"EVAL", tool({"redis-script"}), "1", "{key:7}:views", node, concat(under),
                      found["ticket"]["transfer"].dump(), "pipeline", "2", "INCR", "{key:7}:views"})
            .items.at(0)
            .text;
    };
    CHECK(increment(version - 1) == "stale");
    CHECK(increment(version) == "ok");
    CHECK(client.command({"GET", "{key:7}:views"}).text == "1");
}

TEST_CASE("the tool balances Redis by hash tag, and counts each row once", "[tool]") {
    std::deque<local::Server> servers;
    std::map<std::string, RedisConnection> shards;
    Json file{{"store", "layout"}};
    for (const char* node : {"a", "b", "c"}) {
        const std::uint16_t port = servers.emplace_back(local::redis).port();
        shards.try_emplace(node, RedisAddress{.port = port, .timeout = std::chrono::seconds(30)});
        file["shards"].push_back({{"id", node}, {"url", concat("redis://127.0.0.1:", port)}});
    }
    const local::Scratch scratch;
    const std::string cluster = scratch / "cluster.json";
    write_text_file(cluster, file.dump());
    using Map = Ring<std::string>;
    const Map ring{"a", "b"};
    SharedMap<Layout<Map>>(std::make_shared<FileStore>(scratch / "layout"))
        .create(Layout<Map>(ring, {2}), {});
    CHECK_SAYS("enrolled", "init", cluster);
    for (int i = 0; i < 400; ++i) {
        const std::string key = concat("{t", i < 30 ? 0 : i, "}:", i);
        for (const char* node : {"a", "b"})
            shards.at(node).command(
                {"SET", key, std::string(ring.locate(hash_tag(key)) == "a" ? 4000 : 1000, 'v')});
    }
    const auto dry_run = [&] {
        return Json::parse(
            tool({"migrate", cluster, "--balance", "--dry-run", "--json"}))["balance"];
    };
    const auto total = [](const Json& balance) {
        double bytes = 0;
        for (const Json& node : balance["nodes"]) bytes += node["before"].get<double>();
        return bytes;
    };
    const Json before = dry_run();
    CHECK(before["peak_before"] > 1.3);
    CHECK(before["largest_tenants"][0]["key"] == "t0");
    CHECK(total(before) > 400 * 1000);
    CHECK(total(before) < 400 * 4000);

    CHECK_SAYS("one copy", "keep-one-copy", cluster);
    CHECK(total(dry_run()) == total(before));
    CHECK_SAYS("finished", "migrate", cluster, "--add", "c", "--balance");
    const Json after = dry_run();
    CHECK(after["nodes"].size() == 3);
    CHECK(after["peak_before"] < 1.08);
    CHECK_SAYS("all is well (", "verify", cluster);
}
#endif

#ifdef HAVE_POSTGRES
TEST_CASE("an operator reshards PostgreSQL from a shell", "[tool]") {
    const local::Postgres server;
    Json file{{"store", server.create_database("layout")},
              {"tenants", "integer"},
              {"tables", {{{"name", "notes"}, {"tenant_column", "tenant"}}}}};
    std::deque<PostgresConnection> shards;
    for (const char* node : {"a", "b"}) {
        const std::string url = server.create_database(node);
        file["shards"].push_back({{"id", node}, {"url", url}});
        shards.emplace_back(url).query("CREATE TABLE notes (tenant int PRIMARY KEY)");
    }
    shards[0].query("INSERT INTO notes SELECT generate_series(1, 100)");
    const local::Scratch scratch;
    const std::string cluster = scratch / "cluster.json";
    write_text_file(cluster, file.dump());
    CHECK_SAYS("1 nodes", "new", scratch / "map.json", "a", "--directory", "--int-keys");
    CHECK_SAYS("enrolled", "init", cluster, scratch / "map.json");
    shards[1].query("INSERT INTO notes SELECT generate_series(200, 220)");
    CHECK_SAYS("clear_leftovers", "migrate", cluster, "--add", "b", "--assign", "7=a");
    CHECK_SAYS("done", "assign-new", cluster, "500", "a");
    CHECK_SAYS("would copy", "migrate", cluster, "--add", "b", "--clear-leftovers", "--dry-run");
    shards[1].query("TRUNCATE notes");
    {
        local::Process slow(
            {TOOL, "migrate", cluster, "--add", "b", "--assign", "7=a", "--rate", "10"},
            scratch / "said");
        while (shards[1].query("SELECT count(*) FROM notes").number() == 0)
            std::this_thread::yield();
        while (!mentions(tool({"status", cluster}), "s left")) std::this_thread::yield();
        slow.signal(SIGTERM);
        CHECK(slow.wait() == 1);
        CHECK(mentions(read_text_file(scratch / "said"), "shardring resume"));
    }
    for (const char* words : {"migrating, 0 of", "stopped while copying", "s ago: interrupted"})
        CHECK_SAYS(words, "status", cluster);
    CHECK_SAYS("finished", "resume", cluster);
    CHECK_SAYS("\"ok\": true", "verify", cluster, "--json");
    CHECK(tool({"locate", file["store"], "7", "500"}) == "7\ta\n500\ta\n");
    const std::string moved = shards[1].query("SELECT min(tenant) FROM notes").text();
    CHECK(tool({"locate", cluster, moved}) == moved + "\tb\n");
    CHECK(shards[0].query("SELECT count(*) FROM notes").number() +
              shards[1].query("SELECT count(*) FROM notes WHERE tenant <= 100").number() ==
          100);

    shards[1].query("DELETE FROM shardring.guard");
    CHECK_SAYS("node \"b\" has forgotten its gate: it was wiped", "status", cluster);
    CHECK_SAYS("last copy", "mark-lost", cluster, "b");
    CHECK_SAYS("done", "mark-lost", cluster, "b", "--accept-loss");
    CHECK_SAYS("lost: [\"b\"]", "status", cluster);
    CHECK_SAYS("done", "rejoin", cluster, "b");
    CHECK(tool({"locate", cluster, moved}) == moved + "\tb\n");
}

TEST_CASE("the tool evens out PostgreSQL shards by the room that their rows take", "[tool]") {
    const local::Postgres server;
    const Ring<std::string> ring{"a", "b", "c"};
    Json file{{"store", "layout"},
              {"tenants", "integer"},
              {"tables", {{{"name", "notes"}, {"tenant_column", "tenant"}}}}};
    std::map<std::string, PostgresConnection> shards;
    for (const std::string& node : ring.nodes()) {
        const std::string url = server.create_database(node);
        file["shards"].push_back({{"id", node}, {"url", url}});
        shards.try_emplace(node, url).first->second.query(
            "CREATE TABLE notes (tenant int, id int, words text, photo bytea, PRIMARY KEY (tenant, "
            "id))");
    }
    const auto bytes_on = [&](const std::string& node, const std::string& rows = "true") {
        // Without OFFSET, the sum would repack its first row, in three bytes less.
        const std::string sizes =
            "SELECT pg_column_size(t.*) AS size FROM notes t WHERE " + rows + " OFFSET 0";
        return static_cast<double>(
            shards.at(node).query("SELECT coalesce(sum(size), 0) FROM (" + sizes + ") s").number());
    };
    const local::Scratch scratch;
    const std::string cluster = scratch / "cluster.json";
    write_text_file(cluster, file.dump());
    CHECK_SAYS("3 nodes", "new", scratch / "map.json", "a", "b", "c", "--directory", "--int-keys");
    CHECK_SAYS("enrolled", "init", cluster, scratch / "map.json");
    CHECK_SAYS("nothing needs to move", "migrate", cluster, "--balance");

    // As text, a photo is twice its size, and words that compress are many times theirs.
    const Names contents{"NULL, NULL", "repeat('x', 5000), NULL", "NULL, repeat('x', 200)::bytea"};
    for (std::size_t tenant = 1; tenant <= 150; ++tenant) {
        const std::string& owner = ring.locate(tenant);
        shards.at(owner).query(concat("INSERT INTO notes SELECT ", tenant, ", n, ",
                                      contents[tenant % 3], " FROM generate_series(1, ",
                                      (owner == "a" ? 1800 : 600) / (tenant + 5), ") n"));
    }
    const std::string history = tool({"history", cluster});
    const Json plan =
        Json::parse(tool({"migrate", cluster, "--balance", "--dry-run", "--json"}))["balance"];
    REQUIRE(plan["nodes"].size() == 3);
    for (const Json& node : plan["nodes"]) CHECK(node["before"] == bytes_on(node["id"]));
    const Json& largest = plan["largest_tenants"][0];
    CHECK(largest["bytes"] ==
          bytes_on(largest["before"], "tenant = " + largest["key"].get<std::string>()));
    CHECK_SAYS("largest tenants", "migrate", cluster, "--balance", "--dry-run");
    CHECK_SAYS("within the budget", "migrate", cluster, "--balance", "--budget", "0");
    CHECK(tool({"history", cluster}) == history);

    const double mean = (bytes_on("a") + bytes_on("b") + bytes_on("c")) / 3;
    REQUIRE(bytes_on("a") > 1.3 * mean);
    double least = 0;
    for (const std::string& node : ring.nodes()) least += std::max(bytes_on(node) - mean, 0.0);
    // A tenant signs up while the measuring waits for a lock.
    shards.at("c").query("BEGIN; LOCK notes");
    local::Process balance({TOOL, "migrate", cluster, "--balance"}, scratch / "said");
    for (int attempt = 0;
         shards.at("a").query("SELECT count(*) FROM pg_locks WHERE NOT granted").number() == 0;
         ++attempt) {
        REQUIRE(attempt < 3000);
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    const std::string home = ring.locate(999) == "a" ? "b" : "a";
    CHECK_SAYS("done", "assign-new", cluster, "999", home);
    shards.at("c").query("COMMIT");
    CHECK(balance.wait() == 0);
    CHECK(mentions(read_text_file(scratch / "said"), "finished"));
    CHECK(tool({"locate", cluster, "999"}) == "999\t" + home + "\n");
    double moved = 0;
    for (const Json& node : plan["nodes"]) {
        const std::string id = node["id"];
        CHECK(node["after"] == bytes_on(id));
        CHECK(bytes_on(id) <= 1.08 * mean);
        for (std::size_t tenant = 1; tenant <= 150; ++tenant)
            moved += ring.locate(tenant) != id ? bytes_on(id, concat("tenant = ", tenant)) : 0;
    }
    CHECK(moved <= 1.25 * least);
    CHECK_THAT(tool({"migrate", cluster, "--balance"}),
               Catch::Matchers::StartsWith("nothing needs to move"));
}

TEST_CASE("the tool moves each type of tenant to where a typed map places it", "[tool]") {
    const local::Postgres server;
    const Ring<std::string> ring{"a", "b"};
    for (const std::string type : {"text", "integer", "uuid"}) {
        CAPTURE(type);
        const local::Scratch scratch;
        Json file{{"store", "layout"},
                  {"tenants", type == "text" ? "uuid" : "text"},
                  {"tables", {{{"name", "notes"}, {"tenant_column", "tenant"}}}}};
        std::map<std::string, PostgresConnection> shards;
        for (const std::string& node : ring.nodes()) {
            const std::string url = server.create_database(concat(node, "_", type));
            file["shards"].push_back({{"id", node}, {"url", url}});
            shards.try_emplace(node, url).first->second.query(
                concat("CREATE TABLE notes (tenant ", type, " PRIMARY KEY)"));
        }
        shards.at("a").query(concat("INSERT INTO notes SELECT ",
                                    type == "uuid" ? "md5(n::text)" : "n", "::", type,
                                    " FROM generate_series(-20, 19) n"));
        const std::string cluster = scratch / "cluster.json";
        write_text_file(cluster, file.dump());
        CHECK_SAYS("1 nodes", "new", scratch / "map.json", "a");
        CHECK_SAYS(concat("make them \"", type, "\""), "init", cluster, scratch / "map.json");
        file["tenants"] = type;
        write_text_file(cluster, file.dump());
        CHECK_SAYS("enrolled", "init", cluster, scratch / "map.json");
        CHECK_SAYS("finished", "migrate", cluster, "--add", "b");
        std::size_t found = 0;
        for (auto& [node, shard] : shards) {
            const PostgresResult rows = shard.query("SELECT tenant FROM notes");
            for (std::size_t i = 0; i < rows.size(); ++i, ++found) {
                const std::string tenant = rows.text(i);
                const std::string& owner =
                    type == "integer" ? ring.locate(std::stoll(tenant)) : ring.locate(tenant);
                CHECK(owner == node);
            }
        }
        CHECK(found == 40);
    }
}

TEST_CASE("a cluster's integer tenants are located as integers on any map", "[tool]") {
    const local::Scratch scratch;
    const Ring<std::string> ring{"a", "b", "c"};
    SharedMap<Layout<Ring<std::string>>>(std::make_shared<FileStore>(scratch / "layout"))
        .create(Layout(ring), {});
    write_text_file(scratch / "cluster.json", R"({"store": "layout", "tenants": "integer",
        "shards": [{"id": "a", "url": "postgresql:///a"}], "tables": [{"name": "t", "tenant_column": "id"}]})");
    for (std::int64_t tenant = 0; tenant < 10; ++tenant)
        CHECK(tool({"locate", scratch / "cluster.json", concat(tenant)}) ==
              concat(tenant, "\t", ring.locate(tenant), "\n"));
}
#endif

}  // namespace test
