#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "shardring/migration/parts/audit.hpp"

// Deleting the rows that a layout places elsewhere. `Migrator` has the contract of each call.
namespace shardring::detail {

inline void refuse_unless_settled(const AnyLayout& layout) {
    if (layout.migrating)
        fail(ErrorCode::migration_running, "a migration is running; finish or abort it first");
    if (!layout.marks.lost.empty())
        fail(ErrorCode::node_lost,
             "other nodes may have the last copies of a lost node's rows; migrate first");
}

/// A migration that begins meanwhile fences this out.
inline void erase_strays(const Workplace& work, const LayoutVersion& held,
                         const std::string& node) {
    LayoutVersion newest = held;
    const auto is_stray = [&](std::string_view key) {
        return !newest.layout->place(key).has(node);
    };
    for (NodeScan scan(work, node, Wanted::checksums, is_stray, Order::for_deleting);
         !scan.ended;) {
        std::vector<Row> rows = scan.look();
        if (!rows.empty()) newest = work.layouts->read_after(newest).value_or(newest);
        std::erase_if(rows, [&](const Row& row) { return !is_stray(row.key); });  // of a new tenant
        strip_to_checksums(rows);
        if (!rows.empty()) on_node(node, [&] { work.storage.erase({node, held.version}, rows); });
    }
    NodeScan(work, node, Wanted::checksums, is_stray).for_each([&](const Row& row) {
        fail(ErrorCode::misplaced_rows, "node ", quote(node), " still has ",
             quote(work.storage.name_of(row)),
             ", since something has just written it, or a row that stays refers to it");
    });
}

inline std::uint64_t clear_misplaced(const Workplace& work, const std::string& node,
                                     DataLoss loss) {
    const ClusterState state = work.read();
    refuse_unless_settled(*state.layout);
    const NodeReport found = Audit(work, state, {.in_force = true}).run({node}).nodes.at(0);
    if (!found.problem.empty()) fail(ErrorCode::io_failure, found.problem);
    if (found.only_here.rows > 0 && loss == DataLoss::refuse)
        fail(ErrorCode::misplaced_rows, "node ", quote(node), " has ", found.only_here.rows,
             " rows that their holders lack or have otherwise, such as ",
             quote(found.only_here.examples.front()),
             "; save what you need, and accept the loss explicitly");
    erase_strays(work, state, node);
    return found.misplaced.rows;
}

inline void keep_one_copy(const Workplace& work, DataLoss loss) {
    const auto published =
        work.publish("one copy", [&](const LayoutVersion& base, Json& /*details*/) {
            refuse_unless_settled(*base.layout);
            AnyLayout::Ptr single = base.layout->idle(false, true);
            const ClusterState state = work.state_of(base);
            Findings findings;
            for (const std::string& node : single->live_nodes())
                findings.check([&] { Vetting(work).vet(state, node); });
            findings.raise_any();
            if (loss == DataLoss::refuse)
                find_hidden_rows(
                    work, single, single->live_nodes(),
                    "their first holder lacks them or has them otherwise, so save what you "
                    "need, and accept the loss explicitly",
                    findings);
            findings.raise_any();
            return single;
        });
    const IdSet nodes = published.layout->live_nodes();
    Vetting(work).fence(published, nodes);
    for (const std::string& node : nodes) erase_strays(work, published, node);
}

}  // namespace shardring::detail
