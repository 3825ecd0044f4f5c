#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "shardring/migration/parts/cleaner.hpp"
#include "shardring/migration/parts/copier.hpp"

namespace shardring::detail {

/// Takes one wave from its old holders to its new ones: the steps of docs/migration.md, in order.
class Handover {
public:
    Handover(RunContext& run, const Wave& wave) : run_(run), wave_(wave) {
        for (const auto& source : wave.sources) sources_.push_back(source.first);
    }

    void run() {
        const bool has_leftovers = check_leftovers();
        if (const auto error =
                attempt(ErrorCode::io_failure, [&] { copy_and_close(has_leftovers); })) {
            static_cast<void>(run_.open_gates(sources_, run_.min_version));  // nothing is cut over
            raise(*error);
        }
        cut_over();
        Cleaner(run_, wave_).run(copier_->take_carried());
    }

private:
    enum class Freeze { closed, given_up, forgot_keys };

    /// Whether the gains hold selected rows. Those that no source has like this may be last copies.
    [[nodiscard]] bool check_leftovers() const {
        if (run_.options.clear_leftovers) return true;
        bool any = false;
        const auto rows_of = [&](const Wave::Roles& roles, Emit emit) {
            wave_.scan(roles, Wanted::checksums,
                       [&](const std::string& node, std::vector<Row>& rows) {
                           any = true;
                           for (const Row& row : rows)
                               emit(mark_of(row).key_and_content(), node, row);
                       });
        };
        std::map<std::string, RowCount> found;
        compare_feeds(
            run_.options.max_memory, [&](Emit emit) { rows_of(wave_.gains, emit); },
            [&](Emit emit) { rows_of(wave_.sources, emit); }, Report::unmatched,
            [&](std::uint64_t /*hash*/, const std::string& node, const Row& row) {
                if (found[node].rows++ == 0)
                    found[node].examples.push_back(run_.shards.storage().name_of(row));
            });
        for (const auto& [node, count] : found)
            refuse_leftovers(node, count.rows, count.examples[0]);
        return any;
    }

    void copy_and_verify(bool has_leftovers) {
        run_.record.journal.first_claimed = wave_.first();
        run_.record.journal.last_claimed = wave_.last();
        for (const auto& holder : wave_.holders)
            on_node(holder.first, [&] {
                unless_excused(run_.options, [&] { run_.count_replicas(holder.first); });
            });
        run_.renew_epoch(concat("copying ", wave_.name()));
        if (has_leftovers) wave_.erase(wave_.gains);
        for (const auto& gain : wave_.gains) incarnations_[gain.first] = incarnation(gain.first);
        copier_.emplace(run_, wave_);
        copier_->copy();
        copier_->catch_up();
        run_.renew_epoch(concat("verifying ", wave_.name()));
        copier_->verify();
    }

    void copy_and_close(bool has_leftovers) {
        Freeze outcome = Freeze::forgot_keys;
        for (std::size_t tries = 0; tries < run_.options.freeze_attempts; ++tries) {
            if (tries > 0) run_.sleep(run_.options.max_freeze);
            if (outcome == Freeze::forgot_keys) copy_and_verify(has_leftovers || tries > 0);
            // Now, so that little is left to wait for in the freeze.
            for (const auto& holder : wave_.holders)
                run_.secure(holder.first, Durability::replicated, run_.options.max_wait);
            // The number of this version will seal the copy.
            run_.publish(run_.record.checkpoint(), concat("freezing ", wave_.name()));
            run_.pause();
            copier_->catch_up();
            outcome = freeze();
            if (outcome == Freeze::closed) return;
        }
        fail(ErrorCode::timed_out, wave_.name(), " could not be frozen within max_freeze (",
             run_.options.max_freeze.count(), " ms) in ", run_.options.freeze_attempts,
             " attempts (", hindrance_,
             "); look for a long transaction, a large row or a slow replica, or raise max_freeze");
    }

    Freeze freeze() {
        const bool lapses = run_.shards.storage().offers().lapses;
        frozen_at_ = run_.clock.now();
        hindrance_ = "copying the last writes took too long";
        for (std::size_t i = 0; i < sources_.size(); ++i) {
            if (time_left().count() <= 0 || timed_out(attempt(ErrorCode::io_failure, [&] {
                    shut(sources_[i], GateMode::frozen);
                })))
                return thaw(i, Freeze::given_up);
            for (Copier::Backlog found{};
                 (found = copier_->drain(sources_[i])) != Copier::Backlog::none;) {
                if (time_left().count() > 0) continue;
                if (lapses) return thaw(i + 1, Freeze::given_up);
                if (found == Copier::Backlog::more) return thaw(i + 1, Freeze::forgot_keys);
            }
        }
        stop_if_asked(run_.options);
        if (!seal()) return thaw(sources_.size(), Freeze::given_up);
        bool closed = false;
        if (timed_out(run_.in_a_hurry(time_left(), [&] { closed = close(); })) || !closed)
            return thaw(sources_.size(), Freeze::given_up);
        return Freeze::closed;
    }

    /// Gives the gains a new epoch after the last row. A gain that has run without a break since
    /// the copy began, and later remembers that epoch, therefore has all rows.
    bool seal() {
        run_.shards.use_epoch(run_.record.version());
        bool complete = true;
        for (const auto& gain : wave_.gains) complete = drain_all(gain.first) && complete;
        for (const auto& [node, before] : incarnations_) {
            if (incarnation(node) != before)
                fail(ErrorCode::shard_forgot, "node ", quote(node),
                     " restarted or failed over while it was receiving ", wave_.name(),
                     ", and may have lost some of it; nothing was cut over, so resume to copy it "
                     "again");
        }
        return complete;
    }

    /// Once the new holders take writes, even a read on a source would be out of date.
    bool close() {
        // A replica that took over without the last rows and the seal would lack old writes.
        for (const auto& gain : wave_.gains)
            run_.secure(gain.first, Durability::replicated, time_left(), true);
        bool complete = true;
        for (const std::string& node : sources_) shut(node, GateMode::closed);
        for (const std::string& node : sources_) complete = drain_all(node) && complete;
        // A replica that took over without the closed gate would serve the old rows.
        for (const std::string& node : sources_)
            run_.secure(node, Durability::replicated, time_left(), true);
        return complete;
    }

    /// True if there was nothing to drain, as there is not unless the node lost its freeze.
    bool drain_all(const std::string& node) {
        Copier::Backlog found = copier_->drain(node);
        const bool empty = found == Copier::Backlog::none;
        while (found == Copier::Backlog::more) found = copier_->drain(node);
        return empty;
    }

    [[nodiscard]] std::string incarnation(const std::string& node) const {
        std::string text;
        on_node(node, [&] { text = run_.shards.storage().incarnation(node); });
        return text;
    }

    [[nodiscard]] std::chrono::milliseconds time_left() const {
        return std::chrono::ceil<std::chrono::milliseconds>(run_.options.max_freeze -
                                                            (run_.clock.now() - frozen_at_));
    }

    void shut(const std::string& node, GateMode mode) {
        Gate gate = wave_.gate(mode);
        gate.patience = std::max(time_left(), std::chrono::milliseconds(1));
        run_.shards.set_gate(node, gate);
    }

    /// Any other error is raised.
    bool timed_out(const std::optional<Error>& error) {
        if (error && error->code() != ErrorCode::timed_out) raise(*error);
        if (error) hindrance_ = error->cause();
        return error.has_value();
    }

    /// Tracking again may forget the noted keys, so the sources that were not frozen are left
    /// alone.
    Freeze thaw(std::size_t frozen, Freeze outcome) {
        const auto error = run_.in_a_hurry(run_.options.max_freeze, [&] {
            for (std::size_t i = 0; i < frozen; ++i)
                run_.set_gate_patiently(sources_[i], wave_.gate(GateMode::tracking));
        });
        if (error) raise(*error);
        if (run_.shards.storage().offers().lapses)
            frozen_at_ = std::max(frozen_at_, run_.clock.now() - run_.options.max_freeze);
        end_freeze();
        return outcome;
    }

    void end_freeze() {
        run_.progress.longest_freeze =
            std::max(run_.progress.longest_freeze, run_.clock.now() - frozen_at_);
    }

    void cut_over() {
        const bool back = run_.record.checkpoint().aborting;
        run_.record.journal.receipt = copier_->receipt(run_.shards.epoch());
        const auto error = attempt(ErrorCode::store_unavailable, [&] {
            run_.publish({back ? wave_.first() - 1 : wave_.last(), Stage::cleaning, back},
                         concat(wave_.name(), " cut over"));
        });
        if (error) run_.record.journal.receipt.reset();
        // After any other error the cutover may yet appear in the store, so the gates stay shut.
        if (error && error->code() == ErrorCode::fenced)
            static_cast<void>(run_.open_gates(sources_, run_.record.version()));
        if (error) raise(*error);

        std::string late;
        const auto probe_error = run_.in_a_hurry(time_left(), [&] {
            for (const std::string& node : sources_) late = wave_.drain(node).empty() ? late : node;
        });
        const auto open_error = run_.open_gates(sources_, run_.record.version());
        end_freeze();
        if (!late.empty() || (probe_error && probe_error->code() == ErrorCode::shard_forgot)) {
            // It may have acknowledged writes that its successor lacks, so its rows stay.
            run_.record.journal.release();
            run_.publish(run_.record.checkpoint(),
                         concat("the sources of ", wave_.name(), " keep their rows"));
        }
        if (!late.empty()) {
            fail(ErrorCode::shard_forgot, "node ", quote(late), " lost its gate at the cutover of ",
                 wave_.name(),
                 " and took writes that the new holders lack; its rows are left on it for you to "
                 "compare");
        }
        if (probe_error || open_error) raise(probe_error ? *probe_error : *open_error);
        run_.pause();
    }

    RunContext& run_;
    const Wave& wave_;
    Move::Nodes sources_;
    std::optional<Copier> copier_;
    std::chrono::nanoseconds frozen_at_{};
    /// Of each gain, when the copy began.
    std::map<std::string, std::string> incarnations_;
    /// Why the last freeze was given up.
    std::string hindrance_;
};

}  // namespace shardring::detail
