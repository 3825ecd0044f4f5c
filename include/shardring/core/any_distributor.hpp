#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "shardring/core/distributor.hpp"

namespace shardring {

/// Any distributor of `Key` over `Node`, chosen at run time. To change it, assign another.
template <class Key, ShardNode Node>
class AnyDistributor {
public:
    using node_type = Node;
    using key_type = Key;

    template <class D>
        requires(!std::same_as<D, AnyDistributor> && Distributor<D, Key> &&
                 std::same_as<typename D::node_type, Node>)
    AnyDistributor(D distributor)
        : held_(std::make_shared<const Holder<D>>(std::move(distributor))) {}

    // No move, so that there is always a distributor inside.
    AnyDistributor(const AnyDistributor&) = default;
    AnyDistributor& operator=(const AnyDistributor&) = default;
    ~AnyDistributor() = default;

    [[nodiscard]] const Node& locate(const Key& key) const { return held_->locate(key); }
    [[nodiscard]] const Node* try_locate(const Key& key) const { return held_->try_locate(key); }
    [[nodiscard]] std::span<const Node> nodes() const noexcept { return held_->nodes; }
    [[nodiscard]] double weight(const Node& node) const { return held_->weight(node); }
    [[nodiscard]] std::string zone(const Node& node) const { return held_->zone(node); }
    /// An error if the distributor inside has none.
    [[nodiscard]] std::uint64_t fingerprint() const { return held_->fingerprint(); }

    /// The distributor inside if it is a `D`, else nullptr.
    template <HasNodes D>
    [[nodiscard]] const D* target() const noexcept {
        return held_->type == &type_tag<D> ? &static_cast<const Holder<D>&>(*held_).distributor
                                           : nullptr;
    }

    /// Equal when they hold equal distributors of one type; a type without `==` equals only copies.
    friend bool operator==(const AnyDistributor& a, const AnyDistributor& b) {
        return a.held_ == b.held_ || a.held_->equals(b);
    }

private:
    // Its address stands in for RTTI. Not const, so that no linker folds two of them.
    template <class D>
    static inline char type_tag = 0;

    struct Interface {
        virtual ~Interface() = default;
        [[nodiscard]] virtual const Node& locate(const Key& key) const = 0;
        [[nodiscard]] virtual const Node* try_locate(const Key& key) const = 0;
        [[nodiscard]] virtual double weight(const Node& node) const = 0;
        [[nodiscard]] virtual std::string zone(const Node& node) const = 0;
        [[nodiscard]] virtual std::uint64_t fingerprint() const = 0;
        [[nodiscard]] virtual bool equals(const AnyDistributor& other) const = 0;

        std::vector<Node> nodes;
        const char* type = nullptr;
    };

    template <class D>
    struct Holder final : Interface {
        explicit Holder(D held) : distributor(std::move(held)) {
            for (const auto& node : distributor.nodes()) this->nodes.push_back(node);
            this->type = &type_tag<D>;
        }

        [[nodiscard]] const Node& locate(const Key& key) const override {
            // Through the pointer, since a user's `locate` may return a copy.
            if (const Node* node = distributor.try_locate(key)) return *node;
            static_cast<void>(distributor.locate(key));  // its own error says more than ours
            detail::fail_unowned(this->nodes.empty(), "key", key);
        }
        [[nodiscard]] const Node* try_locate(const Key& key) const override {
            return distributor.try_locate(key);
        }
        [[nodiscard]] double weight(const Node& node) const override {
            return detail::weight_of(distributor, node);
        }
        [[nodiscard]] std::string zone(const Node& node) const override {
            return detail::zone_of(distributor, node);
        }
        [[nodiscard]] std::uint64_t fingerprint() const override {
            if constexpr (Fingerprinted<D>) {
                return distributor.fingerprint();
            } else {
                detail::fail(ErrorCode::unsupported, "this distributor has no fingerprint");
            }
        }
        [[nodiscard]] bool equals([[maybe_unused]] const AnyDistributor& other) const override {
            if constexpr (std::equality_comparable<D>) {
                const D* theirs = other.template target<D>();
                return theirs != nullptr && *theirs == distributor;
            } else {
                return false;
            }
        }

        D distributor;
    };

    std::shared_ptr<const Interface> held_;
};

}  // namespace shardring
