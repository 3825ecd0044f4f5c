#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "shardring/compat/parts/ketama.hpp"
#include "shardring/compat/server.hpp"

namespace shardring::compat {

enum class SpymemcachedFormat { spymemcached, libmemcached };

struct SpymemcachedOptions {
    SpymemcachedFormat format = SpymemcachedFormat::spymemcached;
    /// Whether the locator is given a weight map. Even one of all ones changes the points.
    bool weighted = false;
};

/// spymemcached's KetamaNodeLocator with KETAMA_HASH, on Java 14 or later. `host` is the address as
/// Java prints it, and `name` the host name, if the server was given by one. In the libmemcached
/// format, Java looks up the name of an IP address too: give `name` wherever that finds one. The
/// result has the lookups and questions of a `Ring`, but cannot be changed. Its nodes are
/// "host:port".
[[nodiscard]] inline Ketama spymemcached(const std::vector<Server>& servers,
                                         const SpymemcachedOptions& options = {}) {
    const std::uint64_t total = options.weighted ? detail::total_weight(servers, 0x7fffffff) : 0;
    detail::KetamaBuilder builder;
    std::vector<NodeIndex> nodes;
    nodes.reserve(servers.size());
    for (const Server& server : servers)
        nodes.push_back(
            builder.add_node(detail::address_of(server), options.weighted ? server.weight : 1));
    for (std::size_t i = servers.size(); i-- > 0;) {  // the latest wins a tie
        const Server& server = servers[i];
        if (detail::is_socket(server))
            detail::fail(ErrorCode::unsupported, "spymemcached cannot use the Unix socket ",
                         detail::quote(server.host));
        std::string label =
            detail::short_label(server.name.empty() ? server.host : server.name, server.port);
        if (options.format == SpymemcachedFormat::spymemcached) {
            const bool bare_ipv6 =
                server.host.find(':') != std::string::npos && !server.host.starts_with('[');
            if (bare_ipv6 || server.host.find("::") != std::string::npos) {
                detail::fail(ErrorCode::unsupported, "write the address ",
                             detail::quote(server.host),
                             " as Java does: in brackets, with all eight groups");
            }
            label = detail::concat(server.name, server.name.empty() ? "" : "/",
                                   detail::address_of(server));
        }
        detail::add_md5_points(
            builder, nodes[i], label,
            options.weighted ? detail::weighted_digests(server.weight, total, servers.size()) : 40);
    }
    return builder.build(KetamaHasher(KeyHash::md5));
}

/// The same over your own nodes. `address_of(node)` returns the `Server` of each.
template <ShardNode Node, ServerOf<Node> AddressOf>
[[nodiscard]] Continuum<Node, KetamaHasher> spymemcached_over(
    const std::vector<Node>& nodes, const AddressOf& address_of,
    const SpymemcachedOptions& options = {}) {
    return detail::with_own_nodes(nodes, address_of, [&](const std::vector<Server>& servers) {
        return spymemcached(servers, options);
    });
}

}  // namespace shardring::compat
