#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <random>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "shardring/migration/journal.hpp"
#include "shardring/migration/parts/audit.hpp"
#include "shardring/migration/parts/layout_edits.hpp"

namespace shardring::detail {

/// A store and its shards, and whether the two agree.
template <Savable D, MigrationStorage<D> Storage>
class Cluster {
public:
    using Node = typename D::node_type;
    using Nodes = std::map<std::string, Node>;

    /// A version, with what its migrators have recorded.
    struct State : Versioned<Layout<D>> {
        MigrationJournal journal{};
    };

    Cluster(SharedMap<Layout<D>> layouts, Storage& shards, MigratorOptions given)
        : shared(std::move(layouts)), storage(shards), guards(shards), options(std::move(given)) {
        if constexpr (SparesStores<Storage>) {
            if (!shared.store_key().empty()) storage.spare(shared.store_key());
        }
    }

    [[nodiscard]] State state_of(const Versioned<Layout<D>>& held) const {
        MigrationJournal journal = migration_status(shared, held).journal;
        return {held, held.map.plan() != nullptr ? std::move(journal)
                                                 : MigrationJournal{.trusted = journal.trusted}};
    }
    [[nodiscard]] State read() const { return state_of(shared.read()); }

    /// `edit(base, details)` gives the next layout, and may add fields to its note.
    template <std::invocable<const Versioned<Layout<D>>&, Json&> Edit>
    Versioned<Layout<D>> publish(const std::string& reason, const Edit& edit) const {
        Versioned<Layout<D>> base = shared.read();
        for (int attempt = 0; attempt < 1000; ++attempt) {
            Json details = Json::object();
            Layout<D> next = named(edit(base, details));
            if (auto published = shared.try_publish(Unchecked{}, base, std::move(next),
                                                    {options.name, reason}, details))
                return std::move(*published);
            if (auto newer = shared.read_after(base)) base = std::move(*newer);
        }
        fail(ErrorCode::version_conflict, "could not publish after version ", base.version);
    }

    [[nodiscard]] static bool lacks_name(const Layout<D>& layout) {
        return KnowsCluster<Storage, D> && layout.cluster().empty();
    }

    [[nodiscard]] static Layout<D> named(const Layout<D>& layout) {
        if (!lacks_name(layout)) return layout;
        std::random_device random;
        return layout.with_cluster(hex_word(std::uint64_t{random()} << 32U | random()));
    }

    /// Empty for a shard that has not learned its cluster.
    [[nodiscard]] std::string cluster_of([[maybe_unused]] const Node& node) const {
        if constexpr (KnowsCluster<Storage, D>) return storage.cluster(node);
        return {};
    }

    void refuse_stranger(const Layout<D>& layout, const Node& node) const {
        const std::string theirs = cluster_of(node);
        if (theirs.empty() || theirs == layout.cluster()) return;
        fail(ErrorCode::wrong_cluster, "node ", quote(shardring::node_id(node)),
             " belongs to the cluster ", quote(theirs),
             ", which is not this store's; check its address",
             layout.cluster().empty() ? ", or if the store was lost or reset, use restore" : "");
    }

    /// Lets a shard that has a guard learn its cluster.
    void join([[maybe_unused]] const Layout<D>& layout, [[maybe_unused]] const Node& node) const {
        if constexpr (KnowsCluster<Storage, D>) {
            on_node(shardring::node_id(node), [&] { storage.join(node, layout.cluster()); });
            refuse_stranger(layout, node);
        }
    }

    /// For a node that gets keys without a migration.
    void reinstate([[maybe_unused]] const Node& node,
                   [[maybe_unused]] std::uint64_t version) const {
        if constexpr (Retires<Storage, D>)
            on_node(shardring::node_id(node), [&] { storage.set_retired(node, version, false); });
    }

    /// A guard may refuse the keys that have left it. `keys` is one key, or a layout.
    template <class Keys>
    void take_back([[maybe_unused]] const Node& node, [[maybe_unused]] const Keys& keys) const {
        if constexpr (requires { storage.take_back(node, keys); })
            on_node(shardring::node_id(node), [&] { storage.take_back(node, keys); });
    }

    /// Returns what the storage does, or would do, to the layout's nodes.
    std::vector<std::string> prepare([[maybe_unused]] const Layout<D>& layout,
                                     [[maybe_unused]] bool apply) const {
        if constexpr (Prepares<Storage, D>) {
            Nodes others = live_nodes(layout, {});
            std::vector<Node> nodes;
            for (const Node& node : layout.map()->nodes()) {
                if (others.erase(shardring::node_id(node)) > 0) nodes.push_back(node);
            }
            for (const auto& entry : others) nodes.push_back(entry.second);
            if (!nodes.empty()) return storage.prepare(std::span<const Node>(nodes), apply);
        }
        return {};
    }

    /// Whether the node has lost a guard that it is known to have had.
    [[nodiscard]] bool was_wiped(const State& state, const Node& node) const {
        const std::string id = shardring::node_id(node);
        refuse_stranger(state.map, node);
        if (std::ranges::count(state.journal.forgetful, id) > 0) return true;
        if (const std::uint64_t epoch = given_epoch(state.map, state.journal, id); epoch != 0)
            return guards.recall(node, epoch) != Recall::remembers;
        // Where guards are installed, a cluster that has been in use had one on every node.
        return Enrols<Storage, D> && !guards.has_guard(node) && !is_being_set_up(state.version);
    }

    /// A store that came back from a backup would have us repeat steps that delete rows.
    void refuse_if_ahead(const Node& node) const {
        for (std::uint64_t newest = shared.newest(); guards.has_seen_past(node, newest);) {
            const std::uint64_t asked = std::exchange(newest, shared.newest());
            if (asked == newest)
                fail(ErrorCode::store_damaged, "node ", quote(shardring::node_id(node)),
                     " has seen a later version than the store's newest, ", newest,
                     ": it serves another cluster, or the store is behind or was reset; check its "
                     "address, wait for the store, or restore a layout that says where the rows "
                     "are");
        }
    }

    /// Throws unless the shard is ours, and has what the store says it should have.
    void vet(const State& state, const Node& node) const {
        const std::string id = shardring::node_id(node);
        if (was_wiped(state, node)) {
            if (serves_keys(state.map, id)) refuse_forgetful(id, true);
            return;
        }
        // Asking another storage would fence a running migrator out.
        if (Enrols<Storage, D> || state.map.plan() == nullptr) refuse_if_ahead(node);
        if (KnowsCluster<Storage, D> && !state.map.is_enrolled(id) &&
            !state.map.all_nodes().contains(id) && guards.has_guard(node) &&
            cluster_of(node).empty() && holds_rows(state, node))
            fail(ErrorCode::wrong_cluster, "node ", quote(id),
                 " has a guard and rows, but this store does not know it, so it may serve another "
                 "cluster; check its address, or if it is yours, empty it or delete its guard");
    }

    [[nodiscard]] bool holds_rows(const State& state, const Node& node) const {
        bool any = false;
        const Layout<D> idle(state.map.map(), {});
        viewer(state, idle)
            .scan(
                node, Wanted::keys, [&any](PlacementView<Node> /*at*/) { return !any; },
                [&any](const Row& /*row*/) { any = true; });
        return any;
    }

    [[nodiscard]] Viewer<D, Storage> viewer(const State& state, Layout<D> layout) const {
        const std::uint64_t epoch = state.map.plan() != nullptr
                                        ? std::max<std::uint64_t>(state.journal.gated_epoch, 1)
                                        : state.version;
        return {storage, std::move(layout), epoch, options, shared.clock()};
    }

    [[nodiscard]] ClusterReport audit(const State& state, const Nodes& nodes,
                                      const AuditScope& scope) const {
        const Viewer<D, Storage> view = viewer(state, state.map);
        return Audit<D, Storage>(view, scope).run(nodes, [&](const Node& node) {
            const std::string id = shardring::node_id(node);
            on_node(id, [&] {
                if (was_wiped(state, node) && serves_keys(state.map, id))
                    refuse_forgetful(id, true);
                if constexpr (Enrols<Storage, D>) refuse_if_ahead(node);
            });
        });
    }

    /// With `unmanaged`, it also looks at what else the nodes outside the map hold.
    [[nodiscard]] ClusterReport verify(std::span<const Node> others, bool unmanaged) const {
        const State state = read();
        AuditScope scope{.either_side = true, .unmanaged = unmanaged, .problems = true};
        if constexpr (Wrapper<D> && GivesRoutingKeys<Storage, D>) {
            // Tenants sign up while we read, and have rows only once they are listed.
            scope.is_new = [this, newest = static_cast<const Versioned<Layout<D>>&>(state)](
                               const std::string& id, const Row& row, bool starts_page) mutable {
                if (auto newer = starts_page ? shared.read_after(newest) : std::nullopt)
                    newest = std::move(*newer);
                HolderBuffer<Node> buffer;
                return std::ranges::any_of(
                    newest.map.place(storage.routing_key(row), buffer).nodes,
                    [&id](const Node* holder) { return shardring::node_id(*holder) == id; });
            };
        }
        ClusterReport report = audit(state, live_nodes(state.map, others), scope);
        const auto maps_of = [](const Layout<D>& layout) {
            return (layout.plan() != nullptr ? layout.at({}) : layout).fingerprint();
        };
        if (!report.ok() && maps_of(shared.read().map) != maps_of(state.map))
            fail(ErrorCode::version_conflict,
                 "the layout changed while the shards were being read; verify again");
        return report;
    }

    /// Makes the nodes refuse routers that are older than `published`. It tries them all.
    void fence(const Versioned<Layout<D>>& published, const Nodes& nodes) const {
        const State state = state_of(published);
        Findings findings;
        for (const auto& entry : nodes) {
            if (state.map.is_lost(entry.first)) continue;
            findings.check(entry.first, [&] {
                // A minimum version would let a wiped shard serve again.
                if (!was_wiped(state, entry.second))
                    return guards.fence(entry.second, state.version);
                if (serves_keys(state.map, entry.first)) refuse_forgetful(entry.first, true);
            });
        }
        findings.raise_any();
    }

    [[nodiscard]] static Nodes live_nodes(const Layout<D>& layout, std::span<const Node> others) {
        Nodes nodes = layout.all_nodes();
        for (const Node& node : others) nodes.emplace(shardring::node_id(node), node);
        for (const std::string& id : layout.lost()) nodes.erase(id);
        return nodes;
    }

    SharedMap<Layout<D>> shared;
    Storage& storage;
    Guards<D, Storage> guards;
    MigratorOptions options;

private:
    [[nodiscard]] bool is_being_set_up(std::uint64_t version) const {
        while (version > 1 && shared.note(version).contains("enrols")) --version;
        return version == 1 && OlderDocuments<D>::records_enrolment(shared.note(1));
    }
};

}  // namespace shardring::detail
