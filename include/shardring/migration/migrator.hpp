#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "shardring/migration/bad_report.hpp"
#include "shardring/migration/parts/numbering_check.hpp"
#include "shardring/migration/parts/preflight.hpp"
#include "shardring/migration/parts/run.hpp"
#include "shardring/migration/parts/typed_storage.hpp"
#include "shardring/migration/shard_operator.hpp"

namespace shardring {

/// What a dry run gives: the plan, and about how much it would copy.
template <HasNodes D>
struct MigrationPreview : MigrationPlan<D> {
    std::uint64_t rows = 0;
    std::uint64_t bytes = 0;
    /// What else the storage has found or would do, a sentence each.
    std::vector<std::string> notes{};
};

/// Moves data to match a new map while it is served; docs/migration.md has the protocol. After any
/// error or crash, `resume` or `abort` from any process carries on. No call deletes the last good
/// copy of a row.
template <Savable D, MigrationStorage<D> Storage>
class Migrator : public detail::ShardOperator<D, Storage> {
public:
    using Node = typename D::node_type;

    Migrator(SharedMap<Layout<D>> shared, Storage& storage, const MigratorOptions& options = {})
        : detail::ShardOperator<D, Storage>(std::move(shared), storage, options) {
        detail::checked_count(options.batch_rows, limits::slots, "rows a batch");
        detail::checked_count(options.transfers_at_once, limits::slots, "transfers at once");
        detail::checked_count(options.freeze_attempts, limits::slots, "attempts to freeze");
        if (options.batch_bytes == 0 || options.max_memory < 1024)
            detail::fail(ErrorCode::bad_argument,
                         "batch_bytes must be above 0, and max_memory at least 1024");
        if (options.max_freeze.count() <= 0)
            detail::fail(ErrorCode::bad_argument, "max_freeze is ", options.max_freeze.count(),
                         " ms; it must be above 0");
    }

    /// A dry run: the checks of `begin`, and the plan that it would record. It changes nothing.
    template <EditOf<D> Change>
    [[nodiscard]] MigrationPreview<D> preview(Change&& change) const {
        const Planned found = planned(cluster().read(), change);
        return {*found.layout.plan(), found.journal.total_rows, found.bytes, found.notes};
    }

    /// Records a migration to the map that `change` makes of the current one, less the lost nodes,
    /// and moves nothing yet. It first looks for all that would stop the migration, and throws one
    /// error with a line for each finding.
    template <EditOf<D> Change>
    void begin(Change&& change, const std::string& reason) {
        std::optional<Planned> found;
        cluster().publish(reason, [&](const Versioned<Layout<D>>& base, Json& details) {
            // Reading the shards again for each new tenant might never end.
            if (found && base.map.plan() == nullptr) {
                found->layout = migrating(base.map, change, found->layout.plan()->slices());
            } else {
                found = planned(cluster().state_of(base), change);
                cluster().prepare(found->layout, true);
            }
            details = detail::write_journal(found->journal);
            return found->layout;
        });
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

    /// For a running migration that was stored without its rule for numbering transfers, and fits
    /// two: stores the answer, unless the other rule accounts better for where the rows are.
    void choose_numbering(Numbering chosen) {
        const std::string name(numbering_name(chosen));
        cluster().publish("numbering: " + name, [&](const Versioned<Layout<D>>& base,
                                                    Json& details) {
            const Layout<D>& layout = base.map;
            if (layout.plan() == nullptr)
                detail::fail(ErrorCode::bad_argument, "no migration is running");
            if (!layout.numbering_in_doubt()) {
                if (layout.plan()->numbering() == chosen) return layout;
                detail::fail(ErrorCode::bad_argument, "the running migration has the numbering ",
                             detail::quote(numbering_name(layout.plan()->numbering())));
            }
            if (chosen != Numbering::runs && chosen != Numbering::pairs)
                detail::refuse_to_pick_numbering();
            const State state = cluster().state_of(base);
            const auto stray_rows = [&](Numbering rule) {
                return detail::count_stray_rows(cluster().storage, detail::renumbered(layout, rule),
                                                state.journal, base.version,
                                                cluster().options.batch_rows);
            };
            for (const auto& [id, node] : layout.plan()->involved()) {
                if (!layout.is_lost(id)) cluster().vet(state, node);
            }
            const Numbering other = chosen == Numbering::runs ? Numbering::pairs : Numbering::runs;
            if (const auto ours = stray_rows(chosen), theirs = stray_rows(other); ours > theirs)
                detail::fail(ErrorCode::numbering_in_doubt, "under the numbering ",
                             detail::quote(name), ", ", ours, " rows lie on the wrong node, and ",
                             theirs, " under ", detail::quote(numbering_name(other)),
                             "; choose that one");
            details = detail::write_journal(state.journal);
            return detail::renumbered(layout, chosen);
        });
    }

    /// Lists a key that has no rows on a node of a `Directory`, whether or not a migration is
    /// running. Write its first row only after this returns. After an error, call it again.
    template <class Key, NodeName<Node> Name>
        requires(detail::Wrapper<D> && Distributor<D, Key>)
    void assign_new(const Key& key, const Name& name, const std::string& reason = "a new key") {
        const std::string id = detail::id_from<Node>(name);
        const Versioned<Layout<D>> published =
            cluster().publish(reason, [&](const Versioned<Layout<D>>& base, Json& details) {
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
        cluster().reinstate(*layout.map()->try_locate(key), published.version);
        cluster().take_back(*layout.map()->try_locate(key), key);
        cluster().fence(published, misled);
    }

private:
    using Base = detail::ShardOperator<D, Storage>;
    using Base::cluster;
    using State = typename Base::State;
    using Nodes = typename Base::Nodes;

    struct Planned {
        Layout<D> layout;
        MigrationJournal journal;
        std::uint64_t bytes;
        std::vector<std::string> notes;
    };

    template <class Change>
    [[nodiscard]] static Layout<D> migrating(const Layout<D>& layout, Change& change,
                                             std::size_t slices) {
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
        return layout.migrating_to(next, slices);
    }

    template <class Change>
    [[nodiscard]] Planned planned(const State& base, Change& change) const {
        const MigratorOptions& options = cluster().options;
        const std::size_t asked = std::max<std::size_t>(options.slices, 1);
        Layout<D> layout = migrating(base.map, change, asked);
        detail::Findings findings;
        Nodes sound;
        for (const auto& entry : layout.plan()->involved()) {
            if (!layout.is_lost(entry.first) &&
                findings.check(entry.first, [&] { cluster().vet(base, entry.second); }))
                sound.insert(entry);
        }
        const auto viewer = cluster().viewer(base, layout);
        const detail::Estimate size =
            detail::Preflight<D, Storage>(viewer, base.journal.trusted, findings).run(sound);
        check_readers(layout, {}, false, findings);
        std::vector<std::string> notes;
        findings.check([&] { notes = cluster().prepare(layout, false); });
        detail::stop_if_asked(options);
        findings.raise_any();

        // Slices are not quite even, and clients add rows.
        const std::uint64_t room = options.max_memory / 5 * 4;
        const std::uint64_t cuts = size.largest_memory / room + 1;
        if (cuts > 1)
            layout = base.map.migrating_to(
                layout.plan()->after(),
                static_cast<std::size_t>(std::min<std::uint64_t>(asked * cuts, 65536)));
        MigrationJournal journal{.total_rows = size.rows,
                                 .trusted = base.journal.trusted,
                                 .one_way = size.one_way,
                                 .false_deletes = options.accept_false_deletes};
        if (size.memory > room)
            journal.wave_limit = static_cast<std::uint32_t>(
                std::max<std::uint64_t>(room * cuts / size.largest_memory, 1));
        return {layout, journal, size.bytes, notes};
    }

    /// Of the nodes that have rows yet to lose in this direction.
    void check_readers([[maybe_unused]] const Layout<D>& layout,
                       [[maybe_unused]] const MigrationJournal& journal, [[maybe_unused]] bool back,
                       [[maybe_unused]] detail::Findings& findings) const {
        if constexpr (HasChangeReaders<Storage, D>) {
            if (cluster().options.accept_false_deletes || (journal.false_deletes && !back)) return;
            Nodes losing;
            for (const Transfer<D>& transfer : layout.plan()->transfers()) {
                const bool in_hand =
                    transfer.id >= journal.first_claimed && transfer.id <= journal.last_claimed;
                if (!in_hand && (transfer.id <= layout.checkpoint().done) != back) continue;
                for (const Node& node : back ? transfer.gains : transfer.losses)
                    losing.emplace(shardring::node_id(node), node);
            }
            for (const auto& entry : losing) {
                if (layout.is_lost(entry.first)) continue;
                findings.check(entry.first, [&] {
                    for (const std::string& reader : cluster().storage.change_readers(entry.second))
                        findings.add(
                            ErrorCode::unsupported,
                            detail::concat("node ", detail::quote(entry.first),
                                           " would report each row that leaves it as deleted to ",
                                           reader,
                                           "; stop that, or set accept_false_deletes "
                                           "(--accept-false-deletes)"));
                });
            }
        }
    }

    /// Before anything is published or deleted: the shards are ours, and no further than the store.
    /// Whatever else is wrong with one, the run finds, once it has opened the others' gates.
    void claim_shards(State state) const {
        const auto for_each_shard = [&state](const auto& step) {
            for (const auto& entry : state.map.plan()->involved()) {
                if (state.map.is_lost(entry.first)) continue;
                const auto error =
                    detail::attempt(ErrorCode::io_failure, [&] { step(entry.second); });
                if (error && (error->code() == ErrorCode::store_damaged ||
                              error->code() == ErrorCode::wrong_cluster))
                    detail::raise(*error);
            }
        };
        std::vector<Node> answering;
        for_each_shard([&](const Node& node) {
            if (cluster().was_wiped(state, node)) return;
            cluster().refuse_if_ahead(node);
            answering.push_back(node);
        });
        if (cluster().lacks_name(state.map))
            state.map = cluster()
                            .publish("the cluster gets its id",
                                     [](const auto& base, Json& /*details*/) { return base.map; })
                            .map;
        for (const Node& node : answering) {
            if (cluster().guards.has_guard(node)) cluster().join(state.map, node);
        }
    }

    MigrationProgress run(bool abort, std::span<const Node> others) {
        const State found = cluster().read();
        std::vector<Node> nodes(others.begin(), others.end());
        std::map<std::string, std::uint64_t> undeleted;
        MigrationProgress progress;
        std::string preface = "no migration is running, but ";
        if (found.map.plan() != nullptr) {
            for (const auto& entry : found.map.plan()->involved()) nodes.push_back(entry.second);
            progress = run_to_the_end(found, abort, undeleted);
            preface = detail::concat("the ", progress.checkpoint.aborting ? "old" : "new",
                                     " map is in force, but ");
        }
        std::erase_if(
            nodes, [&](const Node& node) { return found.map.is_lost(shardring::node_id(node)); });
        // What an abort leaves on the new nodes beside our rows is what they came with.
        progress.report = cluster().verify(nodes, !abort);
        for (NodeReport& node : progress.report.nodes) node.undeleted = undeleted[node.id];
        detail::refuse_unless_ok(progress, preface);
        return progress;
    }

    MigrationProgress run_to_the_end(const State& found, bool abort,
                                     std::map<std::string, std::uint64_t>& undeleted) {
        if (found.map.numbering_in_doubt()) {
            if (detail::is_any<D>) detail::refuse_to_pick_numbering();
            choose_numbering(Numbering::runs);
        }
        claim_shards(found);
        MigrationProgress progress;
        detail::LayoutRecord<D> record(cluster().shared, cluster().options.name);
        const auto serves = [&](const std::string& id) { return record.serving().contains(id); };
        detail::Findings readers;
        check_readers(found.map, found.journal, abort || found.map.checkpoint().aborting, readers);
        // A refused abort takes over only to open the gates, and so keeps the direction if it can.
        const auto refusal = detail::attempt(ErrorCode::io_failure, [&] { readers.raise_any(); });
        if (refusal && refusal->code() == ErrorCode::unsupported && found.map.lost().empty())
            abort = false;
        const auto prepare = [&] { cluster().prepare(record.layout(), true); };
        while (record.take_over(abort)) {
            progress.transfers = record.transfers();
            const auto error = detail::attempt(ErrorCode::io_failure, [&] {
                detail::TypedStorage<D, Storage> storage(cluster().storage, record,
                                                         cluster().options);
                detail::RunContext context{record,
                                           detail::Shards(storage, serves),
                                           cluster().options,
                                           cluster().shared.clock(),
                                           progress,
                                           undeleted,
                                           prepare};
                detail::Run(context).to_the_end(refusal);
                // For a deploy since the last wave. What this cannot mend, the report shows.
                static_cast<void>(detail::attempt(ErrorCode::io_failure, prepare));
                // A lost node's keys arrive without a copy.
                for (const auto& entry : found.map.plan()->involved()) {
                    if (!found.map.lost().empty() && !found.map.is_lost(entry.first))
                        cluster().take_back(entry.second, cluster().read().map);
                }
                record.finish();
            });
            if (!error) break;
            if (error->code() != ErrorCode::fenced || !record.was_interrupted())
                detail::raise(*error);
        }
        return progress;
    }
};

}  // namespace shardring
