#pragma once

#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <utility>
#include <vector>

#include "shardring/core/membership.hpp"

namespace shardring {

/// What `set_members` did.
template <ShardNode Node>
struct MembershipChange {
    std::vector<Node> added;
    std::vector<Node> removed;
    /// Same id, but other options or (for a node type with `==`) another value.
    std::vector<Node> changed;

    [[nodiscard]] bool empty() const noexcept {
        return added.empty() && removed.empty() && changed.empty();
    }
};

/// Joins, leaves and other changes of membership. Each makes the next member list and hands it to
/// `Derived::adopt`, which takes all of it or throws and takes none.
template <class Derived, ShardNode Node, NodeOrder Order>
class Editable {
public:
    void add(Member<Node> member) {
        auto list = self().members();
        list.push_back(std::move(member));
        commit(std::move(list));
    }

    template <NodeValue<Node> T>
    void add(T&& node, MemberOptions options) {
        add(Member<Node>(std::forward<T>(node), std::move(options)));
    }

    template <NodeName<Node> Name>
    void remove(const Name& name) {
        const auto index = static_cast<std::ptrdiff_t>(self().index_of(name));
        auto list = self().members();
        list.erase(list.begin() + index);
        commit(std::move(list));
    }

    template <NodeName<Node> Name>
    void set_weight(const Name& name, double weight) {
        const NodeIndex index = self().index_of(name);
        if (const Roster::Entry& entry = self().roster()[index]; !entry.positions.empty()) {
            detail::fail(ErrorCode::unsupported, "node ", detail::quote(entry.id),
                         " has explicit positions, so a weight cannot change what it owns");
        }
        auto list = self().members();
        list[index].options.weight = weight;
        commit(std::move(list));
    }

    /// Swaps in a node for the one with the same id. No key moves.
    void replace(Node node) {
        auto list = self().members();
        const NodeIndex index = self().index_of(node);
        list[index].node = std::move(node);
        self().set_membership(Membership<Node>(std::move(list), Order));
    }

    /// Makes this the whole list, in one step. A node with explicit positions keeps them unless
    /// the list gives it others, since service discovery knows nothing of tokens.
    template <MemberRange<Node> Range>
    MembershipChange<Node> set_members(Range&& members) {
        auto list = detail::collect_members<Node>(members);
        keep_explicit_positions(list);
        const Membership<Node> next(std::move(list), Order);
        MembershipChange<Node> change = compare(self(), next);
        self().adopt(next);
        return change;
    }

    MembershipChange<Node> set_members(std::initializer_list<Member<Node>> members) {
        return set_members<const std::initializer_list<Member<Node>>&>(members);
    }

protected:
    void commit(std::vector<Member<Node>> list) {
        self().adopt(Membership<Node>(std::move(list), Order));
    }

private:
    Derived& self() noexcept { return static_cast<Derived&>(*this); }

    void keep_explicit_positions(std::vector<Member<Node>>& list) {
        const Roster& roster = self().roster();
        bool any = false;
        for (const Roster::Entry& entry : roster) any = any || !entry.positions.empty();
        if (!any) return;
        for (Member<Node>& member : list) {
            const NodeIndex index = roster.find(shardring::node_id(member.node));
            if (index != no_node && member.options.positions.empty())
                member.options.positions = roster[index].positions;
        }
    }

    static MembershipChange<Node> compare(const Membership<Node>& before,
                                          const Membership<Node>& after) {
        MembershipChange<Node> change;
        const std::vector<NodeIndex> earlier = after.roster().indexes_in(before.roster());
        std::vector<bool> stays(before.size());
        for (NodeIndex i = 0; i < after.size(); ++i) {
            const Node& node = after.nodes()[i];
            if (earlier[i] == no_node) {
                change.added.push_back(node);
                continue;
            }
            stays[earlier[i]] = true;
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
