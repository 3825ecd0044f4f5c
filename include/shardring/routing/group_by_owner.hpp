#pragma once

#include <cstddef>
#include <ranges>
#include <unordered_map>
#include <vector>

#include "shardring/core/distributor.hpp"
#include "shardring/core/owned_key.hpp"

namespace shardring {

template <ShardNode Node, class Key>
struct OwnerGroup {
    Node node;
    std::vector<Key> keys;
    /// Where each key stood in the batch, to put the answers back in order.
    std::vector<std::size_t> indexes;
};

/// One group for each node that a multi-get must ask, in the order first met.
/// An error if a key has no owner.
template <HasNodes D, KeysOf<D> Keys>
[[nodiscard]] auto group_by_owner(const D& distributor, Keys&& keys) {
    using Node = typename D::node_type;
    std::vector<OwnerGroup<Node, OwnedKey<std::ranges::range_value_t<Keys>>>> groups;
    std::unordered_map<std::string, std::size_t> group_of;
    std::size_t index = 0;
    for (const auto& key : keys) {
        const Node& node = distributor.locate(key);
        const std::size_t group =
            group_of.try_emplace(shardring::node_id(node), groups.size()).first->second;
        if (group == groups.size()) groups.push_back({node, {}, {}});
        groups[group].keys.push_back(detail::own(key));
        groups[group].indexes.push_back(index++);
    }
    return groups;
}

}  // namespace shardring
