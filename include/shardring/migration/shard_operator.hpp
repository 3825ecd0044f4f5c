#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "shardring/migration/parts/cluster.hpp"
#include "shardring/migration/parts/row_sizes.hpp"

namespace shardring {

/// Whether a call may give up rows that no other node has.
enum class DataLoss { refuse, accept };

namespace detail {

/// The half of `Migrator` that moves no rows: which shards serve, and which are believed.
template <Savable D, MigrationStorage<D> Storage>
class ShardOperator {
public:
    using Node = typename D::node_type;

    /// Sets a new cluster up: enrols the layout's nodes and the `spares`, and publishes the layout
    /// as the store's first version. It must say where the rows really are.
    void init(const Layout<D>& layout, std::span<const Node> spares = {}) {
        if (cluster_.shared.newest() != 0)
            fail(ErrorCode::version_conflict, "the store has a layout already");
        if (const std::size_t most = capacity_of<Storage>().copies;
            most != 0 && layout.replication().copies > most)
            fail(ErrorCode::unsupported, "this storage keeps at most ", most,
                 " copy of a row, since writers would leave several different; let each shard's "
                 "server replicate it");
        const Layout<D> first = layout.with_cluster({});
        const Nodes nodes = cluster_.live_nodes(first, spares);
        Findings findings;
        Nodes ours;
        for (const auto& entry : nodes) {
            findings.check(entry.first, [&] {
                cluster_.refuse_stranger(first, entry.second);
                if (cluster_.guards.has_seen_past(entry.second, 1))
                    fail(ErrorCode::store_damaged, "node ", quote(entry.first),
                         " has served a layout that the store lacks; check its address, or use "
                         "restore");
                if constexpr (ChecksNewNodes<Storage, D>) cluster_.storage.check_new(entry.second);
                ours.insert(entry);
            });
        }
        find_hidden_rows({{1, first}}, ours, "give a map that says where the rows are today",
                         findings);
        findings.raise_any();

        static_cast<void>(cluster_.prepare(first, false));
        cluster_.prepare(first, true);
        for (const auto& entry : nodes) install(entry.second, 1, 1);
        const Layout<D> named = cluster_.named(first.with_enrolled(ids_of(nodes)));
        if (!cluster_.shared.create(named, {cluster_.options.name, "init"}))
            fail(ErrorCode::version_conflict, "another process created the layout first");
        for (const auto& entry : nodes) cluster_.join(named, entry.second);
    }

    /// Lets a shard serve, and records that in the store. It is safe to repeat, also during a
    /// migration. A shard that should hold rows and has lost its guard is refused.
    template <NodeName<Node> Name>
    void enrol(const Name& name) {
        const State base = cluster_.read();
        const std::string id = id_from<Node>(name);
        const Node node = node_named(base.map, name);
        if (base.map.is_lost(id))
            fail(ErrorCode::node_lost, "node ", quote(id),
                 " is marked lost; use rejoin, or migrate it out and in again");
        on_node(id, [&] { cluster_.vet(base, node); });
        install(node, 1, base.version);
        if (base.map.is_enrolled(id) && !cluster_.lacks_name(base.map))
            return cluster_.join(base.map, node);
        const auto published = cluster_.publish(
            "enrol: " + id, [&](const Versioned<Layout<D>>& newest, Json& details) {
                details["enrols"] = true;
                return also_enrolled(newest.map, id);
            });
        cluster_.join(published.map, node);
    }

    /// Does what `init` and `begin` do to ready the shards, for after a change of the schema.
    /// Returns a sentence for each thing that the storage found or did.
    std::vector<std::string> prepare() {
        const Layout<D> layout = cluster_.read().map;
        static_cast<void>(cluster_.prepare(layout, false));
        return cluster_.prepare(layout, true);
    }

    /// Reads the layout's nodes and the `others`, such as those that were removed, and changes
    /// nothing. During a migration, a row that it moves may lie on either side.
    [[nodiscard]] ClusterReport verify(std::span<const Node> others = {}) const {
        return cluster_.verify(others, true);
    }

    /// Reads how much room each row takes, and changes nothing. The result must not outlive this
    /// object. It refuses while a migration runs or a node is lost, since rows would be missed.
    [[nodiscard]] RowSizes<D, Storage> row_sizes() const
        requires GivesRoutingKeys<Storage, D>
    {
        const State state = cluster_.read();
        refuse_unless_settled(state.map);
        for (const auto& entry : state.map.all_nodes())
            on_node(entry.first, [&] { cluster_.vet(state, entry.second); });
        return RowSizes<D, Storage>(cluster_.viewer(state, state.map));
    }

    /// Deletes a node's misplaced rows, and returns how many there were. It refuses if their
    /// holders lack some of them or have them otherwise, unless that loss is accepted.
    template <NodeName<Node> Name>
    std::uint64_t clear_misplaced(const Name& name, DataLoss loss = DataLoss::refuse) {
        const State state = cluster_.read();
        const std::string id = id_from<Node>(name);
        refuse_unless_settled(state.map);
        const Node node = node_named(state.map, name);
        const NodeReport found = cluster_.audit(state, {{id, node}}, {}).nodes.at(0);
        if (!found.problem.empty()) fail(ErrorCode::io_failure, found.problem);
        if (found.only_here.rows > 0 && loss == DataLoss::refuse)
            fail(ErrorCode::misplaced_rows, "node ", quote(id), " has ", found.only_here.rows,
                 " rows that their holders lack or have otherwise, such as ",
                 quote(found.only_here.examples.front()),
                 "; save what you need, and accept the loss explicitly");
        cluster_.viewer(state, state.map).erase_misplaced(node);
        return found.misplaced.rows;
    }

    /// Goes from several copies to one, each key's first holder's, and deletes the others. It
    /// refuses if those differ from it, unless that loss is accepted. It is safe to repeat.
    void keep_one_copy(DataLoss loss = DataLoss::refuse) {
        const auto published =
            cluster_.publish("one copy", [&](const Versioned<Layout<D>>& base, Json& /*details*/) {
                refuse_unless_settled(base.map);
                Layout<D> single = Layout<D>(base.map.map(), {}).with_enrolled_of(base.map);
                const Nodes nodes = cluster_.live_nodes(single, {});
                Findings findings;
                for (const auto& entry : nodes)
                    findings.check(entry.first,
                                   [&] { cluster_.vet(cluster_.state_of(base), entry.second); });
                findings.raise_any();
                if (loss == DataLoss::refuse)
                    find_hidden_rows({{base.version, single}}, nodes,
                                     "their first holder lacks them or has them otherwise, so save "
                                     "what you need, and accept the loss explicitly",
                                     findings);
                findings.raise_any();
                return single;
            });
        const Nodes nodes = cluster_.live_nodes(published.map, {});
        cluster_.fence(published, nodes);
        for (const auto& entry : nodes)
            cluster_.viewer({published}, published.map).erase_misplaced(entry.second);
    }

    /// Says that a node's rows are the sound ones. It serves again if it had lost its guard. Where
    /// replicas disagree, the running or the next migration makes the others like it. If its
    /// successor lost rows just after a cutover, `resume` copies them again.
    template <NodeName<Node> Name>
    void trust(const Name& name, DataLoss loss = DataLoss::refuse) {
        const std::string id = id_from<Node>(name);
        std::vector<std::string> revived;
        const auto published = decide(id, "trust", [&](State& state) {
            if (state.map.is_lost(id))
                fail(ErrorCode::node_lost, "node ", quote(id), " is lost, so it cannot be trusted");
            revived = ask_for_refill(state.journal, id);
            if (!revived.empty() && state.journal.receipt->deleting && loss == DataLoss::refuse)
                fail(ErrorCode::node_lost, "node ", quote(id),
                     " has deleted some of the rows that node ", quote(revived.front()),
                     " had saved and has now lost; bring that node's latest state back and trust "
                     "it, or accept the loss explicitly");
            if (cluster_.was_wiped(state, state.map.all_nodes().at(id))) {
                believe(state, id);
                revived.push_back(id);
            }
            if (state.map.plan() == nullptr && revived.empty() &&
                state.map.replication().copies == 1)
                fail(ErrorCode::bad_argument,
                     "no migration is running, so there is nothing to trust node ", quote(id),
                     " for");
            std::erase(state.journal.trusted, id);
            state.journal.trusted.insert(state.journal.trusted.begin(), id);
            return revived.empty() ? state.map : also_enrolled(state.map, id);
        });
        for (const std::string& other : revived) {
            const Node node = published.map.all_nodes().at(other);
            install(node, published.version, published.version);
            cluster_.join(published.map, node);
        }
    }

    /// Says that a node is gone for good; stop it first. Routers stop using it, migrations do
    /// without it, and the next one rebuilds its copies. If a survivor is down, call it again.
    template <NodeName<Node> Name>
    void mark_lost(const Name& name, DataLoss loss = DataLoss::refuse) {
        const std::string id = id_from<Node>(name);
        const auto published = decide(id, "mark lost", [&](const State& state) {
            if (loss == DataLoss::refuse && !state.map.is_lost(id) &&
                serves_keys(state.map, id, true))
                fail(
                    ErrorCode::node_lost, "node ", quote(id),
                    " holds the last copy of some keys; restore it, or accept the loss explicitly");
            return also_lost(state.map, id);
        });
        cluster_.fence(published, published.map.all_nodes());
    }

    /// With one copy: says that an empty node has been started under a lost node's id, and enrols
    /// it to serve its keys from now on. With more copies, migrate the node out and in again.
    template <NodeName<Node> Name>
    void rejoin(const Name& name) {
        const std::string id = id_from<Node>(name);
        const auto published = decide(id, "rejoin", [&](State& state) {
            const Layout<D>& layout = state.map;
            if (!layout.is_lost(id))
                fail(ErrorCode::bad_argument, "node ", quote(id), " is not marked lost");
            if (layout.replication().copies > 1)
                fail(ErrorCode::node_lost, "an empty node ", quote(id),
                     " would answer for rows that its replicas have; migrate it out and in again");
            const Node node = layout.all_nodes().at(id);
            cluster_.refuse_stranger(layout, node);
            install(node, state.version, state.version);
            state.journal.release();  // it has none of the rows whose other copies were to go
            std::vector<std::string> lost(layout.lost().begin(), layout.lost().end());
            std::erase(lost, id);
            return also_enrolled(layout.with_lost(lost), id);
        });
        cluster_.join(published.map, published.map.all_nodes().at(id));
    }

    /// For a store that is damaged or was lost: publishes a layout that says where the rows are
    /// now, above every version that a shard has seen, and returns that version. It refuses one
    /// that hides rows of its nodes or of the `others`. If that loss is accepted, it also marks the
    /// nodes lost that have been wiped.
    std::uint64_t restore(Layout<D> layout, std::span<const Node> others = {},
                          DataLoss loss = DataLoss::refuse) {
        const std::uint64_t newest = cluster_.shared.newest();
        Nodes nodes = cluster_.live_nodes(layout, others);
        static_cast<void>(attempt(ErrorCode::store_damaged, [&] {
            layout = layout.with_cluster(cluster_.shared.read().map.cluster());
        }));
        std::erase_if(nodes, [&](const auto& entry) { return !adopt(layout, entry.second, loss); });
        Findings findings;
        if (loss == DataLoss::refuse)
            find_hidden_rows(
                {{1, layout}}, nodes,
                "restore one that says where the rows are, or accept the loss explicitly",
                findings);
        findings.raise_any();

        std::uint64_t seen = newest;
        for (const auto& entry : nodes) seen = cluster_.guards.highest_seen(entry.second, seen);
        // Routers may hold a few versions more than any shard has seen.
        const auto restored = cluster_.shared.restore(
            cluster_.named(layout.with_enrolled(ids_of(nodes))), {cluster_.options.name, "restore"},
            seen == newest ? seen : seen + 1000);
        for (const auto& entry : nodes) {
            install(entry.second, restored.version, restored.version);
            cluster_.join(restored.map, entry.second);
            cluster_.take_back(entry.second, restored.map);
        }
        for (const auto& entry : cluster_.live_nodes(layout, {})) {
            if (nodes.contains(entry.first)) cluster_.reinstate(entry.second, restored.version);
        }
        return restored.version;
    }

protected:
    using State = typename Cluster<D, Storage>::State;
    using Nodes = typename Cluster<D, Storage>::Nodes;

    ShardOperator(SharedMap<Layout<D>> shared, Storage& storage, const MigratorOptions& options)
        : cluster_(std::move(shared), storage, options) {}

    [[nodiscard]] const Cluster<D, Storage>& cluster() const { return cluster_; }

private:
    /// Records the operator's decision about a node. A running migrator starts its step again.
    template <std::invocable<State&> Edit>
    Versioned<Layout<D>> decide(const std::string& id, std::string_view verb,
                                const Edit& edit) const {
        return cluster_.publish(concat(verb, ": ", id),
                                [&](const Versioned<Layout<D>>& base, Json& details) {
                                    if (!base.map.all_nodes().contains(id)) refuse_unknown_node(id);
                                    State state = cluster_.state_of(base);
                                    Layout<D> next = edit(state);
                                    std::erase(state.journal.forgetful, id);
                                    details = write_journal(state.journal);
                                    details["interrupts"] = true;
                                    return next;
                                });
    }

    static void refuse_unless_settled(const Layout<D>& layout) {
        if (layout.plan() != nullptr)
            fail(ErrorCode::migration_running, "a migration is running; finish or abort it first");
        if (!layout.lost().empty())
            fail(ErrorCode::node_lost,
                 "other nodes may have the last copies of a lost node's rows; migrate first");
    }

    void install(const Node& node, std::uint64_t epoch, std::uint64_t version) const {
        on_node(shardring::node_id(node), [&] { cluster_.guards.install(node, epoch, version); });
    }

    void find_hidden_rows(const State& state, const Nodes& nodes, std::string_view cure,
                          Findings& findings) const {
        const Viewer<D, Storage> viewer = cluster_.viewer(state, state.map);
        refuse_hidden_rows(Audit<D, Storage>(viewer, {}).run(nodes, [](const Node& /*node*/) {}),
                           cure, findings);
    }

    /// For `restore`: whether the node has a guard, whose cluster is then the layout's too.
    bool adopt(Layout<D>& layout, const Node& node, DataLoss loss) const {
        const std::string id = shardring::node_id(node);
        bool guarded = false;
        on_node(id, [&] {
            guarded = cluster_.guards.has_guard(node);
            if (layout.cluster().empty()) layout = layout.with_cluster(cluster_.cluster_of(node));
            cluster_.refuse_stranger(layout, node);
        });
        if (guarded || !serves_keys(layout, id)) return guarded;
        if (loss == DataLoss::refuse)
            fail(ErrorCode::shard_forgot, "node ", quote(id),
                 " has no guard, so it was wiped or never enrolled; restore a layout in which it "
                 "holds no keys, or accept the loss explicitly to mark it lost");
        layout = also_lost(layout, id);
        return false;
    }

    /// The targets of a cutover from `source` that have forgotten it.
    static std::vector<std::string> ask_for_refill(MigrationJournal& journal,
                                                   const std::string& source) {
        std::vector<std::string> targets;
        if (!journal.receipt || !journal.receipt->digests.contains(source)) return targets;
        for (const std::string& target : journal.receipt->targets) {
            if (target == source || std::erase(journal.forgetful, target) == 0) continue;
            targets.push_back(target);
            journal.receipt->refill.push_back(target);
        }
        return targets;
    }

    /// For a node that has forgotten its gate.
    void believe(State& state, const std::string& id) const {
        const Node node = state.map.all_nodes().at(id);
        if (serves_keys(state.map, id) && !cluster_.guards.has_guard(node) &&
            !cluster_.holds_rows(state, node))
            fail(ErrorCode::node_lost, "node ", quote(id),
                 " is empty, so it has no rows to trust; mark it lost");
        // It may lack what it was given, so only the rows that it is seen to have may be cleaned.
        if (auto& receipt = state.journal.receipt;
            receipt && std::ranges::count(receipt->targets, id) > 0) {
            for (auto& entry : receipt->digests) entry.second.clear();
        }
    }

    template <class Name>
    [[nodiscard]] static Node node_named(const Layout<D>& layout, const Name& name) {
        if constexpr (NodeValue<const Name&, Node>) {
            return make_node<Node>(name);
        } else {
            const auto nodes = layout.all_nodes();
            const auto found = nodes.find(id_from<Node>(name));
            if (found == nodes.end()) refuse_unknown_node(id_from<Node>(name));
            return found->second;
        }
    }

    [[nodiscard]] static std::vector<std::string> ids_of(const Nodes& nodes) {
        std::vector<std::string> ids;
        ids.reserve(nodes.size());
        for (const auto& entry : nodes) ids.push_back(entry.first);
        return ids;
    }

    Cluster<D, Storage> cluster_;
};

}  // namespace detail
}  // namespace shardring
