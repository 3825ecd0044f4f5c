#pragma once

#include <map>
#include <set>
#include <shardring/migration/migrator.hpp>

#include "../support/memory_store.hpp"

namespace test {

using namespace shardring;

/// Shards that keep the storage contract, but for the checks that a test takes out.
struct MemoryShards {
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

    void set_gate(const std::string& node, std::uint64_t epoch, const Gate& gate) {
        Shard& shard = enter(node, epoch);
        shard.guard.set_gate(gate);
        if (gate.mode == GateMode::open || gate.mode == GateMode::tracking) shard.noted.clear();
        on_call();
    }

    template <class D>
    RowPage scan(const std::string& node, std::uint64_t epoch, const Selection<D>& selection,
                 const std::string& cursor, std::size_t limit) {
        const Shard& shard = enter(node, epoch);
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

    std::vector<Row> drain(const std::string& node, std::uint64_t epoch, std::size_t limit) {
        Shard& shard = enter(node, epoch, true);
        std::vector<Row> rows;
        while (!shard.noted.empty() && rows.size() < limit)
            rows.push_back(row_of(node, shard.noted.extract(shard.noted.begin()).value()));
        rows_read += rows.size();
        on_call();
        return rows;
    }

    void write(const std::string& node, std::uint64_t epoch, std::span<const Row> rows) {
        enter(node, epoch);
        for (Row row : rows) {
            on_write(row);
            store(node, row);
        }
        on_call();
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

    Shard& enter(const std::string& node, std::uint64_t epoch, bool always_checks = false) {
        on_call();
        if (!reach(node).guard.admit_migrator(epoch) && (checks_epochs || always_checks))
            throw Error(ErrorCode::fenced, "a newer migrator has been here");
        return shards[node];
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

/// Also gives routing keys, and can fence.
struct KeyedShards : MemoryShards {
    static const std::string& routing_key(const Row& row) { return row.key; }

    void fence(const std::string& node, std::uint64_t min_version) {
        Gate& gate = reach(node).guard.gate;
        if (gate.min_version != 0) gate.min_version = std::max(gate.min_version, min_version);
    }
};

/// Each node has a replica, which catches up only when the migrator waits for it.
struct ReplicatedShards : KeyedShards {
    static std::string incarnation(const std::string& /*node*/) { return ""; }
    static std::uint32_t replicas(const std::string& /*node*/) { return 1; }
    static void check_secure(const std::string& /*node*/, Durability /*durability*/) {}
    void secure(const std::string& node, Durability /*durability*/,
                const std::function<void()>& /*wait*/) {
        on_call();
        replica_rows[node] = reach(node).rows;
    }

    std::map<std::string, std::map<std::string, Row>> replica_rows;
};

/// Also erases without reading.
struct ErasingShards : KeyedShards {
    template <class D>
    std::string erase(const std::string& node, std::uint64_t epoch, const Selection<D>& selection,
                      const std::string& cursor, std::size_t limit) {
        const RowPage page = scan(node, epoch, selection, cursor, limit);
        const Selection<D> current = selection.renewed();
        enter(node, epoch);
        for (const Row& row : page.rows) {
            if (current.contains(row.key)) store(node, {row.key});
        }
        return page.cursor;
    }
};

}  // namespace test
