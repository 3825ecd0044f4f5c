#pragma once

#include <cstddef>
#include <optional>
#include <utility>

#include "shardring/migration/parts/viewer.hpp"

namespace shardring::detail {

/// The room that a cluster's rows take, a page at a time. Each row is counted on its owner alone.
template <HasNodes D, MigrationStorage<D> Storage>
class RowSizes {
    using View = Viewer<D, Storage>;
    using Node = typename D::node_type;

public:
    explicit RowSizes(View viewer) : viewer_(std::move(viewer)) {}
    RowSizes(const RowSizes&) = delete;  // the pass points to the viewer
    RowSizes& operator=(const RowSizes&) = delete;
    ~RowSizes() = default;

    /// Calls `use(routing key, bytes)` for some more rows, perhaps none. False after the last.
    template <class Use>
    bool next_page(const Use& use) {
        if (!pass_) {
            const auto& nodes = viewer_.layout().map()->nodes();
            if (begun_ == nodes.size()) return false;
            const Node& node = nodes[begun_++];
            pass_.emplace(viewer_, node, Wanted::stored_sizes, [&node](PlacementView<Node> at) {
                return !at.nodes.empty() && same_id(*at.nodes[0], node);
            });
        }
        const bool more = pass_->next_page([&](const Row& row) {
            use(viewer_.storage().routing_key(row), row.size != 0 ? row.size : size_of(row));
        });
        if (!more) pass_.reset();
        return true;
    }

private:
    View viewer_;
    std::size_t begun_ = 0;
    std::optional<typename View::Pass> pass_;
};

}  // namespace shardring::detail
