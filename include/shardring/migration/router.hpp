#pragma once

#include <algorithm>
#include <chrono>
#include <concepts>
#include <type_traits>

#include "shardring/migration/gate.hpp"
#include "shardring/migration/layout_codec.hpp"
#include "shardring/store/map_cache.hpp"

namespace shardring {

/// Sends one request by the cached layout: `send(node, ticket)` to the owner for a read, and to
/// every holder for a write. When a shard refuses, it refreshes the layout and starts again, so a
/// write must be safe to repeat. Past `patience`, that is `ErrorCode::stale_map`.
template <Savable D, class Key, std::invocable<const typename D::node_type&, Ticket> Send>
    requires Distributor<D, Key> &&
             std::same_as<std::invoke_result_t<Send&, const typename D::node_type&, Ticket>,
                          Verdict>
void route(MapCache<Layout<D>>& cache, const Key& key, Access access, Send&& send,
           std::chrono::nanoseconds patience = std::chrono::seconds(10)) {
    const auto began = cache.clock().now();
    std::chrono::nanoseconds pause = std::chrono::milliseconds(1);
    for (auto held = cache.get();;) {
        const auto placement = held->map.place(key);
        if (placement.nodes.empty()) detail::fail_unowned(false, "key", key);
        Verdict verdict = Verdict::ok;
        for (const auto& node : placement.nodes) {
            verdict = send(node, Ticket{held->version, placement.transfer});
            if (verdict != Verdict::ok || access == Access::read) break;
        }
        if (verdict == Verdict::ok) return;
        if (cache.clock().now() - began >= patience) {
            detail::fail(ErrorCode::stale_map, "key ", detail::describe(key),
                         " is still refused under map version ", held->version,
                         verdict == Verdict::wait
                             ? ": its transfer is frozen; is the migrator running?"
                             : ": the shard knows a newer one than the store gives");
        }
        const std::uint64_t refused = held->version;
        held = cache.refresh_past(refused);
        if (held->version == refused) {
            cache.clock().sleep_for(pause);
            pause = std::min<std::chrono::nanoseconds>(2 * pause, std::chrono::milliseconds(20));
        }
    }
}

}  // namespace shardring
