#pragma once

#include <map>
#include <set>
#include <shardring/migration/migrator.hpp>

#include "../support/memory_store.hpp"

namespace test {

using namespace shardring;

/// Shards that keep the storage contract, but for the checks that a test takes out.
struct MemoryShards : MigrationStorage {
    struct Shard {
        std::map<std::string, Row> rows;
        std::set<std::string> noted;
        ShardGuard guard;
        bool dead = false;
    };

    [[nodiscard]] Row row_of(const std::string& node, const std::string& key) {
        const auto found = shards[node].rows.find(key);
        return found != shards[node].rows.end() ? unless_expired(found->second) : Row{key};
    }

    [[nodiscard]] Row unless_expired(const Row& row) const {
        return row.expires_at != 0 && row.expires_at <= clock->wall().time_since_epoch().count()
                   ? Row{row.key}
                   : row;
    }

    void store(const std::string& node, const Row& row) {
        shards[node].rows.erase(row.key);
        if (row.value) shards[node].rows.emplace(row.key, row);
    }

    Verdict serve(const std::string& node, Ticket ticket, Access access, Row& row) {
        Shard& shard = reach(node);
        if (!checks_versions) ticket.version = shard.guard.gate.min_version + 1;
        if (const Verdict verdict = shard.guard.admit(ticket, access); verdict != Verdict::ok)
            return verdict;
        if (access == Access::read) {
            row = row_of(node, row.key);
        } else {
            store(node, row);
            if (shard.guard.tracks(ticket)) shard.noted.insert(row.key);
        }
        return Verdict::ok;
    }

    static std::string routing_key(std::string_view key) { return std::string(key); }

    ShardGuard guard(const std::string& node) override {
        on_call();
        return reach(node).guard;
    }

    void fence(const std::string& node, std::uint64_t min_version) override {
        Gate& gate = reach(node).guard.gate;
        if (gate.min_version != 0) gate.min_version = std::max(gate.min_version, min_version);
    }

    void set_gate(const ShardCall& call, const Gate& gate) override {
        Shard& shard = enter(call);
        shard.guard.set_gate(gate);
        if (gate.mode == GateMode::open || gate.mode == GateMode::tracking) shard.noted.clear();
        on_call();
    }

    RowPage scan(const ShardCall& call, const Selection& selection, const std::string& cursor,
                 std::size_t limit) override {
        const Shard& shard = enter(call);
        RowPage page;
        for (auto at = shard.rows.upper_bound(cursor);
             at != shard.rows.end() && page.cursor.empty(); ++at) {
            ++rows_read;
            rows_read_frozen += is_frozen() ? 1U : 0U;
            if (selection.contains(at->first) && unless_expired(at->second).value)
                page.rows.push_back(at->second);
            if (page.rows.size() == limit) page.cursor = at->first;
        }
        return page;
    }

    std::vector<Row> drain(const ShardCall& call, const Selection& /*selection*/,
                           std::size_t limit) override {
        Shard& shard = enter(call);
        std::vector<Row> rows;
        while (!shard.noted.empty() && rows.size() < limit)
            rows.push_back(row_of(call.node, shard.noted.extract(shard.noted.begin()).value()));
        rows_read += rows.size();
        on_call();
        return rows;
    }

    void write(const ShardCall& call, std::span<const Row> rows) override {
        enter(call);
        for (Row row : rows) {
            on_write(row);
            store(call.node, row);
        }
        on_call();
    }

    /// Here a row's value is its checksum.
    void erase(const ShardCall& call, std::span<const Row> rows) override {
        enter(call);
        for (Row row : rows) {
            on_write(row);
            const Row now = row_of(call.node, row.key);
            if (now.value == row.checksum && now.expires_at == row.expires_at)
                store(call.node, {row.key});
        }
        on_call();
    }

    /// Memory is as durable as it gets.
    ServerState secure(const std::string& /*node*/, Durability /*durability*/,
                       const std::function<void()>& /*wait*/) override {
        return {};
    }

    Shard& reach(const std::string& node) {
        if (shards[node].dead) throw Error(ErrorCode::io_failure, node + " is dead");
        return shards[node];
    }

    [[nodiscard]] bool is_frozen() const {
        for (const auto& shard : shards) {
            if (shard.second.guard.gate.mode >= GateMode::frozen) return true;
        }
        return false;
    }

    Shard& enter(const ShardCall& call) {
        on_call();
        Shard& shard = reach(call.node);
        if (checks_epochs || call.epoch >= shard.guard.epoch) shard.guard.admit_migrator(call);
        return shard;
    }

    std::map<std::string, Shard> shards;
    std::shared_ptr<ManualClock> clock = std::make_shared<ManualClock>();
    std::uint64_t rows_read = 0;
    std::uint64_t rows_read_frozen = 0;
    bool checks_versions = true;
    bool checks_epochs = true;
    /// Runs before and after each of the migrator's calls, and may throw.
    std::function<void()> on_call = [] {};
    std::function<void(Row&)> on_write = [](Row&) {};
};

/// Each node has a replica, which catches up only when the migrator waits for it.
struct ReplicatedShards : MemoryShards {
    ServerState secure(const std::string& node, Durability durability,
                       const std::function<void()>& /*wait*/) override {
        on_call();
        if (durability != Durability::as_it_is) replica_rows[node] = reach(node).rows;
        return {.replicas = 1};
    }

    std::map<std::string, std::map<std::string, Row>> replica_rows;
};

}  // namespace test
