#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "shardring/core/forwarding.hpp"

namespace shardring {

/// The arc that has `hash` goes to the node with this id.
struct ArcOwner {
    std::uint64_t hash;
    std::string id;
};

namespace detail {

/// New owners, by id, for parts of any kind.
template <class Key>
struct Reassignment {
    std::vector<ArcOwner> arcs;
    std::vector<std::pair<std::size_t, std::string>> chunks;
    std::vector<std::pair<Key, std::string>> entries;
};

/// May leave `map` half changed if it throws.
template <HasNodes D, class Key>
void reassign(D& map, [[maybe_unused]] const Reassignment<Key>& owners) {
    if constexpr (requires { map.reassign(owners); }) {
        map.reassign(owners);
    } else if constexpr (requires { map.assign_arcs(owners.arcs); }) {
        map.assign_arcs(owners.arcs);
    } else if constexpr (requires { map.chunk_range(0); }) {
        for (const auto& [chunk, id] : owners.chunks) map.assign(map.chunk_range(chunk).start, id);
    } else if constexpr (requires(const Key& key, const std::string& id) {
                             typename D::fallback_type;
                             map.assign(key, id);
                         }) {
        for (const auto& [key, id] : owners.entries) map.assign(key, id);
        if constexpr (D::has_fallback) {
            if (owners.arcs.empty() && owners.chunks.empty()) return;
            map.update_fallback([&owners](typename D::fallback_type& below) {
                detail::reassign(below, Reassignment<Key>{owners.arcs, owners.chunks, {}});
            });
        }
    } else {
        refuse_call(kind_name(map), "apply_plan");
    }
}

}  // namespace detail
}  // namespace shardring
