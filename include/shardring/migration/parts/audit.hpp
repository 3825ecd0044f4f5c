#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardring/migration/parts/comparisons.hpp"
#include "shardring/migration/parts/vetting.hpp"

namespace shardring::detail {

struct AuditScope {
    /// Whether the layout is the store's. Then the nodes' guards must agree with it, the rows of a
    /// running migration may lie on either side, and tenants may sign up meanwhile.
    bool in_force = false;
    /// Whether to look at what else the nodes outside the map hold.
    bool unmanaged = false;
    /// Whether to ask the storage what else is wrong among the nodes of the map.
    bool problems = false;
};

/// Compares what some shards hold with what a layout says.
class Audit {
public:
    Audit(const Workplace& work, const ClusterState& state, AuditScope scope)
        : work_(work), state_(state), layout_(*state.layout), scope_(scope) {}

    [[nodiscard]] ClusterReport run(const IdSet& nodes) {
        for (std::uint32_t id = 1; scope_.in_force && id <= layout_.transfers; ++id)
            transfers_.push_back(layout_.transfer(id));
        for (const std::string& node : nodes) reports_[node] = {node, holders_.contains(node)};
        const IdSet with_strays = count_in_place();
        for (auto& entry : reports_) {
            NodeReport& report = entry.second;
            if (with_strays.contains(report.id)) tries(report, [&] { count_strays(report); });
            if (!report.in_map && scope_.unmanaged) tries(report, [&] { find_unmanaged(report); });
        }
        if (layout_.copies > 1) find_missing();
        ClusterReport result;
        for (auto& entry : reports_) result.nodes.push_back(std::move(entry.second));
        Findings findings;
        if (scope_.problems && !holders_.empty())
            findings.check([&] {
                work_.storage.check({Inspection::verify, {holders_.begin(), holders_.end()}},
                                    findings);
            });
        for (const Error& error : findings.errors()) result.problems.emplace_back(error.cause());
        return result;
    }

private:
    static bool tries(NodeReport& report, FunctionRef<void()> step) {
        if (!report.problem.empty()) return false;
        if (const auto error = attempt(ErrorCode::io_failure, step))
            report.problem = error->cause();
        return report.problem.empty();
    }

    [[nodiscard]] bool belongs(const std::string& node, std::string_view key) const {
        const RowPlace place = layout_.place(key);
        if (!scope_.in_force || place.transfer == 0) return place.has(node);
        const Move& move = transfers_[place.transfer - 1];
        return is_among(node, move.sources) || is_among(node, move.gains);
    }

    /// Returns the nodes that have other rows too.
    IdSet count_in_place() {
        IdSet with_strays;
        std::vector<NodeScan> scans;
        for (auto& entry : reports_) {
            const std::string& node = entry.first;
            const auto vet = [&] {
                if (!Vetting(work_).is_wiped_spare(state_, node))
                    Vetting(work_).refuse_if_ahead(node);
            };
            if (scope_.in_force) tries(entry.second, [&] { on_node(node, vet); });
            scans.emplace_back(work_, node, Wanted::keys, [&](std::string_view key) {
                const bool in_place = belongs(node, key);
                if (!in_place) with_strays.insert(node);
                return in_place;
            });
        }
        take_turns(scans, [&](NodeScan& scan) {
            NodeReport& report = reports_[scan.node];
            const auto count_page = [&] {
                for (const Row& row : scan.look()) report.in_place += row.count;
            };
            if (tries(report, count_page)) return;
            holders_.erase(scan.node);
            scan.ended = true;
        });
        return with_strays;
    }

    /// A tenant has rows only once it is listed, so a layout that is read after a page tells which
    /// of its rows are those of new tenants.
    void scan_strays(const std::string& node, FunctionRef<void(const Row&)> use) {
        NodeScan scan(work_, node, Wanted::checksums,
                      [&](auto key) { return !belongs(node, key); });
        const bool may_be_new = scope_.in_force && layout_.takes_new_keys;
        while (!scan.ended) {
            const std::vector<Row> rows = scan.look();
            if (may_be_new && !rows.empty())
                newest_ = work_.layouts->read_after(newest_).value_or(newest_);
            for (const Row& row : rows) {
                if (!may_be_new || !newest_.layout->place(row.key).has(node)) use(row);
            }
        }
    }

    void count_strays(NodeReport& report) {
        scan_strays(report.id,
                    [&](const Row& row) { count_row(report.misplaced, row, work_.storage); });
        const auto strays = [&](Emit emit) {
            scan_strays(report.id,
                        [&](const Row& row) { emit(mark_of(row).likeness(), report.id, row); });
        };
        const auto served = [&](Emit emit) {
            for (const std::string& holder : holders_)
                emit_rows(
                    work_, holder, [&](auto key) { return layout_.place(key).has(holder); }, emit);
        };
        compare_feeds(work_.options.max_memory, strays, served,
                      [&](const std::string& /*node*/, const Row& row) {
                          count_row(report.only_here, row, work_.storage);
                      });
    }

    void find_unmanaged(NodeReport& report) const {
        std::set<std::string> places;
        const auto read = [&](const std::string& from, bool all, Emit emit) {
            const UnmanagedVisitor visitor{
                [&](const std::string& place) { return all || places.contains(place); },
                [&](const std::string& place, std::string_view content) {
                    if (all) places.insert(place);
                    emit(Xxh3{Xxh3{}(place)}(content), place, Row{});
                }};
            on_node(from, [&] { work_.storage.scan_unmanaged(from, visitor); });
        };
        compare_feeds(
            work_.options.max_memory, [&](Emit emit) { read(report.id, true, emit); },
            [&](Emit emit) {
                for (const std::string& holder : holders_) read(holder, false, emit);
            },
            [&](const std::string& place, const Row& /*row*/) { ++report.unmanaged[place]; });
    }

    void find_missing() {
        RowCounts missing;
        const auto error = attempt(ErrorCode::io_failure, [&] {
            missing = find_missing_copies(work_, layout_, holders_, [this](std::string_view key) {
                return transfers_.empty() || layout_.transfer_of(key) == 0;
            });
        });
        for (auto& [id, report] : reports_) {
            report.missing = missing[id];
            if (error && report.in_map && report.problem.empty()) report.problem = error->cause();
        }
    }

    const Workplace& work_;
    const ClusterState& state_;
    const AnyLayout& layout_;
    AuditScope scope_;
    std::vector<Move> transfers_;
    LayoutVersion newest_ = state_;
    /// The nodes of the map that are not known to be unreadable.
    IdSet holders_ = layout_.live_nodes();
    std::map<std::string, NodeReport> reports_;
};

/// Of the store's layout, its nodes and the `others`.
[[nodiscard]] inline ClusterReport verify_cluster(const Workplace& work, const NodeIds& others,
                                                  bool with_unmanaged) {
    const ClusterState state = work.read();
    ClusterReport report =
        Audit(work, state, {true, with_unmanaged, true}).run(state.layout->live_nodes(others));
    if (!report.ok() &&
        work.layouts->read().layout->at({})->fingerprint() != state.layout->at({})->fingerprint())
        fail(ErrorCode::version_conflict,
             "the layout changed while the shards were being read; verify again");
    return report;
}

/// A layout must not hide rows that the nodes hold. `cure` says what to do about that.
inline void find_hidden_rows(const Workplace& work, const AnyLayout::Ptr& layout,
                             const IdSet& nodes, std::string_view cure, Findings& findings) {
    const ClusterState state{{0, layout}};
    const ClusterReport report = Audit(work, state, {}).run(nodes);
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
