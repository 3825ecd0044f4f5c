#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

#include "shardring/migration/parts/audit.hpp"

namespace shardring::detail {

/// The operator's decisions after damage. `Migrator` has the contract of each call.
class Recovery {
public:
    explicit Recovery(const Workplace& work) : work_(work), vetting_(work) {}

    void trust(const std::string& id, DataLoss loss) const {
        NodeIds revived;
        const auto published =
            decide(id, "trust", [&](ClusterState& state, AnyLayout::Marks& marks) {
                if (state.layout->is_lost(id))
                    fail(ErrorCode::node_lost, "node ", quote(id),
                         " is lost, so it cannot be trusted");
                revived = ask_for_refill(state.journal, id);
                if (!revived.empty() && state.journal.receipt->deleting && loss == DataLoss::refuse)
                    fail(ErrorCode::node_lost, "node ", quote(id),
                         " has deleted some of the rows that node ", quote(revived.front()),
                         " had saved and has now lost; bring that node's latest state back and "
                         "trust "
                         "it, or accept the loss explicitly");
                if (vetting_.was_wiped(state, id)) {
                    believe(state, id);
                    revived.push_back(id);
                }
                if (!state.layout->migrating && revived.empty() && state.layout->copies == 1)
                    fail(ErrorCode::bad_argument,
                         "no migration is running, so there is nothing to trust node ", quote(id),
                         " for");
                std::erase(state.journal.trusted, id);
                state.journal.trusted.insert(state.journal.trusted.begin(), id);
                if (!revived.empty()) marks.enrolled.insert(id);
            });
        for (const std::string& node : revived) {
            vetting_.install(node, published.version, published.version);
            vetting_.join(*published.layout, node);
        }
    }

    void mark_lost(const std::string& id, DataLoss loss) const {
        const auto published =
            decide(id, "mark lost", [&](const ClusterState& state, AnyLayout::Marks& marks) {
                if (marks.lost.insert(id).second && loss == DataLoss::refuse &&
                    state.layout->serves_keys(id, true))
                    fail(ErrorCode::node_lost, "node ", quote(id),
                         " holds the last copy of some keys; restore it, or accept the loss "
                         "explicitly");
            });
        vetting_.fence(published, published.layout->live_nodes());
    }

    void rejoin(const std::string& id) const {
        const auto published =
            decide(id, "rejoin", [&](ClusterState& state, AnyLayout::Marks& marks) {
                if (marks.lost.erase(id) == 0)
                    fail(ErrorCode::bad_argument, "node ", quote(id), " is not marked lost");
                if (state.layout->copies > 1)
                    fail(ErrorCode::node_lost, "an empty node ", quote(id),
                         " would answer for rows that its replicas have; migrate it out and in "
                         "again");
                vetting_.refuse_stranger(*state.layout, id);
                vetting_.install(id, state.version, state.version);
                state.journal.release();  // it has none of the rows whose other copies were to go
                marks.enrolled.insert(id);
            });
        vetting_.join(*published.layout, id);
    }

    [[nodiscard]] std::uint64_t restore(AnyLayout::Ptr layout, const NodeIds& others,
                                        DataLoss loss) const {
        const std::uint64_t newest = work_.store.newest();
        static_cast<void>(attempt(ErrorCode::store_damaged, [&] {
            const std::string cluster = work_.layouts->read().layout->marks.cluster;
            layout = layout->edited([&](auto& marks) { marks.cluster = cluster; });
        }));
        IdSet nodes = layout->live_nodes(others);
        std::erase_if(nodes, [&](const std::string& node) { return !adopt(layout, node, loss); });
        Findings findings;
        if (loss == DataLoss::refuse)
            find_hidden_rows(
                work_, layout, nodes,
                "restore one that says where the rows are, or accept the loss explicitly",
                findings);
        findings.raise_any();
        std::uint64_t seen = newest;
        for (const std::string& node : nodes) seen = std::max(seen, vetting_.highest_seen(node));
        layout = Workplace::named(layout->edited([&](auto& marks) { marks.enrolled = nodes; }));
        // Routers may hold a few versions more than any shard has seen.
        const std::uint64_t version = work_.layouts->restore(
            *layout, {work_.options.name, "restore"}, seen == newest ? seen : seen + 1000);
        for (const std::string& node : nodes) {
            vetting_.install(node, version, version);
            vetting_.join(*layout, node);
            work_.take_back(node, *layout);
            if (layout->has(node))
                on_node(node, [&] { work_.storage.set_retired(node, version, false); });
        }
        return version;
    }

    void choose_numbering(Numbering chosen) const {
        const std::string name(numbering_name(chosen));
        work_.publish("numbering: " + name, [&](const LayoutVersion& base, Json& details) {
            const AnyLayout& layout = *base.layout;
            if (!layout.migrating) fail(ErrorCode::bad_argument, "no migration is running");
            if (layout.numbering == chosen) return base.layout;
            if (layout.numbering)
                fail(ErrorCode::bad_argument, "the running migration has the numbering ",
                     quote(numbering_name(*layout.numbering)));
            if (chosen != Numbering::runs && chosen != Numbering::pairs) refuse_to_pick_numbering();
            const ClusterState state = work_.state_of(base);
            for (const std::string& node : layout.involved) vetting_.vet(state, node);
            const Numbering other = chosen == Numbering::runs ? Numbering::pairs : Numbering::runs;
            if (const auto ours = count_strays(state, chosen), theirs = count_strays(state, other);
                ours > theirs)
                fail(ErrorCode::numbering_in_doubt, "under the numbering ", quote(name), ", ", ours,
                     " rows lie on the wrong node, and ", theirs, " under ",
                     quote(numbering_name(other)), "; choose that one");
            details = write_journal(state.journal);
            return layout.replanned(layout.slices, chosen);
        });
    }

private:
    /// Records the operator's decision about a node. A running migrator starts its step again.
    LayoutVersion decide(const std::string& id, std::string_view verb,
                         FunctionRef<void(ClusterState&, AnyLayout::Marks&)> edit) const {
        return work_.publish(concat(verb, ": ", id), [&](const LayoutVersion& base, Json& details) {
            if (!base.layout->has(id)) refuse_unknown_node(id);
            ClusterState state = work_.state_of(base);
            AnyLayout::Ptr next = base.layout->edited([&](auto& marks) { edit(state, marks); });
            std::erase(state.journal.forgetful, id);
            details = write_journal(state.journal);
            details["interrupts"] = true;
            return next;
        });
    }

    /// Whether the node has a guard, whose cluster is then the layout's too.
    bool adopt(AnyLayout::Ptr& layout, const std::string& node, DataLoss loss) const {
        const bool guarded = vetting_.has_guard(node);
        on_node(node, [&] {
            if (layout->marks.cluster.empty())
                layout = layout->edited(
                    [&](auto& marks) { marks.cluster = work_.storage.cluster(node).value_or(""); });
            vetting_.refuse_stranger(*layout, node);
        });
        if (guarded || !layout->serves_keys(node, false)) return guarded;
        if (loss == DataLoss::refuse)
            fail(ErrorCode::shard_forgot, "node ", quote(node),
                 " has no guard, so it was wiped or never enrolled; restore a layout in which it "
                 "holds no keys, or accept the loss explicitly to mark it lost");
        layout = layout->edited([&](auto& marks) { marks.lost.insert(node); });
        return false;
    }

    /// The targets of a cutover from `source` that have forgotten it.
    static NodeIds ask_for_refill(MigrationJournal& journal, const std::string& source) {
        NodeIds targets;
        if (!journal.receipt || !journal.receipt->digests.contains(source)) return targets;
        for (const std::string& target : journal.receipt->targets) {
            if (target == source || std::erase(journal.forgetful, target) == 0) continue;
            targets.push_back(target);
            journal.receipt->refill.push_back(target);
        }
        return targets;
    }

    /// For a node that has forgotten its gate.
    void believe(ClusterState& state, const std::string& id) const {
        if (state.layout->serves_keys(id, false) && !vetting_.has_guard(id) &&
            !vetting_.holds_rows(id))
            fail(ErrorCode::node_lost, "node ", quote(id),
                 " is empty, so it has no rows to trust; mark it lost");
        // It may lack what it was given, so only the rows that it is seen to have may be cleaned.
        if (auto& receipt = state.journal.receipt; receipt && is_among(id, receipt->targets)) {
            for (auto& entry : receipt->digests) entry.second.clear();
        }
    }

    /// How many rows lie on the side of their transfer that does not serve it, leaving out the
    /// transfers in hand. Under the wrong rule for numbering, those are many.
    [[nodiscard]] std::uint64_t count_strays(const ClusterState& state, Numbering rule) const {
        const AnyLayout::Ptr layout = state.layout->replanned(state.layout->slices, rule);
        std::uint64_t rows = 0;
        for (const std::string& node : layout->involved) {
            const auto is_stray = [&](std::string_view key) {
                const std::uint32_t id = layout->transfer_of(key);
                if (id == 0 ||
                    (id >= state.journal.first_claimed && id <= state.journal.last_claimed))
                    return false;
                return is_among(node,
                                layout->move(id, id <= layout->marks.checkpoint.done, {}).gains);
            };
            NodeScan(work_, node, Wanted::keys, is_stray).for_each([&rows](const Row& row) {
                rows += row.count;
            });
        }
        return rows;
    }

    const Workplace& work_;
    Vetting vetting_;
};

}  // namespace shardring::detail
