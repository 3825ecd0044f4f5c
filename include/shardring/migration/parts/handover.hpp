#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "shardring/migration/parts/cleaner.hpp"
#include "shardring/migration/parts/comparisons.hpp"
#include "shardring/migration/parts/copier.hpp"

namespace shardring::detail {

/// Takes one wave from its old holders to its new ones: the steps of docs/databases/migration.md,
/// in order.
class Handover {
public:
    Handover(Takeover& run, const Wave& wave) : run_(run), wave_(wave) {}

    void run() {
        run_.begin_step(MigrationStep::checking);
        run_.begin_stage(Stage::copying);
        bool has_leftovers = false;
        if (const auto error =
                attempt(ErrorCode::io_failure, [&] { has_leftovers = find_leftovers(); })) {
            run_.record.catch_up();  // the rows may be those of a migrator that has taken over
            raise(*error);
        }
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

    [[nodiscard]] bool find_leftovers() const {
        bool any = false;
        for (const auto& [target, ids] : wave_.gains) {
            IdSet sources;
            for (const std::uint32_t id : ids) {
                const Move& move = wave_.moves()[id - wave_.first()];
                sources.insert(move.sources.begin(), move.sources.end());
            }
            const Selection rows = wave_.select(target, ids);
            const auto arrives = [&rows](std::string_view key) { return rows.contains(key); };
            any = check_leftovers(run_.work, target, sources, arrives, rows.renew) || any;
        }
        return any;
    }

    void copy_and_verify(bool has_leftovers) {
        run_.record.journal.first_claimed = wave_.first();
        run_.record.journal.last_claimed = wave_.last();
        for (const auto& holder : wave_.holders)
            incarnations_[holder.first] = run_.secure(holder.first, Durability::as_it_is);
        run_.renew_epoch(concat("copying ", wave_.name()));
        if (has_leftovers) wave_.erase_all(wave_.gains);
        copier_.emplace(run_, wave_);
        copier_->copy();
        copier_->catch_up();
        run_.renew_epoch(concat("verifying ", wave_.name()));
        copier_->verify();
    }

    void copy_and_close(bool has_leftovers) {
        Freeze outcome = Freeze::forgot_keys;
        for (std::size_t tries = 0; tries < run_.work.options.freeze_attempts; ++tries) {
            if (tries > 0) run_.sleep(run_.work.options.max_freeze);
            if (outcome == Freeze::forgot_keys) copy_and_verify(has_leftovers || tries > 0);
            run_.begin_step(MigrationStep::freezing);
            // Now, so that little is left to wait for in the freeze.
            for (const auto& holder : wave_.holders)
                run_.secure(holder.first, Durability::replicated, run_.work.options.max_wait);
            // The number of this version will seal the copy.
            run_.publish(concat("freezing ", wave_.name()));
            run_.pause();
            copier_->catch_up();
            outcome = freeze();
            if (outcome == Freeze::closed) return;
            run_.note_failure(concat("a freeze was given up: ", hindrance_), false);
            run_.report();
        }
        fail(ErrorCode::timed_out, wave_.name(), " could not be frozen within max_freeze (",
             run_.work.options.max_freeze.count(), " ms) in ", run_.work.options.freeze_attempts,
             " attempts (", hindrance_,
             "); look for a long transaction, a large row or a slow replica, or raise max_freeze");
    }

    Freeze freeze() {
        frozen_at_ = run_.work.clock.now();
        hindrance_ = "copying the last writes took too long";
        for (std::size_t i = 0; i < sources_.size(); ++i) {
            if (time_left().count() <= 0 || timed_out(attempt(ErrorCode::io_failure, [&] {
                    shut(sources_[i], GateMode::frozen);
                })))
                return thaw(i, Freeze::given_up);
            for (Copier::Backlog found{};
                 (found = copier_->drain(sources_[i])) != Copier::Backlog::none;) {
                if (time_left().count() > 0) continue;
                if (lapses_) return thaw(i + 1, Freeze::given_up);
                if (found == Copier::Backlog::more) return thaw(i + 1, Freeze::forgot_keys);
            }
        }
        stop_if_asked(run_.work.options);
        if (!seal()) return thaw(sources_.size(), Freeze::given_up);
        bool closed = false;
        if (timed_out(run_.in_a_hurry(time_left(), [&] { closed = close(); })) || !closed)
            return thaw(sources_.size(), Freeze::given_up);
        return Freeze::closed;
    }

    /// Gives the gains a new epoch after the last row. A gain that has run without a break since
    /// the copy began, and later remembers that epoch, therefore has all rows.
    bool seal() {
        run_.calls.epoch = run_.record.version();
        bool complete = true;
        for (const auto& gain : wave_.gains) complete = drain_all(gain.first) && complete;
        for (const std::string& node : nodes_in(wave_.gains)) {
            if (run_.secure(node, Durability::as_it_is) != incarnations_[node])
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

    [[nodiscard]] std::chrono::milliseconds time_left() const {
        return std::chrono::ceil<std::chrono::milliseconds>(run_.work.options.max_freeze -
                                                            (run_.work.clock.now() - frozen_at_));
    }

    void shut(const std::string& node, GateMode mode) {
        Gate gate = wave_.gate(mode);
        gate.patience = std::max(time_left(), std::chrono::milliseconds(1));
        run_.calls.set_gate(node, gate);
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
        const auto error = run_.in_a_hurry(run_.work.options.max_freeze, [&] {
            for (std::size_t i = 0; i < frozen; ++i)
                run_.set_gate_patiently(sources_[i], wave_.gate(GateMode::tracking));
        });
        if (error) raise(*error);
        if (lapses_)
            frozen_at_ = std::max(frozen_at_, run_.work.clock.now() - run_.work.options.max_freeze);
        end_freeze();
        return outcome;
    }

    void end_freeze() {
        run_.progress.longest_freeze =
            std::max(run_.progress.longest_freeze, run_.work.clock.now() - frozen_at_);
    }

    void cut_over() {
        const bool back = run_.record.checkpoint().aborting;
        run_.record.journal.receipt = copier_->receipt(run_.calls.epoch);
        const auto error = attempt(ErrorCode::store_unavailable, [&] {
            run_.publish(
                concat(wave_.name(), " cut over"),
                Checkpoint{back ? wave_.first() - 1 : wave_.last(), Stage::cleaning, back});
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
        const auto open_error =
            run_.open_gates(sources_, run_.record.version(), GateOpening::cut_over);
        end_freeze();
        if (!late.empty() || (probe_error && probe_error->code() == ErrorCode::shard_forgot)) {
            // It may have acknowledged writes that its successor lacks, so its rows stay.
            run_.record.journal.release();
            run_.publish(concat("the sources of ", wave_.name(), " keep their rows"));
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

    Takeover& run_;
    const Wave& wave_;
    NodeIds sources_ = nodes_in(wave_.sources);
    bool lapses_ = run_.work.storage.traits().freezes_lapse;
    std::optional<Copier> copier_;
    std::chrono::nanoseconds frozen_at_{};
    /// Of each node, when the copy began.
    std::map<std::string, std::string> incarnations_;
    /// Why the last freeze was given up.
    std::string hindrance_;
};

}  // namespace shardring::detail
