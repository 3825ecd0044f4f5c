#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "shardring/migration/parts/ledger.hpp"
#include "shardring/migration/parts/wave.hpp"

namespace shardring::detail {

/// One attempt to bring a wave's gains level with its sources, while those note what is written.
class Copier {
public:
    /// What a drain found: no noted key, less than a batch, or a full one.
    enum class Backlog { none, last, more };

    Copier(Takeover& run, const Wave& wave) : run_(run), wave_(wave) {}

    void copy() {
        run_.begin_step(MigrationStep::copying,
                        {run_.progress.rows_copied, run_.progress.rows_to_copy});
        for (const auto& source : wave_.sources)
            run_.set_gate_patiently(source.first, wave_.gate(GateMode::tracking));
        if (wave_.gains.empty()) return;
        // Any later deploy stops this wave. The way back stays open even if this fails.
        const auto error = attempt(ErrorCode::io_failure,
                                   [this] { run_.work.prepare(run_.record.layout(), true); });
        if (error && !run_.record.checkpoint().aborting) raise(*error);
        wave_.scan(wave_.references, Wanted::values,
                   [this](const std::string& node, std::vector<Row>& rows) {
                       copied_ += rows.size();
                       run_.batch.learn(rows);
                       run_.count_rows(pass_on(node, rows, false));
                   });
        for (const auto& gain : wave_.gains)
            on_node(gain.first, [&] {
                run_.work.storage.take_back(run_.calls.to(gain.first),
                                            wave_.select(gain.first, gain.second));
            });
    }

    /// Returns, without a pause, just after each source had less than a batch of noted keys.
    void catch_up() {
        const MigratorOptions& options = run_.work.options;
        const std::uint64_t most = options.catch_up_batches + 5 * (copied_ / run_.batch.rows() + 4);
        for (std::uint64_t round = 0;; ++round) {
            std::string behind;
            for (const auto& source : wave_.sources) {
                if (drain(source.first) == Backlog::more) behind = source.first;
            }
            if (behind.empty()) return;
            if (round >= most) {
                fail(ErrorCode::timed_out, wave_.name(), ": clients write to node ", quote(behind),
                     " faster than the migrator copies, so a freeze would be long; raise "
                     "bytes_per_second or batch_rows, or resume at a quieter time");
            }
            run_.pause();
        }
    }

    /// Copies one batch of a node's noted keys.
    Backlog drain(const std::string& node) {
        std::vector<Row> rows = wave_.drain(node);
        if (rows.empty()) return Backlog::none;
        const bool full =
            rows.size() >= run_.batch.rows() || size_of(rows) >= run_.work.options.batch_bytes;
        run_.batch.learn(rows);
        pass_on(node, rows, true);
        return full ? Backlog::more : Backlog::last;
    }

    void verify() {
        ledger_.begin_verifying();
        run_.begin_step(MigrationStep::verifying, {0, to_compare_});
        wave_.scan(wave_.holders, Wanted::checksums,
                   [this](const std::string& node, std::vector<Row>& rows) {
                       run_.count_rows(rows.size());
                       for (const Row& row : rows) {
                           if (const Move* move = wave_.move_of(row))
                               ledger_.note_sighting(node, mark_of(row), row.expiring_parts, *move);
                       }
                   });
        catch_up();
        Ledger::Result findings = compare();
        // A write that has reached one replica looks like a disagreement until it reaches the next.
        for (int wait = 0; wait < 20 && !findings.sources.counts.empty(); ++wait) {
            run_.sleep(std::chrono::milliseconds(50));
            catch_up();
            findings = compare();
        }
        if (!findings.clean()) refuse(findings);
        repair();
        horizon_ = horizon_of(run_.work.clock, run_.work.options);
        ledger_.settle(wave_.moves(), horizon_);
    }

    /// Once the last noted keys are copied, and the gains have been given `epoch`.
    [[nodiscard]] Receipt receipt(std::uint64_t epoch) const {
        Receipt made{.targets = nodes_in(wave_.gains),
                     .epoch = epoch,
                     .horizon = horizon_,
                     .first_expiry = std::numeric_limits<std::uint32_t>::max(),
                     .last_expiry = 0,
                     .timed = true};
        for (const auto& entry : ledger_.carried) {
            made.digests[entry.first] = {entry.second.digest()};
            entry.second.note_expiry(made);
        }
        return made;
    }

    [[nodiscard]] std::map<std::string, Carried> take_carried() {
        return std::move(ledger_.carried);
    }

private:
    [[nodiscard]] Ledger::Result compare() {
        const auto margin =
            std::chrono::ceil<std::chrono::seconds>(run_.work.options.expiry_margin);
        return ledger_.compare(wave_.moves(), horizon_of(run_.work.clock, run_.work.options),
                               static_cast<std::uint32_t>(margin.count()));
    }

    /// Each node gets its rows in one call and in their order, so that foreign keys hold. Returns
    /// how many were written.
    std::uint64_t pass_on(const std::string& source, std::vector<Row>& rows, bool noted) {
        std::map<std::string, std::vector<Row>> batches;
        for (Row& row : rows) {
            const Move* move = wave_.move_of(row);
            if (move == nullptr) continue;
            const bool repairing = noted && ledger_.note_write(source, mark_of(row), *move);
            if (!noted) to_compare_ += move->sources.size() + move->gains.size();
            if (source != move->sources.front()) continue;
            if (repairing) add_repair(*move, row, batches);
            if (move->gains.empty()) continue;
            for (std::size_t i = 0; i + 1 < move->gains.size(); ++i)
                batches[move->gains[i]].push_back(row);
            batches[move->gains.back()].push_back(std::move(row));
        }
        return send(batches, !noted);
    }

    static void add_repair(const Move& move, const Row& row,
                           std::map<std::string, std::vector<Row>>& batches) {
        for (std::size_t i = 1; i < move.sources.size(); ++i) {
            if (move.keeps(move.sources[i])) batches[move.sources[i]].push_back(row);
        }
    }

    std::uint64_t send(const std::map<std::string, std::vector<Row>>& batches, bool are_new) {
        const std::uint64_t before = run_.progress.rows_copied;
        for (const auto& [node, rows] : batches) {
            const std::uint64_t bytes = size_of(rows);
            run_.throttle.charge(bytes);
            wave_.write(node, rows, are_new);
            run_.progress.rows_copied += rows.size();
            run_.progress.bytes_copied += bytes;
            run_.record.journal.rows += rows.size();
            run_.record.journal.bytes += bytes;
        }
        return run_.progress.rows_copied - before;
    }

    /// Gives the trusted source's rows to the sources that differ from it and that stay.
    void repair() {
        if (ledger_.repairing.empty()) return;
        const auto mend = [this](std::vector<Row>& rows, bool deleting) {
            std::map<std::string, std::vector<Row>> batches;
            for (const Row& row : rows) {
                const std::uint64_t key = Xxh3{}(row.key);
                const Move* move = wave_.move_of(row);
                if (move == nullptr || !ledger_.repairing.contains(key)) continue;
                if (!deleting) add_repair(*move, row, batches);
                if (deleting && !ledger_.is_on_reference(key, *move))
                    add_repair(*move, {row.key}, batches);
            }
            send(batches, false);
        };
        wave_.scan(
            wave_.sources, Wanted::checksums,
            [&](const auto& /*node*/, auto& rows) { mend(rows, true); }, Order::for_deleting);
        wave_.scan(wave_.references, Wanted::values,
                   [&](const auto& /*node*/, auto& rows) { mend(rows, false); });
    }

    /// The ledger has only its hash.
    [[nodiscard]] std::string name_of(std::uint64_t key) const {
        std::string name;
        wave_.scan(wave_.holders, Wanted::checksums, [&](const auto& /*node*/, auto& rows) {
            for (const Row& row : rows) {
                if (Xxh3{}(row.key) == key) name = run_.work.storage.name_of(row);
            }
        });
        return name;
    }

    [[noreturn]] void refuse(const Ledger::Result& findings) {
        const bool among_sources = !findings.sources.counts.empty();
        const Ledger::Differences& found = among_sources ? findings.sources : findings.gains;
        std::string text = concat("transfer ", found.move->id, ": ");
        for (const auto& [node, count] : found.counts)
            text += concat("node ", quote(node), " differs from ",
                           quote(found.move->sources.front()), " in ", count, " rows; ");
        if (findings.extra_rows) {
            // The source may have lost them, and then these are the last copies.
            run_.record.journal.release();
            run_.publish(concat("the targets of ", wave_.name(), " keep their rows"));
        }
        text +=
            concat("one is ", quote(name_of(found.example)), ". Nothing was deleted from a source");
        if (among_sources)
            fail(ErrorCode::replicas_disagree, text,
                 "; trust the good node, or mark the bad one lost");
        fail(ErrorCode::verification_failed, text, ", and it is still serving");
    }

    Takeover& run_;
    const Wave& wave_;
    Ledger ledger_;
    std::uint64_t copied_ = 0;
    std::uint32_t horizon_ = 0;
    std::uint64_t to_compare_ = 0;
};

}  // namespace shardring::detail
