#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "shardring/migration/parts/bulletin_poster.hpp"
#include "shardring/migration/parts/fenced_calls.hpp"
#include "shardring/migration/throttle.hpp"

namespace shardring::detail {

/// One migrator's hold on the store and the shards: how it paces itself, reports, and sets gates.
class Takeover {
public:
    Takeover(const Workplace& workplace, LayoutRecord& its_record, MigrationProgress& its_progress)
        : work(workplace), record(its_record), progress(its_progress) {
        if (const Bulletin last = read_bulletin(work.store); last.run > record.journal.began)
            progress.activity = {.failure = last.activity.failure,
                                 .failed_at = last.activity.failed_at};
        restart_counts(MigrationStep::checking, {});
    }

    void begin_step(MigrationStep step, WorkDone rows = {}) {
        restart_counts(step, rows);
        report();
    }

    void count_rows(std::uint64_t rows) {
        progress.activity.step_rows.done += rows;
        progress.activity.advanced_at = work.clock.wall();
    }

    void note_failure(const std::string& cause, bool stops) {
        progress.activity.failure = cause;
        progress.activity.failed_at = work.clock.wall();
        progress.activity.stopped = stops;
        show();
        if (stops) poster_.post();
    }

    /// After each batch outside a freeze.
    void pause() {
        sleep(throttle.debt());
        report();
        if (work.clock.now() - published_at_ < work.options.heartbeat) return;
        if (!poster_.is_heard) return publish("still at work");
        record.catch_up();
        published_at_ = work.clock.now();
    }

    void sleep(std::chrono::nanoseconds duration) {
        constexpr std::chrono::nanoseconds step = std::chrono::milliseconds(100);
        for (show(); stop_if_asked(work.options), duration.count() > 0; duration -= step)
            work.clock.sleep_for(std::min(duration, step));
    }

    void report() {
        progress.checkpoint = record.checkpoint();
        show();
        poster_.post();
        if (work.options.on_progress) work.options.on_progress(progress);
    }

    void publish(const std::string& reason, std::optional<Checkpoint> checkpoint = {}) {
        record.publish(checkpoint.value_or(record.checkpoint()), reason);
        published_at_ = work.clock.now();
    }

    /// A node that later has an older epoch has lost what it was given from here on.
    void renew_epoch(const std::string& reason) {
        publish(reason);
        calls.epoch = record.version();
    }

    void begin_stage(Stage stage) {
        const NodeIds nodes = record.layout().involved;
        for (const std::string& node : nodes) calls.check(node);
        work.storage.begin_stage(stage, nodes);
    }

    /// Runs `step` while clients wait, so that no silent server may take longer than `deadline`.
    [[nodiscard]] std::optional<Error> in_a_hurry(std::chrono::milliseconds deadline,
                                                  FunctionRef<void()> step) const {
        work.set_deadline(std::max(deadline, std::chrono::milliseconds(250)));
        auto error = attempt(ErrorCode::io_failure, step);
        work.set_deadline({});
        return error;
    }

    /// Returns the node's incarnation. `is_frozen` says that clients are waiting, so that there is
    /// no time for reports.
    std::string secure(const std::string& node, Durability durability,
                       std::chrono::milliseconds patience = {}, bool is_frozen = false) {
        const auto deadline = work.clock.now() + patience;
        const auto wait = [&] {
            if (work.clock.now() >= deadline)
                fail(ErrorCode::timed_out, "node ", quote(node), " has not ",
                     durability == Durability::saved ? "saved its rows, or " : "",
                     "passed its writes on to all its replicas after ", patience.count(),
                     " ms; mend a replica that lags, and resume");
            work.clock.sleep_for(std::chrono::milliseconds(is_frozen ? 1 : 10));
            if (!is_frozen) pause();
        };
        ServerState server;
        const auto error = attempt(ErrorCode::io_failure, [&] {
            on_node(node, [&] { server = work.storage.secure(node, durability, wait); });
            count_replicas(node, server.replicas);
        });
        if (const auto left = error ? unless_accepted(work.options, *error) : error) raise(*left);
        return server.incarnation;
    }

    /// Tries every node, and the quick ones first, so that one that is down keeps no other shut.
    [[nodiscard]] std::optional<Error> open_gates(const NodeIds& nodes, std::uint64_t version,
                                                  GateOpening opening = GateOpening::undecided) {
        const Gate gate{.min_version = version, .opening = opening};
        NodeIds slow;
        for (const std::string& node : nodes) {
            if (in_a_hurry({}, [&] { calls.set_gate(node, gate); })) slow.push_back(node);
        }
        std::optional<Error> first;
        for (const std::string& node : slow) {
            auto error = attempt(ErrorCode::io_failure, [&] { set_gate_patiently(node, gate); });
            if (!first) first = std::move(error);
        }
        return first;
    }

    /// For a gate that holds no client up, but may have to wait for open transactions.
    void set_gate_patiently(const std::string& node, Gate gate) {
        gate.patience = work.options.max_freeze;
        for (std::size_t tries = 1;; ++tries) {
            const auto error = attempt(ErrorCode::io_failure, [&] { calls.set_gate(node, gate); });
            if (!error) return;
            if (error->code() != ErrorCode::timed_out || tries >= work.options.freeze_attempts)
                raise(*error);
            note_failure(error->cause(), false);
            sleep(work.options.max_freeze);
        }
    }

    const Workplace& work;
    LayoutRecord& record;
    MigrationProgress& progress;
    FencedCalls calls{work, record};
    /// Of the takeover: routers must know at least this version.
    std::uint64_t min_version = record.version();
    /// Of a drain, and so of what is left to copy in a freeze.
    BatchSize batch{work.options.batch_rows != 0 ? work.options.batch_rows : 1000,
                    work.options.batch_bytes};
    Throttle throttle{work.clock, work.options.bytes_per_second};
    /// See `NodeReport::undeleted`.
    std::map<std::string, std::uint64_t> undeleted;

private:
    /// One that has dropped out may come back and take over, so the journal remembers the most.
    void count_replicas(const std::string& node, std::uint32_t now) {
        if (now == 0 && !record.journal.replicas.contains(node)) return;
        std::uint32_t& most = record.journal.replicas[node];
        if (now < most)
            fail(ErrorCode::not_durable, "node ", quote(node), " had ", most,
                 " replicas, and now has ", now, "; connect them again and resume");
        most = now;
    }

    void restart_counts(MigrationStep step, WorkDone rows) {
        progress.activity.step = step;
        progress.activity.step_rows = rows;
        progress.activity.advanced_at = work.clock.wall();
        step_began_ = work.clock.now();
        rows_before_step_ = rows.done;
        show();
    }

    void show() {
        MigrationActivity& now = progress.activity;
        now.rows = {record.journal.rows, record.journal.total_rows};
        now.bytes = {record.journal.bytes, record.journal.total_bytes};
        const auto left = [](WorkDone it) { return it.total - std::min(it.done, it.total); };
        const auto spent =
            std::chrono::floor<std::chrono::milliseconds>(work.clock.now() - step_began_);
        now.rows_per_second = (now.step_rows.done - rows_before_step_) * 1000 /
                              (static_cast<std::uint64_t>(spent.count()) + 1);
        now.seconds_left =
            now.rows_per_second == 0
                ? 0
                : (left(now.step_rows) + now.rows_per_second - 1) / now.rows_per_second;
        // The rows that are left may be larger than those so far.
        if (const std::uint64_t rate = work.options.bytes_per_second;
            rate != 0 && now.step == MigrationStep::copying)
            now.seconds_left = std::max(now.seconds_left, left(now.bytes) / rate);
        poster_.show({min_version, {}, now});
    }

    std::chrono::nanoseconds published_at_ = work.clock.now();
    std::chrono::nanoseconds step_began_{};
    std::uint64_t rows_before_step_ = 0;
    BulletinPoster poster_{work.store, work.clock};
};

}  // namespace shardring::detail
