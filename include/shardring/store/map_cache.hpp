#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "shardring/store/fetcher.hpp"
#include "shardring/store/per_process.hpp"

namespace shardring {

/// The routers that do not hold the newest version, or whose map of it differs from most others'.
[[nodiscard]] inline std::vector<std::size_t> diverging_routers(
    std::span<const RouterStatus> routers) {
    std::map<std::pair<std::uint64_t, std::uint64_t>, std::size_t> holders;
    for (const RouterStatus& router : routers) ++holders[{router.version, router.fingerprint}];
    const auto agreed =
        std::max_element(holders.begin(), holders.end(), [](const auto& a, const auto& b) {
            return std::pair(a.first.first, a.second) < std::pair(b.first.first, b.second);
        });
    std::vector<std::size_t> diverging;
    for (std::size_t i = 0; i < routers.size(); ++i) {
        if (std::pair(routers[i].version, routers[i].fingerprint) != agreed->first)
            diverging.push_back(i);
    }
    return diverging;
}

/// A router's copy of a shared map. One thread of its own does all fetching, so there is one
/// fetch at a time, and it never goes back to an older version. Thread-safe. In a forked child it
/// starts a new thread when it is first used.
template <Savable D>
class MapCache {
public:
    using Snapshot = std::shared_ptr<const Versioned<D>>;

    explicit MapCache(SharedMap<D> shared, CacheOptions options = {})
        : fetcher_([shared = std::move(shared), options](detail::Fetcher<D>* parent) {
              return std::make_unique<detail::Fetcher<D>>(shared, options, parent);
          }) {}

    /// The map to route one request with. Waits for the store only while no map is held.
    [[nodiscard]] Snapshot get() { return fetcher_.get().get(); }

    /// For when a shard calls version `stale` out of date: fetches at once, unless a newer one is
    /// held. The result may still be that version, if the store is down or behind.
    Snapshot refresh_past(std::uint64_t stale) { return fetcher_.get().refresh_past(stale); }

    /// Publishes a change, and routes by it at once. An error while the store is down.
    template <EditOf<D> Change>
    Snapshot update(Change&& change, const Note& note) {
        return fetcher_.get().update(change, note);
    }

    /// Returns when no fetch is wanted or under way.
    void settle() { fetcher_.get().settle(); }

    [[nodiscard]] RouterStatus status() const { return fetcher_.get().status(); }
    /// Of the map that is held, or 0. It takes no lock.
    [[nodiscard]] std::uint64_t version() const { return fetcher_.get().version(); }
    [[nodiscard]] Clock& clock() const noexcept { return fetcher_.get().clock(); }

private:
    detail::PerProcess<detail::Fetcher<D>> fetcher_;
};

}  // namespace shardring
