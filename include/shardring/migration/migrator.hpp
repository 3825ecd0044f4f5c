#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardring/migration/parts/recovery.hpp"
#include "shardring/migration/parts/resumption.hpp"
#include "shardring/migration/parts/setup.hpp"
#include "shardring/migration/parts/typed_layout.hpp"
#include "shardring/migration/row_sizes.hpp"

namespace shardring {

/// What a dry run gives: the plan, and about how much it would copy.
template <HasNodes D>
struct MigrationPreview : MigrationPlan<D> {
    std::uint64_t rows = 0;
    std::uint64_t bytes = 0;
    /// What else the storage has found or would do, a sentence each.
    std::vector<std::string> notes{};
};

/// Moves data to match a new map while it is served; docs/databases/migration.md has the protocol.
/// After any error or crash, `resume` or `abort` from any process carries on. No call deletes the
/// last good copy of a row. The storage must outlive it.
template <Savable D, StorageFor<D> Storage>
class Migrator {
public:
    using Node = typename D::node_type;

    Migrator(SharedMap<Layout<D>> shared, Storage& storage, const MigratorOptions& options = {})
        : storage_(storage),
          layouts_(std::make_shared<const detail::TypedLayoutStore<D>>(shared, routing(storage))),
          work_{layouts_, shared.store(), shared.clock(), storage, options} {
        detail::check_options(options);
    }

    /// Sets a new cluster up: enrols the layout's nodes and the `spares`, and publishes the layout
    /// as the store's first version. It must say where the rows really are.
    void init(const Layout<D>& layout, std::span<const Node> spares = {}) {
        detail::init_cluster(work(), layouts_->untyped(layout.with_cluster({})),
                             detail::ids_of(spares));
    }

    /// Lets a shard serve, and records that in the store. It is safe to repeat, also during a
    /// migration. A shard that should hold rows and has lost its guard is refused.
    template <NodeName<Node> Name>
    void enrol(const Name& name) {
        detail::enrol_shard(work(), detail::id_from<Node>(name));
    }

    /// Does what `init` and `begin` do to ready the shards, for after a change of the schema.
    /// Returns a sentence for each thing that the storage found or did.
    std::vector<std::string> prepare() {
        const auto layout = layouts_->read().layout;
        work().prepare(*layout, false);
        return work().prepare(*layout, true);
    }

    /// A dry run: the checks of `begin`, and the plan that it would record. It changes nothing.
    template <EditOf<D> Change>
    [[nodiscard]] MigrationPreview<D> preview(Change&& change) const {
        const detail::Planned found =
            detail::plan_migration(work(), layouts_->read(), planner(change));
        return {*typed(*found.layout).plan(), found.journal.total_rows, found.journal.total_bytes,
                found.notes};
    }

    /// Records a migration to the map that `change` makes of the current one, less the lost nodes,
    /// and moves nothing yet. It first looks for all that would stop the migration, and throws one
    /// error with a line for each finding.
    template <EditOf<D> Change>
    void begin(Change&& change, const std::string& reason) {
        detail::begin_migration(work(), planner(change), reason);
    }

    /// `begin`, then `resume`.
    template <EditOf<D> Change>
    MigrationProgress migrate(Change&& change, const std::string& reason) {
        begin(change, reason);
        return resume();
    }

    /// Takes the recorded migration over from any other migrator, and runs it to its end.
    /// Then, or if none is recorded, it verifies the cluster, the nodes that left and the `others`,
    /// and throws `BadReport` unless all is well.
    MigrationProgress resume(std::span<const Node> others = {}) { return run(false, others); }

    /// The same, but back to the old map: transfers that were cut over are moved back.
    MigrationProgress abort() { return run(true, {}); }

    /// Lists a key that has no rows on a node of a `Directory`, whether or not a migration is
    /// running. Write its first row only after this returns. After an error, call it again.
    template <class Key, NodeName<Node> Name>
        requires(detail::Wrapper<D> && Distributor<D, Key>)
    void assign_new(const Key& key, const Name& name, const std::string& reason = "a new key") {
        const std::string id = detail::id_from<Node>(name);
        const auto published = work().publish(reason, [&](const auto& base, Json& details) {
            details["new_key"] = true;
            return layouts_->untyped(detail::with_new_key(typed(*base.layout), key, id));
        });
        detail::on_node(id, [&] { storage_.set_retired(id, published.version, false); });
        if constexpr (requires { storage_.take_back_tenant(id, key); }) {
            detail::on_node(id, [&] { storage_.take_back_tenant(id, key); });  // only quicker
        } else {
            work_.take_back(id, *published.layout);
        }
        detail::Vetting(work_).fence(published,
                                     detail::holders_if_unlisted(typed(*published.layout), key));
    }

    /// Reads the layout's nodes and the `others`, such as those that were removed, and changes
    /// nothing. During a migration, a row that it moves may lie on either side.
    [[nodiscard]] ClusterReport verify(std::span<const Node> others = {}) const {
        return detail::verify_cluster(work(), detail::ids_of(others), true);
    }

    /// A quick look at the guards alone: for each node that was wiped, belongs to another cluster
    /// or does not answer within `deadline`, why it cannot serve.
    [[nodiscard]] std::map<std::string, Error> unfit_nodes(
        std::chrono::milliseconds deadline) const {
        work_.set_deadline(deadline);
        return detail::Vetting(work_).unfit_nodes();
    }

    /// Reads how much room each row takes, and changes nothing. The result must not outlive this
    /// object. It refuses while a migration runs or a node is lost, since rows would be missed.
    [[nodiscard]] RowSizes<Storage> row_sizes() const { return {work(), storage_}; }

    /// Deletes a node's misplaced rows, and returns how many there were. It refuses if their
    /// holders lack some of them or have them otherwise, unless that loss is accepted.
    template <NodeName<Node> Name>
    std::uint64_t clear_misplaced(const Name& name, DataLoss loss = DataLoss::refuse) {
        return detail::clear_misplaced(work(), detail::id_from<Node>(name), loss);
    }

    /// Goes from several copies to one, each key's first holder's, and deletes the others. It
    /// refuses if those differ from it, unless that loss is accepted. It is safe to repeat.
    void keep_one_copy(DataLoss loss = DataLoss::refuse) { detail::keep_one_copy(work(), loss); }

    /// Says that a node's rows are the sound ones. It serves again if it had lost its guard. Where
    /// replicas disagree, the running or the next migration makes the others like it. If its
    /// successor lost rows just after a cutover, `resume` copies them again.
    template <NodeName<Node> Name>
    void trust(const Name& name, DataLoss loss = DataLoss::refuse) {
        detail::Recovery(work()).trust(detail::id_from<Node>(name), loss);
    }

    /// Says that a node is gone for good; stop it first. Routers stop using it, migrations do
    /// without it, and the next one rebuilds its copies. If a survivor is down, call it again.
    template <NodeName<Node> Name>
    void mark_lost(const Name& name, DataLoss loss = DataLoss::refuse) {
        detail::Recovery(work()).mark_lost(detail::id_from<Node>(name), loss);
    }

    /// With one copy: says that an empty node has been started under a lost node's id, and enrols
    /// it to serve its keys from now on. With more copies, migrate the node out and in again.
    template <NodeName<Node> Name>
    void rejoin(const Name& name) {
        detail::Recovery(work()).rejoin(detail::id_from<Node>(name));
    }

    /// For a store that is damaged or was lost: publishes a layout that says where the rows are
    /// now, above every version that a shard has seen, and returns that version. It refuses one
    /// that hides rows of its nodes or of the `others`. If that loss is accepted, it also marks the
    /// nodes lost that have been wiped.
    std::uint64_t restore(Layout<D> layout, std::span<const Node> others = {},
                          DataLoss loss = DataLoss::refuse) {
        return detail::Recovery(work()).restore(layouts_->untyped(std::move(layout)),
                                                detail::ids_of(others), loss);
    }

    /// For a running migration that was stored without its rule for numbering transfers, and fits
    /// two: stores the answer, unless the other rule accounts better for where the rows are.
    void choose_numbering(Numbering chosen) { detail::Recovery(work()).choose_numbering(chosen); }

private:
    static const Layout<D>& typed(const detail::AnyLayout& any) {
        return detail::TypedLayout<D>::typed(any);
    }

    static detail::RowRouting<D> routing(const Storage& storage) {
        return {
            [&storage](const Layout<D>& layout, std::string_view key, HolderBuffer<Node>& buffer) {
                return layout.place(storage.routing_key(key), buffer);
            },
            [&storage](const MigrationPlan<D>& plan, std::string_view key) {
                return plan.transfer_of(storage.routing_key(key));
            }};
    }

    /// Another migrator may have given the storage other limits.
    const detail::Workplace& work() const {
        work_.set_deadline({});
        return work_;
    }

    template <class Change>
    [[nodiscard]] auto planner(Change& change) const {
        return [this, &change](const detail::AnyLayout& layout, std::size_t slices) {
            return layouts_->untyped(detail::migrating(typed(layout), change, slices));
        };
    }

    MigrationProgress run(bool abort, std::span<const Node> others) {
        if (typed(*layouts_->read().layout).numbering_in_doubt()) {
            if (detail::is_any<D>) detail::refuse_to_pick_numbering();
            choose_numbering(Numbering::runs);
        }
        return detail::resume_migration(work(), abort, detail::ids_of(others));
    }

    Storage& storage_;
    std::shared_ptr<const detail::TypedLayoutStore<D>> layouts_;
    detail::Workplace work_;
};

}  // namespace shardring
