// Migrates real servers under writers, stops the migrator at a seeded call, strikes, follows the
// runbook, and checks every acknowledged write.
// Usage: nemesis redis|redis-aof|postgres FIRST_SEED ROUNDS
#include <iostream>
#include <shardring/migration/migrator.hpp>

#include "../support/guest.hpp"
#include "../support/memory_store.hpp"
#include "servers.hpp"

namespace nemesis {

using namespace std::chrono_literals;

/// A storage that runs `hook` before each call that reads or changes rows or gates.
template <class Shards>
struct Hooked : Shards {
    using Shards::Shards;

    void set_gate(const ShardCall& call, const Gate& gate) override {
        hook(true);
        Shards::set_gate(call, gate);
        hook(true);
    }
    RowPage scan(const ShardCall& call, const Selection& selection, const std::string& cursor,
                 std::size_t limit) override {
        hook(call.epoch != 0);
        return Shards::scan(call, selection, cursor, limit);
    }
    std::vector<Row> drain(const ShardCall& call, const Selection& selection,
                           std::size_t limit) override {
        hook(true);
        return Shards::drain(call, selection, limit);
    }
    void insert(const ShardCall& call, std::span<const Row> rows) override {
        hook(true);
        Shards::insert(call, rows);
    }
    void write(const ShardCall& call, std::span<const Row> rows) override {
        hook(true);
        Shards::write(call, rows);
    }
    void erase(const ShardCall& call, std::span<const Row> rows) override {
        hook(true);
        Shards::erase(call, rows);
    }
    ShardGuard guard(const std::string& node) override {
        hook(false);
        return Shards::guard(node);
    }

    /// Its argument says whether the call is worth a strike.
    std::function<void(bool)> hook = [](bool) {};
};

/// The store as one migrator sees it: not at all, once that is dead.
struct Lifeline final : Store {
    explicit Lifeline(std::shared_ptr<Store> real) : store(std::move(real)) {}

    void check() const {
        if (cut) throw Error(ErrorCode::io_failure, "killed");
    }
    std::uint64_t newest() override { return store->newest(); }
    std::string read(std::uint64_t version, Part part) override {
        return store->read(version, part);
    }
    bool publish(std::uint64_t expected, const Parts& parts) override {
        check();
        return store->publish(expected, parts);
    }

    std::shared_ptr<Store> store;
    bool cut = false;
};

enum class Strike { kill, interrupt, take_over, crash, crash_and_kill, stall, count };

template <class Servers>
class Nemesis {
    using Shards = Hooked<typename Servers::Shards>;

public:
    explicit Nemesis(Servers& servers) : servers_(servers) {
        Shards shards(servers_);
        Migrator(shared_, shards).init(Layout<Map>(Map({"a", "b"}, {8})), nodes());
        // A token that stays, so that every key exists from the start.
        auto guard = servers_.guard();
        for (const std::string& key : test::numbered("k", Servers::keys)) {
            bool present = false;
            Servers::send(guard, shared_.read().map.place(key).nodes[0], {1}, Deed::add,
                          {key, "first"}, present);
        }
    }

    /// The first fault; empty for none.
    std::string round(std::uint64_t seed) {
        random_ = test::Random(seed);
        crashed_.clear();
        errors.clear();
        for (const std::string& node : nodes()) servers_.snapshot(node);
        Writers<Servers> writers(servers_, shared_, seed, stored_);
        migrate_and_strike();
        for (int tries = 0; shared_.read().map.plan() != nullptr; ++tries) {
            if (tries == 12) return "the migration does not end";
            writers.quiet = tries >= 3;
            follow_runbook();
        }
        writers.stop();
        writes += writers.acknowledged;
        const std::string forgetful = servers_.is_lossy ? crashed_ : "";
        if (std::string fault = read_all(forgetful); !fault.empty()) return fault;
        return writers.judge(stored_, forgetful);
    }

    std::uint64_t writes = 0;
    std::uint64_t strikes = 0;
    /// What the migrators of this round said.
    std::string errors;

private:
    [[nodiscard]] MigratorOptions options() {
        return {.batch_rows = 40,
                .max_freeze = 300ms,
                .clear_leftovers = servers_.is_lossy && !crashed_.empty(),
                .transfers_at_once = random_.one_in(2) ? 1U : 256U,
                .batch_bytes = 20'000};
    }

    void change(Map& map) {
        std::vector<Member<std::string>> members;
        const std::string left_out = random_.one_in(3) ? "" : random_.pick(nodes());
        for (const std::string& node : nodes()) {
            if (node != left_out)
                members.emplace_back(node,
                                     MemberOptions{1 + static_cast<double>(random_.below(3))});
        }
        map.set_members(members);
    }

    void migrate_and_strike() {
        const auto lifeline = std::make_shared<Lifeline>(store_);
        const auto strike =
            static_cast<Strike>(random_.below(static_cast<std::size_t>(Strike::count)));
        const std::string victim = random_.pick(nodes());
        const std::size_t strike_at = 1 + random_.below(usual_calls_);
        const std::size_t snapshot_at = 1 + random_.below(strike_at);
        std::size_t calls = 0;
        bool interrupted = false;
        std::thread stall;
        Shards shards(servers_);
        MigratorOptions given = options();
        given.should_stop = [&interrupted] { return interrupted; };
        Migrator migrator(SharedMap<Layout<Map>>(lifeline), shards, given);
        migrator.begin([this](Map& map) { change(map); }, "nemesis");
        shards.hook = [&](bool counts) {
            lifeline->check();
            if (!counts) return;
            if (++calls == snapshot_at) servers_.snapshot(victim);
            if (calls != strike_at) return;
            ++strikes;
            interrupted = strike == Strike::interrupt;
            lifeline->cut = strike == Strike::kill || strike == Strike::crash_and_kill;
            if (strike == Strike::take_over) follow_runbook();
            if (strike == Strike::crash || strike == Strike::crash_and_kill)
                servers_.crash(crashed_ = victim);
            if (strike == Strike::stall)
                stall = std::thread([end = servers_.stall(victim)] {
                    std::this_thread::sleep_for(700ms);
                    end();
                });
            lifeline->check();
        };
        const auto error = detail::attempt(ErrorCode::io_failure, [&] { migrator.resume(); });
        if (error)
            errors += concat("  strike ", static_cast<int>(strike), " on ", victim, ": ",
                             error->cause(), "\n");
        if (!error && calls > 20) usual_calls_ = (usual_calls_ + calls) / 2;
        if (stall.joinable()) stall.join();
    }

    void follow_runbook() {
        Shards shards(servers_);
        Migrator migrator(shared_, shards, options());
        const auto error = detail::attempt(ErrorCode::io_failure, [&] {
            const MigrationJournal journal = migration_status(shared_).journal;
            for (const std::string& node : journal.forgetful)
                migrator.trust(node_to_trust(journal, node));
            random_.one_in(3) ? migrator.abort() : migrator.resume();
        });
        if (error) errors += concat("  ", error->cause(), "\n");
    }

    static std::string node_to_trust(const MigrationJournal& journal,
                                     const std::string& forgetful) {
        if (!journal.receipt || std::ranges::count(journal.receipt->targets, forgetful) == 0)
            return forgetful;
        for (const auto& old_holder : journal.receipt->digests) {
            if (old_holder.first != forgetful) return old_holder.first;
        }
        return forgetful;
    }

    /// After a server has gone back to a snapshot, rows may be left over, and must be reported.
    std::string read_all(const std::string& forgetful) {
        const Layout<Map> layout = shared_.read().map;
        Shards shards(servers_);
        const bool verified = Migrator(shared_, shards).verify(nodes()).ok();
        stored_.clear();
        for (const std::string& node : nodes()) {
            for (const Token& token : servers_.read(node)) {
                if (layout.place(token.first).nodes[0] == node) {
                    stored_.insert(token);
                } else if (forgetful.empty()) {
                    return concat(token.first, " is left on ", node);
                } else {
                    if (verified && layout.map()->contains(node))
                        return concat("verify misses ", token.first, " on ", node);
                    servers_.erase(node, token.first);
                }
            }
        }
        for (const std::string& key : test::numbered("k", Servers::keys)) {
            if (!stored_.contains({key, "first"})) return key + " is lost";
        }
        return verified || !forgetful.empty() ? "" : "verify fails on a sound cluster";
    }

    Servers& servers_;
    std::shared_ptr<Store> store_ = std::make_shared<test::MemoryStore>();
    SharedMap<Layout<Map>> shared_{store_};
    test::Random random_{0};
    Tokens stored_;
    std::string crashed_;
    std::size_t usual_calls_ = 100;
};

template <class Servers>
int run(Servers servers, std::uint64_t first_seed, std::uint64_t rounds) {
    Nemesis<Servers> nemesis(servers);
    for (std::uint64_t seed = first_seed; seed < first_seed + rounds; ++seed) {
        if (const std::string fault = nemesis.round(seed); !fault.empty()) {
            std::cout << "seed " << seed << ": " << fault << '\n' << nemesis.errors;
            return 1;
        }
    }
    std::cout << rounds << " migrations, " << nemesis.strikes << " strikes, " << nemesis.writes
              << " acknowledged writes, no fault\n";
    return nemesis.strikes > 0 && nemesis.writes > 0 ? 0 : 1;
}

int start(int argc, char** argv) try {
    const std::vector<std::string> words(argv + 1, argv + argc);
    const std::uint64_t seed = std::stoull(words.at(1));
    const std::uint64_t rounds = std::stoull(words.at(2));
    if (words[0] == "postgres") return run(PostgresServers(), seed, rounds);
    return run(RedisServers(words[0] == "redis-aof"), seed, rounds);
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 2;
}

const test::Guest guest("nemesis", start);

}  // namespace nemesis
