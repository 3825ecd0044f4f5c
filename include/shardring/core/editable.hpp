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

/// Joins, leaves and other changes of membership. Each makes the next `Membership`. Unless
/// `Derived::refuse` has a reason against it, `Derived::adopt` takes all of it.
template <class Derived, ShardNode Node, NodeOrder Order>
class Editable {
public:
    void add(Member<Node> member) {
        Change change{{.keeps = true}};
        change.list(member);
        apply(change);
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
        Change change{{.keeps = true, .dropped = self().index_of(name)}};
        apply(change);
    }

    template <NodeName<Node> Name>
    void set_weight(const Name& name, double weight) {
        const NodeIndex node = self().index_of(name);
        Member<Node> member = self().member_at(node);
        detail::reweigh(self().roster()[node].id, member.options, weight);
        Change change{{.keeps = true, .dropped = node}};
        change.list(member);
        apply(change);
    }

    /// Swaps in a node for the one with the same id. No key moves.
    void replace(Node node) {
        self().set_membership(today().with_node(self().index_of(node), node));
    }

    /// Makes this the whole list, in one step. A node with explicit positions keeps them unless the
    /// list gives it others. An empty list is an error unless the map is empty; call `clear` for
    /// that.
    ///
    /// A bare node is one that is listed without options. If it has a zone today, or a weight other
    /// than 1, the list is refused, since the node would lose them. With `Bare::keep` it keeps
    /// them.
    template <MemberRange<Node> Range = std::initializer_list<Member<Node>>>
    MembershipChange<Node> set_members(Range&& members, Bare bare = Bare::refuse) {
        Membership<Node> next;
        detail::raise_any(vet_whole(members, bare, next));
        MembershipChange<Node> change = compare(self(), next);
        self().adopt(next);
        return change;
    }

    /// The error that `set_members` would give, or nothing. It needs no exceptions.
    template <MemberRange<Node> Range = std::initializer_list<Member<Node>>>
    [[nodiscard]] std::optional<Error> check_members(Range&& members,
                                                     Bare bare = Bare::refuse) const {
        Membership<Node> next;
        return vet_whole(members, bare, next);
    }

    /// Removes every node.
    void clear() {
        Change change;
        apply(change);
    }

protected:
    /// Makes this the whole list, as it is given.
    template <MemberRange<Node> Range>
    void commit(Range&& members) {
        Change change;
        detail::raise_any(change.list_all(members));
        apply(change);
    }

private:
    using Change = detail::MemberChange<Node>;

    Derived& self() noexcept { return static_cast<Derived&>(*this); }
    [[nodiscard]] const Derived& self() const noexcept {
        return static_cast<const Derived&>(*this);
    }
    [[nodiscard]] const Membership<Node>& today() const noexcept { return self(); }

    void apply(Change& change) {
        Membership<Node> next;
        detail::raise_any(vet(change, next));
        self().adopt(next);
    }

    template <MemberRange<Node> Range>
    [[nodiscard]] detail::Refusal vet_whole(Range& members, Bare bare,
                                            Membership<Node>& next) const {
        Change change;
        if (auto refused = change.list_all(members)) return refused;
        if (auto refused = detail::refuse_emptying(change.listed.size(), self().size()))
            return refused;
        for (auto& listed : change.listed) {
            if (auto refused = detail::inherit(self().roster(), listed.id, bare, listed.options))
                return refused;
        }
        return vet(change, next);
    }

    [[nodiscard]] detail::Refusal vet(Change& change, Membership<Node>& next) const {
        bool checked = false;
        if (auto refused = today().changed(change, Order, next, checked)) return refused;
        if (auto refused = detail::refuse_list(self().roster(), next.roster(), checked))
            return refused;
        return self().refuse(next.roster(), checked);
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
