#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "shardring/migration/checkpoint.hpp"
#include "shardring/migration/plan.hpp"
#include "shardring/store/json/codec.hpp"

namespace shardring {
namespace detail {

template <Savable D>
class OlderDocuments;

/// Whether a stored migration fits both `Numbering::runs` and `Numbering::pairs`.
enum class Doubt {
    none,
    presumed,  ///< A program with this type of map wrote and read only runs, so it routes by them.
    open,
};

[[noreturn]] inline void refuse_to_pick_numbering() {
    fail(ErrorCode::numbering_in_doubt,
         "the running migration was stored without its rule for numbering transfers, and fits "
         "two; choose the numbering \"pairs\" if the program that began it held an "
         "AnyDistributor, and \"runs\" if it held the map under its own type");
}

}  // namespace detail

template <ShardNode Node>
struct Placement {
    /// The holders of the key, the owner first; empty if it has none. Write to all, read from any.
    std::vector<Node> nodes;
    /// For the request's `Ticket`.
    std::uint32_t transfer = 0;
};

/// The same, pointing into the layout.
template <ShardNode Node>
struct PlacementView {
    std::span<const Node*> nodes;
    std::uint32_t transfer = 0;
};

/// Room for the holders of any key.
template <ShardNode Node>
using HolderBuffer = std::array<const Node*, limits::copies>;

/// What routers and migrators share: a map and, during a migration, the next map and how far the
/// data has come. As one record, it changes in one step.
template <HasNodes D>
class Layout {
public:
    using node_type = typename D::node_type;
    using hasher_type = detail::HasherOf<D>;

    explicit Layout(D map, Replication replication = {})
        : Layout(std::make_shared<const D>(std::move(map)), replication) {}

    Layout(std::shared_ptr<const D> map, Replication replication)
        : map_(std::move(map)), replication_(replication) {
        settle_spread(*map_);
        if (detail::checked_count(replication.copies, limits::copies, "copies") > 1) check_copies();
    }

    /// During a migration, the map that it started from.
    [[nodiscard]] const std::shared_ptr<const D>& map() const noexcept { return map_; }
    [[nodiscard]] Replication replication() const noexcept { return replication_; }
    /// nullptr when no migration is running.
    [[nodiscard]] const MigrationPlan<D>* plan() const noexcept { return plan_.get(); }
    [[nodiscard]] Checkpoint checkpoint() const noexcept { return checkpoint_; }

    /// The sorted ids of the nodes that are marked lost. `place` leaves them out.
    [[nodiscard]] std::span<const std::string> lost() const noexcept { return lost_.span(); }
    [[nodiscard]] bool is_lost(const std::string& id) const {
        return std::binary_search(lost_.begin(), lost_.end(), id);
    }

    /// The sorted ids of the nodes that a migrator has enrolled.
    [[nodiscard]] std::span<const std::string> enrolled() const noexcept {
        return enrolled_.span();
    }
    [[nodiscard]] bool is_enrolled(const std::string& id) const {
        return std::binary_search(enrolled_.begin(), enrolled_.end(), id);
    }

    /// The id by which guards know their cluster; empty until a migrator has given it one.
    [[nodiscard]] const std::string& cluster() const noexcept { return cluster_; }

    /// See `Migrator::choose_numbering`.
    [[nodiscard]] bool numbering_in_doubt() const noexcept { return doubt_ != detail::Doubt::none; }

    /// A key that has no owner in one of a migration's maps has none while it runs, so that
    /// neither finishing nor aborting strands a write.
    template <class Key>
        requires Distributor<D, Key>
    [[nodiscard]] Placement<node_type> place(const Key& key) const {
        HolderBuffer<node_type> buffer;
        const PlacementView<node_type> view = place(key, buffer);
        Placement<node_type> placement{{}, view.transfer};
        for (const node_type* node : view.nodes) placement.nodes.push_back(*node);
        return placement;
    }

    /// The same without allocating.
    template <class Key>
        requires Distributor<D, Key>
    [[nodiscard]] PlacementView<node_type> place(const Key& key,
                                                 HolderBuffer<node_type>& buffer) const {
        if (plan_ || !lost_.empty() || replication_.copies > 1)
            return place_in_general(key, buffer);
        return {detail::holders(*map_, key, std::span(buffer).first(1), {})};
    }

    /// At the start of a migration to `next`. This call, `at` and the `with_` calls make changed
    /// copies and move no rows; a `Migrator` does that.
    [[nodiscard]] Layout migrating_to(std::shared_ptr<const D> next, std::size_t slices,
                                      std::optional<Numbering> numbering = {}) const {
        if (plan_)
            detail::fail(ErrorCode::migration_running,
                         "a migration is running; finish or abort it first");
        Layout layout = *this;
        layout.settle_spread(*next);
        layout.plan_ = std::make_shared<const MigrationPlan<D>>(
            map_, std::move(next), layout.replication_, slices, numbering);
        return layout;
    }

    /// Names the spread of a layout that has one zone, where it places no key differently.
    [[nodiscard]] Layout with_spread(Spread spread) const {
        if (replication_.spread == spread) return *this;
        if (plan_ || detail::has_several_zones(*map_))
            detail::fail(ErrorCode::unsupported,
                         "a layout's spread can only change while it has one zone, and no "
                         "migration is running");
        return Layout(map_, {replication_.copies, spread})
            .with_lost(lost())
            .with_enrolled_of(*this);
    }

    /// With those of `ids` marked lost that are in one of its maps.
    [[nodiscard]] Layout with_lost(std::span<const std::string> ids) const {
        std::vector<std::string> lost;
        std::vector<node_type> nodes;
        for (const auto& [id, node] :
             ids.empty() ? std::map<std::string, node_type>() : all_nodes()) {
            if (std::find(ids.begin(), ids.end(), id) == ids.end()) continue;
            lost.push_back(id);
            nodes.push_back(node);
        }
        Layout layout = *this;
        layout.lost_ = detail::SharedArray<std::string>(std::move(lost));
        layout.lost_nodes_ = detail::SharedArray<node_type>(std::move(nodes));
        return layout;
    }

    [[nodiscard]] Layout with_enrolled(std::vector<std::string> ids) const {
        std::sort(ids.begin(), ids.end());
        ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
        Layout layout = *this;
        layout.enrolled_ = detail::SharedArray<std::string>(std::move(ids));
        return layout;
    }

    [[nodiscard]] Layout with_cluster(std::string id) const {
        Layout layout = *this;
        layout.cluster_ = std::move(id);
        return layout;
    }

    /// With the other's cluster too.
    [[nodiscard]] Layout with_enrolled_of(const Layout& other) const {
        Layout layout = with_cluster(other.cluster_);
        layout.enrolled_ = other.enrolled_;
        return layout;
    }

    /// The nodes of both maps, by id, lost or not.
    [[nodiscard]] std::map<std::string, node_type> all_nodes() const {
        std::map<std::string, node_type> nodes;
        for (const D* map : {plan_ ? plan_->after().get() : map_.get(), map_.get()}) {
            for (const node_type& node : map->nodes())
                nodes.emplace(shardring::node_id(node), node);
        }
        return nodes;
    }

    [[nodiscard]] Layout at(Checkpoint checkpoint) const {
        if (!plan_ || checkpoint.done > plan_->transfers().size())
            detail::fail(ErrorCode::bad_argument, "no migration has ", checkpoint.done,
                         " transfers");
        Layout layout = *this;
        layout.checkpoint_ = checkpoint;
        return layout;
    }

    /// Of what places keys, so it leaves out who is enrolled.
    [[nodiscard]] std::uint64_t fingerprint() const {
        return fingerprint_with(plan_ && !numbering_in_doubt() ? numbering_name(plan_->numbering())
                                                               : "");
    }

private:
    template <Savable>
    friend class detail::OlderDocuments;

    [[nodiscard]] std::uint64_t fingerprint_with(std::string_view rule) const {
        detail::Fingerprint result;
        result.add("layout")
            .add(map_->fingerprint())
            .add(replication_.copies)
            .add(detail::word_of(replication_.spread.value_or(Spread::nodes)));
        if (plan_)
            result.add(plan_->after()->fingerprint())
                .add(plan_->slices())
                .add(plan_->transfers().size())
                .add(checkpoint_.done);
        if (!rule.empty()) result.add(rule);
        for (const std::string& id : lost_) result.add(id);
        return result.value();
    }

    /// The spread may stay unnamed for as long as it makes no difference.
    void settle_spread(const D& map) {
        std::optional<Spread>& spread = replication_.spread;
        if (!spread) spread = replication_.copies > 1 ? detail::own_spread(map) : Spread::nodes;
        if (!spread && detail::has_several_zones(map))
            detail::raise(detail::unnamed_spread(
                "name the layout's spread, in its Replication or later through with_spread"));
    }

    /// Only arcs let replicas migrate, and the map itself knows how many it can give.
    void check_copies() const {
        const auto* base = detail::base_of(map_.get());
        if constexpr (detail::Possible<decltype(detail::arcs_of(*base))>) {
            if (const auto* arcs = base != nullptr ? detail::arcs_of(*base) : nullptr) {
                HolderBuffer<node_type> buffer;
                detail::replicas_at(*arcs, 0, std::span(buffer).first(replication_.copies),
                                    replication_.spread);
                return;
            }
        }
        detail::fail(ErrorCode::unsupported, "a map of kind ",
                     detail::quote(detail::base_kind(*map_)), " cannot keep ", replication_.copies,
                     " copies in a layout; use a ring or a table of partitions");
    }

    template <class Key>
    [[gnu::noinline]] PlacementView<node_type> place_in_general(
        const Key& key, HolderBuffer<node_type>& buffer) const {
        if (plan_ && plan_->after()->try_locate(key) == nullptr) return {};
        const std::uint32_t transfer = plan_ ? plan_->transfer_of(key) : 0;
        if (transfer != 0 && doubt_ == detail::Doubt::open) detail::refuse_to_pick_numbering();
        const bool cut_over = transfer != 0 && transfer <= checkpoint_.done;
        auto nodes =
            detail::holders(cut_over ? *plan_->after() : *map_, key,
                            std::span(buffer).first(replication_.copies), replication_.spread);
        for (const node_type& lost : lost_nodes_) {
            const auto is_it = [&lost](const node_type* node) {
                return detail::same_id(*node, lost);
            };
            nodes = {nodes.begin(), std::remove_if(nodes.begin(), nodes.end(), is_it)};
        }
        return {nodes, transfer};
    }

    std::shared_ptr<const D> map_;
    Replication replication_;
    std::shared_ptr<const MigrationPlan<D>> plan_;
    Checkpoint checkpoint_;
    detail::SharedArray<std::string> lost_;
    detail::SharedArray<node_type> lost_nodes_;
    detail::SharedArray<std::string> enrolled_;
    std::string cluster_;
    detail::Doubt doubt_ = detail::Doubt::none;
};

}  // namespace shardring
