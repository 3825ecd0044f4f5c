// Today's migrator, with its defaults, under a router that was built with version 0.1.
#include <chrono>
#include <iostream>
#include <shardring/migration/migrator.hpp>
#include <shardring/store/redis_store.hpp>
#include <thread>

#include "programs/examples/redis_migration/redis_shards.hpp"
#include "programs/examples/support/server.hpp"

int main(int /*argc*/, char** argv) {
    using namespace redis_shards;
    const local::Server store(local::durable_redis);
    const std::array<local::Server, 3> servers{local::Server(local::durable_redis),
                                               local::Server(local::durable_redis),
                                               local::Server(local::durable_redis)};
    const auto at = [](const local::Server& server) {
        return RedisAddress{.port = server.port(), .timeout = std::chrono::seconds(60)};
    };
    std::vector<std::string> command{argv[1], std::to_string(store.port())};
    Addresses addresses;
    for (const local::Server& server : servers) {
        addresses.emplace("shard-" + std::to_string(addresses.size()), at(server));
        command.push_back(std::to_string(server.port()));
    }
    const SharedMap<Layout<Map>> shared(std::make_shared<RedisStore>(at(store)));
    shared.create(Layout<Map>(Map{"shard-0", "shard-1"}), {});
    Client client(shared, addresses);
    local::Process router(command);
    for (int wait = 0; wait < 6000 && !client.get("rounds"); ++wait)
        std::this_thread::sleep_for(std::chrono::milliseconds(10));

    Shards shards(addresses);
    Migrator<Map, Shards> migrator(shared, shards);
    std::uint64_t copied =
        migrator.migrate([](Map& ring) { ring.add("shard-2"); }, "grow").rows_copied;
    copied += migrator.migrate([](Map& ring) { ring.remove("shard-0"); }, "shrink").rows_copied;
    client.put({"stop", "now"});
    std::cout << copied << " rows moved under the old router\n";
    return router.wait() == 0 && copied > 100 ? 0 : 1;
}
