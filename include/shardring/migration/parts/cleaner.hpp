#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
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
    Cleaner(RunContext& run, const Wave& wave)
        : run_(run),
          wave_(wave),
          receipt_(*run.record.journal.receipt),
          // After an abort the wave runs the other way, so the old holders are its gains.
          turned_(run.record.checkpoint().stage == Stage::copying) {}

    /// `known` is what this process carried over. After a `resume`, that is nothing.
    void run(std::map<std::string, Carried> known) {
        if (old_holders().empty()) return;
        if (!receipt_.refill.empty()) refill();
        for (const auto& holder : new_holders()) {
            run_.secure(holder.first, Durability::saved, run_.options.max_wait);
            run_.shards.check(holder.first);
        }
        for (const auto& [node, ids] : old_holders()) {
            Carried carried = known.contains(node) ? std::move(known[node]) : recover(node, ids);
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
        carried.settle(receipt_.horizon);
        const auto recorded = receipt_.digests.find(node);
        const auto is_recorded = [&](std::uint64_t RowDigest::*sum) {
            return recorded != receipt_.digests.end() &&
                   std::ranges::count(recorded->second, carried.digest().*sum, sum) > 0;
        };
        const bool lasting = is_recorded(&RowDigest::lasting);
        const bool expiring = is_recorded(&RowDigest::expiring);
        // No digest can match once one of its rows has expired. The others then count as unchanged,
        // unless they would outlive all that were carried over.
        const bool outdated = receipt_.first_expiry <= horizon_of(run_.clock, run_.options);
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
            serving[turned_ ? move.sources.front() : move.first_target()].push_back(id);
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
                if (ours != nullptr && ours->content == theirs.content) keep(*ours);
            }
        });
        for (const RowMark& mark : found.table) {
            if (mark.content != RowMark::absent && is_carried(mark)) safe.table.add(mark);
        }
        safe.settle(receipt_.horizon);
        return safe;
    }

    /// Before it deletes some batches, it records the digest that will be left after each, so that
    /// a successor knows the rest for what it is wherever we stop.
    void clean(const std::string& node, const TransferIds& ids, Carried& carried) {
        std::vector<std::vector<Row>> batches;
        std::vector<RowDigest> digests{carried.digest()};
        std::uint64_t bytes = 0;
        const auto flush = [&] {
            if (batches.empty()) return;
            receipt_.deleting = true;
            receipt_.digests[node] = std::exchange(digests, {carried.digest()});
            run_.publish(run_.record.checkpoint(), concat("cleaning ", wave_.name()));
            for (const std::vector<Row>& batch : std::exchange(batches, {})) {
                for (const auto& holder : new_holders()) run_.shards.check(holder.first);
                wave_.write(node, batch);
                run_.pause();
            }
            bytes = 0;
        };
        const auto gather = [&](const std::string& /*node*/, std::vector<Row>& rows) {
            std::erase_if(rows, [&](const Row& row) { return !carried.take(mark_of(row)); });
            if (rows.empty()) return;
            for (Row& row : rows) {
                row.checksum = *std::exchange(row.value, std::nullopt);
                bytes += sizeof(Row) + row.key.size() + row.checksum.size();
            }
            batches.push_back(std::move(rows));
            digests.push_back(carried.digest());
            if (batches.size() == 256 || bytes >= 2 * run_.options.batch_bytes) flush();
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
        run_.publish(run_.record.checkpoint(), concat("cleaning ", wave_.name()));
    }

    RunContext& run_;
    const Wave& wave_;
    Receipt& receipt_;
    bool turned_;
};

}  // namespace shardring::detail
