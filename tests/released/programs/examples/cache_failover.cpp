// A cache client over three real memcached servers, one of which is killed under traffic.
#include <iostream>
#include <map>
#include <shardring/placement/modulo.hpp>
#include <shardring/placement/ring.hpp>

#include "support/server.hpp"

namespace {

/// A node: it is placed by its name, so its address can change without moving a key.
struct Cache {
    std::string name;
    local::Socket socket;

    friend const std::string& shard_id(const Cache& cache) { return cache.name; }
};

template <class Distributor>
class CacheClient {
public:
    void connect(const std::string& name, std::uint16_t port) {
        const auto cache = std::make_shared<Cache>();
        cache->name = name;
        if (!cache->socket.connect(port)) throw std::runtime_error("cannot reach " + name);
        caches_.add(cache);
    }

    /// True for a hit; a miss fills the cache. A server that does not answer is dropped.
    bool fetch(const std::string& key) {
        for (;;) {
            const std::shared_ptr<Cache> cache = caches_.locate(key);
            const std::string reply = cache->socket.ask("get " + key + "\r\n", "END\r\n");
            if (reply.starts_with("VALUE")) return true;
            if (!reply.empty() &&
                !cache->socket.ask("set " + key + " 0 0 1\r\nv\r\n", "\r\n").empty())
                return false;
            caches_.remove(cache);
        }
    }

private:
    Distributor caches_;
};

template <class Distributor>
double hit_rate_after_a_loss(const char* scheme) {
    std::map<std::string, local::Server> servers;
    CacheClient<Distributor> client;
    for (const char* name : {"cache-a", "cache-b", "cache-c"})
        client.connect(name, servers.try_emplace(name, local::memcached).first->second.port());
    const auto read_all = [&client] {
        int hits = 0;
        for (int i = 0; i < 3000; ++i) hits += client.fetch("user:" + std::to_string(i)) ? 1 : 0;
        return hits / 30.0;
    };

    read_all();
    const double warm = read_all();
    servers.at("cache-b").kill();
    const double after = read_all();
    std::cout << scheme << ": hit rate " << warm << "% with three servers, " << after
              << "% after losing one\n";
    return after;
}

}  // namespace

int main() {
    using Node = std::shared_ptr<Cache>;
    const double modulo = hit_rate_after_a_loss<shardring::Modulo<Node>>("modulo");
    const double ring = hit_rate_after_a_loss<shardring::Ring<Node>>("ring");
    return ring > 1.7 * modulo ? 0 : 1;
}
