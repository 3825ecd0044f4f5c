#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "shardring/cache/client.hpp"
#include "shardring/cache/server.hpp"

namespace shardring::detail {

/// The servers' health and debts. One rule holds: a server that may have an old value of a key is
/// owed a delete or a flush, or that value is in doubt. Not thread-safe, but for `has_chores`.
template <ShardNode Node>
class CacheLedger {
public:
    using Server = CacheServer<Node>;
    using Handle = ServerHandle<Node>;

    struct Chore {
        enum class Kind { probe, erase, flush };
        Callee<Node> to;
        Kind kind;
        std::string key;
        std::uint64_t ticket;
    };

    explicit CacheLedger(const ShardedCacheOptions& options) : options_(&options) {}

    /// When all that is stored until `now` will have expired, also what lands late.
    [[nodiscard]] CacheTime expiry(CacheTime now) const {
        return now + options_->max_ttl + options_->grace;
    }
    [[nodiscard]] bool takes_values(const Server& server) const {
        return server.usable() && server.doubted.size() < options_->max_keys;
    }
    [[nodiscard]] std::uint64_t last_ticket() const { return tickets_; }
    [[nodiscard]] std::uint64_t flushes() const { return flushes_; }
    [[nodiscard]] bool has_chores() const { return has_chores_.load(std::memory_order_relaxed); }

    void owe(const Handle& server, const std::string& key) {
        if (server->flush && !server->chore_in_hand) return;
        if (const auto known = server->undeletable.find(key); known != server->undeletable.end()) {
            known->second = lapsing_debt();
        } else if (server->owed.size() + server->undeletable.size() >= options_->max_keys) {
            owe_flush(server);
        } else {
            server->owed[key].ticket = ++tickets_;
            update(server);
        }
    }

    void owe_flush(const Handle& server) {
        server->owed = {};
        server->undeletable = {};
        server->flush = lapsing_debt();
        server->flush_at = CacheTime::min();
        update(server);
    }

    /// For a call that replaced or deleted the key, and that began when `ticket` was the last.
    void pay(const Handle& server, const std::string& key, std::uint64_t ticket) {
        const auto cancel = [&](auto& debts) {
            const auto debt = debts.find(key);
            if (debt != debts.end() && debt->second.ticket <= ticket) debts.erase(debt);
        };
        cancel(server->owed);
        cancel(server->undeletable);
        update(server);
    }

    void write_off(const Handle& server) {
        if (!std::exchange(server->written_off, true)) owe_flush(server);
    }

    /// For a server that is in the map, or expected.
    void keep(const Handle& server) {
        if (server->forget_at != CacheTime::max()) server->probe_at = CacheTime::min();
        server->abandoned_at = server->forget_at = CacheTime::max();
        server->written_off = false;
        update(server);
    }

    /// Ends what only time can end. True if that made the server usable again.
    bool let_time_pass(const Handle& server, CacheTime now) {
        if (now >= server->abandoned_at && server->is_down()) write_off(server);
        if (now >= server->next_lapse_check) {
            std::erase_if(server->undeletable,
                          [now](const auto& debt) { return debt.second.lapses_at <= now; });
            server->next_lapse_check = now + options_->max_ttl / 16;
        }
        const bool lapsed =
            server->flush && server->flush->lapses_at <= now && !server->written_off;
        if (lapsed) server->flush.reset();
        update(server);
        return lapsed && server->usable();
    }

    void forget(const Handle& server) {
        while (!server->doubted.empty()) end_doubt(*server);
        server->forget_at = CacheTime::min();
    }

    void note_failure(const Handle& server) {
        ++server->failures;
        server->failures_in_a_row =
            std::min(server->failures_in_a_row + 1, Server::failures_to_be_down);
        update(server);
    }

    void note_answer(const Handle& server) {
        const CacheTime now = options_->now();
        if (!server->is_down())
            server->answered_for +=
                std::min<std::chrono::nanoseconds>(now - server->answered_at, longest_gap());
        server->answered_at = now;
        clear_failures(*server);
        // By now these late writes have landed, so a delete removes them.
        while (!server->doubted.empty() &&
               server->doubted.front().ends_at <= server->answered_for) {
            if (server->flush) server->flush->lapses_at = expiry(now);
            owe(server, end_doubt(*server));
        }
        update(server);
    }

    void set_healthy(const Handle& server, bool healthy) {
        if (healthy && server->is_down()) {
            clear_failures(*server);
            server->answered_at = options_->now();
        }
        server->told_down = !healthy;
        update(server);
    }

    /// No delete is sure to come after such a write, so its value is recognised instead.
    void doubt(const Handle& server, const std::string& key, std::uint64_t value) {
        server->doubted.push_back(
            {key, value, server->answered_for + options_->grace + longest_gap()});
        Doubt& known = doubts_[key];
        known.values.push_back(value);
        known.newest = value;
        update(server);
    }

    /// Nothing for a delete.
    void note_write(const std::string& key, std::optional<std::uint64_t> value) {
        if (const auto found = doubts_.find(key); found != doubts_.end())
            found->second.newest = value;
    }

    /// The hashes of the old values that a server may yet come up with.
    [[nodiscard]] std::vector<std::uint64_t> old_values(const std::string& key) const {
        const auto found = doubts_.find(key);
        if (found == doubts_.end()) return {};
        std::vector<std::uint64_t> values = found->second.values;
        std::erase(values, found->second.newest);
        return values;
    }

    /// Leaves out the servers that are not coming back.
    [[nodiscard]] std::size_t debts() const {
        std::size_t count = 0;
        for (const Handle& server : with_chores_) {
            const bool has_stopped = server->told_down && server->forget_at != CacheTime::max();
            if (!has_stopped && has_work(*server))
                count += server->owed.size() + (server->flush ? 1 : 0);
        }
        return count;
    }

    void retry_now() {
        for (const Handle& server : with_chores_)
            server->probe_at = server->flush_at = CacheTime::min();
        set_next_due(CacheTime::min());
    }

    /// One call that a server is due, and that nobody else gets until it is finished.
    [[nodiscard]] std::optional<Chore> take_chore(CacheTime now) {
        if (now < next_due_) return {};
        std::erase_if(with_chores_, [now](const Handle& server) {
            server->has_chores = has_work(*server) && now < server->forget_at;
            return !server->has_chores;
        });
        CacheTime earliest = CacheTime::max();
        for (std::size_t tried = 0; tried < with_chores_.size(); ++tried) {
            const Handle& server = with_chores_[++turn_ % with_chores_.size()];
            if (server->chore_due() <= now) return chore_of(server);
            earliest = std::min(earliest, server->chore_due());
        }
        set_next_due(earliest);
        return {};
    }

    void finish(const Chore& chore, bool answered) {
        const Handle& server = chore.to.server;
        server->chore_in_hand = false;
        if (!answered) {
            note_failure(server);
            put_off(chore);
            return update(server);
        }
        if (chore.kind == Chore::Kind::erase) pay(server, chore.key, chore.ticket);
        if (chore.kind == Chore::Kind::flush) {
            if (server->flush && server->flush->ticket == chore.ticket) server->flush.reset();
            ++server->flushes;
            ++flushes_;
        }
        note_answer(server);
    }

private:
    /// A debt is tried only on a server that has answered since its last failure. So many such
    /// attempts show that the debt is at fault, and not the server.
    static constexpr unsigned most_attempts = 3;

    struct Doubt {
        std::vector<std::uint64_t> values;
        std::optional<std::uint64_t> newest;
    };

    static bool has_work(const Server& server) {
        return !server.written_off &&
               (server.failures_in_a_row > 0 || server.flush || !server.owed.empty());
    }

    static void clear_failures(Server& server) {
        server.failures_in_a_row = server.probes = 0;
        server.probe_at = CacheTime::min();
    }

    static Chore chore_of(const Handle& server) {
        server->chore_in_hand = true;
        if (server->failures_in_a_row > 0)
            return {Callee(server), Chore::Kind::probe, "shardring:probe", 0};
        if (server->flush) {
            server->owed.clear();
            return {Callee(server), Chore::Kind::flush, {}, server->flush->ticket};
        }
        const auto debt = server->owed.begin();
        return {Callee(server), Chore::Kind::erase, debt->first, debt->second.ticket};
    }

    typename Server::LapsingDebt lapsing_debt() { return {{++tickets_}, expiry(options_->now())}; }

    /// A longer time between two answers may hide a pause, so it counts only as this much.
    [[nodiscard]] std::chrono::nanoseconds longest_gap() const {
        return std::chrono::nanoseconds(options_->grace) / 4;
    }

    [[nodiscard]] CacheTime backed_off(unsigned times) const {
        return options_->now() + options_->retry_after * (1U << std::min(times, 5U));
    }

    void put_off(const Chore& failed) {
        Server& server = *failed.to.server;
        if (failed.kind == Chore::Kind::probe && server.is_down())
            server.probe_at = backed_off(server.probes++);
        if (failed.kind == Chore::Kind::flush && server.flush &&
            ++server.flush->attempts >= most_attempts)
            server.flush_at = backed_off(server.flush->attempts - most_attempts);
        const auto debt = server.owed.find(failed.key);
        if (failed.kind == Chore::Kind::erase && debt != server.owed.end() &&
            ++debt->second.attempts >= most_attempts) {
            server.undeletable[failed.key] = lapsing_debt();
            server.owed.erase(debt);
        }
    }

    /// Ends the server's oldest doubt, and gives its key.
    std::string end_doubt(Server& server) {
        auto write = std::move(server.doubted.front());
        server.doubted.pop_front();
        std::vector<std::uint64_t>& values = doubts_.at(write.key).values;
        values.erase(std::ranges::find(values, write.value_hash));
        if (values.empty()) doubts_.erase(write.key);
        return std::move(write.key);
    }

    /// After every change to a server.
    void update(const Handle& server) {
        const bool calm = server->usable() && !has_work(*server) && server->undeletable.empty() &&
                          server->doubted.empty();
        // Not stored again, so that readers keep their copy of its cache line.
        if (server->calm != calm) server->calm = calm;
        if (!has_work(*server)) return;
        if (!std::exchange(server->has_chores, true)) with_chores_.push_back(server);
        if (server->chore_due() < next_due_) set_next_due(server->chore_due());
    }

    void set_next_due(CacheTime due) {
        next_due_ = due;
        has_chores_.store(due != CacheTime::max(), std::memory_order_relaxed);
    }

    const ShardedCacheOptions* options_;
    std::vector<Handle> with_chores_;
    /// No chore is due earlier.
    CacheTime next_due_ = CacheTime::max();
    alignas(64) std::atomic<bool> has_chores_{false};
    std::unordered_map<std::string, Doubt> doubts_;
    std::uint64_t tickets_ = 0;
    std::uint64_t flushes_ = 0;
    std::size_t turn_ = 0;
};

}  // namespace shardring::detail
