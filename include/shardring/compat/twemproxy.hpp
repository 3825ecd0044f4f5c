#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "shardring/compat/parts/ketama.hpp"
#include "shardring/compat/server.hpp"

namespace shardring::compat {

struct TwemproxyOptions {
    /// `KeyHash::md5`, `one_at_a_time` or `fnv1a_64`.
    KeyHash hash = KeyHash::fnv1a_64;
    /// An opener and a closer, such as "{}"; empty for none.
    std::string hash_tag{};
};

/// twemproxy (nutcracker) with `distribution: ketama`. The result has the lookups and questions of
/// a `Ring`, but cannot be changed. Its nodes are the servers' names, or "host:port" for those
/// without one.
[[nodiscard]] inline Ketama twemproxy(const std::vector<Server>& servers,
                                      const TwemproxyOptions& options = {}) {
    const KetamaHasher hasher(options.hash, options.hash_tag, true);
    const std::uint64_t total = detail::total_weight(servers, 0xffffffff);
    detail::KetamaBuilder builder;
    // The shortest label wins a tie, then the smallest.
    std::map<std::pair<std::size_t, std::string>, NodeIndex> in_tie_order;
    for (const Server& server : servers) {
        const std::string id = server.name.empty() ? detail::address_of(server) : server.name;
        std::string label = server.name;
        if (label.empty())
            label = detail::is_socket(server) ? server.host + ":"
                                              : detail::short_label(server.host, server.port);
        if (server.weight == 0 || server.weight > 0x7fffffff) {
            detail::fail(ErrorCode::bad_weight, "server ", detail::quote(id), " has weight ",
                         server.weight, "; twemproxy takes 1 to 2147483647");
        }
        if (!in_tie_order
                 .emplace(std::pair(label.size(), label),
                          builder.add_distinct_node(id, server.weight))
                 .second) {
            detail::fail(ErrorCode::duplicate_node, "two servers have the label ",
                         detail::quote(label));
        }
    }
    for (const auto& [sized, node] : in_tie_order) {
        const std::uint64_t digests =
            detail::weighted_digests(servers[node].weight, total, servers.size());
        if (digests > 0 && detail::concat(sized.second, "-", digests - 1).size() > 272) {
            detail::fail(ErrorCode::unsupported, "server ", detail::quote(sized.second),
                         " has point labels over 272 bytes, which twemproxy cuts short");
        }
        detail::add_md5_points(builder, node, sized.second, digests);
    }
    return builder.build(hasher);
}

/// The same over your own nodes. `address_of(node)` returns the `Server` of each.
template <ShardNode Node, ServerOf<Node> AddressOf>
[[nodiscard]] Continuum<Node, KetamaHasher> twemproxy_over(const std::vector<Node>& nodes,
                                                           const AddressOf& address_of,
                                                           const TwemproxyOptions& options = {}) {
    return detail::with_own_nodes(nodes, address_of, [&](const std::vector<Server>& servers) {
        return twemproxy(servers, options);
    });
}

}  // namespace shardring::compat
