#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardring/core/exact_key.hpp"
#include "shardring/erasure/erased_map.hpp"
#include "shardring/util/lifetime.hpp"

namespace shardring {

/// Any distributor of `Key` over `Node`, chosen at run time. It forwards every call to the map
/// inside; one that this map lacks is `ErrorCode::unsupported`. A key that does not convert to
/// `Key` exactly is refused. Members work as ring.hpp describes them.
template <class Key, ShardNode Node>
class AnyDistributor {
public:
    using node_type = Node;
    using key_type = Key;

    template <class D>
        requires(!std::same_as<D, AnyDistributor> && Distributor<D, Key> &&
                 std::same_as<typename D::node_type, Node>)
    AnyDistributor(D distributor)
        : held_(static_cast<const Erased*>(new detail::HeldMap<Key, D>(std::move(distributor)))) {}

    // No move, so that there is always a distributor inside.
    AnyDistributor(const AnyDistributor&) = default;
    AnyDistributor& operator=(const AnyDistributor&) = default;
    ~AnyDistributor() = default;

    template <ConvertsToKey<Key> T = Key>
    [[nodiscard]] const Node& locate(const T& key) const SHARDRING_LIFETIMEBOUND {
        return held_->locate(detail::exact_key<Key>(key));
    }

    template <ConvertsToKey<Key> T = Key>
    [[nodiscard]] const Node* try_locate(const T& key) const SHARDRING_LIFETIMEBOUND {
        return held_->try_locate(detail::exact_key<Key>(key));
    }

    template <ConvertsToKey<Key> T = Key, HealthCheck<Node> Healthy>
    [[nodiscard]] const Node* locate_if(const T& key,
                                        Healthy&& healthy) const SHARDRING_LIFETIMEBOUND {
        return held_->locate_if(detail::exact_key<Key>(key), [&](const Node& node) {
            if constexpr (std::predicate<Healthy&, const Node&>) {
                return static_cast<bool>(healthy(node));
            } else {
                const NodeIndex place = detail::place_in(nodes(), &node);
                return static_cast<bool>(held_->roster != nullptr && place != no_node
                                             ? healthy(node, (*held_->roster)[place].zone)
                                             : healthy(node, zone(node)));
            }
        });
    }

    /// An array of `Key` costs one virtual call for the whole batch.
    template <std::ranges::sized_range Keys>
        requires ConvertsToKey<std::ranges::range_value_t<Keys>, Key>
    void locate_many(Keys&& keys, std::span<const Node*> owners) const {
        if constexpr (std::convertible_to<Keys&, std::span<const Key>>) {
            held_->locate_many(keys, owners);
        } else {
            detail::check_batch(static_cast<std::size_t>(std::ranges::size(keys)), owners.size());
            auto owner = owners.begin();
            for (const auto& key : keys) *owner++ = try_locate(key);
        }
    }

    /// Without a spread, the map inside uses its own.
    template <ConvertsToKey<Key> T = Key>
    [[nodiscard]] std::vector<Node> replicas(const T& key, std::size_t count,
                                             std::optional<Spread> spread = {}) const {
        return detail::copy_picked<Node>(std::min(count, size()), [&](std::span<const Node*> out) {
            return replicas(key, out, spread);
        });
    }

    template <ConvertsToKey<Key> T = Key>
    std::span<const Node*> replicas(const T& key, std::span<const Node*> out,
                                    std::optional<Spread> spread = {}) const {
        return held_->replicas(detail::exact_key<Key>(key), out, spread);
    }

    /// The name that saved maps use, such as "ring"; "custom" for a scheme without one.
    [[nodiscard]] std::string_view kind() const noexcept { return held_->kind; }
    [[nodiscard]] std::span<const Node> nodes() const noexcept SHARDRING_LIFETIMEBOUND {
        return held_->nodes;
    }
    [[nodiscard]] std::size_t size() const noexcept { return nodes().size(); }
    [[nodiscard]] bool empty() const noexcept { return nodes().empty(); }
    [[nodiscard]] double weight(const Node& node) const { return held_->weight(node); }
    [[nodiscard]] std::string zone(const Node& node) const { return held_->zone(node); }
    [[nodiscard]] std::vector<Member<Node>> members() const { return held_->members(); }
    [[nodiscard]] std::uint64_t fingerprint() const { return held_->fingerprint(); }

    /// The member with that id, or nullptr.
    template <NodeName<Node> Name>
    [[nodiscard]] const Node* find(const Name& name) const SHARDRING_LIFETIMEBOUND {
        const std::string id = detail::id_from<Node>(name);
        if (held_->roster != nullptr) {
            const NodeIndex place = held_->roster->find(id);
            return place != no_node ? &nodes()[place] : nullptr;
        }
        for (const Node& node : nodes()) {
            if (shardring::node_id(node) == id) return &node;
        }
        return nullptr;
    }

    template <NodeName<Node> Name>
    [[nodiscard]] bool contains(const Name& name) const {
        return find(name) != nullptr;
    }

    /// Changes this object only: copies of it keep the old map.
    template <MemberRange<Node> Range = std::initializer_list<Member<Node>>>
    MembershipChange<Node> set_members(Range&& given, Bare bare = Bare::refuse) {
        std::vector<Member<Node>> list;
        detail::raise_any(complete(given, bare, list));
        return commit(list);
    }

    /// The error that `set_members` would give, or nothing. It needs no exceptions.
    template <MemberRange<Node> Range = std::initializer_list<Member<Node>>>
    [[nodiscard]] std::optional<Error> check_members(Range&& given,
                                                     Bare bare = Bare::refuse) const {
        std::vector<Member<Node>> list;
        const auto refused = complete(given, bare, list);
        return refused ? refused : held_->check_members(list);
    }

    void clear() { commit({}); }

    void add(Member<Node> member) {
        if (contains(member.node))
            detail::raise_any(detail::known_node(shardring::node_id(member.node)));
        std::vector<Member<Node>> list = members();
        list.push_back(std::move(member));
        commit(list);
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
        const NodeIndex dropped = index_of(name);
        // A new list, since a node need not be assignable.
        std::vector<Member<Node>> rest;
        NodeIndex place = 0;
        for (Member<Node>& member : members()) {
            if (place++ != dropped) rest.push_back(std::move(member));
        }
        commit(rest);
    }

    template <NodeName<Node> Name>
    void set_weight(const Name& name, double weight) {
        std::vector<Member<Node>> list = members();
        Member<Node>& member = list[index_of(name)];
        detail::reweigh(shardring::node_id(member.node), member.options, weight);
        commit(list);
    }

    /// The distributor inside if it is a `D`, else nullptr. Across shared libraries, a
    /// distributor or hasher of your own is recognised only if its type is exported.
    template <HasNodes D>
    [[nodiscard]] const D* target() const noexcept SHARDRING_LIFETIMEBOUND {
        return held_->type == detail::type_id<D, Key, Node>()
                   ? static_cast<const D*>(held_->address)
                   : nullptr;
    }

    /// These two are for the library's planners and codecs.
    void reassign(const detail::Reassignment<OwnedKey<Key>>& owners) {
        held_ = held_->reassigned(owners);
    }
    [[nodiscard]] const detail::ErasedMap<Key, Node>& erased() const noexcept { return *held_; }

    /// Equal when they hold equal distributors of one scheme; a type without `==` equals only
    /// copies.
    friend bool operator==(const AnyDistributor& a, const AnyDistributor& b) {
        return a.held_ == b.held_ || a.held_->equals(*b.held_);
    }

private:
    using Erased = detail::ErasedMap<Key, Node>;

    MembershipChange<Node> commit(const std::vector<Member<Node>>& list) {
        MembershipChange<Node> change;
        held_ = held_->with_members(list, change);
        return change;
    }

    template <MemberRange<Node> Range>
    [[nodiscard]] detail::Refusal complete(Range& given, Bare bare,
                                           std::vector<Member<Node>>& list) const {
        if (auto refused = detail::try_collect(given, list)) return refused;
        if (auto refused = detail::refuse_emptying(list.size(), size())) return refused;
        const Roster today = held_->roster != nullptr
                                 ? *held_->roster
                                 : Membership<Node>(members(), NodeOrder::as_given).roster();
        for (Member<Node>& member : list) {
            if (auto refused =
                    detail::inherit(today, shardring::node_id(member.node), bare, member.options))
                return refused;
        }
        return {};
    }

    template <class Name>
    [[nodiscard]] NodeIndex index_of(const Name& name) const {
        const Node* node = find(name);
        if (node == nullptr) detail::refuse_unknown_node(detail::id_from<Node>(name));
        return detail::place_in(nodes(), node);
    }

    std::shared_ptr<const Erased> held_;
};

namespace detail {

template <class D>
inline constexpr bool is_any = false;
template <class Key, class Node>
inline constexpr bool is_any<AnyDistributor<Key, Node>> = true;

}  // namespace detail
}  // namespace shardring
