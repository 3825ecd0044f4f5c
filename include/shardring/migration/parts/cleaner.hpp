#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <deque>
#include <iterator>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "shardring/migration/parts/carried.hpp"
#include "shardring/migration/parts/wave.hpp"

namespace shardring::detail {

/// After a cutover, deletes from the old holders what is safe on the new ones, and nothing else.
class Cleaner {
public:
    Cleaner(Takeover& run, const Wave& wave)
        : run_(run),
          wave_(wave),
          receipt_(*run.record.journal.receipt),
          // After an abort the wave runs the other way, so the old holders are its gains.
          turned_(run.record.checkpoint().stage == Stage::copying) {}

    /// `known` is what this process carried over. After a `resume`, that is nothing.
    void run(std::map<std::string, Carried> known) {
        if (old_holders().empty()) return;
        if (!receipt_.refill.empty()) refill();
        // The migrator that cut over may have died before it said so.
        if (const auto error = known.empty()
                                   ? run_.open_gates(nodes_in(old_holders()), run_.min_version,
                                                     GateOpening::cut_over)
                                   : std::nullopt)
            raise(*error);
        run_.begin_step(MigrationStep::saving);
        for (const auto& holder : new_holders()) {
            run_.secure(holder.first, Durability::saved, run_.work.options.max_wait);
            run_.calls.check(holder.first);
        }
        run_.begin_stage(Stage::cleaning);
        std::uint64_t rows = 0;
        for (const auto& entry : known) rows += entry.second.table.size();
        run_.begin_step(MigrationStep::cleaning, {0, rows});
        for (const auto& [node, ids] : old_holders()) {
            Carried carried = known.contains(node) ? std::move(known[node]) : recover(node, ids);
            if (!known.contains(node))
                run_.progress.activity.step_rows.total += carried.table.size();
            carried.count_unseen();
            clean(node, ids, carried);
            run_.undeleted[node] += carried.unseen();
        }
    }

private:
    [[nodiscard]] const Wave::Roles& old_holders() const {
        return turned_ ? wave_.gains : wave_.losses;
    }
    [[nodiscard]] const Wave::Roles& new_holders() const {
        return turned_ ? wave_.losses : wave_.gains;
    }

    /// Finds again what a node may delete: all that it has if a recorded digest says so, and else
    /// what a serving node has too.
    [[nodiscard]] Carried recover(const std::string& node, const TransferIds& ids) {
        Carried carried;
        wave_.scan({{node, ids}}, Wanted::checksums, [&](const auto& /*node*/, auto& rows) {
            for (const Row& row : rows) carried.table.add(mark_of(row));
        });
        carried.settle(receipt_.horizon, receipt_.timed);
        const auto recorded = receipt_.digests.find(node);
        const auto is_recorded = [&](std::uint64_t RowDigest::*sum) {
            return recorded != receipt_.digests.end() &&
                   std::ranges::count(recorded->second, carried.digest().*sum, sum) > 0;
        };
        const bool lasting = is_recorded(&RowDigest::lasting);
        const bool expiring = is_recorded(&RowDigest::expiring);
        // No digest can match once one of its rows has expired. The others then count as unchanged,
        // unless they would outlive all that were carried over.
        const bool outdated =
            receipt_.first_expiry <= horizon_of(run_.work.clock, run_.work.options);
        const auto is_carried = [&](const RowMark& mark) {
            if (mark.expires == 0) return lasting;
            return mark.expires <= receipt_.last_expiry &&
                   (expiring || outdated || mark.expires_by(receipt_.horizon));
        };
        if (std::all_of(carried.table.begin(), carried.table.end(), is_carried)) return carried;
        return with_rows_served(std::move(carried), ids, is_carried);
    }

    /// Keeps the rows that the receipt vouches for, or that a serving node has.
    [[nodiscard]] Carried with_rows_served(Carried found, const TransferIds& ids,
                                           FunctionRef<bool(const RowMark&)> is_carried) {
        Wave::Roles serving;
        for (const std::uint32_t id : ids) {
            const Move& move = wave_.moves()[id - wave_.first()];
            const NodeIds& targets = move.gains.empty() ? move.targets : move.gains;
            serving[(turned_ ? move.sources : targets).front()].push_back(id);
        }
        Carried safe;
        const auto keep = [&safe](RowMark& mark) {
            safe.table.add(mark);
            mark.content = RowMark::absent;
        };
        wave_.scan(serving, Wanted::checksums, [&](const auto& /*node*/, auto& rows) {
            for (const Row& row : rows) {
                const RowMark theirs = mark_of(row);
                RowMark* ours = found.table.find(theirs.key);
                // Clients set each holder's expiry separately.
                if (ours != nullptr && ours->likeness() == theirs.likeness() &&
                    std::chrono::seconds(std::abs(std::int64_t{ours->expires} - theirs.expires)) <=
                        run_.work.options.expiry_margin)
                    keep(*ours);
            }
        });
        for (const RowMark& mark : found.table) {
            if (mark.content != RowMark::absent && is_carried(mark)) safe.table.add(mark);
        }
        safe.settle(receipt_.horizon, receipt_.timed);
        return safe;
    }

    /// Before it deletes some batches, it records the digest that will be left after each, so that
    /// a successor knows the rest for what it is wherever we stop.
    void clean(const std::string& node, const TransferIds& ids, Carried& carried) {
        // Deques fit in the small gaps that the marks of the targets have left.
        std::vector<std::deque<Row>> batches;
        std::vector<RowDigest> digests{carried.digest()};
        std::uint64_t bytes = 0;
        const auto flush = [&] {
            if (batches.empty()) return;
            receipt_.deleting = true;
            receipt_.digests[node] = std::exchange(digests, {carried.digest()});
            run_.publish(concat("cleaning ", wave_.name()));
            for (std::deque<Row>& batch : std::exchange(batches, {})) {
                for (const auto& holder : new_holders()) run_.calls.check(holder.first);
                wave_.erase(node, std::vector<Row>(std::make_move_iterator(batch.begin()),
                                                   std::make_move_iterator(batch.end())));
                run_.pause();
            }
            bytes = 0;
        };
        const auto gather = [&](const std::string& /*node*/, std::vector<Row>& rows) {
            std::erase_if(rows, [&](const Row& row) { return !carried.take(mark_of(row)); });
            if (rows.empty()) return;
            strip_to_checksums(rows);
            bytes += rows.size() * sizeof(Row);
            for (const Row& row : rows)
                bytes += row.key.size() + row.checksum.size() + row.hint.size();
            batches.emplace_back(std::make_move_iterator(rows.begin()),
                                 std::make_move_iterator(rows.end()));
            digests.push_back(carried.digest());
            if (batches.size() == 256 || bytes >= run_.work.options.batch_bytes) flush();
        };
        wave_.scan({{node, ids}}, Wanted::checksums, gather, Order::for_deleting);
        flush();
        receipt_.digests[node] = {carried.digest()};
    }

    /// Copies the old holders' rows once more to new ones that lost them, behind a closed gate.
    void refill() {
        for (const std::string& target : receipt_.refill) {
            const auto gained = new_holders().find(target);
            if (gained == new_holders().end()) continue;
            for (const GateMode mode : {GateMode::frozen, GateMode::closed})
                run_.set_gate_patiently(target, wave_.gate(mode));
            const auto error = attempt(ErrorCode::io_failure, [&] {
                for (const auto& [source, ids] : old_holders()) {
                    TransferIds shared;
                    std::ranges::set_intersection(ids, gained->second, std::back_inserter(shared));
                    if (shared.empty()) continue;
                    wave_.scan({{source, shared}}, Wanted::values,
                               [&](const auto& /*node*/, auto& rows) {
                                   wave_.write(target, rows);
                                   run_.progress.rows_copied += rows.size();
                                   run_.progress.bytes_copied += size_of(rows);
                               });
                }
                run_.renew_epoch(concat("refilled ", wave_.name()));
            });
            const auto open_error = run_.open_gates({target}, run_.min_version);
            if (error || open_error) raise(error ? *error : *open_error);
        }
        receipt_.refill.clear();
        run_.publish(concat("cleaning ", wave_.name()));
    }

    Takeover& run_;
    const Wave& wave_;
    Receipt& receipt_;
    bool turned_;
};

}  // namespace shardring::detail
