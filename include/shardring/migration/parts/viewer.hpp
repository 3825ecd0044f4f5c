#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "shardring/migration/options.hpp"
#include "shardring/migration/parts/batch_size.hpp"
#include "shardring/migration/parts/findings.hpp"
#include "shardring/migration/parts/guards.hpp"
#include "shardring/migration/parts/move.hpp"
#include "shardring/migration/parts/row_marks.hpp"
#include "shardring/store/clock.hpp"

namespace shardring::detail {

/// Reads shards, by where a layout places their rows, and disturbs neither clients nor a migrator.
template <HasNodes D, MigrationStorage<D> Storage>
class Viewer {
public:
    using Node = typename D::node_type;
    using Nodes = std::map<std::string, Node>;
    using Test = std::function<bool(PlacementView<Node>)>;

    /// No migrator that may be at work has an epoch below `epoch`.
    Viewer(Storage& storage, Layout<D> layout, std::uint64_t epoch, const MigratorOptions& options,
           const Clock& clock)
        : storage_(storage),
          layout_(std::move(layout)),
          no_plan_(MigrationPlan<D>::none(layout_.map())),
          epoch_(epoch),
          options_(options),
          clock_(clock) {
        if constexpr (KeepsLimits<Storage>) storage.set_limits({options.batch_bytes});
    }

    [[nodiscard]] const Layout<D>& layout() const { return layout_; }
    [[nodiscard]] Storage& storage() const { return storage_; }
    [[nodiscard]] const MigratorOptions& options() const { return options_; }

    [[nodiscard]] static bool holds(const Node& node, PlacementView<Node> placement) {
        return std::ranges::any_of(placement.nodes,
                                   [&node](const Node* holder) { return same_id(*holder, node); });
    }

    [[nodiscard]] Selection<D> select(Test test, Wanted wanted) const {
        return {.plan = layout_.plan() != nullptr ? *layout_.plan() : no_plan_,
                .transfer = no_transfer_,
                .wanted = wanted,
                .layout = &layout_,
                .test = std::move(test)};
    }

    /// One scan of a node, for a reader that asks for each page.
    class Pass {
    public:
        Pass(const Viewer& viewer, const Node& node, Wanted wanted, Test test)
            : viewer_(viewer),
              node_(node),
              selection_(viewer.select(std::move(test), wanted)),
              size_(viewer.options_) {}

        /// False if that was the last.
        bool next_page(FunctionRef<void(const Row&)> use) {
            on_node(shardring::node_id(node_), [&] {
                if (cursor_.empty() &&
                    Guards<D, Storage>(viewer_.storage_).recall(node_, 1) == Recall::remembers)
                    epoch_ = viewer_.epoch_;
                stop_if_asked(viewer_.options_);
                RowPage page = viewer_.read_page(node_, epoch_, selection_, cursor_, size_.rows());
                size_.learn(page.rows);
                for (const Row& row : page.rows) use(row);
                cursor_ = std::move(page.cursor);
            });
            return !cursor_.empty();
        }

    private:
        const Viewer& viewer_;
        const Node& node_;
        Selection<D> selection_;
        BatchSize size_;
        std::uint64_t epoch_ = 0;
        std::string cursor_;
    };

    void scan(const Node& node, Wanted wanted, const Test& test,
              FunctionRef<void(const Row&)> use) const {
        Pass pass(*this, node, wanted, test);
        for (bool more = true; more;) more = pass.next_page(use);
    }

    /// Leaves out rows that are about to expire, since two nodes may see them differently.
    void scan_marks(const Node& node, const Test& test,
                    FunctionRef<void(const RowMark&, const Row&)> use) const {
        const std::uint32_t horizon = horizon_of(clock_, options_);
        scan(node, Wanted::checksums, test, [&](const Row& row) {
            if (const RowMark mark = mark_of(row); !mark.expires_by(horizon)) use(mark, row);
        });
    }

    /// The one call that changes a shard. A migration that begins meanwhile fences it out.
    void erase_misplaced(const Node& node) const {
        Selection<D> selection =
            select([&node](PlacementView<Node> at) { return !holds(node, at); }, Wanted::keys);
        selection.order = Order::for_deleting;
        on_node(shardring::node_id(node), [&] {
            std::string cursor;
            do {
                RowPage page = storage_.scan(node, epoch_, selection, cursor, options_.batch_rows);
                for (Row& row : page.rows) row.value.reset();
                storage_.write(node, epoch_, std::span<const Row>(page.rows));
                cursor = std::move(page.cursor);
            } while (!cursor.empty());
        });
    }

    /// For the keys that pass `test`: reports each holder among `nodes` that lacks a row of another
    /// holder, or has it otherwise.
    void find_missing_copies(const Nodes& nodes, const Test& test, Emit report) const {
        const auto copy_on = [](const RowMark& mark, const std::string& id) {
            return Xxh3{mark.key_and_content()}(id);
        };
        const auto wanted = [&](Emit emit) {
            for (const auto& entry : nodes) {
                for_each_other_holder(entry.second, nodes, test,
                                      [&](const RowMark& mark, const Row& row, const auto& id) {
                                          emit(copy_on(mark, id), id, row);
                                      });
            }
        };
        const auto present = [&](Emit emit) {
            for (const auto& entry : nodes) {
                scan(entry.second, Wanted::checksums, test, [&](const Row& row) {
                    emit(copy_on(mark_of(row), entry.first), entry.first, row);
                });
            }
        };
        compare_feeds(options_.max_memory, wanted, present, Report::unmatched, report);
    }

    [[nodiscard]] std::string name_of(const Row& row) const {
        return detail::name_of(storage_, row);
    }

private:
    /// A higher epoch than the shard's would fence its migrator out, so we feel our way up to it.
    RowPage read_page(const Node& node, std::uint64_t& epoch, const Selection<D>& selection,
                      const std::string& cursor, std::size_t limit) const {
        for (RowPage page;; ++epoch) {
            const auto error = attempt(ErrorCode::io_failure, [&] {
                page = storage_.scan(node, epoch, selection, cursor, limit);
            });
            if (!error) return page;
            if (error->code() != ErrorCode::fenced || epoch > epoch_ + 1'000'000) raise(*error);
        }
    }

    void for_each_other_holder(
        const Node& node, const Nodes& nodes, const Test& test,
        FunctionRef<void(const RowMark&, const Row&, const std::string&)> visit) const {
        const auto ours = [&](PlacementView<Node> at) { return holds(node, at) && test(at); };
        if constexpr (GivesRoutingKeys<Storage, D>) {
            scan_marks(node, ours, [&](const RowMark& mark, const Row& row) {
                HolderBuffer<Node> buffer;
                for (const Node* other : layout_.place(storage_.routing_key(row), buffer).nodes) {
                    const std::string id = shardring::node_id(*other);
                    if (!same_id(*other, node) && nodes.contains(id)) visit(mark, row, id);
                }
            });
        } else {
            for (const auto& other : nodes) {
                if (same_id(other.second, node)) continue;
                scan_marks(
                    node,
                    [&](PlacementView<Node> at) { return ours(at) && holds(other.second, at); },
                    [&](const RowMark& mark, const Row& row) { visit(mark, row, other.first); });
            }
        }
    }

    Storage& storage_;
    Layout<D> layout_;
    MigrationPlan<D> no_plan_;
    Transfer<D> no_transfer_{};
    std::uint64_t epoch_;
    const MigratorOptions& options_;
    const Clock& clock_;
};

}  // namespace shardring::detail
