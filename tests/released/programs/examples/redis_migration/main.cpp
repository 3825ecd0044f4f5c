// Grows three Redis shards to four and shrinks them back under traffic: first in peace, then while
// the migrator, a shard and the map store are killed. The migrator is this program, started again.
#include <iostream>
#include <shardring/store/redis_store.hpp>

#include "../support/server.hpp"
#include "traffic.hpp"

namespace {

using namespace redis_shards;
using Arguments = std::vector<std::string>;

constexpr std::size_t key_count = 200'000;
constexpr int killed = 128 + SIGKILL;
constexpr int failed = 1;

Map ring_of(std::size_t shards) {
    Map ring;
    for (std::size_t i = 0; i < shards; ++i) ring.add("shard-" + std::to_string(i));
    return ring;
}

/// From the ports of the map store and the four shards.
struct Cluster {
    explicit Cluster(const Arguments& ports) : store(at(ports[0])) {
        for (std::size_t i = 0; i < 4; ++i)
            shards.emplace("shard-" + std::to_string(i), at(ports[i + 1]));
    }

    static RedisAddress at(const std::string& port) {
        return {.port = static_cast<std::uint16_t>(std::stoi(port)),
                .timeout = std::chrono::seconds(60)};
    }

    [[nodiscard]] SharedMap<Layout<Map>> connect() const {
        return SharedMap<Layout<Map>>(std::make_shared<RedisStore>(store));
    }

    RedisAddress store;
    Addresses shards;
};

/// Shards that kill this process at a given step, and if it copies a key that need not move.
struct WatchedShards : Shards {
    using Shards::Shards;

    void step() {
        if (armed && steps_to_live-- == 0) std::raise(SIGKILL);
    }

    void set_gate(const std::string& node, std::uint64_t epoch, const Gate& gate) {
        step();
        Shards::set_gate(node, epoch, gate);
        step();
    }

    void write(const std::string& node, std::uint64_t epoch, std::span<const Row> rows) {
        for (const Row& row : rows) {
            if (three.locate(row.key) == four.locate(row.key)) std::abort();
        }
        Shards::write(node, epoch, rows);
        step();
    }

    Map three = ring_of(3);
    Map four = ring_of(4);
    bool armed = false;
    int steps_to_live = 0;
};

/// Resumes the recorded migration. From transfer `from_transfer` on, it has `steps` to live.
void migrate(const Cluster& cluster, std::uint32_t from_transfer, int steps) {
    WatchedShards shards(cluster.shards);
    shards.steps_to_live = steps;
    const auto arm = [&](const MigrationProgress& progress) {
        shards.armed = progress.checkpoint.transfer() >= from_transfer;
    };
    Migrator<Map, WatchedShards>(cluster.connect(), shards, {.on_progress = arm}).resume();
}

class Drill {
public:
    explicit Drill(std::string program) : program_(std::move(program)) {
        const Map ring = ring_of(3);
        cluster_.connect().create(Layout<Map>(ring), {"drill", "three shards"});
        std::map<std::string, std::vector<Row>> batches;
        for (std::size_t i = 0; i < key_count; ++i) {
            const std::string& owner = ring.locate(Traffic::key(i));
            batches[owner].push_back({Traffic::key(i), acknowledged_[i]});
            if (batches[owner].size() == 1000)
                shards_.write(owner, 0, std::exchange(batches[owner], {}));
        }
        for (const auto& [owner, rows] : batches) shards_.write(owner, 0, rows);
    }

    /// True if nothing went wrong.
    bool resize(std::size_t count, bool with_faults) {
        Traffic traffic([this] { return cluster_.connect(); }, cluster_.shards, acknowledged_);
        Migrator<Map, Shards>(cluster_.connect(), shards_)
            .begin([count](Map& ring) { ring = ring_of(count); }, "resize");
        int kills = 0;
        for (std::uint32_t round = 0; with_faults && round < 10; ++round) {
            if (round == 3) interrupt(servers_[count], 2 * round + 1);
            if (round == 7) interrupt(servers_[0], 2 * round + 1);
            kills +=
                start_migrator(2 * round + 2, static_cast<int>(random_() % 16)).wait() == killed
                    ? 1
                    : 0;
        }
        const bool finished = start_migrator(1, -1).wait() == 0;
        traffic.stop();
        const std::size_t wrong_keys = count_wrong_keys(ring_of(count));
        std::cout << "to " << count << " shards, migrator killed " << kills
                  << " times: " << traffic.operations << " requests, " << traffic.wrong_reads
                  << " wrong reads, " << wrong_keys << " wrong keys, longest write "
                  << traffic.longest_write_ms << " ms" << std::endl;
        return finished && kills == (with_faults ? 10 : 0) && traffic.wrong_reads == 0 &&
               wrong_keys == 0;
    }

private:
    [[nodiscard]] Arguments ports() const {
        Arguments list;
        for (const local::Server& server : servers_) list.push_back(std::to_string(server.port()));
        return list;
    }

    local::Process start_migrator(std::uint32_t from_transfer, int steps) {
        Arguments command = ports();
        command.insert(command.begin(), program_);
        command.insert(command.end(), {std::to_string(from_transfer), std::to_string(steps)});
        return local::Process(command);
    }

    /// Kills a server under a running migrator, and starts it again after a while.
    void interrupt(local::Server& server, std::uint32_t transfer) {
        local::Process migrator = start_migrator(transfer + 1, 0);
        std::this_thread::sleep_for(std::chrono::milliseconds(30 + random_() % 30));
        server.kill();
        std::this_thread::sleep_for(std::chrono::milliseconds(500));
        server.start();
        if (const int status = migrator.wait(); status != killed && status != failed)
            throw std::runtime_error("the migrator crashed");
        while (is_loading(server)) std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }

    static bool is_loading(const local::Server& server) {
        const local::Socket socket;
        return socket.connect(server.port()) &&
               socket.ask("PING\r\n", "\r\n").starts_with("-LOADING");
    }

    /// Reads every server past the library: rows that are lost, stale, back or on the wrong shard.
    std::size_t count_wrong_keys(const Map& ring) {
        std::size_t right = 0;
        std::size_t found = 0;
        for (const auto& [name, address] : cluster_.shards) {
            RedisConnection redis(address);
            const RedisReply keys = redis.command({"KEYS", "row:*"});
            std::vector<std::string_view> command{"MGET", "none"};
            for (const RedisReply& key : keys.items) command.emplace_back(key.text.value());
            const RedisReply values = redis.command(command);
            for (std::size_t i = 2; i < command.size(); ++i, ++found) {
                const std::string key(command[i].substr(4));
                right += ring.locate(key) == name && values.items[i - 1].text ==
                                                         acknowledged_[std::stoul(key.substr(5))]
                             ? 1U
                             : 0U;
            }
        }
        const auto deleted = static_cast<std::size_t>(
            std::count(acknowledged_.begin(), acknowledged_.end(), std::nullopt));
        return (found - right) + (key_count - deleted - right);
    }

    std::string program_;
    /// The map store, and then the shards.
    std::array<local::Server, 5> servers_{
        local::Server(local::durable_redis), local::Server(local::durable_redis),
        local::Server(local::durable_redis), local::Server(local::durable_redis),
        local::Server(local::durable_redis)};
    Cluster cluster_{ports()};
    Shards shards_{cluster_.shards};
    Traffic::Values acknowledged_{key_count, "first value"};
    std::mt19937 random_{1};
};

}  // namespace

int main(int argc, char** argv) try {
    const Arguments arguments(argv + 1, argv + argc);
    if (arguments.size() == 7) {
        migrate(Cluster(arguments), static_cast<std::uint32_t>(std::stoul(arguments[5])),
                std::stoi(arguments[6]));
        return 0;
    }
    Drill drill(argv[0]);
    return drill.resize(4, false) && drill.resize(3, false) && drill.resize(4, true) &&
                   drill.resize(3, true)
               ? 0
               : failed;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return failed;
}
