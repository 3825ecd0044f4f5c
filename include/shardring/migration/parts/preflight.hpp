#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardring/migration/parts/comparisons.hpp"
#include "shardring/migration/parts/vetting.hpp"

namespace shardring::detail {

/// The nodes that have rows yet to lose in this direction, unless their readers are accepted.
[[nodiscard]] inline NodeIds losing_nodes(const Workplace& work, const AnyLayout& layout,
                                          const MigrationJournal& journal, bool back) {
    if (work.options.accept_false_deletes || (journal.false_deletes && !back)) return {};
    IdSet losing;
    for (std::uint32_t id = 1; id <= layout.transfers; ++id) {
        const bool in_hand = id >= journal.first_claimed && id <= journal.last_claimed;
        if (!in_hand && (id <= layout.marks.checkpoint.done) != back) continue;
        for (const std::string& node : layout.move(id, back, {}).losses) losing.insert(node);
    }
    return {losing.begin(), losing.end()};
}

/// A migration that nothing is known to stop.
struct Planned {
    AnyLayout::Ptr layout;
    MigrationJournal journal;
    std::vector<std::string> notes;
};

/// Looks for all that would stop a migration that has not begun, and measures it.
class Preflight {
public:
    Preflight(const Workplace& work, const ClusterState& base, AnyLayout::Ptr layout)
        : work_(work), base_(base), layout_(std::move(layout)) {
        for (std::uint32_t id = 1; id <= layout_->transfers; ++id) {
            Move& move = moves_.emplace_back(layout_->move(id, false, base.journal.trusted));
            if (move.sources.empty()) move = {};
            for (const std::string& gain : move.gains) {
                inflows_[gain].references.insert(move.sources.front());
                inflows_[gain].sources.insert(move.sources.begin(), move.sources.end());
            }
        }
    }

    /// Throws one error, with a line for each finding.
    [[nodiscard]] Planned run() {
        for (const std::string& node : layout_->involved) {
            const auto vet = [&] {
                Vetting(work_).vet(base_, node);
                work_.storage.secure(node, Durability::as_it_is, [] {});
            };
            if (findings_.check(node, vet)) sound_.insert(node);
        }
        Findings of_rows;
        measure(of_rows);
        Inspection inspection{Inspection::begin,
                              {sound_.begin(), sound_.end()},
                              arrivals(of_rows),
                              losing_nodes(work_, *layout_, {}, false)};
        if (layout_->copies > 1) of_rows.check([&] { check_replicas(of_rows); });
        // The storage's findings come first, since they often explain the others.
        findings_.check([&] { work_.storage.check(inspection, findings_); });
        std::vector<std::string> notes;
        of_rows.check([&] { notes = work_.prepare(*layout_, false); });
        stop_if_asked(work_.options);
        raise_unless_accepted(of_rows);
        fit_in_memory();
        return {layout_, journal_, notes};
    }

private:
    struct Inflow {
        IdSet sources;
        IdSet references;
        std::uint64_t bytes = 0;
    };

    /// An empty one for a row that does not move, or whose sources are all lost.
    [[nodiscard]] const Move& move_of(std::string_view key) const {
        static const Move none;
        const std::uint32_t id = layout_->transfer_of(key);
        return id == 0 ? none : moves_[id - 1];
    }

    void measure(Findings& findings) {
        IdSet references;
        for (const Move& move : moves_) {
            if (move.id != 0 && sound_.contains(move.sources.front()))
                references.insert(move.sources.front());
        }
        std::vector<NodeScan> scans;
        scans.reserve(references.size());
        for (const std::string& node : references)
            scans.emplace_back(work_, node, Wanted::sizes, [this, &node](std::string_view key) {
                const Move& move = move_of(key);
                return move.id != 0 && move.sources.front() == node;
            });
        take_turns(scans, [&](NodeScan& scan) {
            const auto add_page = [&] {
                for (const Row& row : scan.look()) add(scan.node, row);
            };
            if (findings.check(add_page)) return;
            unreadable_.insert(scan.node);
            scan.ended = true;
        });
        for (const auto& [node, found] : too_large_) {
            std::string names;
            for (const std::string& name : found.examples)
                names += concat(names.empty() ? "" : ", ", quote(name));
            findings.add(
                ErrorCode::limit_exceeded,
                concat("node ", quote(node), " has ", found.rows, " rows of more than ",
                       most_bytes_, " bytes, which would stall a server while they move: ", names,
                       "; split them, or raise max_row_bytes (--max-row-bytes) to the largest, ",
                       largest_row_));
        }
    }

    void add(const std::string& node, const Row& row) {
        const std::uint64_t bytes = size_of(row);
        if (most_bytes_ != 0 && bytes > most_bytes_ && row.count == 1) {
            largest_row_ = std::max(largest_row_, bytes);
            if (too_large_[node].rows++ < 10)
                too_large_[node].examples.push_back(work_.storage.name_of(row));
        }
        const Move& move = move_of(row.key);
        for (const std::string& gain : move.gains) inflows_[gain].bytes += bytes;
        journal_.total_rows += move.gains.size() * row.count;
        journal_.total_bytes += move.gains.size() * bytes;
        memory_[move.id] += (layout_->copies + move.gains.size()) * row.count * sizeof(RowMark);
    }

    /// At the targets that can be read, as their sources can.
    [[nodiscard]] std::vector<RowArrival> arrivals(Findings& findings) {
        const auto is_readable = [this](const std::string& id) {
            return sound_.contains(id) && !unreadable_.contains(id);
        };
        std::vector<RowArrival> found;
        for (const auto& entry : inflows_) {
            const std::string& target = entry.first;
            const Inflow& from = entry.second;
            if (!is_readable(target) || !std::ranges::all_of(from.sources, is_readable)) continue;
            const auto transfer_of = [this, &target](std::string_view key) {
                const Move& move = move_of(key);
                return is_among(target, move.gains) ? move.id : 0;
            };
            findings.check(
                [&] { check_leftovers(work_, target, from.sources, transfer_of, [] {}); });
            found.push_back({target,
                             {from.references.begin(), from.references.end()},
                             transfer_of,
                             from.bytes});
        }
        return found;
    }

    void check_replicas(Findings& findings) const {
        const auto is_open = [this](std::string_view key) {
            const Move& move = move_of(key);
            return move.id != 0 && !move.trusted;
        };
        for (const auto& [id, count] : find_missing_copies(work_, *layout_, sound_, is_open))
            findings.add(ErrorCode::replicas_disagree,
                         concat("node ", quote(id), " differs from another holder in ", count.rows,
                                " rows that would move, such as ", quote(count.examples.front()),
                                "; trust the good node, or mark the bad one lost"));
    }

    void raise_unless_accepted(const Findings& more) {
        Findings open;
        for (const Findings* some : {&std::as_const(findings_), &more}) {
            for (const Error& error : some->errors()) {
                journal_.one_way = journal_.one_way || error.code() == ErrorCode::one_way;
                if (const auto left = unless_accepted(work_.options, error))
                    open.add(left->code(), left->cause());
            }
        }
        open.raise_any();
    }

    void fit_in_memory() {
        std::uint64_t all = 0;
        std::uint64_t largest = 0;
        for (const auto& entry : memory_) {
            all += entry.second;
            largest = std::max(largest, entry.second);
        }
        // Slices are not quite even, and clients add rows.
        const std::uint64_t room = work_.options.max_memory / 5 * 4;
        const std::uint64_t cuts = largest / room + 1;
        if (cuts > 1)
            layout_ = layout_->replanned(
                static_cast<std::size_t>(std::min<std::uint64_t>(layout_->slices * cuts, 65536)),
                {});
        if (all > room)
            journal_.wave_limit =
                static_cast<std::uint32_t>(std::max<std::uint64_t>(room * cuts / largest, 1));
    }

    const Workplace& work_;
    const ClusterState& base_;
    AnyLayout::Ptr layout_;
    MigrationJournal journal_{.trusted = base_.journal.trusted,
                              .false_deletes = work_.options.accept_false_deletes};
    Findings findings_;
    IdSet sound_;
    IdSet unreadable_;
    /// One for each transfer.
    std::vector<Move> moves_;
    /// By the node that gains it.
    std::map<std::string, Inflow> inflows_;
    /// What verifying takes, by transfer.
    std::map<std::uint32_t, std::uint64_t> memory_;
    std::uint64_t most_bytes_ = work_.max_row_bytes();
    std::uint64_t largest_row_ = 0;
    RowCounts too_large_;
};

}  // namespace shardring::detail
