#pragma once

#include <shardring/placement/directory.hpp>
#include <shardring/placement/range/splits.hpp>
#include <shardring/planning/auto_split.hpp>

#include "suite.hpp"

namespace bench {

using Chunks = shardring::RangeMap<std::int64_t, std::string>;
using Tenants = shardring::Directory<std::string, std::string>;

inline Chunks even_chunks(std::size_t nodes, std::size_t chunks) {
    return Chunks::presplit(node_names(nodes), shardring::even_splits<std::int64_t>(chunks));
}

/// Half of the nodes are new and empty, so half of all bytes must move.
struct HalfEmptyCluster {
    HalfEmptyCluster(std::size_t nodes, std::size_t chunks)
        : map(even_chunks(nodes / 2, chunks)), bytes(chunks) {
        map.set_members(node_names(nodes));
        for (std::size_t chunk = 0; chunk < chunks; ++chunk)
            bytes[chunk] = shardring::detail::mix(chunk) % shardring::default_chunk_bytes;
    }

    Chunks map;
    std::vector<std::uint64_t> bytes;
};

/// Short enough to need no memory outside its string.
inline std::string tenant(std::uint64_t number) { return concat("tenant-", number); }

inline Tenants tenants_on_100_nodes(std::size_t count) {
    const auto names = node_names(100);
    Tenants tenants(names);
    for (std::size_t i = 0; i < count; ++i) tenants.assign(tenant(i), names[i % names.size()]);
    return tenants;
}

}  // namespace bench
