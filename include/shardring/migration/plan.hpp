#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "shardring/core/node_numbers.hpp"
#include "shardring/migration/transfer.hpp"
#include "shardring/planning/moved_replicas.hpp"

namespace shardring {

/// How a plan finds its transfers. docs/mapping.md specifies each.
enum class Numbering {
    /// Exact where the type of map says so, and else every pair of nodes. Format 1.
    by_type,
    /// Exact wherever the maps allow, and the same for every type that holds them. Format 2.
    exact,
    /// For an `AnyDistributor`: as `by_type` is for the type that it holds.
    as_held_type,
};

/// The transfers from one map to another. They follow from the two maps alone, so every router
/// derives the same ones. Their numbering is part of the saved format: docs/mapping.md has it.
template <HasNodes D>
class MigrationPlan {
public:
    using Node = typename D::node_type;
    using Part = typename Transfer<D>::Part;

    /// What goes from one set of holders to another is cut into at most `slices` transfers.
    MigrationPlan(std::shared_ptr<const D> before, std::shared_ptr<const D> after,
                  Replication replication, std::size_t slices,
                  Numbering numbering = Numbering::by_type)
        : before_(std::move(before)),
          after_(std::move(after)),
          replication_(replication),
          slices_(detail::checked_count(slices, 65536, "slices")) {
        detail::checked_count(replication.copies, limits::copies, "copies");
        if (std::ranges::empty(after_->nodes()))
            detail::fail(ErrorCode::no_nodes, "the map to migrate to has no node");
        rank_nodes();
        const bool with_parts =
            numbering == Numbering::as_held_type ||
            (numbering == Numbering::by_type && type_is_exact(*before_, *after_));
        if ((with_parts || numbering == Numbering::exact || replication.copies > 1) &&
            add_overlay(with_parts)) {
            numbering_ = with_parts ? numbering : Numbering::exact;
            ordered_ = with_parts && !detail::is_directory<D> && !routes_.empty() &&
                       !routes_.begin()->second.parts.empty();
        } else {
            add_every_pair();
        }
        for (auto& entry : routes_) cut_into_transfers(entry.first, entry.second);
    }

    [[nodiscard]] const std::shared_ptr<const D>& before() const noexcept { return before_; }
    [[nodiscard]] const std::shared_ptr<const D>& after() const noexcept { return after_; }
    [[nodiscard]] std::size_t slices() const noexcept { return slices_; }
    /// The one that took effect.
    [[nodiscard]] Numbering numbering() const noexcept { return numbering_; }

    /// Whether `Numbering::by_type` is exact for these maps: all that moves is of the one kind
    /// that `Transfer::parts` holds.
    [[nodiscard]] static bool type_is_exact([[maybe_unused]] const D& from,
                                            [[maybe_unused]] const D& to) {
        if constexpr (detail::is_directory<D>) {
            return from.same_fallback(to);
        } else {
            return detail::is_range_map<D> || HasArcs<D>;
        }
    }
    [[nodiscard]] const std::vector<Transfer<D>>& transfers() const noexcept { return transfers_; }
    /// Every node that gains, loses or shares keys that move, by id.
    [[nodiscard]] const std::map<std::string, Node>& involved() const noexcept { return involved_; }

    /// The id of the transfer that moves `key`, or 0. Does not allocate.
    template <class Key>
        requires Distributor<D, Key>
    [[nodiscard]] std::uint32_t transfer_of(const Key& key) const {
        std::array<const Node*, limits::copies> from;
        std::array<const Node*, limits::copies> to;
        RouteName name;
        const auto found = routes_.find(
            name_route(detail::holders(*before_, key, std::span(from).first(replication_.copies),
                                       replication_.spread),
                       detail::holders(*after_, key, std::span(to).first(replication_.copies),
                                       replication_.spread),
                       name));
        if (found == routes_.end()) return 0;
        const std::vector<std::uint32_t>& ids = found->second.ids;
        if (!ordered_) return ids[slices_ == 1 ? 0 : slice_of(key)];
        const auto next = std::partition_point(ids.begin() + 1, ids.end(), [&](std::uint32_t id) {
            return starts_at_or_before(transfers_[id - 1].parts.front(), key);
        });
        return *std::prev(next);
    }

private:
    /// The sorted ranks of the old holders, a 0, and those of the new. As ranks follow the order
    /// of the ids, so do the routes.
    using RouteName = std::array<char32_t, 2 * limits::copies + 1>;

    /// What goes from one set of holders to another.
    struct Route {
        std::vector<Part> parts;
        /// The transfer of each slice; 0 for a slice without tenants.
        std::vector<std::uint32_t> ids;
    };

    /// Ranks count from 1. A node of both maps is known as the new map has it.
    void rank_nodes() {
        number_.add(*before_);
        number_.add(*after_);
        std::map<std::string, Node> by_id;
        for (const D* map : {after_.get(), before_.get()}) {
            for (const Node& node : map->nodes()) by_id.emplace(shardring::node_id(node), node);
        }
        rank_of_.resize(by_id.size());
        for (const auto& entry : by_id) {
            ranked_.push_back(entry.second);
            rank_of_[number_(&entry.second)] = static_cast<char32_t>(ranked_.size());
        }
    }

    std::u32string_view name_route(Holders<Node> from, Holders<Node> to, RouteName& name) const {
        std::size_t size = 0;
        const auto append_sorted = [&](Holders<Node> holders) {
            const std::size_t start = size;
            for (const Node* node : holders) {
                std::size_t at = size++;
                const char32_t rank = rank_of_[number_(node)];
                for (; at > start && name[at - 1] > rank; --at) name[at] = name[at - 1];
                name[at] = rank;
            }
        };
        append_sorted(from);
        name[size++] = 0;
        append_sorted(to);
        return {name.data(), size};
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
        } else if constexpr (detail::is_any<D>) {
            return part.first <=
                   before_->erased().hash(detail::exact_key<typename D::key_type>(key));
        } else {
            return true;
        }
    }

    /// Keys without an owner on one side make no transfer, but their nodes must learn of the plan.
    Route* add(Holders<Node> from, Holders<Node> to) {
        RouteName buffer;
        const std::u32string_view name = name_route(from, to, buffer);
        if (const auto known = routes_.find(name); known != routes_.end()) return &known->second;
        for (const char32_t rank : name) {
            if (rank != 0)
                involved_.emplace(shardring::node_id(ranked_[rank - 1]), ranked_[rank - 1]);
        }
        return from.empty() || to.empty() ? nullptr : &routes_[std::u32string(name)];
    }

    bool add_overlay(bool with_parts) {
        const auto visit = [&]<class Found>([[maybe_unused]] const Found& part, Holders<Node> from,
                                            Holders<Node> to) {
            Route* route = add(from, to);
            if (route == nullptr || !with_parts) return;
            if constexpr (std::same_as<Found, HashArc> && (HasArcs<D> || detail::is_any<D>)) {
                using Hash = decltype(detail::Dependent<Part, Found>::first);
                route->parts.push_back(
                    HashRange<Hash>{static_cast<Hash>(part.first), static_cast<Hash>(part.last)});
            } else if constexpr (std::same_as<Found, ListedKey<Part>>) {
                route->parts.push_back(part.key);
            } else if constexpr (std::same_as<Found, Part>) {
                route->parts.push_back(part);
            }
        };
        return shardring::overlay(*before_, *after_,
                                  Copies{replication_.copies, replication_.spread},
                                  visit) == Overlay::exact;
    }

    void add_every_pair() {
        if (replication_.copies > 1) {
            detail::fail(ErrorCode::unsupported,
                         "replicas can only be migrated between rings and tables of partitions "
                         "with one hasher, not from a map of kind ",
                         detail::quote(detail::base_kind(*before_)), " to this one of kind ",
                         detail::quote(detail::base_kind(*after_)));
        }
        const auto count = [](const D& map) {
            return static_cast<std::uint64_t>(std::ranges::distance(map.nodes()));
        };
        detail::check_limit(count(*before_) * count(*after_) * slices_, 1U << 20,
                            "transfers (nodes before times nodes after times slices)");
        for (const Node& from : before_->nodes()) {
            for (const Node& to : after_->nodes()) {
                if (!detail::same_id(from, to)) add(std::array{&from}, std::array{&to});
            }
        }
    }

    void cut_into_transfers(std::u32string_view name, Route& route) {
        const bool has_parts = !route.parts.empty();
        std::vector<std::vector<Part>> slices(
            ordered_ ? std::min<std::size_t>(slices_, route.parts.size()) : slices_);
        for (std::size_t i = 0; i < route.parts.size(); ++i) {
            auto slice =
                static_cast<std::size_t>(std::uint64_t{i} * slices.size() / route.parts.size());
            if constexpr (detail::is_directory<D>) slice = slice_of(route.parts[i]);
            slices[slice].push_back(std::move(route.parts[i]));
        }
        route.parts = {};

        const std::u32string_view from = name.substr(0, name.find(char32_t{0}));
        const std::u32string_view to = name.substr(from.size() + 1);
        const auto nodes_in = [this](std::u32string_view ranks, std::u32string_view except) {
            std::vector<Node> nodes;
            for (const char32_t rank : ranks) {
                if (except.find(rank) == std::u32string_view::npos)
                    nodes.push_back(ranked_[rank - 1]);
            }
            return nodes;
        };
        for (std::vector<Part>& parts : slices) {
            route.ids.push_back(
                has_parts && parts.empty() ? 0 : static_cast<std::uint32_t>(transfers_.size() + 1));
            if (route.ids.back() == 0) continue;
            transfers_.push_back({route.ids.back(), nodes_in(from, {}), nodes_in(to, {}),
                                  nodes_in(to, from), nodes_in(from, to), std::move(parts)});
        }
    }

    std::shared_ptr<const D> before_;
    std::shared_ptr<const D> after_;
    Replication replication_;
    std::uint32_t slices_;
    Numbering numbering_ = Numbering::by_type;
    /// Whether slices are runs of ranges, and not shares by the key's hash.
    bool ordered_ = false;
    detail::NodeNumbers<Node> number_;
    std::vector<char32_t> rank_of_;
    std::vector<Node> ranked_;
    std::map<std::u32string, Route, std::less<>> routes_;
    std::map<std::string, Node> involved_;
    std::vector<Transfer<D>> transfers_;
};

}  // namespace shardring
