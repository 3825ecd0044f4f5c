// Reshards PostgreSQL under live transactions and sign-ups: three shards grow to four, and then a
// large tenant gets a fifth. Meanwhile the migrator is killed, and a server is restarted. The
// migrator is this program, started again. Usage: postgres_migration [ROWS_OF_THE_LARGE_TENANT]
#include <array>
#include <csignal>
#include <iostream>
#include <shardring/migration/migrator.hpp>

#include "../support/postgres.hpp"
#include "shop.hpp"

namespace {

using namespace shop;
using Milliseconds = std::chrono::duration<double, std::milli>;
using Strings = std::vector<std::string>;

constexpr Tenant large = 0;
constexpr Tenant first_tenants = 1000;

/// From the addresses of the store and the five shards.
struct Cluster {
    explicit Cluster(const Strings& addresses)
        : shared(std::make_shared<PostgresStore>(addresses[0])) {
        for (std::size_t i = 1; i <= 5; ++i) shards.emplace("db" + std::to_string(i), addresses[i]);
    }

    SharedMap<Layout<Map>> shared;
    PostgresAddresses shards;
};

/// Kills this process just before or after some gate or write.
struct MortalShards : PostgresShards<Tenant> {
    using PostgresShards::PostgresShards;

    void step() {
        if (steps_to_live-- == 0) std::raise(SIGKILL);
    }
    void set_gate(const ShardCall& call, const Gate& gate) override {
        step();
        PostgresShards::set_gate(call, gate);
        step();
    }
    void insert(const ShardCall& call, std::span<const Row> rows) override {
        PostgresShards::insert(call, rows);
        step();
    }
    void erase(const ShardCall& call, std::span<const Row> rows) override {
        PostgresShards::erase(call, rows);
        step();
    }

    int steps_to_live = -1;
};

class Drill {
public:
    Drill(std::string program, Strings addresses, std::int64_t large_rows)
        : program_(std::move(program)),
          addresses_(std::move(addresses)),
          large_orders_(large_rows / 2) {
        Map map(Ring<std::string>{"db1", "db2", "db3"});
        map.assign(large, "db1");
        for (const auto& entry : cluster_.shards) PostgresConnection(entry.second).query(schema);
        Migrator(cluster_.shared, shards_).init(Layout<Map>(map), Strings{"db4", "db5"});
        PostgresClient<Map, Tenant> client(cache_, cluster_.shards);
        for (Tenant tenant = 0; tenant < first_tenants; ++tenant)
            client.transaction(tenant, Access::write, [&](PostgresConnection& db) {
                open_account(db, tenant, old_orders(tenant));
            });
        for (const auto& entry : cluster_.shards) PostgresConnection(entry.second).query("ANALYZE");
    }

    /// True if nothing went wrong.
    bool run(local::Postgres& server) {
        std::array threads{std::thread([this] { sell_to_large(); }),
                           std::thread([this] { sell_and_sign_up(); })};
        Migrator<Map, PostgresShards<Tenant>> migrator(cluster_.shared, shards_);
        migrator.begin([](Map& map) { map.update_fallback([](auto& ring) { ring.add("db4"); }); },
                       "grow");
        for (int round = 0; round < 6; ++round) {
            local::Process child = start_migrator(8 + static_cast<int>(random_() % 32));
            if (round == 1) {
                std::this_thread::sleep_for(std::chrono::milliseconds(50 + random_() % 100));
                server.kill();
                server.start();
            }
            kills_ += child.wait() == 128 + SIGKILL ? 1 : 0;
        }
        bool finished = start_migrator(-1).wait() == 0;

        migrator.begin(
            [](Map& map) {
                map.add("db5");
                map.assign(large, "db5");
            },
            "a shard of its own");
        for (int round = 0; round < 2; ++round)
            kills_ += start_migrator(6 + static_cast<int>(random_() % 30)).wait() == 128 + SIGKILL
                          ? 1
                          : 0;
        longest_sale_ms_ = 0;
        const Milliseconds freeze = migrator.resume().longest_freeze;
        const double longest_sale = longest_sale_ms_;
        stop_ = true;
        for (std::thread& thread : threads) thread.join();

        finished = finished && cluster_.shared.read().map.place(large).nodes == Strings{"db5"};
        const std::size_t wrong = count_wrong_tenants() + missing_sales_;
        std::cout << "a tenant of " << 2 * large_orders_ << " rows: frozen for " << freeze.count()
                  << " ms, its longest transaction " << longest_sale << " ms; " << transactions_
                  << " transactions, " << sales_.size() + 1 - first_tenants << " sign-ups, "
                  << kills_ << " kills, " << wrong << " wrong\n"
                  << std::flush;
        return finished && wrong == 0 && kills_ >= 3;
    }

private:
    [[nodiscard]] std::int64_t old_orders(Tenant tenant) const {
        return tenant == large ? large_orders_ : 5;
    }

    local::Process start_migrator(int steps) {
        Strings command = addresses_;
        command.insert(command.begin(), program_);
        command.push_back(std::to_string(steps));
        return local::Process(command);
    }

    void sell_to(PostgresClient<Map, Tenant>& client, Tenant tenant, std::int64_t& sales) {
        ++sales;
        insist([&] {
            client.transaction(tenant, Access::write, [&](PostgresConnection& db) {
                missing_sales_ += sell(db, tenant, sales) ? 0U : 1U;
            });
        });
        ++transactions_;
        std::this_thread::sleep_for(std::chrono::milliseconds(3));
    }

    void sell_to_large() {
        PostgresClient<Map, Tenant> client(cache_, cluster_.shards);
        while (!stop_) {
            const auto began = std::chrono::steady_clock::now();
            sell_to(client, large, large_sales_);
            longest_sale_ms_ =
                std::max(longest_sale_ms_.load(),
                         Milliseconds(std::chrono::steady_clock::now() - began).count());
        }
    }

    void sell_and_sign_up() {
        PostgresClient<Map, Tenant> client(cache_, cluster_.shards);
        PostgresShards<Tenant> shards(cluster_.shards, tables());
        Migrator<Map, PostgresShards<Tenant>> registrar(cluster_.shared, shards,
                                                        {.name = "sign-up"});
        for (std::mt19937 random(2); !stop_;) {
            if (random() % 50 == 0) {
                const auto tenant = static_cast<Tenant>(sales_.size()) + 1;
                insist(
                    [&] { registrar.assign_new(tenant, "db" + std::to_string(1 + tenant % 3)); });
                insist([&] {
                    client.transaction(tenant, Access::write, [&](PostgresConnection& db) {
                        open_account(db, tenant, old_orders(tenant));
                    });
                });
                sales_.push_back(0);
            }
            const std::size_t place = random() % sales_.size();
            sell_to(client, static_cast<Tenant>(place) + 1, sales_[place]);
        }
    }

    /// Reads every database past the library: tenants that lack rows, have too many, or are astray.
    std::size_t count_wrong_tenants() {
        const Layout<Map> layout = cluster_.shared.read().map;
        std::size_t right = 0;
        std::size_t found = 0;
        for (const auto& [node, address] : cluster_.shards) {
            const PostgresResult rows = PostgresConnection(address).query(R"(SELECT tenant, sales,
                (SELECT count(*) FROM orders WHERE tenant = a.tenant), (SELECT count(*) FROM items WHERE tenant = a.tenant) FROM accounts a)");
            for (std::size_t i = 0; i < rows.size(); ++i, ++found) {
                const auto tenant = static_cast<Tenant>(rows.number(i, 0));
                const std::int64_t sales = tenant == large
                                               ? large_sales_
                                               : sales_.at(static_cast<std::size_t>(tenant - 1));
                const auto orders =
                    static_cast<std::uint64_t>(old_orders(tenant) + sales - sales / 3);
                right += layout.place(tenant).nodes == Strings{node} &&
                                 rows.number(i, 1) == static_cast<std::uint64_t>(sales) &&
                                 rows.number(i, 2) == orders && rows.number(i, 3) == orders
                             ? 1U
                             : 0U;
            }
        }
        return (found - right) + (sales_.size() + 1 - right);
    }

    std::string program_;
    Strings addresses_;
    std::int64_t large_orders_;
    Cluster cluster_{addresses_};
    PostgresShards<Tenant> shards_{cluster_.shards, tables()};
    MapCache<Layout<Map>> cache_{cluster_.shared};
    std::mt19937 random_{1};
    int kills_ = 0;
    /// What was acknowledged: for the large tenant, and for tenants 1, 2 and so on.
    std::int64_t large_sales_ = 0;
    std::vector<std::int64_t> sales_ = std::vector<std::int64_t>(first_tenants - 1);
    std::atomic<bool> stop_ = false;
    std::atomic<std::size_t> transactions_ = 0;
    std::atomic<std::size_t> missing_sales_ = 0;
    std::atomic<double> longest_sale_ms_ = 0;
};

}  // namespace

int main(int argc, char** argv) try {
    if (const Strings arguments(argv + 1, argv + argc); arguments.size() == 7) {
        const Cluster cluster(arguments);
        MortalShards shards(cluster.shards, tables());
        shards.steps_to_live = std::stoi(arguments[6]);
        Migrator<Map, MortalShards>(cluster.shared, shards).resume();
        return 0;
    }
    std::array<local::Postgres, 2> servers;
    Strings addresses;
    for (std::size_t i = 0; i <= 5; ++i)
        addresses.push_back(servers[i % 2].create_database("db" + std::to_string(i)));
    return Drill(argv[0], addresses, argc > 1 ? std::stoll(argv[1]) : 50'000).run(servers[1]) ? 0
                                                                                              : 1;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
