#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "shardring/core/node_numbers.hpp"
#include "shardring/migration/numbering.hpp"
#include "shardring/migration/transfer.hpp"
#include "shardring/planning/map_part.hpp"

namespace shardring {

/// The transfers from one map to another. They follow from the two maps alone, so every router
/// derives the same ones. Their numbering is part of the saved format: docs/mapping.md has it.
template <HasNodes D>
class MigrationPlan {
public:
    using Node = typename D::node_type;
    using Part = typename Transfer<D>::Part;

    /// What goes from one set of holders to another is cut into at most `slices` transfers.
    /// Give a `numbering` only to derive a stored plan again.
    MigrationPlan(std::shared_ptr<const D> before, std::shared_ptr<const D> after,
                  Replication replication, std::size_t slices,
                  std::optional<Numbering> numbering = {})
        : before_(std::move(before)),
          after_(std::move(after)),
          replication_(replication),
          slices_(detail::checked_count(slices, 65536, "slices")) {
        detail::checked_count(replication.copies, limits::copies, "copies");
        if (std::ranges::empty(after_->nodes()))
            detail::fail(ErrorCode::no_nodes, "the map to migrate to has no node");
        rank_nodes();
        const Numbering fitting = numbering == Numbering::pairs ? *numbering : add_overlay();
        numbering_ = numbering.value_or(fitting);
        if (numbering_ != fitting &&
            (numbering_ != Numbering::routes || fitting == Numbering::pairs))
            detail::fail(ErrorCode::bad_argument, "the numbering ",
                         detail::quote(numbering_name(numbering_)), " does not fit these maps");
        if (numbering_ == Numbering::pairs) add_every_pair();
        for (auto& entry : routes_) cut_into_transfers(entry.first, entry.second);
    }

    [[nodiscard]] const std::shared_ptr<const D>& before() const noexcept { return before_; }
    [[nodiscard]] const std::shared_ptr<const D>& after() const noexcept { return after_; }
    [[nodiscard]] std::size_t slices() const noexcept { return slices_; }
    [[nodiscard]] Numbering numbering() const noexcept { return numbering_; }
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
        if (slices_ == 1) return ids[0];
        if (numbering_ != Numbering::runs) return ids[slice_of(key)];
        const auto next = std::partition_point(ids.begin() + 1, ids.end(), [&](std::uint32_t id) {
            return detail::starts_at_or_before(*before_, run_starts_[id - 1], key);
        });
        return *std::prev(next);
    }

private:
    using MapKey = detail::CommonKey<D, D>;
    /// The sorted ranks of the old holders, a 0, and those of the new. As ranks follow the order
    /// of the ids, so do the routes.
    using RouteName = std::array<char32_t, 2 * limits::copies + 1>;

    /// What goes from one set of holders to another.
    struct Route {
        std::vector<MapPart<MapKey>> parts;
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

    /// Returns the rule that fits the maps.
    Numbering add_overlay() {
        bool only_entries = true;
        const auto visit = [&](const auto& found, Holders<Node> from, Holders<Node> to) {
            MapPart<MapKey> part = detail::map_part<MapKey>(found);
            only_entries = only_entries && part.kind == PartKind::entry;
            if (Route* route = add(from, to)) route->parts.push_back(std::move(part));
        };
        if (shardring::overlay(*before_, *after_, Copies{replication_.copies, replication_.spread},
                               visit) != Overlay::exact)
            return Numbering::pairs;
        if (!detail::has_layers(*before_) && !detail::has_layers(*after_)) return Numbering::runs;
        return only_entries ? Numbering::entries : Numbering::routes;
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

    [[nodiscard]] std::vector<std::vector<MapPart<MapKey>>> cut_into_slices(
        std::vector<MapPart<MapKey>> parts) const {
        const bool in_runs = numbering_ == Numbering::runs;
        std::vector<std::vector<MapPart<MapKey>>> slices(
            in_runs ? std::min<std::size_t>(slices_, parts.size()) : slices_);
        for (std::size_t i = 0; i < parts.size() && numbering_ != Numbering::routes; ++i) {
            auto slice = static_cast<std::size_t>(std::uint64_t{i} * slices.size() / parts.size());
            if constexpr (ShardKey<MapKey>) slice = in_runs ? slice : slice_of(*parts[i].key);
            slices[slice].push_back(std::move(parts[i]));
        }
        return slices;
    }

    void cut_into_transfers(std::u32string_view name, Route& route) {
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
        for (const auto& parts : cut_into_slices(std::exchange(route.parts, {}))) {
            const bool unused = numbering_ == Numbering::entries && parts.empty();
            route.ids.push_back(unused ? 0 : static_cast<std::uint32_t>(transfers_.size() + 1));
            if (unused) continue;
            if (numbering_ == Numbering::runs) run_starts_.push_back(parts.front());
            transfers_.push_back({route.ids.back(),
                                  nodes_in(from, {}),
                                  nodes_in(to, {}),
                                  nodes_in(to, from),
                                  nodes_in(from, to),
                                  {}});
            for (const auto& part : parts) detail::append_part(transfers_.back().parts, part);
        }
    }

    std::shared_ptr<const D> before_;
    std::shared_ptr<const D> after_;
    Replication replication_;
    std::uint32_t slices_;
    Numbering numbering_{};
    /// For `Numbering::runs`: the first part of each transfer.
    std::vector<MapPart<MapKey>> run_starts_;
    detail::NodeNumbers<Node> number_;
    std::vector<char32_t> rank_of_;
    std::vector<Node> ranked_;
    std::map<std::u32string, Route, std::less<>> routes_;
    std::map<std::string, Node> involved_;
    std::vector<Transfer<D>> transfers_;
};

}  // namespace shardring
