#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "shardring/placement/parts/replicas.hpp"
#include "shardring/planning/moved_ranges.hpp"
#include "shardring/planning/moved_replicas.hpp"

namespace shardring {

struct Replication {
    std::size_t copies = 1;
    Spread spread = Spread::nodes;
};

namespace detail {

template <class D>
constexpr auto part_identity() {
    if constexpr (is_range_map<D>) {
        return std::type_identity<KeyRange<typename D::key_type>>{};
    } else if constexpr (is_directory<D>) {
        return std::type_identity<typename D::key_type>{};
    } else if constexpr (HasArcs<D>) {
        return std::type_identity<HashRange<typename D::hash_type>>{};
    } else {
        return std::type_identity<HashRange<std::uint64_t>>{};
    }
}

/// The nodes that hold `key`, the owner first.
template <class D, class Key>
[[nodiscard]] std::vector<typename D::node_type> holders(const D& map, const Key& key,
                                                         Replication replication) {
    if constexpr (Replicating<D, Key>) {
        return map.replicas(key, replication.copies, replication.spread);
    } else {
        const auto* owner = map.try_locate(key);
        return {owner, owner != nullptr ? owner + 1 : owner};
    }
}

}  // namespace detail

/// Keys that go from one set of holders to another, and are cut over together.
template <HasNodes D>
struct Transfer {
    using Node = typename D::node_type;
    using Part = typename decltype(detail::part_identity<D>())::type;

    /// From 1.
    std::uint32_t id = 0;
    /// The holders before and after, ordered by id.
    std::vector<Node> sources;
    std::vector<Node> targets;
    std::vector<Node> gains;
    std::vector<Node> losses;
    /// Its hash ranges, key ranges or tenants. Empty where the maps have no exact diff, as in a
    /// change of strategy; then only `Selection::contains` tells.
    std::vector<Part> parts;

    [[nodiscard]] Transfer reversed() const { return {id, targets, sources, losses, gains, parts}; }
};

/// The transfers from one map to another. They follow from the two maps alone, so every router
/// derives the same ones; their numbering is part of the saved format.
template <HasNodes D>
class MigrationPlan {
public:
    using Node = typename D::node_type;
    using Part = typename Transfer<D>::Part;

    /// What goes from one set of holders to another is cut into at most `slices` transfers.
    MigrationPlan(std::shared_ptr<const D> before, std::shared_ptr<const D> after,
                  Replication replication, std::size_t slices)
        : before_(std::move(before)),
          after_(std::move(after)),
          replication_(replication),
          slices_(detail::checked_count(slices, 65536, "slices")) {
        if (std::ranges::empty(after_->nodes()))
            detail::fail(ErrorCode::no_nodes, "the map to migrate to has no node");
        if (!add_exact_parts()) add_every_pair();
        for (auto& entry : routes_) cut_into_transfers(entry.first, entry.second);
    }

    [[nodiscard]] const std::shared_ptr<const D>& before() const noexcept { return before_; }
    [[nodiscard]] const std::shared_ptr<const D>& after() const noexcept { return after_; }
    [[nodiscard]] std::size_t slices() const noexcept { return slices_; }
    [[nodiscard]] const std::vector<Transfer<D>>& transfers() const noexcept { return transfers_; }

    /// Every node that gains, loses or shares keys that move, by id.
    [[nodiscard]] const std::map<std::string, Node>& involved() const noexcept { return involved_; }

    /// The id of the transfer that moves `key`, or 0.
    template <class Key>
        requires Distributor<D, Key>
    [[nodiscard]] std::uint32_t transfer_of(const Key& key) const {
        const auto found = routes_.find({ids_of(detail::holders(*before_, key, replication_)),
                                         ids_of(detail::holders(*after_, key, replication_))});
        if (found == routes_.end()) return 0;
        const std::vector<std::uint32_t>& ids = found->second.ids;
        if (!ordered_) return ids[slice_of(key)];
        const auto next = std::partition_point(ids.begin() + 1, ids.end(), [&](std::uint32_t id) {
            return starts_at_or_before(transfers_[id - 1].parts.front(), key);
        });
        return *std::prev(next);
    }

private:
    using Ids = std::vector<std::string>;

    /// What goes from one set of holders to another.
    struct Route {
        std::vector<Part> parts;
        /// The transfer of each slice; 0 for a slice without tenants.
        std::vector<std::uint32_t> ids;
    };

    static Ids ids_of(const std::vector<Node>& nodes) {
        Ids ids;
        for (const Node& node : nodes) ids.push_back(shardring::node_id(node));
        std::sort(ids.begin(), ids.end());
        return ids;
    }

    template <class Key>
    [[nodiscard]] std::size_t slice_of(const Key& key) const {
        // Mixed again, or slices would follow the placement and most would be empty.
        return detail::slice_of(detail::mix(shardring::hash_key(Xxh3{}, key)), slices_);
    }

    template <class Key>
    [[nodiscard]] bool starts_at_or_before([[maybe_unused]] const Part& part,
                                           [[maybe_unused]] const Key& key) const {
        if constexpr (detail::is_range_map<D>) {
            return part.start.compare_key(key) <= 0;
        } else if constexpr (HasArcs<D>) {
            return part.first <= before_->hash(key);
        } else {
            return true;
        }
    }

    /// Keys without an owner on one side make no transfer, but their nodes must learn of the plan.
    void add(const std::vector<Node>& from, const std::vector<Node>& to, const Part* part) {
        std::pair<Ids, Ids> route{ids_of(from), ids_of(to)};
        if (route.first == route.second) return;
        for (const Node& node : to) involved_.insert_or_assign(shardring::node_id(node), node);
        for (const Node& node : from) involved_.emplace(shardring::node_id(node), node);
        if (from.empty() || to.empty()) return;
        std::vector<Part>& parts = routes_[std::move(route)].parts;
        if (part != nullptr) parts.push_back(*part);
    }

    bool add_exact_parts() {
        const auto listed = [](const Node* node) {
            return std::vector<Node>(node, node != nullptr ? node + 1 : node);
        };
        if constexpr (detail::is_range_map<D>) {
            detail::for_each_common_range(
                *before_, *after_,
                [&](const auto& start, const auto& end, NodeIndex from, NodeIndex to) {
                    const Part range{start, end};
                    add(listed(before_->node_at(from)), listed(after_->node_at(to)), &range);
                });
            ordered_ = true;
        } else if constexpr (detail::is_directory<D>) {
            if (!before_->same_fallback(*after_)) return false;
            for (const Part& key : before_->differing_keys(*after_))
                add(listed(before_->try_locate(key)), listed(after_->try_locate(key)), &key);
            return true;
        } else if constexpr (HasArcs<D>) {
            if (!detail::same_hasher(*before_, *after_)) return false;
            const auto holders = [&](const D& map, auto hash, [[maybe_unused]] NodeIndex owner) {
                if constexpr (HasReplicaArcs<D>) {
                    return detail::copy_picked<Node>(
                        replication_.copies, [&](std::span<const Node*> out) {
                            return map.replicas_of_hash(hash, out, replication_.spread);
                        });
                } else {
                    return listed(map.node_at(owner));
                }
            };
            detail::for_each_common_arc(before_->arcs(), after_->arcs(),
                                        [&](auto first, auto last, NodeIndex from, NodeIndex to) {
                                            const Part range{first, last};
                                            add(holders(*before_, last, from),
                                                holders(*after_, last, to), &range);
                                        });
            ordered_ = true;
        }
        return ordered_;
    }

    void add_every_pair() {
        if (replication_.copies > 1) {
            detail::fail(ErrorCode::unsupported,
                         "replicas can only be migrated between two rings or two Partitions with "
                         "one hasher");
        }
        const auto count = [](const D& map) {
            return static_cast<std::uint64_t>(std::ranges::distance(map.nodes()));
        };
        detail::check_limit(count(*before_) * count(*after_) * slices_, 1U << 20,
                            "transfers (nodes before times nodes after times slices)");
        for (const Node& from : before_->nodes()) {
            for (const Node& to : after_->nodes()) add({from}, {to}, nullptr);
        }
    }

    void cut_into_transfers(const std::pair<Ids, Ids>& holders, Route& route) {
        const bool exact = !route.parts.empty();
        std::vector<std::vector<Part>> slices(
            ordered_ ? std::min<std::size_t>(slices_, route.parts.size()) : slices_);
        for (std::size_t i = 0; i < route.parts.size(); ++i) {
            auto slice =
                static_cast<std::size_t>(std::uint64_t{i} * slices.size() / route.parts.size());
            if constexpr (detail::is_directory<D>) slice = slice_of(route.parts[i]);
            slices[slice].push_back(std::move(route.parts[i]));
        }
        route.parts = {};
        const auto nodes_in = [this](const Ids& ids, const Ids& except) {
            std::vector<Node> nodes;
            for (const std::string& id : ids) {
                if (!std::binary_search(except.begin(), except.end(), id))
                    nodes.push_back(involved_.at(id));
            }
            return nodes;
        };
        for (std::vector<Part>& parts : slices) {
            route.ids.push_back(
                exact && parts.empty() ? 0 : static_cast<std::uint32_t>(transfers_.size() + 1));
            if (route.ids.back() == 0) continue;
            transfers_.push_back({route.ids.back(), nodes_in(holders.first, {}),
                                  nodes_in(holders.second, {}),
                                  nodes_in(holders.second, holders.first),
                                  nodes_in(holders.first, holders.second), std::move(parts)});
        }
    }

    std::shared_ptr<const D> before_;
    std::shared_ptr<const D> after_;
    Replication replication_;
    std::uint32_t slices_;
    /// Whether slices are runs of ranges, and not shares by the key's hash.
    bool ordered_ = false;
    std::map<std::pair<Ids, Ids>, Route> routes_;
    std::map<std::string, Node> involved_;
    std::vector<Transfer<D>> transfers_;
};

}  // namespace shardring
