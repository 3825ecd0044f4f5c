#pragma once

#include <concepts>
#include <cstddef>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "shardring/core/limits.hpp"
#include "shardring/core/node.hpp"
#include "shardring/core/roster_change.hpp"
#include "shardring/util/lifetime.hpp"
#include "shardring/util/shared_array.hpp"

namespace shardring {

namespace detail {

/// Gives each member of `range` to `take`, until there is one too many, or a null one.
template <ShardNode Node, MemberRange<Node> Range, std::invocable<Member<Node>&> Take>
[[nodiscard]] Refusal take_members(Range&& range, const Take& take) {
    if constexpr (std::ranges::sized_range<Range>) {
        const auto count = static_cast<std::size_t>(std::ranges::size(range));
        if (count > limits::nodes) return refuse_node_count(count);
    }
    std::size_t taken = 0;
    for (auto&& given : range) {
        if (++taken > limits::nodes) return refuse_node_count(taken);
        Member<Node> member(given);
        if constexpr (requires { typename Node::weak_type; }) {
            if (!member.node)
                return refusal(ErrorCode::empty_id, "a null shared_ptr is not a node");
        }
        take(member);
    }
    return {};
}

template <ShardNode Node, MemberRange<Node> Range>
[[nodiscard]] Refusal try_collect(Range&& range, std::vector<Member<Node>>& members) {
    return take_members<Node>(range,
                              [&](Member<Node>& member) { members.push_back(std::move(member)); });
}

/// A `RosterChange`, with the nodes that it lists.
template <ShardNode Node>
struct MemberChange : RosterChange {
    template <MemberRange<Node> Range>
    [[nodiscard]] Refusal list_all(Range&& range) {
        return take_members<Node>(range, [this](Member<Node>& member) { list(member); });
    }

    void list(Member<Node>& member) {
        listed.push_back({shardring::node_id(member.node), std::move(member.options)});
        nodes.push_back(std::move(member.node));
    }

    std::vector<Node> nodes{};
};

template <ShardNode Node, MemberRange<Node> Range>
[[nodiscard]] std::vector<Member<Node>> collect_members(Range&& range) {
    std::vector<Member<Node>> members;
    raise_any(detail::try_collect(range, members));
    return members;
}

}  // namespace detail

/// The same members with their weights scaled to a mean of 1. Use it once, to take over another
/// system's list. Scale later lists by the same factor as the first: a new factor would change
/// every weight, and so move keys between nodes that did not change.
template <ShardNode Node>
[[nodiscard]] std::vector<Member<Node>> with_mean_weight_1(std::vector<Member<Node>> members) {
    double total = 0;
    for (const Member<Node>& member : members) total += member.options.weight;
    if (total == 0) return members;
    for (Member<Node>& member : members)
        member.options.weight = member.options.weight * static_cast<double>(members.size()) / total;
    return members;
}

/// The nodes of a distributor, and the questions about them that every distributor answers.
/// References and pointers are valid until the distributor is changed or destroyed.
template <ShardNode Node>
class Membership {
public:
    using node_type = Node;

    Membership() = default;

    Membership(const std::vector<Member<Node>>& members, NodeOrder order) {
        detail::MemberChange<Node> change;
        detail::raise_any(change.list_all(members));
        bool checked = false;
        detail::raise_any(Membership().changed(change, order, *this, checked));
    }

    [[nodiscard]] std::span<const Node> nodes() const noexcept SHARDRING_LIFETIMEBOUND {
        return nodes_.span();
    }
    [[nodiscard]] std::size_t size() const noexcept { return nodes_.size(); }
    [[nodiscard]] bool empty() const noexcept { return nodes_.empty(); }

    /// Ids, exact weights and zones, in the order of `nodes()`.
    [[nodiscard]] const Roster& roster() const noexcept { return roster_; }

    /// The nodes with their options, as `set_members` takes them.
    [[nodiscard]] std::vector<Member<Node>> members() const {
        std::vector<Member<Node>> list;
        list.reserve(size());
        for (NodeIndex i = 0; i < roster_.size(); ++i) list.push_back(member_at(i));
        return list;
    }

    /// `members()[index]`.
    [[nodiscard]] Member<Node> member_at(NodeIndex index) const {
        const Roster::Entry& entry = roster_[index];
        return Member<Node>(nodes_[index],
                            {detail::from_millionths(entry.weight), entry.zone, entry.positions});
    }

    /// The member with that id, or nullptr.
    template <NodeName<Node> Name>
    [[nodiscard]] const Node* find(const Name& name) const SHARDRING_LIFETIMEBOUND {
        return node_at(roster_.find(detail::id_from<Node>(name)));
    }

    template <NodeName<Node> Name>
    [[nodiscard]] bool contains(const Name& name) const {
        return find(name) != nullptr;
    }

    /// Its place in `nodes()`. Like `weight` and `zone`, an error for an unknown node.
    template <NodeName<Node> Name>
    [[nodiscard]] NodeIndex index_of(const Name& name) const {
        return roster_.require(detail::id_from<Node>(name));
    }

    template <NodeName<Node> Name>
    [[nodiscard]] double weight(const Name& name) const {
        return detail::from_millionths(roster_[index_of(name)].weight);
    }

    template <NodeName<Node> Name>
    [[nodiscard]] const std::string& zone(const Name& name) const SHARDRING_LIFETIMEBOUND {
        return roster_[index_of(name)].zone;
    }

    /// nullptr for `no_node`.
    [[nodiscard]] const Node* node_at(NodeIndex index) const noexcept {
        return index < nodes_.size() ? &nodes_[index] : nullptr;
    }

protected:
    void set_membership(const Membership& next) noexcept { *this = next; }
    [[nodiscard]] std::size_t membership_bytes() const noexcept {
        return nodes_.bytes() + roster_.memory_bytes();
    }

private:
    template <class, ShardNode, NodeOrder>
    friend class Editable;

    /// Uses `change` up. `checked` is that of `NextRoster`.
    [[nodiscard]] detail::Refusal changed(detail::MemberChange<Node>& change, NodeOrder order,
                                          Membership& next, bool& checked) const {
        // Without ==, two values with one id may differ in an address.
        const auto same_node = [&]([[maybe_unused]] std::size_t a, [[maybe_unused]] std::size_t b) {
            if constexpr (std::equality_comparable<Node>) {
                return change.nodes[a] == change.nodes[b];
            } else {
                return false;
            }
        };
        detail::NextRoster made;
        detail::RosterChange& plain = change;
        if (auto refused = detail::next_roster(roster_, std::move(plain), order, same_node, made))
            return refused;
        std::vector<Node> ordered;
        ordered.reserve(made.sources.size());
        for (const NodeIndex source : made.sources)
            ordered.push_back(source < size() ? Node(nodes_[source])
                                              : std::move(change.nodes[source - size()]));
        next.nodes_ = detail::SharedArray<Node>(std::move(ordered));
        next.roster_ = made.roster;
        checked = made.checked;
        return {};
    }

    [[nodiscard]] Membership with_node(NodeIndex index, const Node& node) const {
        std::vector<Node> values;
        values.reserve(size());
        for (const Node& old : nodes_) values.push_back(values.size() == index ? node : old);
        Membership next = *this;
        next.nodes_ = detail::SharedArray<Node>(std::move(values));
        return next;
    }

    detail::SharedArray<Node> nodes_;
    Roster roster_;
};

}  // namespace shardring
