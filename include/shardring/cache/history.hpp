#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shardring/cache/former_owners.hpp"
#include "shardring/cache/nodes.hpp"
#include "shardring/planning/overlay.hpp"
#include "shardring/routing/transition.hpp"

namespace shardring::detail {

/// Every server that has owned a key for as long as its values live. The last few maps are kept
/// whole, and of older ones with arcs only what they placed differently. Not thread-safe.
template <Distributor<std::string> D>
class CacheHistory {
public:
    using Node = typename D::node_type;
    using Handle = ServerHandle<Node>;

    CacheHistory(D map, CacheNodes<Node>& nodes) : nodes_(&nodes), maps_(std::move(map)) {}

    [[nodiscard]] const Transition<D>& maps() const { return maps_; }
    [[nodiscard]] bool has_earlier_owners() const {
        return !retire_at_.empty() || !formers_.empty();
    }
    [[nodiscard]] CacheTime next_retirement() const {
        return retire_at_.empty() ? CacheTime::max() : retire_at_.back();
    }

    /// Today's owner first, and then the newest. None is named twice.
    [[nodiscard]] std::vector<Handle> owners(const std::string& key) const {
        std::array<const Node*, most_maps> buffer{};
        std::vector<Handle> servers;
        for (const Node* owner : maps_.owners(key, buffer)) servers.push_back(nodes_->of(*owner));
        if constexpr (may_have_arcs) {
            if (formers_.empty()) return servers;
            for (const auto& former : formers_.of(hash_in(*hashing_, key))) {
                if (std::ranges::count(servers, former.server) == 0)
                    servers.push_back(former.server);
            }
        }
        return servers;
    }

    /// The map that `next` replaces is needed until `expiry`.
    void advance(const D& next, CacheTime now, CacheTime expiry) {
        // A list that flaps adds no maps, since each is kept once.
        std::vector<Earlier> kept;
        for (std::size_t i = 0; i < maps_.maps().size(); ++i) {
            const Earlier earlier{&maps_.maps()[i], i == 0 ? expiry : retire_at_[i - 1]};
            if (places_alike(*earlier.map, next)) continue;
            if (kept.size() + 1 != whole_maps || !fold(earlier, *kept.back().map))
                kept.push_back(earlier);
        }
        formers_.sweep(now);
        if (kept.size() >= most_maps || formers_.is_too_large()) {
            kept.clear();
            formers_ = {};
            nodes_->distrust_all();
        }
        Transition<D> maps(kept.empty() ? next : *kept.back().map);
        for (std::size_t i = kept.size(); i-- > 0;) maps.advance(i == 0 ? next : *kept[i - 1].map);
        retire_at_.clear();
        for (const Earlier& earlier : kept) retire_at_.push_back(earlier.retire_at);
        maps_ = maps;
    }

    /// Forgets what held only values that have expired by `now`.
    void let_time_pass(CacheTime now) {
        for (; next_retirement() <= now; retire_at_.pop_back()) maps_.retire();
        formers_.sweep(now);
    }

private:
    static constexpr std::size_t whole_maps = 8;
    /// For maps without arcs, or with another hasher than the rest.
    static constexpr std::size_t most_maps = 64;
    static constexpr bool may_have_arcs = HasArcs<D> || is_any<D>;

    struct Earlier {
        const D* map;
        CacheTime retire_at;
    };

    /// Notes the arcs that had another owner than in `newer`. False if the maps cannot tell.
    bool fold([[maybe_unused]] const Earlier& old, [[maybe_unused]] const D& newer) {
        if constexpr (may_have_arcs) {
            if (has_layers(*old.map) || has_layers(newer) || arcs_of(*old.map) == nullptr ||
                (!formers_.empty() && signature_of(*old.map) != signature_of(*hashing_)))
                return false;
            std::vector<Handle> dropped;
            const auto note = [&]<class Part>(const Part& part, Holders<Node> from, Holders<Node>) {
                if constexpr (std::same_as<Part, HashArc>) {
                    if (!from.empty())
                        formers_.add(part.first, part.last, {nodes_->of(*from[0]), old.retire_at},
                                     dropped);
                }
            };
            // A map of another scheme or hasher has nothing in common, so all arcs count.
            if (shardring::overlay(*old.map, newer, Owners{}, note) != Overlay::exact)
                static_cast<void>(
                    shardring::overlay(*old.map, *old.map, Copies{.unchanged_too = true}, note));
            if (!hashing_ || signature_of(*old.map) != signature_of(*hashing_))
                hashing_.emplace(*old.map);
            for (const Handle& server : dropped) nodes_->distrust(server);
            return true;
        }
        return false;
    }

    CacheNodes<Node>* nodes_;
    Transition<D> maps_;
    /// One for each earlier map.
    std::vector<CacheTime> retire_at_;
    FormerOwners<Node> formers_;
    /// A map with the hasher of `formers_`.
    std::optional<D> hashing_;
};

}  // namespace shardring::detail
