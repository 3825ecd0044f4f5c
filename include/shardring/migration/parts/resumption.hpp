#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "shardring/migration/bad_report.hpp"
#include "shardring/migration/parts/audit.hpp"
#include "shardring/migration/parts/preflight.hpp"
#include "shardring/migration/parts/wave_scheduler.hpp"

// `resume` and `abort`: the checks before a takeover, and the report after the last.
namespace shardring::detail {

/// Before anything is published or deleted: the shards are ours, and no further than the store.
/// Whatever else is wrong with one, the run finds, once it has opened the others' gates.
inline void claim_shards(const Workplace& work, const ClusterState& state) {
    const Vetting vetting(work);
    NodeIds answering;
    for (const std::string& node : state.layout->involved) {
        const auto error = attempt(ErrorCode::io_failure, [&] {
            if (vetting.was_wiped(state, node)) return;
            vetting.refuse_if_ahead(node);
            answering.push_back(node);
        });
        if (error && (error->code() == ErrorCode::store_damaged ||
                      error->code() == ErrorCode::wrong_cluster))
            raise(*error);
    }
    AnyLayout::Ptr layout = state.layout;
    if (layout->marks.cluster.empty())
        layout =
            work.publish("the cluster gets its id",
                         [](const LayoutVersion& base, Json& /*details*/) { return base.layout; })
                .layout;
    for (const std::string& node : answering) {
        if (vetting.has_guard(node)) vetting.join(*layout, node);
    }
}

/// Returns the `NodeReport::undeleted` of each node.
inline std::map<std::string, std::uint64_t> run_to_the_end(const Workplace& work,
                                                           const ClusterState& found, bool abort,
                                                           MigrationProgress& progress) {
    claim_shards(work, found);
    const bool back = abort || found.layout->marks.checkpoint.aborting;
    const auto refusal = attempt(ErrorCode::io_failure, [&] {
        Findings readers;
        work.storage.check({.occasion = Inspection::resume,
                            .losing = losing_nodes(work, *found.layout, found.journal, back)},
                           readers);
        readers.raise_any();
    });
    // A refused abort takes over only to open the gates, and so keeps the direction if it can.
    if (refusal && refusal->code() == ErrorCode::unsupported && found.layout->marks.lost.empty())
        abort = false;
    std::map<std::string, std::uint64_t> undeleted;
    for (LayoutRecord record(work); record.take_over(abort);) {
        progress.transfers = record.layout().transfers;
        Takeover run(work, record, progress);
        const auto error =
            attempt(ErrorCode::io_failure, [&] { WaveScheduler(run).to_the_end(refusal); });
        for (const auto& [node, rows] : run.undeleted) undeleted[node] += rows;
        if (!error) break;
        if (error->code() == ErrorCode::fenced && record.was_interrupted()) continue;
        run.note_failure(error->cause(), true);
        raise(*error);
    }
    return undeleted;
}

inline MigrationProgress resume_migration(const Workplace& work, bool abort, NodeIds others) {
    const ClusterState found = work.read();
    std::map<std::string, std::uint64_t> undeleted;
    MigrationProgress progress;
    std::string preface = "no migration is running, but ";
    if (found.layout->migrating) {
        undeleted = run_to_the_end(work, found, abort, progress);
        others.insert(others.end(), found.layout->involved.begin(), found.layout->involved.end());
        preface =
            concat("the ", progress.checkpoint.aborting ? "old" : "new", " map is in force, but ");
    }
    std::erase_if(others, [&](const std::string& node) { return found.layout->is_lost(node); });
    // What an abort leaves on the new nodes beside our rows is what they came with.
    progress.report = verify_cluster(work, others, !abort);
    for (NodeReport& node : progress.report.nodes) node.undeleted = undeleted[node.id];
    refuse_unless_ok(progress, preface);
    return progress;
}

}  // namespace shardring::detail
