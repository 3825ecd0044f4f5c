// A router of version 0.1. It writes and checks its keys until the key "stop" appears.
// Usage: router STORE_PORT SHARD_PORT...
#include <iostream>
#include <shardring/store/redis_store.hpp>

#include "../examples/redis_migration/redis_shards.hpp"

using namespace redis_shards;

int main(int argc, char** argv) {
    const auto at = [&](int i) {
        return RedisAddress{.port = static_cast<std::uint16_t>(std::stoi(argv[i])),
                            .timeout = std::chrono::seconds(60)};
    };
    Addresses addresses;
    for (int i = 2; i < argc; ++i) addresses.emplace("shard-" + std::to_string(i - 2), at(i));
    Client client(SharedMap<Layout<Map>>(std::make_shared<RedisStore>(at(1))), addresses);
    std::vector<std::optional<std::string>> written(300);
    for (std::size_t round = 0;; ++round) {
        const bool last = client.get("stop").has_value();
        for (std::size_t i = 0; i < written.size(); ++i) {
            const std::string key = "user:" + std::to_string(i);
            if (client.get(key) != written[i]) {
                std::cerr << key << " is wrong in round " << round << '\n';
                return 1;
            }
            written[i] = (round + i) % 7 == 0 ? std::nullopt : std::optional(std::to_string(round));
            client.put({key, written[i]});
        }
        client.put({"rounds", std::to_string(round)});
        if (last) return 0;
    }
}
