#pragma once

#include <optional>
#include <string>

#include "shardring/migration/parts/audit.hpp"
#include "shardring/migration/parts/preflight.hpp"

// Setting a cluster, a shard or a migration up. `Migrator` has the contract of each call.
namespace shardring::detail {

inline void init_cluster(const Workplace& work, const AnyLayout::Ptr& first,
                         const NodeIds& spares) {
    if (work.store.newest() != 0)
        fail(ErrorCode::version_conflict, "the store has a layout already");
    if (const std::size_t most = work.storage.traits().copies; most != 0 && first->copies > most)
        fail(ErrorCode::unsupported, "this storage keeps at most ", most,
             " copy of a row, since writers would leave several different; let each shard's server "
             "replicate it");
    const Vetting vetting(work);
    const IdSet nodes = first->live_nodes(spares);
    Findings findings;
    IdSet ours;
    for (const std::string& node : nodes) {
        const auto vet = [&] {
            vetting.refuse_stranger(*first, node);
            if (vetting.highest_seen(node) > 1)
                fail(
                    ErrorCode::store_damaged, "node ", quote(node),
                    " has served a layout that the store lacks; check its address, or use restore");
            Findings own;
            work.storage.check({Inspection::init, {node}}, own);
            own.raise_any();
        };
        if (findings.check(node, vet)) ours.insert(node);
    }
    find_hidden_rows(work, first, ours, "give a map that says where the rows are today", findings);
    findings.raise_any();
    for (const bool apply : {false, true}) work.prepare(*first, apply);
    for (const std::string& node : nodes) vetting.install(node, 1, 1);
    const AnyLayout::Ptr named =
        Workplace::named(first->edited([&](auto& marks) { marks.enrolled = nodes; }));
    if (!work.layouts->create(*named, {work.options.name, "init"}))
        fail(ErrorCode::version_conflict, "another process created the layout first");
    for (const std::string& node : nodes) vetting.join(*named, node);
}

inline void enrol_shard(const Workplace& work, const std::string& node) {
    const ClusterState base = work.read();
    AnyLayout::Ptr layout = base.layout;
    if (layout->is_lost(node))
        fail(ErrorCode::node_lost, "node ", quote(node),
             " is marked lost; use rejoin, or migrate it out and in again");
    const Vetting vetting(work);
    vetting.vet(base, node);
    vetting.install(node, 1, base.version);
    const auto enrols = [&node](const LayoutVersion& newest, Json& details) {
        details["enrols"] = true;
        return newest.layout->edited([&node](auto& marks) { marks.enrolled.insert(node); });
    };
    if (!layout->marks.enrolled.contains(node) || layout->marks.cluster.empty())
        layout = work.publish("enrol: " + node, enrols).layout;
    vetting.join(*layout, node);
}

/// `plan(layout, slices)` gives that layout with the migration.
using Planner = FunctionRef<AnyLayout::Ptr(const AnyLayout&, std::size_t)>;

[[nodiscard]] inline Planned plan_migration(const Workplace& work, const LayoutVersion& base,
                                            Planner plan) {
    const ClusterState state = work.state_of(base);
    return Preflight(work, state, plan(*base.layout, std::max<std::size_t>(work.options.slices, 1)))
        .run();
}

inline void begin_migration(const Workplace& work, Planner plan, const std::string& reason) {
    std::optional<Planned> found;
    work.publish(reason, [&](const LayoutVersion& base, Json& details) {
        // Reading the shards again for each new tenant might never end.
        if (found) {
            found->layout = plan(*base.layout, found->layout->slices);
        } else {
            found = plan_migration(work, base, plan);
            work.prepare(*found->layout, true);
        }
        found->journal.began = base.version + 1;
        details = write_journal(found->journal);
        return found->layout;
    });
}

}  // namespace shardring::detail
