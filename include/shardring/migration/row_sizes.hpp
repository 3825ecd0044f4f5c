#pragma once

#include <concepts>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "shardring/migration/parts/strays.hpp"

namespace shardring {

/// The room that a cluster's rows take, a page at a time. Each row is counted on its owner alone.
template <std::derived_from<MigrationStorage> Storage>
class RowSizes {
public:
    RowSizes(const detail::Workplace& work, const Storage& storage)
        : work_(&work), storage_(&storage) {
        const detail::ClusterState state = work.read();
        layout_ = state.layout;
        detail::refuse_unless_settled(*layout_);
        for (const std::string& node : layout_->before) detail::Vetting(work).vet(state, node);
    }

    /// Calls `use(routing key, bytes)` for some more rows, perhaps none. One call may stand for
    /// several rows. False after the last.
    template <class Use>
    bool next_page(const Use& use) {
        if (!scan_ || scan_->ended) {
            if (begun_ == layout_->before.size()) return false;
            const std::string& node = layout_->before[begun_++];
            scan_.emplace(*work_, node, Wanted::stored_sizes,
                          [layout = layout_, node](std::string_view key) {
                              const detail::RowPlace place = layout->place(key);
                              return place.count > 0 && *place.ids[0] == node;
                          });
        }
        for (const Row& row : scan_->look())
            use(storage_->routing_key(row.key), row.size != 0 ? row.size : detail::size_of(row));
        return true;
    }

private:
    const detail::Workplace* work_;
    const Storage* storage_;
    detail::AnyLayout::Ptr layout_;
    std::size_t begun_ = 0;
    std::optional<detail::NodeScan> scan_;
};

}  // namespace shardring
