#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>

#include "shardring/migration/journal.hpp"
#include "shardring/migration/options.hpp"
#include "shardring/migration/parts/batch_size.hpp"
#include "shardring/migration/parts/move.hpp"
#include "shardring/migration/parts/shards.hpp"
#include "shardring/migration/throttle.hpp"

namespace shardring::detail {

/// The shared layout, as one migrator that has taken over sees it.
class Record {
public:
    virtual ~Record() = default;

    [[nodiscard]] virtual std::uint64_t version() const = 0;
    [[nodiscard]] virtual Checkpoint checkpoint() const = 0;
    [[nodiscard]] virtual std::uint32_t transfers() const = 0;
    [[nodiscard]] virtual Move move(std::uint32_t id) const = 0;
    /// The nodes that take part and are not lost, and those of them that clients' rows are on.
    [[nodiscard]] virtual Move::Nodes involved() const = 0;
    [[nodiscard]] virtual std::set<std::string> serving() const = 0;
    /// The nodes of the map that this run leads to.
    [[nodiscard]] virtual std::set<std::string> staying() const = 0;
    [[nodiscard]] virtual std::uint64_t given_epoch(const std::string& node) const = 0;
    /// Publishes the checkpoint and the journal. `ErrorCode::fenced` if another came first.
    virtual void publish(Checkpoint checkpoint, const std::string& reason) = 0;

    MigrationJournal journal;
};

/// What all steps of one run share.
struct RunContext {
    /// After each batch outside a freeze.
    void pause() {
        sleep(throttle.debt());
        report();
        if (clock.now() - published_at >= options.heartbeat)
            publish(record.checkpoint(), "still at work");
    }

    void sleep(std::chrono::nanoseconds duration) {
        constexpr std::chrono::nanoseconds step = std::chrono::milliseconds(100);
        for (; stop_if_asked(options), duration.count() > 0; duration -= step)
            clock.sleep_for(std::min(duration, step));
    }

    void report() {
        progress.checkpoint = record.checkpoint();
        if (options.on_progress) options.on_progress(progress);
    }

    void publish(Checkpoint checkpoint, const std::string& reason) {
        record.publish(checkpoint, reason);
        published_at = clock.now();
    }

    /// A node that later admits an older epoch has lost what it was given from here on.
    void renew_epoch(const std::string& reason) {
        publish(record.checkpoint(), reason);
        shards.use_epoch(record.version());
    }

    /// Runs `work` while clients wait, so that no silent server may take longer than `deadline`.
    template <std::invocable Work>
    [[nodiscard]] std::optional<Error> in_a_hurry(std::chrono::milliseconds deadline,
                                                  const Work& work) const {
        shards.storage().set_deadline(std::max(deadline, std::chrono::milliseconds(250)));
        auto error = attempt(ErrorCode::io_failure, work);
        shards.storage().set_deadline({});
        return error;
    }

    /// One that has dropped out may come back and take over, so the journal remembers the most.
    void count_replicas(const std::string& node) {
        const std::uint32_t now = shards.storage().replicas(node);
        if (now == 0 && !record.journal.replicas.contains(node)) return;
        std::uint32_t& most = record.journal.replicas[node];
        if (now < most)
            fail(ErrorCode::not_durable, "node ", quote(node), " had ", most,
                 " replicas, and now has ", now, "; connect them again and resume");
        most = now;
    }

    /// `is_frozen` says that clients are waiting, so that there is no time for reports.
    void secure(const std::string& node, Durability durability, std::chrono::milliseconds patience,
                bool is_frozen = false) {
        const auto deadline = clock.now() + patience;
        const auto wait = [&] {
            if (clock.now() >= deadline)
                fail(ErrorCode::timed_out, "node ", quote(node), " has not ",
                     durability == Durability::saved ? "saved its rows, or " : "",
                     "passed its writes on to all its replicas after ", patience.count(),
                     " ms; mend a replica that lags, and resume");
            clock.sleep_for(std::chrono::milliseconds(is_frozen ? 1 : 10));
            if (!is_frozen) pause();
        };
        on_node(node, [&] {
            unless_excused(options, [&] { shards.storage().secure(node, durability, wait); });
            unless_excused(options, [&] { count_replicas(node); });
        });
    }

    /// Tries every node, and the quick ones first, so that one that is down keeps no other shut.
    [[nodiscard]] std::optional<Error> open_gates(const Move::Nodes& nodes, std::uint64_t version) {
        Move::Nodes slow;
        for (const std::string& node : nodes) {
            if (in_a_hurry({}, [&] { shards.set_gate(node, Gate{version}); })) slow.push_back(node);
        }
        std::optional<Error> first;
        for (const std::string& node : slow) {
            auto error =
                attempt(ErrorCode::io_failure, [&] { set_gate_patiently(node, Gate{version}); });
            if (!first) first = std::move(error);
        }
        return first;
    }

    /// For a gate that holds no client up, but may have to wait for open transactions.
    void set_gate_patiently(const std::string& node, Gate gate) {
        gate.patience = options.max_freeze;
        for (std::size_t tries = 1;; ++tries) {
            const auto error = attempt(ErrorCode::io_failure, [&] { shards.set_gate(node, gate); });
            if (!error) return;
            if (error->code() != ErrorCode::timed_out || tries >= options.freeze_attempts)
                raise(*error);
            sleep(options.max_freeze);
        }
    }

    Record& record;
    Shards shards;
    const MigratorOptions& options;
    Clock& clock;
    MigrationProgress& progress;
    /// See `NodeReport::undeleted`.
    std::map<std::string, std::uint64_t>& undeleted;
    /// Readies the shards again, since a deploy may have added a table.
    std::function<void()> prepare;
    /// Of the takeover: routers must know at least this version.
    std::uint64_t min_version = record.version();
    /// For reading whole rows.
    BatchSize batch{options};
    Throttle throttle{clock, options.bytes_per_second};
    std::chrono::nanoseconds published_at = clock.now();
};

}  // namespace shardring::detail
