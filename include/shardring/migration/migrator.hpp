#pragma once

#include <algorithm>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include "shardring/migration/layout_codec.hpp"
#include "shardring/migration/storage.hpp"
#include "shardring/migration/throttle.hpp"
#include "shardring/store/attempt.hpp"
#include "shardring/store/shared_map.hpp"

namespace shardring {

/// The counts are those of this run, not of earlier ones that crashed.
struct MigrationProgress {
    Checkpoint checkpoint{};
    std::size_t transfers = 0;
    std::uint64_t rows_copied = 0;
    std::uint64_t bytes_copied = 0;
    /// The longest time for which a transfer's writes were held.
    std::chrono::nanoseconds longest_freeze{};
};

struct MigratorOptions {
    /// The author of its versions in the history.
    std::string name = "migrator";
    /// More slices make shorter freezes, and more scans.
    std::size_t slices = 8;
    std::size_t batch_rows = 1000;
    /// Of keys and values copied; 0 for no limit.
    std::uint64_t bytes_per_second = 0;
    /// Freeze after this many batches of catching up, even if writers keep ahead.
    std::size_t catch_up_batches = 100;
    /// Rows that expire sooner are copied but not verified. It must exceed a verification's
    /// duration plus the skew between the clocks.
    std::chrono::milliseconds expiry_margin = std::chrono::minutes(1);
    /// Called after each batch and each recorded step, never during a freeze.
    std::function<void(const MigrationProgress&)> on_progress{};
};

/// Moves data to match a new map while it is served; docs/migration.md has the protocol. After any
/// error or crash, `resume` or `abort` from any process carries on.
template <Savable D, MigrationStorage<D> Storage>
class Migrator {
public:
    Migrator(SharedMap<Layout<D>> shared, Storage& storage, MigratorOptions options = {})
        : shared_(std::move(shared)),
          storage_(storage),
          options_(std::move(options)),
          throttle_(shared_.clock(), options_.bytes_per_second) {
        detail::checked_count(options_.batch_rows, limits::slots, "rows a batch");
    }

    /// Records a migration to the map that `change` makes of the current one, and moves nothing
    /// yet. An error if another is running.
    template <std::invocable<D&> Change>
    void begin(Change&& change, const std::string& reason) {
        record(reason, [&](Layout<D>& layout) {
            auto next = std::make_shared<D>(*layout.map());
            if (layout.plan() == nullptr) change(*next);
            layout = layout.migrating_to(std::move(next), options_.slices);
        });
    }

    /// `begin`, then `resume`.
    template <std::invocable<D&> Change>
    MigrationProgress migrate(Change&& change, const std::string& reason) {
        begin(change, reason);
        return resume();
    }

    /// Takes the recorded migration over from any other migrator, and runs it to its end.
    /// Does nothing if none is recorded.
    MigrationProgress resume() { return run(false); }

    /// The same, but back to the old map: transfers that were cut over are moved back.
    MigrationProgress abort() { return run(true); }

private:
    using Node = typename D::node_type;

    [[nodiscard]] const Layout<D>& layout() const { return state_->map; }

    template <class Change>
    void record(const std::string& reason, Change change) {
        state_ = std::make_unique<Versioned<Layout<D>>>(
            shared_.update(change, {options_.name, reason}, state_.get()));
    }

    /// Every step is published on top of our own last one, so a takeover fails the next.
    bool try_advance(Layout<D> next, const std::string& reason) {
        auto published = shared_.try_publish(*state_, std::move(next), {options_.name, reason});
        if (published) *state_ = std::move(*published);
        return published.has_value();
    }

    void advance(Layout<D> next, const std::string& reason) {
        if (!try_advance(std::move(next), reason))
            detail::fail(ErrorCode::fenced, "another migrator has taken over after version ",
                         state_->version);
    }

    /// The version of the takeover is our epoch. False if there is nothing to take over.
    bool take_over(bool abort) {
        if (!state_) state_ = std::make_unique<Versioned<Layout<D>>>(shared_.read());
        for (int attempt = 0; attempt < 1000; ++attempt) {
            if (auto newer = shared_.read_after(*state_)) *state_ = std::move(*newer);
            if (layout().plan() == nullptr) return false;
            Checkpoint checkpoint = layout().checkpoint();
            // What a copy left on the new holders is what the way back has to clean, and the
            // reverse.
            if (abort && !checkpoint.aborting)
                checkpoint = {checkpoint.done,
                              checkpoint.stage == Stage::copying ? Stage::cleaning : Stage::copying,
                              true};
            if (try_advance(layout().at(checkpoint), abort ? "abort" : "take over")) {
                epoch_ = state_->version;
                return true;
            }
        }
        detail::fail(ErrorCode::version_conflict, "could not take over after version ",
                     state_->version);
    }

    /// Tries every node, so that one that is down does not keep the others frozen.
    [[nodiscard]] std::optional<Error> open_gates(const std::vector<Node>& nodes,
                                                  std::uint64_t min_version) {
        std::optional<Error> first;
        for (const Node& node : nodes) {
            auto error = detail::attempt(ErrorCode::io_failure, [&] {
                storage_.set_gate(node, epoch_, Gate{min_version, 0, GateMode::open});
            });
            if (!first) first = std::move(error);
        }
        return first;
    }

    MigrationProgress run(bool abort) {
        progress_ = {};
        if (!take_over(abort)) return progress_;
        const Layout<D> taken = layout();  // keeps the plan alive
        const MigrationPlan<D>& plan = *taken.plan();
        progress_.transfers = plan.transfers().size();
        std::vector<Node> involved;
        for (const auto& entry : plan.involved()) involved.push_back(entry.second);
        if (const auto error = open_gates(involved, epoch_)) detail::raise(*error);

        for (;;) {
            const Checkpoint at = layout().checkpoint();
            progress_.checkpoint = at;
            report();
            const bool in_hand = at.transfer() >= 1 && at.transfer() <= plan.transfers().size();
            if (!in_hand && at.stage == Stage::copying) break;
            if (in_hand) {
                const Transfer<D>& planned = plan.transfers()[at.transfer() - 1];
                const Transfer<D> transfer = at.aborting ? planned.reversed() : planned;
                if (at.stage == Stage::copying) hand_over({plan, transfer}, at);
                for (const Node& node : transfer.losses) erase(node, {plan, transfer});
            }
            advance(layout().at({layout().checkpoint().done, Stage::copying, at.aborting}),
                    detail::concat("transfer ", at.transfer(), " is cleaned"));
        }
        const bool aborted = progress_.checkpoint.aborting;
        advance(Layout<D>(aborted ? plan.before() : plan.after(), taken.replication()),
                aborted ? "the migration is aborted" : "the migration is finished");
        return progress_;
    }

    void hand_over(const Selection<D>& selection, Checkpoint at) {
        const Transfer<D>& transfer = selection.transfer;
        const Node& source = transfer.sources.front();
        for (const Node& node : transfer.gains) erase(node, selection);
        std::chrono::nanoseconds frozen_at{};
        const auto error = detail::attempt(ErrorCode::io_failure, [&] {
            storage_.set_gate(source, epoch_, Gate{epoch_, transfer.id, GateMode::tracking});
            if (!transfer.gains.empty())
                scan(source, selection,
                     [&](const std::vector<Row>& rows) { copy_gently(transfer, rows); });
            for (std::size_t batch = 0; batch < options_.catch_up_batches; ++batch) {
                const std::vector<Row> rows = storage_.drain(source, epoch_, options_.batch_rows);
                copy_gently(transfer, rows);
                if (rows.size() < options_.batch_rows) break;
            }

            frozen_at = shared_.clock().now();
            set_gates(transfer, GateMode::frozen);
            for (std::vector<Row> rows;
                 !(rows = storage_.drain(source, epoch_, options_.batch_rows)).empty();)
                copy(transfer, rows);
            verify(selection);
            // Once the new holders take writes, even a read here would be out of date.
            set_gates(transfer, GateMode::closed);
        });
        if (error) {
            static_cast<void>(open_gates(transfer.sources, epoch_));  // safe: nothing is cut over
            detail::raise(*error);
        }

        advance(
            layout().at({at.aborting ? at.done - 1 : at.done + 1, Stage::cleaning, at.aborting}),
            detail::concat("transfer ", transfer.id, " is cut over"));
        if (const auto failure = open_gates(transfer.sources, state_->version))
            detail::raise(*failure);
        progress_.longest_freeze =
            std::max(progress_.longest_freeze, shared_.clock().now() - frozen_at);
        progress_.checkpoint = layout().checkpoint();
        report();
        throttle_.wait();
    }

    void set_gates(const Transfer<D>& transfer, GateMode mode) {
        for (const Node& node : transfer.sources)
            storage_.set_gate(node, epoch_, Gate{epoch_, transfer.id, mode});
    }

    template <class Use>
    void scan(const Node& node, const Selection<D>& selection, Use use) {
        std::string cursor;
        do {
            RowPage page = storage_.scan(node, epoch_, selection, cursor, options_.batch_rows);
            if (!page.rows.empty()) use(page.rows);
            cursor = std::move(page.cursor);
        } while (!cursor.empty());
    }

    void copy(const Transfer<D>& transfer, const std::vector<Row>& rows) {
        if (rows.empty()) return;
        std::uint64_t bytes = 0;
        for (const Row& row : rows) bytes += row.key.size() + (row.value ? row.value->size() : 0);
        for (const Node& node : transfer.gains) {
            throttle_.charge(bytes);
            storage_.write(node, epoch_, std::span<const Row>(rows));
            progress_.rows_copied += rows.size();
            progress_.bytes_copied += bytes;
        }
    }

    void copy_gently(const Transfer<D>& transfer, const std::vector<Row>& rows) {
        copy(transfer, rows);
        throttle_.wait();
        report();
    }

    void erase(const Node& node, const Selection<D>& selection) {
        scan(node, selection, [&](std::vector<Row>& rows) {
            for (Row& row : rows) row.value.reset();
            storage_.write(node, epoch_, std::span<const Row>(rows));
        });
    }

    [[nodiscard]] Digest digest(const Node& node, const Selection<D>& selection,
                                std::int64_t horizon) {
        if constexpr (requires { storage_.digest(node, epoch_, selection, horizon); }) {
            return storage_.digest(node, epoch_, selection, horizon);
        } else {
            Digest result;
            std::unordered_set<std::string> seen;  // a scan may repeat a row
            scan(node, selection, [&](const std::vector<Row>& rows) {
                for (const Row& row : rows) {
                    if (seen.insert(row.key).second) result.add(row, horizon);
                }
            });
            return result;
        }
    }

    void verify(const Selection<D>& selection) {
        const Transfer<D>& transfer = selection.transfer;
        if (transfer.gains.empty()) return;
        const std::int64_t horizon =
            (shared_.clock().wall() + options_.expiry_margin).time_since_epoch().count();
        const Digest expected = digest(transfer.sources.front(), selection, horizon);
        for (const Node& node : transfer.gains) {
            if (const Digest found = digest(node, selection, horizon); found != expected) {
                detail::fail(ErrorCode::verification_failed, "transfer ", transfer.id, ": node ",
                             detail::quote(shardring::node_id(node)), " has ", found.rows,
                             " rows with checksum ", detail::hex_word(found.checksum),
                             ", but its source has ", expected.rows, " with ",
                             detail::hex_word(expected.checksum),
                             "; the source is intact and serving");
            }
        }
    }

    void report() const {
        if (options_.on_progress) options_.on_progress(progress_);
    }

    SharedMap<Layout<D>> shared_;
    Storage& storage_;
    MigratorOptions options_;
    detail::Throttle throttle_;
    /// The last version that we read or published.
    std::unique_ptr<Versioned<Layout<D>>> state_;
    std::uint64_t epoch_ = 0;
    MigrationProgress progress_;
};

}  // namespace shardring
