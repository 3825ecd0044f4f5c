#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "shardring/migration/parts/viewer.hpp"
#include "shardring/migration/report.hpp"

namespace shardring::detail {

/// How large a migration is, and whether it can be undone.
struct Estimate {
    std::uint64_t rows = 0;
    std::uint64_t bytes = 0;
    /// The memory that verifying takes, for all transfers and for the largest.
    std::uint64_t memory = 0;
    std::uint64_t largest_memory = 0;
    bool one_way = false;
};

/// Looks for all that would stop a migration that has not begun. The viewer has its layout.
template <HasNodes D, MigrationStorage<D> Storage>
class Preflight {
    using View = Viewer<D, Storage>;
    using Node = typename D::node_type;
    using Nodes = typename View::Nodes;

public:
    Preflight(const View& viewer, const std::vector<std::string>& trusted, Findings& findings)
        : viewer_(viewer), plan_(*viewer.layout().plan()), findings_(findings) {
        for (const Transfer<D>& transfer : plan_.transfers()) {
            Move& move = moves_.emplace_back(move_of(transfer, viewer.layout(), false, trusted));
            if (move.sources.empty()) move = {};
            sources_.insert(move.sources.begin(), move.sources.end());
            for (const std::string& gain : move.gains) feeders_[gain].insert(move.sources.front());
        }
    }

    /// `nodes` are those involved that can be read.
    Estimate run(const Nodes& nodes) {
        nodes_ = nodes;
        if constexpr (ChecksNodes<Storage, D>) {
            std::vector<Node> list;
            for (const auto& entry : nodes) list.push_back(entry.second);
            findings_.check([&] { viewer_.storage().check_nodes(std::span<const Node>(list)); });
        }
        for (const auto& entry : nodes) {
            findings_.check(entry.first, [&] { check_durability(entry.first); });
            if (sources_.contains(entry.first) && !findings_.check([&] { count(entry.first); }))
                nodes_.erase(entry.first);
        }
        for (const auto& entry : feeders_) {
            const auto is_readable = [this](const std::string& id) { return nodes_.contains(id); };
            if (!is_readable(entry.first) || !std::ranges::all_of(entry.second, is_readable))
                continue;
            findings_.check([&] { check_leftovers(entry.first); });
            findings_.check(entry.first, [&] { check_target(entry.first); });
            findings_.check(entry.first, [&] { check_way_back(entry.first); });
        }
        if (viewer_.layout().replication().copies > 1)
            findings_.check([this] { check_replicas(); });
        return estimate_;
    }

private:
    template <std::predicate<const Move&> Test>
    [[nodiscard]] typename View::Test moving(Test test) const {
        return [this, test](PlacementView<Node> at) {
            return at.transfer != 0 && !moves_[at.transfer - 1].sources.empty() &&
                   test(moves_[at.transfer - 1]);
        };
    }

    [[nodiscard]] typename View::Test gained_by(const std::string& id) const {
        return moving([&id](const Move& move) { return std::ranges::count(move.gains, id) > 0; });
    }

    void check_durability([[maybe_unused]] const std::string& id) const {
        if constexpr (Secures<Storage, D>) {
            static_cast<void>(viewer_.storage().incarnation(nodes_.at(id)));
            unless_excused(viewer_.options(), [&] {
                viewer_.storage().check_secure(nodes_.at(id), feeders_.contains(id)
                                                                  ? Durability::saved
                                                                  : Durability::replicated);
            });
        }
    }

    void count(const std::string& id) {
        // Without routing keys, all rows of a node count as those of one transfer.
        std::map<std::uint32_t, std::uint64_t> memory;
        const std::uint64_t asked = viewer_.options().max_row_bytes;
        const std::uint64_t most = asked != 0 ? asked : capacity_of<Storage>().row_bytes;
        RowCount too_large;
        std::uint64_t largest = 0;
        const auto add = [&](const Row& row) {
            const std::uint64_t bytes = size_of(row);
            largest = std::max(largest, bytes);
            if (most != 0 && bytes > most && too_large.rows++ < 10)
                too_large.examples.push_back(viewer_.name_of(row));
            std::uint32_t transfer = 0;
            std::size_t gains = 1;
            if constexpr (GivesRoutingKeys<Storage, D>) {
                transfer = plan_.transfer_of(viewer_.storage().routing_key(row));
                gains = moves_[transfer - 1].gains.size();
                for (const std::string& gain : moves_[transfer - 1].gains) arriving_[gain] += bytes;
            }
            estimate_.rows += gains;
            estimate_.bytes += gains * bytes;
            memory[transfer] += (viewer_.layout().replication().copies + gains) * sizeof(RowMark);
        };
        viewer_.scan(nodes_.at(id), Wanted::sizes,
                     moving([&id](const Move& move) { return move.sources.front() == id; }), add);
        if (too_large.rows > 0) refuse_large_rows(id, too_large, most, largest);
        for (const auto& entry : memory) {
            estimate_.memory += entry.second;
            estimate_.largest_memory = std::max(estimate_.largest_memory, entry.second);
        }
    }

    void refuse_large_rows(const std::string& id, const RowCount& found, std::uint64_t most,
                           std::uint64_t largest) {
        std::string names;
        for (const std::string& name : found.examples)
            names += concat(names.empty() ? "" : ", ", quote(name));
        findings_.add(
            ErrorCode::limit_exceeded,
            concat("node ", quote(id), " has ", found.rows, " rows of more than ", most,
                   " bytes, which would stall a server while they move: ", names,
                   "; split them, or raise max_row_bytes (--max-row-bytes) to the largest, ",
                   largest));
    }

    void check_way_back([[maybe_unused]] const std::string& id) {
        if constexpr (ChecksWayBack<Storage, D>) {
            for (const std::string& source : feeders_.at(id)) {
                const auto why =
                    viewer_.storage().why_no_way_back(nodes_.at(source), nodes_.at(id));
                estimate_.one_way = estimate_.one_way || why;
                if (why && !viewer_.options().accept_one_way)
                    findings_.add(ErrorCode::one_way,
                                  concat("this move could not be undone, since ", *why,
                                         "; set accept_one_way (--accept-one-way) to go ahead"));
            }
        }
    }

    void check_leftovers(const std::string& id) const {
        if (viewer_.options().clear_leftovers) return;
        const auto rows_on = [&](const std::string& node, Emit emit) {
            viewer_.scan(nodes_.at(node), Wanted::checksums, gained_by(id),
                         [&](const Row& row) { emit(mark_of(row).key_and_content(), node, row); });
        };
        RowCount found;
        compare_feeds(
            viewer_.options().max_memory, [&](Emit emit) { rows_on(id, emit); },
            [&](Emit emit) {
                for (const std::string& source : sources_) {
                    if (source != id && nodes_.contains(source)) rows_on(source, emit);
                }
            },
            Report::unmatched,
            [&](std::uint64_t /*hash*/, const std::string& /*node*/, const Row& row) {
                if (found.rows++ == 0) found.examples.push_back(viewer_.name_of(row));
            });
        if (found.rows > 0) refuse_leftovers(id, found.rows, found.examples.front());
    }

    void check_target([[maybe_unused]] const std::string& id) {
        if constexpr (ChecksTargets<Storage, D>) {
            std::vector<Node> sources;
            for (const std::string& source : feeders_.at(id)) sources.push_back(nodes_.at(source));
            viewer_.storage().check_target(nodes_.at(id), std::span<const Node>(sources),
                                           viewer_.select(gained_by(id), Wanted::keys),
                                           arriving_[id]);
        }
    }

    void check_replicas() {
        std::map<std::string, RowCount> found;
        viewer_.find_missing_copies(
            nodes_, moving([](const Move& move) { return !move.trusted; }),
            [&](std::uint64_t /*hash*/, const std::string& id, const Row& row) {
                if (found[id].rows++ == 0) found[id].examples.push_back(viewer_.name_of(row));
            });
        for (const auto& [id, count] : found)
            findings_.add(ErrorCode::replicas_disagree,
                          concat("node ", quote(id), " differs from another holder in ", count.rows,
                                 " rows that would move, such as ", quote(count.examples.front()),
                                 "; trust the good node, or mark the bad one lost"));
    }

    const View& viewer_;
    const MigrationPlan<D>& plan_;
    Findings& findings_;
    Nodes nodes_;
    /// One for each transfer. It is empty where all sources are lost.
    std::vector<Move> moves_;
    std::set<std::string> sources_;
    /// For each node that gains rows: the nodes that they are copied from, and their bytes.
    std::map<std::string, std::set<std::string>> feeders_;
    std::map<std::string, std::uint64_t> arriving_;
    Estimate estimate_;
};

}  // namespace shardring::detail
