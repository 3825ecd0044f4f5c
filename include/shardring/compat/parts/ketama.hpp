#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "shardring/compat/parts/builder.hpp"
#include "shardring/compat/parts/key_encoding.hpp"
#include "shardring/compat/parts/soft_float.hpp"
#include "shardring/compat/server.hpp"
#include "shardring/core/fnv1a.hpp"
#include "shardring/core/hash_tag.hpp"
#include "shardring/core/md5.hpp"

// What the memcached clients share. Their nodes are "host:port", in the order given.
namespace shardring {
namespace compat {

enum class KeyHash { md5, one_at_a_time, fnv1a_64 };

class KetamaHasher : public detail::TextKeys<KetamaHasher> {
public:
    /// `tag` is empty, or an opener and a closer.
    explicit KetamaHasher(KeyHash function = KeyHash::md5, std::string_view tag = {},
                          bool empty_is_zero = false)
        : function_(function), tagged_(!tag.empty()), empty_is_zero_(empty_is_zero) {
        if (tagged_ && tag.size() != 2)
            detail::fail(ErrorCode::bad_argument, "the hash tag ", detail::quote(tag),
                         " is not two bytes");
        tag.copy(tag_.data(), tag_.size());
    }

    [[nodiscard]] std::uint32_t operator()(std::string_view key) const {
        if (key.empty() && empty_is_zero_) return 0;
        if (tagged_) key = hash_tag(key, tag_[0], tag_[1]);
        if (function_ == KeyHash::md5) return Md5{}(key);
        if (function_ == KeyHash::fnv1a_64)
            return static_cast<std::uint32_t>(detail::fnv1a<std::uint64_t, signed char>(key));
        std::uint32_t hash = 0;
        for (const char byte : key) {
            hash = (hash + static_cast<std::uint32_t>(detail::sign_extended(byte))) * 1025;
            hash ^= hash >> 6;
        }
        hash *= 9;
        return (hash ^ (hash >> 11)) * 32769;
    }

    [[nodiscard]] std::string_view settings() const {
        return {tag_.data(), tagged_ ? tag_.size() : 0};
    }

private:
    KeyHash function_;
    bool tagged_;
    bool empty_is_zero_;
    std::array<char, 2> tag_{};
};

using Ketama = Continuum<std::string, KetamaHasher>;

/// Gives the `Server` that the other system knows one of your nodes as.
template <class AddressOf, class Node>
concept ServerOf = std::is_invocable_r_v<Server, const AddressOf&, const Node&>;

}  // namespace compat

namespace detail {

/// The continuum that `dialect` builds from the nodes' addresses, with the nodes in their place.
template <ShardNode Node, class AddressOf, class Dialect>
[[nodiscard]] auto with_own_nodes(const std::vector<Node>& nodes, const AddressOf& address_of,
                                  const Dialect& dialect) {
    std::vector<compat::Server> servers;
    for (const Node& node : nodes) servers.push_back(address_of(node));
    const auto named = dialect(servers);
    if (named.size() != nodes.size())
        fail(ErrorCode::duplicate_node, nodes.size(), " nodes have only ", named.size(),
             " distinct addresses");
    std::vector<Member<Node>> members;
    for (const auto& member : named.members())
        members.emplace_back(nodes[members.size()], member.options);
    // Each point is its own rank, which keeps the dialect's order among ties.
    std::vector<Point<std::uint32_t>> points;
    for (const std::uint32_t position : named.positions())
        points.push_back({position, static_cast<NodeIndex>(points.size())});
    return Continuum<Node, typename decltype(named)::hasher_type>(
        {std::move(members), NodeOrder::as_given}, points, named.arcs().owners(), named.hasher());
}

using KetamaBuilder = ContinuumBuilder<std::string, compat::KetamaHasher>;

[[nodiscard]] inline std::string address_of(const compat::Server& server) {
    if (server.host.empty()) fail(ErrorCode::empty_id, "a server has no host");
    return concat(server.host, ":", server.port);
}

[[nodiscard]] inline bool is_socket(const compat::Server& server) {
    return server.host.starts_with('/');
}

[[nodiscard]] inline std::string short_label(std::string_view host, std::uint16_t port) {
    return port == 11211 ? std::string(host) : concat(host, ":", port);
}

inline void refuse_name(const compat::Server& server, std::string_view system) {
    if (!server.name.empty())
        fail(ErrorCode::unsupported, "server ", quote(server.name), " has a name, which ", system,
             " has no use for");
}

[[nodiscard]] inline std::uint64_t total_weight(const std::vector<compat::Server>& servers,
                                                std::uint64_t limit) {
    std::uint64_t total = 0;
    for (const compat::Server& server : servers) total += server.weight;
    if (total > limit || (total == 0 && !servers.empty()))
        fail(ErrorCode::bad_weight, "the weights add up to ", total, "; this system takes 1 to ",
             limit);
    return total;
}

/// In single precision and in this order, which gives 39 and not 40 for 25 equal servers.
[[nodiscard]] inline std::uint64_t weighted_digests(std::uint64_t weight, std::uint64_t total,
                                                    std::uint64_t servers) {
    return (Binary32(weight) / Binary32(total) * Binary32(160) / Binary32(4) * Binary32(servers))
        .floor();
}

/// Four points from the MD5 of each of "label-0", "label-1" and so on.
inline void add_md5_points(KetamaBuilder& builder, NodeIndex node, std::string_view label,
                           std::uint64_t digests) {
    builder.begin_points(node, 4 * digests);
    for (std::uint64_t i = 0; i < digests; ++i) {
        for (const std::uint32_t word : Md5State::of(concat(label, "-", i)))
            builder.add_point(word);
    }
}

}  // namespace detail
}  // namespace shardring
