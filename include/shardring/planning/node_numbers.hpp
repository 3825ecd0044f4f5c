#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <ranges>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "shardring/core/distributor.hpp"
#include "shardring/core/roster.hpp"

namespace shardring::detail {

/// Numbers the nodes of several distributors by id, so that one node has one number in all.
template <ShardNode Node>
class NodeNumbers {
public:
    /// Turns the pointers that one distributor's lookups return into numbers.
    class Reader {
    public:
        template <HasNodes D>
        Reader(NodeNumbers& numbers, const D& distributor) : numbers_(numbers) {
            using Nodes = decltype(distributor.nodes());
            if constexpr (std::ranges::contiguous_range<Nodes> &&
                          std::ranges::borrowed_range<Nodes> &&
                          std::same_as<std::ranges::range_value_t<Nodes>, Node>) {
                array_ = distributor.nodes();
            }
            for (const Node& node : distributor.nodes()) in_order_.push_back(numbers.number(node));
        }

        /// `no_node` for nullptr.
        [[nodiscard]] NodeIndex operator()(const Node* node) const {
            if (node == nullptr) return no_node;
            // A pointer into nodes() needs no look at the id.
            if (!std::less<>{}(node, array_.data()) &&
                std::less<>{}(node, array_.data() + array_.size())) {
                return in_order_[static_cast<std::size_t>(node - array_.data())];
            }
            return numbers_.number(*node);
        }

    private:
        NodeNumbers& numbers_;
        std::span<const Node> array_;
        std::vector<NodeIndex> in_order_;
    };

    NodeIndex number(const Node& node) {
        const auto entry =
            numbers_.try_emplace(shardring::node_id(node), static_cast<NodeIndex>(numbers_.size()));
        return entry.first->second;
    }

    [[nodiscard]] std::size_t size() const noexcept { return numbers_.size(); }

private:
    std::unordered_map<std::string, NodeIndex> numbers_;
};

[[nodiscard]] inline double ratio(double part, double whole) {
    return whole > 0 ? part / whole : 0;
}
[[nodiscard]] inline double ratio(std::uint64_t part, std::uint64_t whole) {
    return ratio(static_cast<double>(part), static_cast<double>(whole));
}

}  // namespace shardring::detail
