#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "shardring/migration/plan.hpp"
#include "shardring/store/json/codec.hpp"

namespace shardring {

enum class Stage {
    copying,   ///< The old holders serve the transfer in hand. The new ones may hold leftovers.
    cleaning,  ///< It is cut over. The old holders may still hold it.
};

/// How far a migration has come.
struct Checkpoint {
    /// Transfers 1 to `done` are served by the new map.
    std::uint32_t done = 0;
    Stage stage = Stage::copying;
    /// After an abort the transfers run backwards, until `done` is 0.
    bool aborting = false;

    /// The transfer in hand; 0, or one past the last, when none is left.
    [[nodiscard]] std::uint32_t transfer() const noexcept {
        return (stage == Stage::copying) != aborting ? done + 1 : done;
    }
};

template <ShardNode Node>
struct Placement {
    /// The holders of the key, the owner first; empty if it has none. Write to all, read from any.
    std::vector<Node> nodes;
    /// For the request's `Ticket`.
    std::uint32_t transfer = 0;
};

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
        detail::checked_count(replication.copies, 16, "copies");
        if (replication.copies > 1 && !HasReplicaArcs<D>)
            detail::fail(ErrorCode::unsupported, "only a ring or Partitions can keep ",
                         replication.copies, " copies in a layout");
    }

    /// During a migration, the map that it started from.
    [[nodiscard]] const std::shared_ptr<const D>& map() const noexcept { return map_; }
    [[nodiscard]] Replication replication() const noexcept { return replication_; }
    /// nullptr when no migration is running.
    [[nodiscard]] const MigrationPlan<D>* plan() const noexcept { return plan_.get(); }
    [[nodiscard]] Checkpoint checkpoint() const noexcept { return checkpoint_; }

    /// A key that has no owner in one of a migration's maps has none while it runs, so that
    /// neither finishing nor aborting strands a write.
    template <class Key>
        requires Distributor<D, Key>
    [[nodiscard]] Placement<node_type> place(const Key& key) const {
        if (plan_ && plan_->after()->try_locate(key) == nullptr) return {};
        const std::uint32_t transfer = plan_ ? plan_->transfer_of(key) : 0;
        const bool cut_over = transfer != 0 && transfer <= checkpoint_.done;
        return {detail::holders(cut_over ? *plan_->after() : *map_, key, replication_), transfer};
    }

    [[nodiscard]] Layout migrating_to(std::shared_ptr<const D> next, std::size_t slices) const {
        if (plan_)
            detail::fail(ErrorCode::migration_running,
                         "a migration is running; finish or abort it first");
        Layout layout = *this;
        layout.plan_ =
            std::make_shared<const MigrationPlan<D>>(map_, std::move(next), replication_, slices);
        return layout;
    }

    [[nodiscard]] Layout at(Checkpoint checkpoint) const {
        if (!plan_ || checkpoint.done > plan_->transfers().size())
            detail::fail(ErrorCode::bad_argument, "no migration has ", checkpoint.done,
                         " transfers");
        Layout layout = *this;
        layout.checkpoint_ = checkpoint;
        return layout;
    }

    [[nodiscard]] std::uint64_t fingerprint() const {
        detail::Fingerprint result;
        result.add("layout")
            .add(map_->fingerprint())
            .add(replication_.copies)
            .add(detail::word_of(replication_.spread));
        if (plan_)
            result.add(plan_->after()->fingerprint())
                .add(plan_->slices())
                .add(plan_->transfers().size())
                .add(checkpoint_.done);
        return result.value();
    }

private:
    std::shared_ptr<const D> map_;
    Replication replication_;
    std::shared_ptr<const MigrationPlan<D>> plan_;
    Checkpoint checkpoint_;
};

}  // namespace shardring
