// Asks the real programs, on loopback. Free ports make other nodes on every run.
#include <deque>
#include <shardring/compat/libmemcached.hpp>
#include <shardring/compat/nginx.hpp>
#include <shardring/compat/redis_cluster.hpp>
#include <shardring/compat/twemproxy.hpp>

#include "../../examples/support/server.hpp"
#include "../support/check.hpp"
#ifdef HAVE_LIBMEMCACHED
#include <libmemcached/memcached.h>
#endif

namespace test {

/// Plain ones, ones with high bytes, and ones with a hash tag.
inline Names fresh_keys(Random& random, std::size_t count) {
    Names keys(count);
    for (std::string& key : keys)
        key = concat(random.pick(Names{"k", "caf\xc3\xa9", concat("{t", random.below(99), "}")}),
                     random.next());
    return keys;
}

#ifdef HAVE_LIBMEMCACHED
TEST_CASE("libmemcached picks the same server", "[integration]") {
    const std::array hashes{MEMCACHED_HASH_MD5, MEMCACHED_HASH_DEFAULT, MEMCACHED_HASH_FNV1A_64};
    Random random(16);
    for (std::size_t round = 0; round < 24; ++round) {
        const std::unique_ptr<memcached_st, decltype(&memcached_free)> client(
            memcached_create(nullptr), memcached_free);
        memcached_behavior_set(
            client.get(),
            round % 2 == 0 ? MEMCACHED_BEHAVIOR_KETAMA_WEIGHTED : MEMCACHED_BEHAVIOR_KETAMA, 1);
        memcached_behavior_set(client.get(), MEMCACHED_BEHAVIOR_HASH, hashes[round % 3]);
        std::vector<compat::Server> servers(1 + random.below(60));
        for (compat::Server& server : servers) {
            server = {concat("host-", random.next()),
                      random.pick(std::array<std::uint16_t, 2>{11211, 7000}),
                      round < 12 ? 1 : static_cast<std::uint32_t>(random.below(20))};
            if (random.one_in(4)) {
                server = {"/run/" + server.host, compat::no_port, server.weight};
                memcached_server_add_unix_socket_with_weight(client.get(), server.host.c_str(),
                                                             server.weight);
            } else {
                memcached_server_add_with_weight(client.get(), server.host.c_str(), server.port,
                                                 server.weight);
            }
        }
        const auto ring =
            compat::libmemcached(servers, {static_cast<compat::LibmemcachedMode>(round % 2),
                                           static_cast<compat::KeyHash>(round % 3)});
        std::size_t wrong = 0;
        for (const std::string& key : fresh_keys(random, 500)) {
            if (!std::is_signed_v<char> && key.starts_with("caf"))
                continue;  // see docs/compatibility.md
            wrong += ring.index_of(ring.locate(key)) !=
                             memcached_generate_hash(client.get(), key.data(), key.size())
                         ? 1U
                         : 0U;
        }
        CAPTURE(round);
        CHECK(wrong == 0);
    }
}
#endif

#ifdef NUTCRACKER
TEST_CASE("twemproxy stores each key where we say", "[integration]") {
    const bool named = GENERATE(false, true);
    Random random(17);
    std::deque<local::Server> caches;
    std::vector<compat::Server> servers;
    std::string listed;
    for (int i = 0; i < 4; ++i) {
        const compat::Server server{"127.0.0.1", caches.emplace_back(local::memcached).port(),
                                    static_cast<std::uint32_t>(random.between(1, 5)),
                                    named ? concat("cache-", i) : ""};
        listed += concat("   - ", server.host, ":", server.port, ":", server.weight, " ",
                         server.name, "\n");
        servers.push_back(server);
    }
    const local::Server proxy([&](const std::string& port, const local::Scratch& directory) {
        std::ofstream(directory / "pool.yml")
            << "pool:\n  listen: 127.0.0.1:" << port
            << "\n  distribution: ketama\n  hash_tag: \"{}\"\n  hash: "
            << (named ? "md5" : "fnv1a_64") << "\n  servers:\n"
            << listed;
        return Names{NUTCRACKER,
                     "-c",
                     directory / "pool.yml",
                     "-a",
                     "127.0.0.1",
                     "-s",
                     concat(local::Socket::free_port())};
    });
    const auto ring = compat::twemproxy(
        servers, {named ? compat::KeyHash::md5 : compat::KeyHash::fnv1a_64, "{}"});
    const local::Socket through_proxy;
    const std::array<local::Socket, 4> direct;
    REQUIRE(through_proxy.connect(proxy.port()));
    for (std::size_t i = 0; i < direct.size(); ++i) REQUIRE(direct[i].connect(caches[i].port()));
    for (const std::string& key : fresh_keys(random, 500)) {
        if (!std::is_signed_v<char> && key.starts_with("caf")) continue;
        CAPTURE(key, listed);
        REQUIRE(through_proxy.ask("set " + key + " 0 0 1\r\nv\r\n", "\r\n") == "STORED\r\n");
        REQUIRE(direct[ring.index_of(ring.locate(key))]
                    .ask("get " + key + "\r\n", "END\r\n")
                    .starts_with("VALUE"));
    }
}
#endif

#ifdef NGINX
TEST_CASE("nginx sends each key where we say", "[integration]") {
    Random random(18);
    std::vector<compat::Server> servers(5);
    std::string upstream;
    std::string backends;
    for (compat::Server& server : servers) {
        server = {"127.0.0.1", local::Socket::free_port(),
                  static_cast<std::uint32_t>(random.between(1, 4))};
        upstream += concat("server 127.0.0.1:", server.port, " weight=", server.weight, ";");
        backends += concat("server { listen 127.0.0.1:", server.port,
                           "; return 200 '<127.0.0.1:", server.port, ">.'; }");
    }
    const local::Server nginx([&](const std::string& port, const local::Scratch& directory) {
        std::ofstream file(directory / "nginx.conf");
        file << "daemon off; master_process off; pid pid; events {} http { access_log off;";
        for (const char* kind : {"client_body", "proxy", "fastcgi", "uwsgi", "scgi"})
            file << kind << "_temp_path temp;";
        file << "upstream pool { hash $arg_k consistent;" << upstream << "}" << backends
             << "server { listen 127.0.0.1:" << port
             << "; location / { proxy_pass http://pool; } } }";
        return Names{NGINX, "-p", directory / "", "-c", "nginx.conf", "-e", "stderr"};
    });
    const auto ring = compat::nginx(servers);
    for (const std::string& key : fresh_keys(random, 300)) {
        const local::Socket socket;
        CAPTURE(key, upstream);
        REQUIRE(socket.connect(nginx.port()));
        REQUIRE(socket.ask("GET /?k=" + key + " HTTP/1.0\r\n\r\n", ">.")
                    .ends_with("<" + ring.locate(key) + ">."));
    }
}
#endif

#ifdef HAVE_REDIS
TEST_CASE("a Redis cluster serves each key where we say", "[integration]") {
    Random random(19);
    std::deque<local::Server> servers;
    const std::array<local::Socket, 3> sockets;
    std::array<std::string, 3> slots;
    for (std::size_t slot = 0, owner = 0; slot < 16384; ++slot)
        slots[owner = random.one_in(500) ? random.below(3) : owner] += concat(" ", slot);
    for (std::size_t i = 0; i < 3; ++i) {
        const std::string bus = concat(local::Socket::free_port());
        servers.emplace_back([&bus](const std::string& port, const local::Scratch& directory) {
            Names command = local::durable_redis(port, directory);
            command.insert(command.end(), {"--cluster-enabled", "yes", "--cluster-port", bus});
            return command;
        });
        REQUIRE(sockets[i].connect(servers[i].port()));
        REQUIRE(sockets[i].ask("CLUSTER ADDSLOTS" + slots[i] + "\r\n", "\r\n") == "+OK\r\n");
        for (std::size_t other = 0; other < i; ++other)
            REQUIRE(sockets[other].ask(
                        concat("CLUSTER MEET 127.0.0.1 ", servers[i].port(), " ", bus, "\r\n"),
                        "\r\n") == "+OK\r\n");
    }
    for (const local::Socket& socket : sockets) {
        for (int attempt = 0;
             !mentions(socket.ask("CLUSTER INFO\r\n", "\r\n\r\n"), "cluster_state:ok"); ++attempt) {
            REQUIRE(attempt < 600);
            std::this_thread::sleep_for(std::chrono::milliseconds(50));
        }
    }
    const std::string reply = sockets[0].ask("CLUSTER NODES\r\n", "\n\r\n");
    const compat::RedisCluster cluster(reply.substr(reply.find('\n')));
    for (const std::string& key : fresh_keys(random, 1000)) {
        const bool here = cluster.locate(key) == concat("127.0.0.1:", servers[0].port());
        REQUIRE(
            sockets[0].ask("GET " + key + "\r\n", "\r\n") ==
            (here ? "$-1\r\n"
                  : concat("-MOVED ", compat::redis_slot(key), " ", cluster.locate(key), "\r\n")));
    }
}
#endif

}  // namespace test
