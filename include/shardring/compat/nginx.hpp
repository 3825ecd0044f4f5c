#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "shardring/compat/parts/ketama.hpp"
#include "shardring/compat/parts/key_encoding.hpp"
#include "shardring/compat/server.hpp"
#include "shardring/core/crc32.hpp"
#include "shardring/util/parse.hpp"

namespace shardring::compat {

struct NginxHasher : detail::TextKeys<NginxHasher> {
    [[nodiscard]] std::uint32_t operator()(std::string_view key) const {
        if (key.empty())
            detail::fail(ErrorCode::unsupported,
                         "nginx sends an empty key round-robin, so it has no owner");
        return detail::crc_32(key);
    }
};

/// A server as an upstream block writes it: "app1", "app1:8080", "[::1]:80" or "unix:/path".
[[nodiscard]] inline Server nginx_server(std::string_view address, std::uint32_t weight = 1) {
    const std::size_t colon = address.rfind(':');
    if (address.starts_with("unix:") || colon == std::string_view::npos || address.ends_with(']'))
        return {std::string(address), no_port, weight};
    const auto port = detail::parse_integer<std::uint16_t>(address.substr(colon + 1));
    if (!port || address[colon + 1] == '0')
        detail::fail(ErrorCode::bad_format, "the server ", detail::quote(address),
                     " has no plain port from 1 to 65535");
    return {std::string(address.substr(0, colon)), *port, weight};
}

/// nginx's `hash KEY consistent`. nginx hashes an address as it is written, with or without a port,
/// so each server must come from `nginx_server` or be given a port.
[[nodiscard]] inline Continuum<std::string, NginxHasher> nginx(const std::vector<Server>& servers) {
    detail::ContinuumBuilder<std::string, NginxHasher> builder;
    for (const Server& server : servers) {
        detail::refuse_name(server, "nginx");
        const bool is_socket = server.host.starts_with("unix:");
        if (!server.port.given() && !is_socket) {
            detail::fail(ErrorCode::bad_argument, "server ", detail::quote(server.host),
                         " was given no port, and nginx places keys by the address as its upstream "
                         "block writes it; pass that address to nginx_server, or give an explicit "
                         "port");
        }
        const bool has_port = server.port != 0 && !is_socket;
        const std::string id = has_port ? detail::address_of(server) : server.host;
        if (server.weight == 0)
            detail::fail(ErrorCode::bad_weight, "server ", detail::quote(id),
                         " has weight 0; nginx takes 1 or more");

        const std::uint32_t label = detail::crc_32(server.host.substr(is_socket ? 5 : 0) + '\0' +
                                                   (has_port ? detail::concat(server.port) : ""));
        const std::uint64_t count = std::uint64_t{160} * server.weight;
        builder.begin_points(builder.add_node(id, server.weight), count);
        std::uint32_t point = 0;
        for (std::uint64_t i = 0; i < count; ++i) {
            point = detail::crc_32(detail::view_of(detail::little_endian(point)), label);
            builder.add_point(point);
        }
    }
    return builder.build();
}

/// The same over your own nodes. `address_of(node)` returns the `Server` of each.
template <ShardNode Node, ServerOf<Node> AddressOf>
[[nodiscard]] Continuum<Node, NginxHasher> nginx_over(const std::vector<Node>& nodes,
                                                      const AddressOf& address_of) {
    return detail::with_own_nodes(
        nodes, address_of, [](const std::vector<Server>& servers) { return nginx(servers); });
}

}  // namespace shardring::compat
