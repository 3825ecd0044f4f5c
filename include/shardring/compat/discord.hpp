#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shardring/compat/parts/builder.hpp"
#include "shardring/compat/parts/key_encoding.hpp"
#include "shardring/core/md5.hpp"

namespace shardring::compat {

/// A key is text or an integer.
struct DiscordHasher : detail::TextKeys<DiscordHasher> {
    using TextKeys::hash_key;

    [[nodiscard]] std::uint64_t operator()(std::string_view bytes) const {
        const detail::Md5State::Words words = detail::Md5State::of(bytes);
        return std::uint64_t{words[3]} << 32 | words[2];
    }

    template <detail::Integer Key>
    [[nodiscard]] std::uint64_t hash_key(Key key) const {
        return (*this)(detail::Decimal(key).view());
    }
};

struct DiscordNode {
    std::string name;
    /// Its own number of points, in place of the ring's.
    std::optional<std::uint32_t> replicas{};
};

/// Labels run together ("node1" + "10" is "node11" + "0"), and which node wins then varies between
/// builds of the original. Look at yours, or use names of equal length.
enum class TieWinner { refuse, first, last };

struct DiscordOptions {
    std::uint32_t replicas = 512;
    TieWinner tie_winner = TieWinner::refuse;
};

/// Discord's ex_hash_ring: `locate` is `find_node`, and `replicas` is `find_nodes`.
[[nodiscard]] inline Continuum<std::string, DiscordHasher> discord(
    const std::vector<DiscordNode>& nodes, const DiscordOptions& options = {}) {
    detail::ContinuumBuilder<std::string, DiscordHasher> builder;
    for (const DiscordNode& node : nodes)
        builder.add_distinct_node(node.name, node.replicas.value_or(options.replicas));
    for (std::size_t rank = 0; rank < nodes.size(); ++rank) {
        const std::size_t node =
            options.tie_winner == TieWinner::last ? nodes.size() - 1 - rank : rank;
        const std::uint32_t count = nodes[node].replicas.value_or(options.replicas);
        builder.begin_points(static_cast<NodeIndex>(node), count);
        // One lower, since a key there goes to the first point strictly above it.
        for (std::uint32_t i = 0; i < count; ++i)
            builder.add_point(DiscordHasher{}(detail::concat(nodes[node].name, i)) - 1);
    }
    if (const auto tied = builder.drop_tie_losers();
        !tied.empty() && options.tie_winner == TieWinner::refuse) {
        detail::fail(ErrorCode::unsupported, "nodes ", detail::quote(nodes[tied[0]].name), " and ",
                     detail::quote(nodes[tied[1]].name),
                     " share points, and ex_hash_ring does not settle who wins; set tie_winner as "
                     "your build falls");
    }
    return builder.build();
}

}  // namespace shardring::compat
