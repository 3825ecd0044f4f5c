#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "shardring/migration/parts/viewer.hpp"
#include "shardring/migration/report.hpp"

namespace shardring::detail {

struct AuditScope {
    /// Whether the rows of a running migration may lie on either side of their transfer.
    bool either_side = false;
    /// Whether to look at what else the nodes outside the map hold.
    bool unmanaged = false;
    /// Whether to ask the storage what else is wrong among the nodes of the map.
    bool problems = false;
    /// Whether a row that looks misplaced on this node was listed there after the layout was read.
    /// A layout that is read at the first row of a page is new enough for the whole page.
    std::function<bool(const std::string& node, const Row&, bool starts_page)> is_new{};
};

/// Compares what some shards hold with what a layout says.
template <HasNodes D, MigrationStorage<D> Storage>
class Audit {
    using View = Viewer<D, Storage>;
    using Node = typename D::node_type;
    using Nodes = typename View::Nodes;

public:
    Audit(const View& viewer, AuditScope scope)
        : viewer_(viewer), scope_(std::move(scope)), holders_(viewer.layout().all_nodes()) {
        for (const std::string& id : viewer.layout().lost()) holders_.erase(id);
    }

    /// `vet` throws for a node whose rows would mislead.
    [[nodiscard]] ClusterReport run(const Nodes& nodes, FunctionRef<void(const Node&)> vet) {
        for (const auto& entry : nodes) {
            if (viewer_.layout().is_lost(entry.first)) continue;
            reports_[entry.first] = {entry.first, holders_.contains(entry.first)};
            if (!tries(entry.first, [&] {
                    vet(entry.second);
                    count(entry.second);
                }))
                holders_.erase(entry.first);
        }
        for (auto& entry : reports_) {
            const Node& node = nodes.at(entry.first);
            NodeReport& report = entry.second;
            if (report.misplaced.rows > 0)
                tries(entry.first, [&] { find_only_here(node, report); });
            if (!report.in_map && scope_.unmanaged)
                tries(entry.first, [&] { find_unmanaged(node, report); });
        }
        if (viewer_.layout().replication().copies > 1) find_missing();
        ClusterReport result{.problems = find_problems()};
        for (auto& entry : reports_) result.nodes.push_back(std::move(entry.second));
        return result;
    }

private:
    template <std::invocable Step>
    bool tries(const std::string& id, const Step& step) {
        std::string& problem = reports_[id].problem;
        if (!problem.empty()) return false;
        const auto error = attempt(ErrorCode::io_failure, step);
        if (error) problem = error->cause();
        return !error;
    }

    [[nodiscard]] bool is_moving(PlacementView<Node> at) const {
        return scope_.either_side && at.transfer != 0;
    }

    [[nodiscard]] bool belongs(const Node& node, PlacementView<Node> at) const {
        if (!is_moving(at)) return View::holds(node, at);
        const Transfer<D>& transfer = viewer_.layout().plan()->transfers()[at.transfer - 1];
        const auto is_it = [&node](const Node& other) { return same_id(other, node); };
        return std::ranges::any_of(transfer.sources, is_it) ||
               std::ranges::any_of(transfer.gains, is_it);
    }

    void scan_strays(const Node& node, FunctionRef<void(const Row&)> use) const {
        const auto strays = [&](PlacementView<Node> at) { return !belongs(node, at); };
        typename View::Pass pass(viewer_, node, Wanted::checksums, strays);
        for (bool more = true; more;) {
            bool starts_page = true;
            more = pass.next_page([&](const Row& row) {
                if (!scope_.is_new || !scope_.is_new(shardring::node_id(node), row,
                                                     std::exchange(starts_page, false)))
                    use(row);
            });
        }
    }

    void add(RowCount& count, const Row& row) const {
        if (count.rows++ < 3) count.examples.push_back(viewer_.name_of(row));
    }

    void count(const Node& node) {
        NodeReport& report = reports_[shardring::node_id(node)];
        bool has_strays = false;
        const auto is_in_place = [&](PlacementView<Node> at) {
            const bool in_place = belongs(node, at);
            has_strays = has_strays || !in_place;
            return in_place;
        };
        viewer_.scan(node, Wanted::keys, is_in_place, [&](const Row&) { ++report.in_place; });
        if (has_strays) scan_strays(node, [&](const Row& row) { add(report.misplaced, row); });
    }

    void find_only_here(const Node& node, NodeReport& report) const {
        const auto strays = [&](Emit emit) {
            scan_strays(node, [&](const Row& row) {
                emit(mark_of(row).key_and_content(), report.id, row);
            });
        };
        const auto served = [&](Emit emit) {
            for (const auto& holder : holders_) {
                viewer_.scan(
                    holder.second, Wanted::checksums,
                    [&](PlacementView<Node> at) { return View::holds(holder.second, at); },
                    [&](const Row& row) {
                        emit(mark_of(row).key_and_content(), holder.first, row);
                    });
            }
        };
        compare_feeds(viewer_.options().max_memory, strays, served, Report::unmatched,
                      [&](std::uint64_t /*hash*/, const std::string& /*node*/, const Row& row) {
                          add(report.only_here, row);
                      });
    }

    void find_unmanaged([[maybe_unused]] const Node& node,
                        [[maybe_unused]] NodeReport& report) const {
        if constexpr (ScansUnmanaged<Storage, D>) {
            std::set<std::string> places;
            const auto read = [&](const Node& from, bool all, Emit emit) {
                const UnmanagedVisitor visitor{
                    [&](const std::string& place) { return all || places.contains(place); },
                    [&](const std::string& place, std::string_view content) {
                        if (all) places.insert(place);
                        emit(Xxh3{Xxh3{}(place)}(content), place, Row{});
                    }};
                on_node(shardring::node_id(from),
                        [&] { viewer_.storage().scan_unmanaged(from, visitor); });
            };
            compare_feeds(
                viewer_.options().max_memory, [&](Emit emit) { read(node, true, emit); },
                [&](Emit emit) {
                    for (const auto& holder : holders_) read(holder.second, false, emit);
                },
                Report::unmatched,
                [&](std::uint64_t /*hash*/, const std::string& place, const Row& /*row*/) {
                    ++report.unmanaged[place];
                });
        }
    }

    [[nodiscard]] std::vector<std::string> find_problems() const {
        std::vector<std::string> found;
        if constexpr (FindsProblems<Storage, D>) {
            if (!scope_.problems || holders_.empty()) return found;
            std::vector<Node> nodes;
            nodes.reserve(holders_.size());
            for (const auto& entry : holders_) nodes.push_back(entry.second);
            if (const auto error = attempt(ErrorCode::io_failure, [&] {
                    found = viewer_.storage().problems(std::span<const Node>(nodes));
                }))
                found.emplace_back(error->cause());
        }
        return found;
    }

    void find_missing() {
        const auto error = attempt(ErrorCode::io_failure, [this] {
            viewer_.find_missing_copies(
                holders_, [this](PlacementView<Node> at) { return !is_moving(at); },
                [this](std::uint64_t /*hash*/, const std::string& id, const Row& row) {
                    if (reports_.contains(id)) add(reports_[id].missing, row);
                });
        });
        for (auto& entry : reports_) {
            if (error && entry.second.in_map) tries(entry.first, [&] { raise(*error); });
        }
    }

    const View& viewer_;
    AuditScope scope_;
    /// The nodes of the map that are not known to be unreadable.
    Nodes holders_;
    std::map<std::string, NodeReport> reports_;
};

/// A layout must not hide rows that the shards hold. `cure` says what to do about that.
inline void refuse_hidden_rows(const ClusterReport& report, std::string_view cure,
                               Findings& findings) {
    for (const NodeReport& node : report.nodes) {
        if (!node.problem.empty() && node.in_map) findings.add(ErrorCode::io_failure, node.problem);
        if (node.only_here.rows > 0)
            findings.add(ErrorCode::misplaced_rows,
                         concat("node ", quote(node.id), " holds ", node.only_here.rows,
                                " rows that this map looks for elsewhere, such as ",
                                quote(node.only_here.examples.front()), "; ", cure));
        if (node.missing.rows > 0)
            findings.add(ErrorCode::misplaced_rows,
                         concat("node ", quote(node.id), " lacks ", node.missing.rows,
                                " copies that this map looks for on it, such as ",
                                quote(node.missing.examples.front()), "; ", cure));
    }
}

}  // namespace shardring::detail
