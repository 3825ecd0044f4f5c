// Moves a quarter of the keys of three servers to a fourth in two ways: with our storage, and with
// Valkey's atomic slot migration. Each runs once in quiet, for its time, and once under a writer,
// for its longest pause.
// Usage: shardring-redis-bench VALKEY_SERVER [KEYS...]
#include <sys/resource.h>

#include <atomic>
#include <deque>
#include <iomanip>
#include <iostream>
#include <shardring/compat/redis_cluster.hpp>
#include <shardring/migration/migrator.hpp>
#include <shardring/migration/redis_client.hpp>
#include <shardring/migration/redis_shards.hpp>
#include <thread>

#include "../examples/support/server.hpp"
#include "../tests/support/memory_store.hpp"

namespace {

using namespace shardring;
using detail::concat;
using Map = Ring<std::string>;
using Seconds = std::chrono::duration<double>;

const std::string& value() {
    static const std::string bytes(100, 'v');
    return bytes;
}
std::string key(std::size_t number) { return concat("user:", number); }

/// Four servers of one program, so that both ways pay the same for a command.
struct Servers {
    Servers(const std::string& program, bool cluster) {
        for (std::size_t i = 0; i < 4; ++i) {
            buses.push_back(concat(local::Socket::free_port()));
            servers.emplace_back([&](const std::string& port, const local::Scratch& directory) {
                auto command = local::redis(port, directory);
                command[0] = program;
                if (cluster)
                    command.insert(command.end(),
                                   {"--cluster-enabled", "yes", "--cluster-port", buses[i]});
                return command;
            });
            addresses[concat(i)] = {.port = servers[i].port(), .timeout = std::chrono::seconds(60)};
            connections.emplace_back(addresses[concat(i)]);
        }
        shared.create(Layout<Map>(map), {});
    }

    /// Of the servers, their children and this process.
    double cpu_seconds() {
        double total = static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
        for (RedisConnection& connection : connections) {
            const std::string info = *connection.command({"INFO", "cpu"}).text;
            for (const std::string field : {"used_cpu_sys:", "used_cpu_user:",
                                            "used_cpu_sys_children:", "used_cpu_user_children:"})
                total += std::stod(info.substr(info.find(field) + field.size()));
        }
        return total;
    }

    template <class OwnerOf>
    void load(std::size_t keys, OwnerOf owner_of) {
        for (std::size_t start = 0; start < keys; start += 3000) {
            std::array<std::vector<std::string>, 3> batches;
            for (std::size_t i = start; i < std::min(keys, start + 3000); ++i)
                batches[owner_of(key(i))].push_back(key(i));
            for (std::size_t node = 0; node < 3; ++node) set_all(node, batches[node]);
        }
    }

    void set_all(std::size_t node, const std::vector<std::string>& names) {
        RedisPipeline pipeline;
        for (const std::string& name : names) pipeline.add({"SET", name, value()});
        connections[node].send(pipeline);
    }

    std::deque<local::Server> servers;
    std::vector<std::string> buses;
    RedisAddresses addresses;
    std::vector<RedisConnection> connections;
    Map map{"0", "1", "2"};
    SharedMap<Layout<Map>> shared{std::make_shared<test::MemoryStore>()};
};

struct Result {
    double seconds;
    double cpu_seconds;
    double longest_write;
};

template <class Write, class Migrate>
Result measure(Servers& servers, std::size_t keys, bool with_traffic, Write write,
               Migrate migrate) {
    std::atomic<bool> stop = !with_traffic;
    Result result{};
    std::thread writer([&] {
        for (std::uint64_t i = 0; !stop; ++i) {
            const auto began = std::chrono::steady_clock::now();
            write(key(detail::mix(i) % keys));
            result.longest_write = std::max(
                result.longest_write, Seconds(std::chrono::steady_clock::now() - began).count());
            std::this_thread::sleep_for(std::chrono::microseconds(200));
        }
    });
    const double cpu = servers.cpu_seconds();
    const auto began = std::chrono::steady_clock::now();
    migrate();
    result.seconds = Seconds(std::chrono::steady_clock::now() - began).count();
    stop = true;
    writer.join();
    if (std::cmp_less(servers.connections[3].command({"DBSIZE"}).integer, keys / 5))
        throw std::runtime_error("too few keys moved");
    result.cpu_seconds = servers.cpu_seconds() - cpu;
    return result;
}

void join(Map& map) { map.add("3"); }

Result with_ours(const std::string& program, std::size_t keys, bool with_traffic) {
    Servers servers(program, false);
    RedisShards shards(servers.addresses);
    for (const auto& entry : servers.addresses) shards.enrol(entry.first, 1);
    servers.load(keys, [&](const std::string& name) {
        return servers.map.index_of(servers.map.locate(name));
    });
    MapCache<Layout<Map>> cache(servers.shared);
    RedisClient<Map> client(cache, servers.addresses);
    return measure(
        servers, keys, with_traffic,
        [&](const std::string& name) {
            client.command({"SET", name, value()});
        },
        [&] { Migrator<Map, RedisShards>(servers.shared, shards).migrate(join, ""); });
}

Result with_valkey(const std::string& program, std::size_t keys, bool with_traffic) {
    Servers servers(program, true);
    const auto first_slot = [](std::size_t node) { return (node * 16384 + 2) / 3; };
    const auto owner_of = [](const std::string& name) {
        return std::size_t{compat::redis_slot(name)} * 3 / 16384;
    };
    const auto wait_for = [](const auto& is_done) {
        for (int tries = 0; !is_done(); ++tries) {
            if (tries == 100'000) throw std::runtime_error("Valkey does not get there");
            std::this_thread::sleep_for(std::chrono::milliseconds(2));
        }
    };
    for (std::size_t node = 0; node < 4; ++node) {
        servers.connections[node].command({"CLUSTER", "SET-CONFIG-EPOCH", concat(node + 1)});
        if (node < 3)
            servers.connections[node].command({"CLUSTER", "ADDSLOTSRANGE", concat(first_slot(node)),
                                               concat(first_slot(node + 1) - 1)});
    }
    for (std::size_t node = 1; node < 4; ++node) {
        for (std::size_t other = 0; other < node; ++other)
            servers.connections[other].command({"CLUSTER", "MEET", "127.0.0.1",
                                                concat(servers.servers[node].port()),
                                                servers.buses[node]});
    }
    for (RedisConnection& connection : servers.connections) {
        wait_for([&] {
            return connection.command({"CLUSTER", "INFO"}).text->starts_with("cluster_state:ok") &&
                   connection.command({"CLUSTER", "NODES"}).text->find("handshake") ==
                       std::string::npos;
        });
    }
    servers.load(keys, owner_of);
    std::vector<RedisConnection> client;
    for (const auto& entry : servers.addresses) client.emplace_back(entry.second);
    const auto write = [&](const std::string& name) {
        RedisPipeline set;
        set.add({"SET", name, value()});
        for (std::size_t node = owner_of(name); client[node].send(set)[0].is_error;)
            node = node == 3 ? owner_of(name) : 3;  // MOVED
    };
    return measure(servers, keys, with_traffic, write, [&] {
        const std::string target = *servers.connections[3].command({"CLUSTER", "MYID"}).text;
        // One source at a time: at once, their claims to a new epoch race.
        for (std::size_t node = 0; node < 3; ++node) {
            servers.connections[node].command({"CLUSTER", "MIGRATESLOTS", "SLOTSRANGE",
                                               concat(first_slot(node)),
                                               concat(first_slot(node) + 1364), "NODE", target});
            wait_for([&] {
                return std::ranges::count(servers.connections[node]
                                              .command({"CLUSTER", "GETSLOTMIGRATIONS"})
                                              .items.at(0)
                                              .items,
                                          "success", &RedisReply::text) > 0;
            });
        }
    });
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc < 2) throw std::runtime_error("usage: shardring-redis-bench VALKEY_SERVER [KEYS...]");
    std::vector<std::string> sizes(argv + 2, argv + argc);
    if (sizes.empty()) sizes = {"200000", "2000000"};
    std::cout
        << std::fixed << std::setprecision(2)
        << "| Keys | Way | Seconds | CPU seconds | Longest write, ms |\n|---|---|---|---|---|\n";
    for (const std::string& size : sizes) {
        for (const auto& [name, way] :
             {std::pair("`RedisShards`", &with_ours), std::pair("Valkey", &with_valkey)}) {
            const Result quiet = way(argv[1], std::stoul(size), false);
            std::cout << "| " << size << " | " << name << " | " << quiet.seconds << " | "
                      << quiet.cpu_seconds << " | "
                      << 1000 * way(argv[1], std::stoul(size), true).longest_write << " |\n"
                      << std::flush;
        }
    }
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    std::cout << "\nThis process took at most " << usage.ru_maxrss / 1024 << " MiB.\n";
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
