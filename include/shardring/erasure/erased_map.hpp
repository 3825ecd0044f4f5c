#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardring/core/forwarding.hpp"
#include "shardring/core/hash_space.hpp"
#include "shardring/core/owned_key.hpp"
#include "shardring/core/reassignment.hpp"
#include "shardring/erasure/type_id.hpp"
#include "shardring/util/function_ref.hpp"

// The inside of `AnyDistributor`: every capability as a virtual call.
namespace shardring {

template <class Key, ShardNode Node>
class AnyDistributor;

namespace detail {

/// A map's arcs, with hashes of either width as 64-bit numbers.
template <ShardNode Node>
struct ErasedArcs {
    using node_type = Node;
    using hash_type = std::uint64_t;

    virtual ~ErasedArcs() = default;
    [[nodiscard]] const ErasedArcs& arcs() const { return *this; }
    [[nodiscard]] virtual std::uint64_t arc_last(std::size_t arc) const = 0;
    [[nodiscard]] virtual NodeIndex arc_owner(std::size_t arc) const = 0;
    [[nodiscard]] virtual std::uint64_t highest_hash() const = 0;
    /// Where the last arc ends.
    [[nodiscard]] virtual std::uint64_t last_hash() const = 0;
    [[nodiscard]] virtual const Roster& roster() const = 0;
    [[nodiscard]] virtual std::span<const Node> nodes() const = 0;
    virtual std::span<const Node*> replicas_of_hash(std::uint64_t hash, std::span<const Node*> out,
                                                    std::optional<Spread> spread) const = 0;
};

template <HasArcs D>
struct ArcsOf final : ErasedArcs<typename D::node_type> {
    using Node = typename D::node_type;

    explicit ArcsOf(const D& held) : map(held) {}
    [[nodiscard]] std::uint64_t arc_last(std::size_t arc) const override {
        return map.arcs().arc_last(arc);
    }
    [[nodiscard]] NodeIndex arc_owner(std::size_t arc) const override {
        return map.arcs().arc_owner(arc);
    }
    [[nodiscard]] std::uint64_t highest_hash() const override {
        return detail::highest_hash(map.hasher());
    }
    [[nodiscard]] std::uint64_t last_hash() const override { return ~typename D::hash_type{0}; }
    [[nodiscard]] const Roster& roster() const override { return map.roster(); }
    [[nodiscard]] std::span<const Node> nodes() const override { return node_array(map); }
    std::span<const Node*> replicas_of_hash(std::uint64_t hash, std::span<const Node*> out,
                                            std::optional<Spread> spread) const override {
        return detail::replicas_of_hash(map, hash, out, spread);
    }

    const D& map;
};

/// Nothing for a map that does not hash its keys.
template <class D>
[[nodiscard]] std::optional<std::uint64_t> signature_of([[maybe_unused]] const D& map) {
    if constexpr (requires { map.erased().signature; }) {
        return map.erased().signature;
    } else if constexpr (requires { detail::key_behaviour(map.hasher()); }) {
        return detail::key_behaviour(map.hasher());
    } else {
        return std::nullopt;
    }
}

template <class Key, ShardNode Node>
struct ErasedMap {
    using Nodes = std::span<const Node*>;

    ErasedMap() = default;
    ErasedMap(const ErasedMap&) = delete;
    ErasedMap& operator=(const ErasedMap&) = delete;
    virtual ~ErasedMap() = default;

    [[nodiscard]] virtual const Node& locate(const Key& key) const = 0;
    [[nodiscard]] virtual const Node* try_locate(const Key& key) const = 0;
    [[nodiscard]] virtual const Node* locate_if(const Key& key,
                                                FunctionRef<bool(const Node&)> healthy) const = 0;
    virtual void locate_many(std::span<const Key> keys, Nodes owners) const = 0;
    virtual Nodes replicas(const Key& key, Nodes out, std::optional<Spread> spread) const = 0;
    virtual void for_each_entry(
        FunctionRef<void(const OwnedKey<Key>&, const Node&)> visit) const = 0;
    /// Only where there are `arcs`.
    [[nodiscard]] virtual std::uint64_t hash(const Key& key) const = 0;
    [[nodiscard]] virtual double weight(const Node& node) const = 0;
    [[nodiscard]] virtual std::string zone(const Node& node) const = 0;
    [[nodiscard]] virtual std::vector<Member<Node>> members() const = 0;
    /// An empty list clears it.
    [[nodiscard]] virtual std::shared_ptr<const ErasedMap> with_members(
        const std::vector<Member<Node>>& members, MembershipChange<Node>& change) const = 0;
    [[nodiscard]] virtual std::shared_ptr<const ErasedMap> reassigned(
        const Reassignment<OwnedKey<Key>>& owners) const = 0;
    [[nodiscard]] virtual Refusal check_members(const std::vector<Member<Node>>& members) const = 0;
    [[nodiscard]] virtual std::uint64_t fingerprint() const = 0;
    [[nodiscard]] virtual bool equals(const ErasedMap& other) const = 0;

    const void* address = nullptr;
    std::uint64_t type = 0;
    std::string_view kind;
    std::span<const Node> nodes;
    const Roster* roster = nullptr;
    std::optional<std::uint64_t> signature;
    std::unique_ptr<const ErasedArcs<Node>> arcs;
    std::optional<Spread> spread;
    bool editable = false;
    /// Whether its entries and `inner`, which may be null, are all that places its keys.
    bool layered = false;
    std::shared_ptr<const AnyDistributor<Key, Node>> inner;
};

template <class Key, HasNodes D>
class HeldMap final : public ErasedMap<Key, typename D::node_type> {
    using Node = typename D::node_type;
    using Base = ErasedMap<Key, Node>;
    using Nodes = typename Base::Nodes;

public:
    explicit HeldMap(D held) : map_(std::move(held)) {
        this->address = &map_;
        this->type = type_id<D, Key, Node>();
        this->kind = kind_name(map_);
        this->signature = signature_of(map_);
        this->editable = HasMembers<D>;
        this->spread = own_spread(map_);
        this->nodes = node_array(map_);
        if (this->nodes.empty()) {
            for (const auto& node : map_.nodes()) copied_nodes_.push_back(node);
            this->nodes = copied_nodes_;
        }
        if constexpr (HasRoster<D>) this->roster = &map_.roster();
        if constexpr (HasArcs<D>) this->arcs = std::make_unique<const ArcsOf<D>>(map_);
        if constexpr (Layered<D> && (lists_our_keys() || !ListsKeys<D>)) hold_inner(map_.inner());
    }

    [[nodiscard]] const Node& locate(const Key& key) const override {
        // Through the pointer, since a user's `locate` may return a copy.
        if (const Node* node = map_.try_locate(key)) return *node;
        static_cast<void>(map_.locate(key));  // its own error says more than ours
        fail_unowned(this->nodes.empty(), "key", key);
    }
    [[nodiscard]] const Node* try_locate(const Key& key) const override {
        return map_.try_locate(key);
    }
    [[nodiscard]] const Node* locate_if(const Key& key,
                                        FunctionRef<bool(const Node&)> healthy) const override {
        return detail::locate_if(map_, key, healthy);
    }
    void locate_many(std::span<const Key> keys, Nodes owners) const override {
        detail::locate_many(map_, keys, owners);
    }
    Nodes replicas(const Key& key, Nodes out, std::optional<Spread> asked) const override {
        return detail::replicas(map_, key, out, asked);
    }
    void for_each_entry([[maybe_unused]] FunctionRef<void(const OwnedKey<Key>&, const Node&)> visit)
        const override {
        if constexpr (lists_our_keys()) map_.for_each_entry(visit);
    }
    [[nodiscard]] std::uint64_t hash([[maybe_unused]] const Key& key) const override {
        if constexpr (requires { std::uint64_t{map_.hash(key)}; }) {
            return map_.hash(key);
        } else {
            refuse_call(this->kind, "hash");
        }
    }
    [[nodiscard]] double weight(const Node& node) const override { return weight_of(map_, node); }
    [[nodiscard]] std::string zone(const Node& node) const override { return zone_of(map_, node); }
    [[nodiscard]] std::vector<Member<Node>> members() const override { return members_of(map_); }

    [[nodiscard]] std::shared_ptr<const Base> with_members(
        [[maybe_unused]] const std::vector<Member<Node>>& members,
        [[maybe_unused]] MembershipChange<Node>& change) const override {
        if constexpr (HasMembers<D>) {
            D next = map_;
            if constexpr (requires { next.clear(); }) {
                if (members.empty()) next.clear();
            }
            change = next.set_members(members);
            return std::shared_ptr<const Base>(
                static_cast<const Base*>(new HeldMap(std::move(next))));
        } else {
            refuse_call(this->kind, "set_members");
        }
    }

    [[nodiscard]] std::shared_ptr<const Base> reassigned(
        [[maybe_unused]] const Reassignment<OwnedKey<Key>>& owners) const override {
        if constexpr (HasMembers<D>) {
            D next = map_;
            detail::reassign(next, owners);
            return std::shared_ptr<const Base>(
                static_cast<const Base*>(new HeldMap(std::move(next))));
        } else {
            refuse_call(this->kind, "apply_plan");
        }
    }

    [[nodiscard]] Refusal check_members(
        [[maybe_unused]] const std::vector<Member<Node>>& members) const override {
        if constexpr (requires { map_.check_members(members); }) {
            return map_.check_members(members);
        } else if constexpr (HasMembers<D>) {
            return {};
        } else {
            return refusal(ErrorCode::unsupported, "a map of kind ", quote(this->kind),
                           " does not support set_members");
        }
    }

    [[nodiscard]] std::uint64_t fingerprint() const override {
        if constexpr (Fingerprinted<D>) {
            return map_.fingerprint();
        } else {
            refuse_call(this->kind, "fingerprint");
        }
    }

    [[nodiscard]] bool equals(const Base& other) const override {
        if constexpr (std::equality_comparable<D>) {
            if (other.type == this->type) return *static_cast<const D*>(other.address) == map_;
        }
        // Loading may give one of our schemes another type for its hasher or its fallback.
        return other.type != this->type && other.kind == this->kind &&
               other.signature == this->signature && is_ours() &&
               other.fingerprint() == fingerprint();
    }

private:
    static constexpr bool lists_our_keys() {
        if constexpr (ListsKeys<D>) {
            return std::same_as<typename D::key_type, OwnedKey<Key>>;
        } else {
            return false;
        }
    }

    [[nodiscard]] bool is_ours() const {
        const Base* base = this;
        while (base->inner) base = &base->inner->erased();
        return Fingerprinted<D> && base->kind != "custom";
    }

    template <class Inner>
    void hold_inner([[maybe_unused]] const Inner* below) {
        this->layered = below == nullptr;
        if constexpr (std::copy_constructible<Inner> && Distributor<Inner, Key>) {
            this->inner = std::make_shared<const AnyDistributor<Key, Node>>(*below);
            this->layered = true;
        }
    }

    D map_;
    std::vector<Node> copied_nodes_;
};

}  // namespace detail
}  // namespace shardring
