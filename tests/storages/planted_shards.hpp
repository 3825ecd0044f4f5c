#pragma once

#include <mutex>
#include <thread>

#include "../migration/memory_shards.hpp"

namespace test {

/// Shards in memory behind a lock, with at most one mistake.
struct PlantedShards : MigrationStorage {
    Verdict serve(const std::string& node, Ticket ticket, Access access, Row& row) {
        std::unique_lock lock(mutex);
        Gate& gate = shards.shards[node].guard.gate;
        if (mistake == "enrolment" && gate.min_version == 0) gate.min_version = 1;
        if (mistake == "gate" && gate.mode == GateMode::closed) gate.mode = GateMode::frozen;
        if (mistake != "atomicity" || access == Access::read)
            return shards.serve(node, ticket, access, row);
        const ShardGuard guard = shards.shards[node].guard;
        if (const Verdict verdict = guard.admit(ticket, access); verdict != Verdict::ok)
            return verdict;
        lock.unlock();
        // Long enough for a freeze and a drain on a busy machine.
        if (guard.tracks(ticket)) std::this_thread::sleep_for(std::chrono::milliseconds(20));
        lock.lock();
        shards.store(node, row);
        if (guard.tracks(ticket)) shards.shards[node].noted.insert(row.key);
        return Verdict::ok;
    }

    Verdict put(const std::string& node, Ticket ticket, const std::string& key,
                const std::optional<std::string>& value) {
        Row row{key, value};
        return serve(node, ticket, Access::write, row);
    }

    Verdict get(const std::string& node, Ticket ticket, const std::string& key,
                std::optional<std::string>& value) {
        Row row{key};
        const Verdict verdict = serve(node, ticket, Access::read, row);
        value = row.value;
        return verdict;
    }

    static std::string routing_key(std::string_view key) { return std::string(key); }

    ShardGuard guard(const std::string& node) override {
        const std::lock_guard lock(mutex);
        return shards.guard(node);
    }

    void set_gate(const ShardCall& call, const Gate& gate) override {
        const std::lock_guard lock(mutex);
        shards.set_gate(call, gate);
        if (mistake == "noting") shards.shards[call.node].noted.clear();
    }

    RowPage scan(const ShardCall& call, const Selection& selection, const std::string& cursor,
                 std::size_t limit) override {
        const std::lock_guard lock(mutex);
        RowPage page = shards.scan(call, selection, cursor, limit);
        if (mistake == "scan" && !page.cursor.empty()) page.rows.pop_back();
        return page;
    }

    std::vector<Row> drain(const ShardCall& call, const Selection& selection,
                           std::size_t limit) override {
        const std::lock_guard lock(mutex);
        return shards.drain(call, selection, limit);
    }

    void write(const ShardCall& call, std::span<const Row> rows) override {
        const std::lock_guard lock(mutex);
        shards.write(call, rows);
    }

    void fence(const std::string& node, std::uint64_t min_version) override {
        const std::lock_guard lock(mutex);
        shards.fence(node, min_version);
        if (mistake == "fence") shards.shards[node].noted.clear();
    }

    void erase(const ShardCall& call, std::span<const Row> rows) override {
        const std::lock_guard lock(mutex);
        mistake == "erase" ? shards.write(call, rows) : shards.erase(call, rows);
    }

    ServerState secure(const std::string& node, Durability durability,
                       const std::function<void()>& wait) override {
        return shards.secure(node, durability, wait);
    }

    std::string mistake;
    MemoryShards shards{};
    std::mutex mutex{};
};

}  // namespace test
