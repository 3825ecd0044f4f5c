// The clients, on real servers.
#if defined(HAVE_REDIS) && defined(HAVE_MEMCACHED) && defined(HAVE_LIBMEMCACHED)
#include <atomic>
#include <csignal>
#include <shardring/cache/memcached.hpp>
#include <shardring/cache/redis.hpp>
#include <thread>

#include "../../examples/support/server.hpp"
#include "../support/check.hpp"

namespace test::cache_clients {

using namespace std::chrono_literals;
using Map = Ring<std::string>;

template <class Client>
local::Server::Command command(const std::string& port, const local::Scratch& directory) {
    if constexpr (std::same_as<Client, MemcachedServers>) return local::memcached(port, directory);
    auto words = local::redis(port, directory);
    words.insert(words.end(), {"--proto-max-bulk-len", "1mb"});
    return words;
}

TEMPLATE_TEST_CASE("a client stores any bytes, and refuses what its server would", "[cache]",
                   MemcachedServers, RedisServers) {
    const local::Server server(command<TestType>);
    TestType client({.timeout = 30s});
    ShardedCache cache(Map{server.address()}, client, {.max_ttl = 24h * 100});
    const Names values{"", "one\r\nEND\r\n", "CARD_ERROR", "SERVER_ERROR x",
                       std::string(900'000, '\0')};
    Names keys = numbered("caf\xc3\xa9:", values.size());
    keys[0] = std::string(250, 'k');
    for (std::size_t i = 0; i < keys.size(); ++i) cache.set(keys[i], values[i]);

    cache.set("large", "old");
    CHECK_THROWS_AS(cache.set("large", std::string(2 << 20, 'v')), std::invalid_argument);
    for (const std::string& key :
         Names{"a b", "x 0 0 1\r\nflush_all\r\nFLUSHALL", "", std::string(251, 'k')}) {
        if constexpr (std::same_as<TestType, MemcachedServers>) {
            CHECK_THROWS_AS(cache.set(key, "v"), std::invalid_argument);
            CHECK_THROWS_AS(cache.get(key), std::invalid_argument);
            CHECK_THROWS_AS(cache.erase(key), std::invalid_argument);
        } else {
            cache.set(key, "v");
            CHECK(cache.get(key) == "v");
        }
    }
    keys.insert(keys.end(), {"large", keys[1]});
    const auto found = cache.get_many(keys);
    for (std::size_t i = 0; i < values.size(); ++i)
        CHECK((found[i] == values[i] && cache.get(keys[i]) == values[i]));
    CHECK((!found[5] && found[6] == values[1]));
    CHECK(client.get(server.address(), keys[1])->ttl > 24h * 99);
    CHECK(cache.stats().nodes.at(0).failures == 0);
    CHECK_THROWS_WITH(client.flush("no-port"), Catch::Matchers::EndsWith("is not host:port"));
    client.flush(server.address());
    CHECK(!cache.get(keys[1]));
}

TEMPLATE_TEST_CASE("a resize copies values forward, with the time that they have left", "[cache]",
                   MemcachedServers, RedisServers) {
    local::Server before(command<TestType>);
    const local::Server after(command<TestType>);
    TestType client({.timeout = 30s});
    ShardedCache cache(Map{before.address()}, client);
    const Names keys = numbered("k", 1200);
    for (const std::string& key : keys) cache.set(key, key, 500s);
    cache.advance(Map{after.address()});
    static_cast<void>(cache.get_many(keys));
    before.kill();
    std::atomic<std::size_t> right = 0;
    const auto read_all = [&] {
        for (const std::string& key : keys) right += cache.get(key) == key ? 1U : 0U;
    };
    std::thread other(read_all);
    read_all();
    other.join();
    CHECK(right == 2 * keys.size());
    const auto left = client.get(after.address(), "k1")->ttl;
    CHECK((left > 300s && left <= 500s));
}

TEST_CASE("a full Redis costs its writes, and takes them again once it has room", "[cache]") {
    const local::Server server(local::redis);
    RedisServers client({.timeout = 30s});
    ShardedCache cache(Map{server.address()}, client);
    RedisConnection admin({.port = server.port()});
    cache.set("key", "old");
    admin.command({"CONFIG", "SET", "maxmemory", "1"});
    cache.set("key", "new");
    CHECK(!cache.get("key"));
    CHECK((cache.stats().unstored == 1 && cache.stats().nodes.at(0).in_doubt == 0));
    admin.command({"CONFIG", "SET", "maxmemory", "0"});
    cache.set("key", "newer");
    CHECK(cache.get("key") == "newer");
}

TEST_CASE("a Redis that comes back from its disk serves no old value", "[cache]") {
    local::Server server(GENERATE(local::default_redis, local::logging_redis));
    const std::string node = server.address();
    const auto admin = [&server](std::uint32_t database) {
        return RedisConnection({.port = server.port(), .database = database});
    };
    const auto client = [](std::uint32_t database) {
        return RedisServers({.timeout = 30s, .database = database});
    };
    admin(2).command({"SET", "key", "not a cache's"});
    for (const std::uint32_t database : {0U, 1U}) client(database).set(node, "key", {"old"});
    admin(0).command({"SAVE"});
    server.kill();
    server.start();
    for (const std::uint32_t database : {0U, 1U}) {
        CHECK(!client(database).get(node, "key"));
        client(database).set(node, "key", {"new"});
        admin(0).command({"CONFIG", "RESETSTAT"});
        CHECK(client(database).get(node, "key")->value == "new");
    }
    CHECK(client(2).get(node, "key")->value == "not a cache's");
    CHECK_THROWS_AS(client(0).get(node, RedisServers::run_key), std::invalid_argument);
}

TEST_CASE("a Redis that cannot say whether it restarted is not used, and stats say why",
          "[cache]") {
    const local::Server server(local::redis);
    RedisConnection({.port = server.port()}).command({"ACL", "SETUSER", "default", "-info"});
    RedisServers client({.timeout = 30s});
    ShardedCache cache(Map{server.address()}, client);
    cache.set("key", "value");
    CHECK(!cache.get("key"));
    CHECK_THAT(cache.stats().nodes.at(0).last_error, Catch::Matchers::Contains("NOPERM"));
}

TEMPLATE_TEST_CASE("a client times out, and connects again", "[cache]", MemcachedServers,
                   RedisServers) {
    local::Server server(command<TestType>);
    TestType client;
    const std::string node = server.address();
    client.set(node, "a", {"1"});
    client.add(node, "a", {"not stored"});
    client.add(node, "b", {"2"});
    server.signal(SIGSTOP);
    CHECK_THROWS_AS(client.get(node, "a"), std::runtime_error);
    server.signal(SIGCONT);
    CHECK(client.get(node, "b")->value == "2");
    CHECK(client.get(node, "a")->value == "1");
    server.kill();
    for (int time = 0; time < 2; ++time) CHECK_THROWS_AS(client.get(node, "a"), std::runtime_error);
    server.start();
    client.erase(node, "a");
    CHECK(!client.get(node, "b"));
}

}  // namespace test::cache_clients
#endif
