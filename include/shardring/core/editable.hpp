#pragma once

#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <optional>
#include <utility>
#include <vector>

#include "shardring/core/list_rules.hpp"

namespace shardring {

/// What `set_members` did.
template <ShardNode Node>
struct MembershipChange {
    std::vector<Node> added;
    std::vector<Node> removed;
    /// Same id, but other options or another value. Only a node type with `==` can tell that its
    /// value changed; without it, the new value is taken but not reported.
    std::vector<Node> changed;
    /// Nodes that stayed changed their order, which moves keys in `Modulo`.
    bool reordered = false;

    [[nodiscard]] bool empty() const noexcept {
        return added.empty() && removed.empty() && changed.empty() && !reordered;
    }
};

namespace detail {

/// A new list, since a node need not be assignable.
template <class Node>
[[nodiscard]] std::vector<Member<Node>> without(std::vector<Member<Node>> members,
                                                NodeIndex index) {
    std::vector<Member<Node>> rest;
    rest.reserve(members.size());
    for (Member<Node>& member : members) {
        if (&member != &members[index]) rest.push_back(std::move(member));
    }
    return rest;
}

template <class Node>
[[nodiscard]] std::vector<Member<Node>> with_weight(std::vector<Member<Node>> members,
                                                    NodeIndex index, double weight) {
    if (!members[index].options.positions.empty() && weight != 0 &&
        members[index].options.weight != 0) {
        fail(ErrorCode::unsupported, "node ", quote(shardring::node_id(members[index].node)),
             " has explicit positions, so a weight cannot change what it owns");
    }
    members[index].options.weight = weight;
    return members;
}

}  // namespace detail

/// Joins, leaves and other changes of membership. Each makes the next member list. Unless
/// `Derived::refuse` has a reason against it, `Derived::adopt` takes all of it.
template <class Derived, ShardNode Node, NodeOrder Order>
class Editable {
public:
    void add(Member<Node> member) {
        if (self().contains(member.node))
            detail::refuse_known_node(shardring::node_id(member.node));
        std::vector<Member<Node>> list = self().members();
        list.push_back(std::move(member));
        commit(std::move(list));
    }

    template <NodeValue<Node> T>
    void add(T&& node, MemberOptions options) {
        add(Member<Node>(std::forward<T>(node), std::move(options)));
    }

    template <NodeValue<Node> T, detail::Number Weight>
    void add(T&& node, Weight weight) {
        add(std::forward<T>(node), MemberOptions{static_cast<double>(weight)});
    }

    template <NodeName<Node> Name>
    void remove(const Name& name) {
        commit(detail::without(self().members(), self().index_of(name)));
    }

    template <NodeName<Node> Name>
    void set_weight(const Name& name, double weight) {
        commit(detail::with_weight(self().members(), self().index_of(name), weight));
    }

    /// Swaps in a node for the one with the same id. No key moves.
    void replace(Node node) {
        const NodeIndex index = self().index_of(node);
        std::vector<Member<Node>> list;
        for (Member<Node>& member : self().members())
            list.emplace_back(std::move(list.size() == index ? node : member.node),
                              std::move(member.options));
        self().set_membership(Membership<Node>(std::move(list), Order));
    }

    /// Makes this the whole list, in one step. A node with explicit positions keeps them unless
    /// the list gives it others.
    template <MemberRange<Node> Range = std::initializer_list<Member<Node>>>
    MembershipChange<Node> set_members(Range&& members, Bare bare = Bare::refuse) {
        Membership<Node> next;
        detail::raise_any(vet_whole(detail::collect_members<Node>(members), bare, next));
        MembershipChange<Node> change = compare(self(), next);
        self().adopt(next);
        return change;
    }

    /// The error that `set_members` would give, or nothing. It needs no exceptions.
    template <MemberRange<Node> Range = std::initializer_list<Member<Node>>>
    [[nodiscard]] std::optional<Error> check_members(Range&& members,
                                                     Bare bare = Bare::refuse) const {
        std::vector<Member<Node>> list;
        if (auto refused = detail::try_collect(members, list)) return refused;
        Membership<Node> next;
        return vet_whole(std::move(list), bare, next);
    }

    /// Removes every node.
    void clear() { commit({}); }

protected:
    void commit(std::vector<Member<Node>> list) {
        Membership<Node> next;
        detail::raise_any(vet(std::move(list), next));
        self().adopt(next);
    }

private:
    Derived& self() noexcept { return static_cast<Derived&>(*this); }
    [[nodiscard]] const Derived& self() const noexcept {
        return static_cast<const Derived&>(*this);
    }

    [[nodiscard]] detail::Refusal vet_whole(std::vector<Member<Node>> list, Bare bare,
                                            Membership<Node>& next) const {
        if (auto refused = detail::refuse_emptying(list.size(), self().size())) return refused;
        for (Member<Node>& member : list) {
            if (auto refused = detail::inherit(self().roster(), shardring::node_id(member.node),
                                               bare, member.options))
                return refused;
        }
        return vet(std::move(list), next);
    }

    [[nodiscard]] detail::Refusal vet(std::vector<Member<Node>> list,
                                      Membership<Node>& next) const {
        bool checked = false;
        for (const Member<Node>& member : list)
            checked = checked || member.options.origin != MemberOrigin::unchecked;
        detail::Refusal refused = detail::read_list(std::move(list), Order, next);
        if (!refused && checked) refused = detail::refuse_new_ids(self().roster(), next.roster());
        return refused ? refused : self().refuse(next.roster(), checked);
    }

    static MembershipChange<Node> compare(const Membership<Node>& before,
                                          const Membership<Node>& after) {
        MembershipChange<Node> change;
        const std::vector<NodeIndex> earlier = after.roster().indexes_in(before.roster());
        std::vector<bool> stays(before.size());
        NodeIndex highest_earlier = 0;
        for (NodeIndex i = 0; i < after.size(); ++i) {
            const Node& node = after.nodes()[i];
            if (earlier[i] == no_node) {
                change.added.push_back(node);
                continue;
            }
            stays[earlier[i]] = true;
            change.reordered = change.reordered || earlier[i] < highest_earlier;
            highest_earlier = earlier[i];
            bool same = before.roster()[earlier[i]] == after.roster()[i];
            if constexpr (std::equality_comparable<Node>)
                same = same && before.nodes()[earlier[i]] == node;
            if (!same) change.changed.push_back(node);
        }
        for (NodeIndex i = 0; i < before.size(); ++i) {
            if (!stays[i]) change.removed.push_back(before.nodes()[i]);
        }
        return change;
    }
};

}  // namespace shardring
