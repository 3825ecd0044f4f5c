#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "shardring/compat/parts/ketama.hpp"
#include "shardring/compat/server.hpp"

namespace shardring::compat {

enum class LibmemcachedMode {
    weighted,    ///< MEMCACHED_BEHAVIOR_KETAMA_WEIGHTED
    consistent,  ///< MEMCACHED_BEHAVIOR_KETAMA, set before the servers are added
};

struct LibmemcachedOptions {
    LibmemcachedMode mode = LibmemcachedMode::weighted;
    /// `KeyHash::md5`, `one_at_a_time` or `fnv1a_64`. By default it is `md5` in the weighted mode,
    /// and `one_at_a_time` in the consistent mode.
    std::optional<KeyHash> hash{};
};

/// libmemcached's ketama, without its limit of 100 servers. The result has the lookups and
/// questions of a `Ring`, but cannot be changed. Its nodes are "host:port".
[[nodiscard]] inline Ketama libmemcached(std::vector<Server> servers,
                                         const LibmemcachedOptions& options = {}) {
    bool weighted = options.mode == LibmemcachedMode::weighted;
    const KetamaHasher hasher(
        options.hash.value_or(weighted ? KeyHash::md5 : KeyHash::one_at_a_time));
    for (Server& server : servers) {
        detail::refuse_name(server, "libmemcached");
        server.weight = std::max(server.weight, 1U);
        if (server.port == no_port && !detail::is_socket(server)) server.port = 11211;
        weighted = weighted || server.weight > 1;  // one such server switches the whole ring
    }
    const std::uint64_t total =
        detail::total_weight(servers, std::numeric_limits<std::uint64_t>::max());
    detail::KetamaBuilder builder;
    for (const Server& server : servers) {
        const NodeIndex node = builder.add_node(detail::address_of(server), server.weight);
        const std::string label = detail::short_label(server.host, server.port);
        if (weighted) {
            detail::add_md5_points(builder, node, label,
                                   detail::weighted_digests(server.weight, total, servers.size()));
            continue;
        }
        builder.begin_points(node, 100);
        for (int i = 0; i < 100; ++i) builder.add_point(hasher(detail::concat(label, "-", i)));
    }
    return builder.build(hasher);
}

/// The same over your own nodes. `address_of(node)` returns the `Server` of each.
template <ShardNode Node, ServerOf<Node> AddressOf>
[[nodiscard]] Continuum<Node, KetamaHasher> libmemcached_over(
    const std::vector<Node>& nodes, const AddressOf& address_of,
    const LibmemcachedOptions& options = {}) {
    return detail::with_own_nodes(nodes, address_of, [&](const std::vector<Server>& servers) {
        return libmemcached(servers, options);
    });
}

}  // namespace shardring::compat
