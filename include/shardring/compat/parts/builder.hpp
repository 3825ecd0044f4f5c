#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "shardring/placement/continuum.hpp"

namespace shardring::detail {

/// Gathers another system's nodes and points into a `Continuum`.
template <ShardNode Node, KeyHasher Hasher>
class ContinuumBuilder {
public:
    using Hash = HashOf<Hasher>;

    /// Returns the place in `nodes()`. A repeated node keeps its place and adds up its weights.
    /// Weights may have any scale: they only say what reports expect.
    NodeIndex add_node(Node node, double weight = 1, std::string zone = {}) {
        check_limit(members_.size() + 1, limits::nodes, "nodes");
        const auto [known, is_new] =
            places_.try_emplace(shardring::node_id(node), static_cast<NodeIndex>(members_.size()));
        if (is_new) members_.emplace_back(std::move(node), MemberOptions{0, std::move(zone)});
        members_[known->second].options.weight += weight;
        return known->second;
    }

    [[nodiscard]] bool has_node(const Node& node) const {
        return places_.contains(shardring::node_id(node));
    }

    /// For a system in which a repeated node has no meaning.
    NodeIndex add_distinct_node(Node node, double weight = 1, std::string zone = {}) {
        if (has_node(node))
            fail(ErrorCode::duplicate_node, "node ", quote(shardring::node_id(node)),
                 " is listed twice");
        return add_node(std::move(node), weight, std::move(zone));
    }

    /// The next `count` points are `node`'s, and lose ties to all that were added before.
    void begin_points(NodeIndex node, std::uint64_t count) {
        check_limit(points_.size() + count, limits::points, "points");
        node_of_rank_.push_back(node);
    }

    void add_point(Hash position) {
        points_.push_back({position, static_cast<NodeIndex>(node_of_rank_.size() - 1)});
    }

    /// For systems of ranges: `node` owns from after the previous range up to `last`.
    void add_range(NodeIndex node, Hash last) {
        begin_points(node, 1);
        add_point(last);
    }

    /// Drops every point that loses a tie. Returns the places of two nodes that tied, if any did.
    std::vector<NodeIndex> drop_tie_losers() {
        std::vector<NodeIndex> tied;
        std::sort(points_.begin(), points_.end());
        const auto ties = [&](const Point<Hash>& a, const Point<Hash>& b) {
            if (a.position == b.position) tied = {node_of_rank_[a.owner], node_of_rank_[b.owner]};
            return a.position == b.position;
        };
        points_.erase(std::unique(points_.begin(), points_.end(), ties), points_.end());
        return tied;
    }

    [[nodiscard]] Membership<Node> membership() const {
        std::vector<Member<Node>> members = members_;
        double scale = 1;
        for (const Member<Node>& member : members)
            scale = std::max(scale, member.options.weight / (limits::weight - 1));
        for (Member<Node>& member : members)
            member.options.weight = std::max(member.options.weight / scale, 1e-6);
        return {std::move(members), NodeOrder::as_given};
    }

    [[nodiscard]] Continuum<Node, Hasher> build(const Hasher& hasher = {}) const {
        return {membership(), points_, node_of_rank_, hasher};
    }

private:
    std::vector<Member<Node>> members_;
    std::map<std::string, NodeIndex> places_;
    std::vector<Point<Hash>> points_;
    std::vector<NodeIndex> node_of_rank_;
};

}  // namespace shardring::detail
