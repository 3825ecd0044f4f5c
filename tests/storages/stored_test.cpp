// The guards that released versions left in Redis and PostgreSQL, at each step of a move.
#if defined(HAVE_REDIS) && defined(HAVE_POSTGRES)
#include <filesystem>
#include <fstream>
#include <shardring/migration/migrator.hpp>
#include <shardring/migration/postgres_client.hpp>
#include <shardring/migration/postgres_shards.hpp>
#include <shardring/migration/redis_client.hpp>
#include <shardring/migration/redis_shards.hpp>
#include <shardring/store/dynamic_key.hpp>

#include "../../examples/support/postgres.hpp"
#include "../support/check.hpp"
#include "../support/memory_store.hpp"

namespace test::stored_shards {

using Map = Ring<std::string>;
using AsTheTool = AnyDistributor<DynamicKey, std::string>;
using Rows = std::map<std::string, std::string>;

struct OnRedis {
    static constexpr const char* name = "redis";

    void load(const Json& saved) {
        for (const auto& [node, address] : addresses) {
            RedisConnection connection(address);
            connection.command({"FLUSHALL"});
            for (const Json& command : saved[node]) {
                const auto words = command.get<Names>();
                connection.command(std::vector<std::string_view>(words.begin(), words.end()));
            }
        }
    }
    [[nodiscard]] RedisShards shards() const { return RedisShards(addresses); }

    void write(MapCache<Layout<Map>>& cache, const std::string& key) const {
        RedisClient<Map>(cache, addresses).command({"SET", key, "later"});
    }

    [[nodiscard]] Rows rows(const std::string& node) const {
        RedisConnection connection(addresses.at(node));
        Rows found;
        for (const RedisReply& key : connection.command({"KEYS", "k*"}).items)
            found[*key.text] = *connection.command({"GET", *key.text}).text;
        return found;
    }

    local::Server a{local::redis};
    local::Server b{local::redis};
    RedisAddresses addresses{{"a", {.port = a.port(), .timeout = std::chrono::seconds(30)}},
                             {"b", {.port = b.port(), .timeout = std::chrono::seconds(30)}}};
};

struct OnPostgres {
    static constexpr const char* name = "postgres";

    void load(const Json& saved) {
        for (const auto& [node, address] : addresses)
            PostgresConnection(address).query(
                "SET client_min_messages = warning; DROP SCHEMA IF EXISTS shardring CASCADE; DROP "
                "TABLE IF EXISTS notes;" +
                saved[node].get<std::string>());
    }
    [[nodiscard]] PostgresShards<> shards() const { return {addresses, {{"notes", "tenant"}}}; }

    void write(MapCache<Layout<Map>>& cache, const std::string& key) const {
        PostgresClient<Map>(cache, addresses).transaction(key, Access::write, [&](auto& db) {
            db.query("UPDATE notes SET note = 'later' WHERE tenant = $1", {key});
        });
    }

    [[nodiscard]] Rows rows(const std::string& node) const {
        const PostgresResult result = PostgresConnection(addresses.at(node)).query("TABLE notes");
        Rows found;
        for (std::size_t i = 0; i < result.size(); ++i) found[result.text(i)] = result.text(i, 1);
        return found;
    }

    local::Postgres server;
    PostgresAddresses addresses{{"a", server.create_database("a")},
                                {"b", server.create_database("b")}};
};

template <class D, class Servers>
void check_stored_guards(Servers& servers, const std::filesystem::path& file, bool abort) {
    CAPTURE(file.string(), abort);
    const std::string step = file.stem().string();
    const Json saved = Json::parse(std::ifstream(file));
    servers.load(saved["shards"]);
    const auto store = std::make_shared<MemoryStore>();
    for (const Json& parts : saved["versions"])
        REQUIRE(store->publish(store->newest(), parts.get<Parts>()));
    auto expected = saved["acknowledged"].get<Rows>();
    MapCache<Layout<Map>> cache{SharedMap<Layout<Map>>(store)};
    const auto write_all = [&] {
        for (auto& [key, value] : expected) {
            if (key.size() == 2) continue;
            servers.write(cache, key);
            value = "later";
        }
    };
    if (step.ends_with("tracking")) write_all();  // through the guard as it was left

    auto shards = servers.shards();
    Migrator<D, decltype(shards)> migrator(SharedMap<Layout<D>>(store), shards);
    if (abort) migrator.enrol("a");
    abort ? migrator.abort() : migrator.resume();
    if (step.ends_with("closed")) write_all();
    const Map ended = *cache.refresh_past(store->newest() - 1)->map.map();
    CHECK(ended.size() == (abort ? 1 : 2));
    for (const char* node : {"a", "b"}) {
        Rows its = expected;
        std::erase_if(its, [&](const auto& row) { return ended.locate(row.first) != node; });
        CHECK(servers.rows(node) == its);
    }
}

TEMPLATE_TEST_CASE("a move that a released version left on real servers resumes and aborts",
                   "[stored]", OnRedis, OnPostgres) {
    TestType servers;
    std::size_t files = 0;
    for (const auto& entry :
         std::filesystem::recursive_directory_iterator(TESTS_DIRECTORY "/storages")) {
        const std::filesystem::path& file = entry.path();
        if (!file.parent_path().filename().string().starts_with("format_") ||
            !file.filename().string().starts_with(TestType::name))
            continue;
        for (const bool abort : {false, true}) {
            check_stored_guards<Map>(servers, file, abort);
            check_stored_guards<AsTheTool>(servers, file, abort);
        }
        ++files;
    }
    CHECK(files >= 4);
}

}  // namespace test::stored_shards
#endif
