#include <shardring/cache/memcached.hpp>

int main() {
    shardring::MemcachedServers servers;
    try {
        servers.flush("no port");
    } catch (const std::invalid_argument&) {
        return 0;
    }
    return 1;
}
