#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shardring/migration/parts/layout_edits.hpp"
#include "shardring/migration/parts/run.hpp"
#include "shardring/migration/parts/seek_trial.hpp"
#include "shardring/migration/parts/typed_storage.hpp"

namespace shardring {

/// Whether `mark_lost` may give up rows that no other node has.
enum class DataLoss { refuse, accept };

/// Moves data to match a new map while it is served; docs/migration.md has the protocol. After any
/// error or crash, `resume` or `abort` from any process carries on. No call deletes the last good
/// copy of a row.
template <Savable D, MigrationStorage<D> Storage>
class Migrator {
public:
    using Node = typename D::node_type;

    Migrator(SharedMap<Layout<D>> shared, Storage& storage, MigratorOptions options = {})
        : shared_(std::move(shared)), storage_(storage), options_(std::move(options)) {
        detail::checked_count(options_.batch_rows, limits::slots, "rows a batch");
        detail::checked_count(options_.transfers_at_once, limits::slots, "transfers at once");
        detail::checked_count(options_.freeze_attempts, limits::slots, "attempts to freeze");
        if (options_.max_freeze.count() <= 0)
            detail::fail(ErrorCode::bad_argument, "max_freeze is ", options_.max_freeze.count(),
                         " ms; it must be above 0");
    }

    /// A dry run: the plan that `begin` would record. It changes nothing.
    template <EditOf<D> Change>
    [[nodiscard]] MigrationPlan<D> preview(Change&& change) const {
        return *planned(shared_.read(), change).plan();
    }

    /// Records a migration to the map that `change` makes of the current one, less the lost nodes,
    /// and moves nothing yet. An error if another is running.
    template <EditOf<D> Change>
    void begin(Change&& change, const std::string& reason) {
        publish(reason, [&](const Versioned<Layout<D>>& base, Json& details) {
            details = detail::write_journal({});
            return planned(base, change);
        });
    }

    /// `begin`, then `resume`.
    template <EditOf<D> Change>
    MigrationProgress migrate(Change&& change, const std::string& reason) {
        begin(change, reason);
        return resume();
    }

    /// Takes the recorded migration over from any other migrator, and runs it to its end.
    /// Does nothing if none is recorded.
    MigrationProgress resume() { return run(false); }

    /// The same, but back to the old map: transfers that were cut over are moved back.
    MigrationProgress abort() { return run(true); }

    /// For the running migration: where replicas disagree, this node is right, and if it forgot
    /// its gate, its rows are sound. `resume` then makes the other holders like it.
    template <NodeName<Node> Name>
    void trust(const Name& name) {
        const std::string id = detail::id_from<Node>(name);
        decide(id, "trust", [&](const Layout<D>& layout, MigrationJournal& journal) {
            if (layout.plan() == nullptr)
                detail::fail(ErrorCode::bad_argument,
                             "no migration is running, so there is nothing to trust node ",
                             detail::quote(id), " for");
            if (layout.is_lost(id))
                detail::fail(ErrorCode::node_lost, "node ", detail::quote(id),
                             " is lost, so it cannot be trusted");
            std::erase(journal.trusted, id);
            journal.trusted.insert(journal.trusted.begin(), id);
            return layout;
        });
    }

    /// Says that a node is gone for good; stop it first. Routers stop using it, migrations do
    /// without it, and the next one rebuilds its copies. If a survivor is down, call it again.
    template <NodeName<Node> Name>
    void mark_lost(const Name& name, DataLoss loss = DataLoss::refuse) {
        const std::string id = detail::id_from<Node>(name);
        fence_all(
            decide(id, "mark lost", [&](const Layout<D>& layout, MigrationJournal& /*journal*/) {
                if (loss == DataLoss::refuse && !layout.is_lost(id) &&
                    detail::holds_a_last_copy(layout, id)) {
                    detail::fail(ErrorCode::node_lost, "node ", detail::quote(id),
                                 " holds the last copy of some keys; restore it, or accept the "
                                 "loss explicitly");
                }
                std::vector<std::string> lost(layout.lost().begin(), layout.lost().end());
                lost.push_back(id);
                return layout.with_lost(lost);
            }));
    }

    /// With one copy: says that an empty node has been started under a lost node's id, and serves
    /// its keys from now on. With more copies, migrate the node out and in again.
    template <NodeName<Node> Name>
    void rejoin(const Name& name) {
        const std::string id = detail::id_from<Node>(name);
        fence_all(decide(id, "rejoin", [&](const Layout<D>& layout, MigrationJournal& journal) {
            if (layout.replication().copies > 1) {
                detail::fail(
                    ErrorCode::node_lost, "an empty node ", detail::quote(id),
                    " would answer for rows that its replicas have; migrate it out and in again");
            }
            // It knows no epoch, and has none of the rows whose other copies were to be cleaned.
            journal.gated_epoch = journal.first_claimed = journal.last_claimed = 0;
            std::vector<std::string> lost(layout.lost().begin(), layout.lost().end());
            std::erase(lost, id);
            return layout.with_lost(lost);
        }));
    }

    /// Lists a key that has no rows on a node of a `Directory`, whether or not a migration is
    /// running. Write its first row only after this returns. After an error, call it again.
    template <class Key, NodeName<Node> Name>
        requires(detail::Wrapper<D> && Distributor<D, Key>)
    void assign_new(const Key& key, const Name& name, const std::string& reason = "a new key") {
        const std::string id = detail::id_from<Node>(name);
        const Versioned<Layout<D>> published =
            publish(reason, [&](const Versioned<Layout<D>>& base, Json& details) {
                details["new_key"] = true;
                if (!Fences<Storage, D>) details["interrupts"] = true;
                return detail::with_new_key(base.map, key, id);
            });
        // Where routers that do not know of the entry would send the key.
        std::map<std::string, Node> misled;
        const Layout<D>& layout = published.map;
        for (D map :
             {*layout.map(), layout.plan() != nullptr ? *layout.plan()->after() : *layout.map()}) {
            detail::edit_directory(map, [&key](auto& directory) { directory.erase(key); });
            HolderBuffer<Node> buffer;
            for (const Node* node :
                 detail::holders(map, key, std::span(buffer).first(layout.replication().copies),
                                 layout.replication().spread))
                misled.emplace(shardring::node_id(*node), *node);
        }
        fence(published, misled);
    }

private:
    template <class Change>
    [[nodiscard]] Layout<D> planned(const Versioned<Layout<D>>& base, Change& change) const {
        const Layout<D>& layout = base.map;
        auto next = std::make_shared<D>(*layout.map());
        if (layout.plan() == nullptr) {
            change(*next);
            for (const std::string& id : layout.lost()) {
                if (const auto error = detail::attempt(
                        ErrorCode::node_lost, [&] { detail::remove_everywhere(*next, id); }))
                    detail::fail(ErrorCode::node_lost,
                                 "the next map must do without the lost node ", detail::quote(id),
                                 ", but ", error->cause());
            }
        }
        const Numbering numbering =
            options_.exact_plans && !MigrationPlan<D>::type_is_exact(*layout.map(), *next)
                ? Numbering::exact
                : Numbering::by_type;
        Layout<D> migrating =
            layout.migrating_to(next, std::max<std::size_t>(options_.slices, 1), numbering);
        if (options_.slices == 0 && detail::seeks_by_arcs(storage_, migrating, base.version))
            migrating = layout.migrating_to(next, 8, numbering);
        check_nodes(migrating);
        return migrating;
    }

    void check_nodes([[maybe_unused]] const Layout<D>& layout) const {
        if constexpr (ChecksNodes<Storage, D>) {
            std::vector<Node> nodes;
            for (const auto& [id, node] : layout.plan()->involved()) {
                if (!layout.is_lost(id)) nodes.push_back(node);
            }
            storage_.check_nodes(std::span<const Node>(nodes));
        }
    }

    template <class Edit>
    Versioned<Layout<D>> publish(const std::string& reason, const Edit& edit) const {
        Versioned<Layout<D>> base = shared_.read();
        for (int attempt = 0; attempt < 1000; ++attempt) {
            Json details = Json::object();
            Layout<D> next = edit(base, details);
            if (auto published =
                    shared_.try_publish(base, std::move(next), {options_.name, reason}, details))
                return std::move(*published);
            if (auto newer = shared_.read_after(base)) base = std::move(*newer);
        }
        detail::fail(ErrorCode::version_conflict, "could not publish after version ", base.version);
    }

    /// Records the operator's decision about a node. A running migrator starts its step again.
    template <class Edit>
    Versioned<Layout<D>> decide(const std::string& id, std::string_view verb,
                                const Edit& edit) const {
        return publish(detail::concat(verb, ": ", id),
                       [&](const Versioned<Layout<D>>& base, Json& details) {
                           if (!base.map.all_nodes().contains(id)) detail::refuse_unknown_node(id);
                           MigrationJournal journal;
                           if (base.map.plan() != nullptr)
                               journal = migration_status(shared_, base).journal;
                           std::erase(journal.forgetful, id);
                           Layout<D> next = edit(base.map, journal);
                           if (next.plan() != nullptr) details = detail::write_journal(journal);
                           details["interrupts"] = true;
                           return next;
                       });
    }

    void fence_all(const Versioned<Layout<D>>& published) const {
        fence(published, published.map.all_nodes());
    }

    /// Makes the nodes refuse routers that are older than `published`. It tries them all.
    void fence(const Versioned<Layout<D>>& published,
               const std::map<std::string, Node>& nodes) const {
        std::optional<Error> first;
        for (const auto& entry : nodes) {
            if (published.map.is_lost(entry.first)) continue;
            auto error = detail::attempt(ErrorCode::io_failure, [&] {
                if constexpr (Fences<Storage, D>) {
                    storage_.fence(entry.second, published.version);
                } else {
                    storage_.set_gate(entry.second, published.version, Gate{published.version});
                }
            });
            // Whoever has a later epoch has set a later minimum too.
            if (!first && error && error->code() != ErrorCode::fenced) first = std::move(error);
        }
        if (first) detail::raise(*first);
    }

    MigrationProgress run(bool abort) {
        MigrationProgress progress;
        detail::LayoutRecord<D> record(shared_, options_.name);
        while (record.take_over(abort)) {
            progress.transfers = record.transfers();
            const auto error = detail::attempt(ErrorCode::io_failure, [&] {
                detail::TypedStorage<D, Storage> storage(storage_, record, options_.batch_rows);
                detail::RunContext context{record, detail::Shards(storage), options_,
                                           shared_.clock(), progress};
                detail::Run(context, record.involved(), record.serving()).to_the_end();
                record.finish();
            });
            if (!error) break;
            if (error->code() != ErrorCode::fenced || !record.was_interrupted())
                detail::raise(*error);
        }
        return progress;
    }

    SharedMap<Layout<D>> shared_;
    Storage& storage_;
    MigratorOptions options_;
};

}  // namespace shardring
