#pragma once

#include <cstdint>
#include <string>

#include "shardring/migration/layout.hpp"
#include "shardring/migration/storage.hpp"
#include "shardring/store/attempt.hpp"

namespace shardring::detail {

/// Whether the storage finds a transfer's rows by its arcs, so that more slices cost no more
/// reading. It asks for one row of a transfer, and again with the arcs cut down to one hash: a
/// storage that seeks then finds nothing. `epoch` must not be past the newest version.
template <HasNodes D, MigrationStorage<D> Storage>
[[nodiscard]] bool seeks_by_arcs([[maybe_unused]] Storage& storage,
                                 [[maybe_unused]] const Layout<D>& layout,
                                 [[maybe_unused]] std::uint64_t epoch) {
    bool seeks = false;
    // A scan that is written for every type of map knows nothing of arcs.
    if constexpr (HasArcs<D> && !GivesRoutingKeys<Storage, D> && requires { &Storage::scan; }) {
        const MigrationPlan<D>& plan = *layout.plan();
        if (plan.transfers().empty() || plan.transfers().front().parts.empty() ||
            !layout.lost().empty())
            return false;
        Transfer<D> transfer = plan.transfers().front();
        const auto first_page = [&] {
            return storage.scan(transfer.sources.front(), epoch, Selection<D>{plan, transfer},
                                std::string(), 1);
        };
        static_cast<void>(attempt(ErrorCode::io_failure, [&] {
            if (first_page().rows.empty()) return;
            transfer.parts = {{transfer.parts.front().first, transfer.parts.front().first}};
            seeks = first_page().rows.empty();
        }));
    }
    return seeks;
}

}  // namespace shardring::detail
