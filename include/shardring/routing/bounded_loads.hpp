#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shardring/core/edit_function.hpp"
#include "shardring/core/hasher.hpp"
#include "shardring/core/node_numbers.hpp"
#include "shardring/core/node_set.hpp"
#include "shardring/routing/bounded_loads_options.hpp"
#include "shardring/routing/load_counters.hpp"
#include "shardring/routing/warm_up.hpp"
#include "shardring/util/bits.hpp"
#include "shardring/util/lifetime.hpp"

namespace shardring {

/// What `BoundedLoads` has in flight, for a metrics scrape.
template <ShardNode Node>
struct LoadSnapshot {
    struct Load {
        Node node;
        std::uint64_t load;
    };

    /// The members, in the order of `nodes()`.
    std::vector<Load> nodes;
    /// This includes the cost on nodes that have left.
    std::uint64_t in_flight = 0;
    /// How many requests ever passed over a healthy node because it was full.
    std::uint64_t spills = 0;
};

/// Consistent hashing with bounded loads (Mirrokni, Thorup and Zadimoghaddam). A request goes to
/// the first node in its key's order of preference with a load under
/// `ceil(factor * weight share * (in flight + cost))`, where share and count are over the members
/// that can take requests, or under a small floor. A load is a sum of costs. Any node may then see
/// any key: it suits caches, not stores. Thread-safe. The cap is exact on one thread;
/// docs/balancing.md has the bound for several.
template <HasNodes D>
class BoundedLoads {
    struct Generation;
    struct Pin;

public:
    using node_type = typename D::node_type;

    /// One request in flight, until it is released or destroyed. It outlasts changes of membership
    /// and the `BoundedLoads` itself. A released or moved-from lease has no node.
    class Lease {
    public:
        Lease() = default;
        Lease(Lease&& other) noexcept
            : pin_(std::exchange(other.pin_, nullptr)), node_(other.node_), cost_(other.cost_) {}
        Lease& operator=(Lease&& other) noexcept {
            if (this != &other) {
                release();
                pin_ = std::exchange(other.pin_, nullptr);
                node_ = other.node_;
                cost_ = other.cost_;
            }
            return *this;
        }
        Lease(const Lease&) = delete;
        Lease& operator=(const Lease&) = delete;
        ~Lease() { release(); }

        [[nodiscard]] const node_type& node() const SHARDRING_LIFETIMEBOUND {
            if (pin_ == nullptr) detail::fail(ErrorCode::no_owner, "this lease was released");
            return pin_->generation->members[node_].node;
        }

        explicit operator bool() const noexcept { return pin_ != nullptr; }

        void release() noexcept {
            Pin* pin = std::exchange(pin_, nullptr);
            if (pin == nullptr) return;
            pin->stripe->lock();
            if (node_ != no_node) count(*pin, node_, -std::int64_t{cost_});
            const bool last = --pin->holders == 0;
            pin->stripe->unlock();
            if (last) delete pin;
        }

    private:
        friend BoundedLoads;

        Pin* pin_ = nullptr;
        /// `no_node` while the lease only keeps its generation alive.
        NodeIndex node_ = no_node;
        std::uint32_t cost_ = 0;
    };

    explicit BoundedLoads(D distributor, double factor = 1.25, std::uint32_t floor = 4)
        : BoundedLoads(std::move(distributor), BoundedLoadsOptions{factor, floor}) {}

    BoundedLoads(D distributor, BoundedLoadsOptions options)
        : options_(detail::checked_load_options(std::move(options))),
          factor_(detail::to_millionths(options_.factor).value_or(0)) {
        install(std::move(distributor), nullptr);
    }

    /// An error when no node owns the key, or `cost` does not fit in 32 bits.
    template <class Key>
        requires RanksNodes<D, Key>
    [[nodiscard]] Lease acquire(const Key& key, std::uint64_t cost = 1) {
        const auto any = [](NodeIndex) { return true; };
        Lease lease;
        lease.cost_ = checked_cost(cost);
        const std::size_t stripe = detail::Stripe::of_this_thread();
        std::unique_lock lock(stripes_->each[stripe]);
        Pin& pin = *current_[stripe].pin_;
        const Generation& generation = *pin.generation;
        if (generation.warming.load(std::memory_order_relaxed)) [[unlikely]] {
            ++pin.holders;
            lease.pin_ = &pin;
            lock.unlock();
            lease.node_ = admit_warming(pin, key, lease.cost_, 0, any);
        } else {
            lease.node_ = admit_warm(pin, key, lease.cost_, generation.total_weight, 0, any);
            ++pin.holders;
            lease.pin_ = &pin;
            lock.unlock();
        }
        if (lease.node_ == no_node) detail::fail_unowned(generation.members.empty(), "key", key);
        return lease;
    }

    /// Never a node that `healthy` refuses, and nothing only when it refuses all. It is asked once
    /// about every member, under no lock, since the cap depends on which can take requests.
    template <class Key, HealthCheck<node_type> Healthy>
        requires RanksNodes<D, Key>
    [[nodiscard]] std::optional<Lease> try_acquire(const Key& key, Healthy&& healthy,
                                                   std::uint64_t cost = 1) {
        Lease lease = hold_current();
        lease.cost_ = checked_cost(cost);
        const Generation& generation = *lease.pin_->generation;
        detail::NodeSet refused(generation.members.size());
        std::uint64_t weight = generation.total_weight;
        std::int64_t stranded = 0;
        for (NodeIndex node = 0; node < generation.members.size(); ++node) {
            const Slot& member = generation.members[node];
            if constexpr (std::predicate<Healthy&, const node_type&>) {
                if (healthy(member.node)) continue;
            } else if (healthy(member.node, member.zone)) {
                continue;
            }
            refused.insert(node);
            weight -= member.weight;
            stranded += member.counter->load.load(std::memory_order_relaxed);
        }
        if (weight == 0) return std::nullopt;
        const auto usable = [&](NodeIndex node) { return !refused.contains(node); };
        if (generation.warming.load(std::memory_order_relaxed)) [[unlikely]] {
            lease.node_ = admit_warming(*lease.pin_, key, lease.cost_, stranded, usable);
        } else {
            const std::lock_guard lock(*lease.pin_->stripe);
            lease.node_ = admit_warm(*lease.pin_, key, lease.cost_, weight, stranded, usable);
        }
        return lease.node_ != no_node ? std::optional<Lease>(std::move(lease)) : std::nullopt;
    }

    /// Lets `change` edit a copy of the distributor, which then takes over. Loads follow node ids.
    /// `change` may read this object, but not update it.
    template <EditOf<D> Change>
    void update(Change&& change) {
        const std::lock_guard turn(writer_);
        const Lease held = hold_current();
        D next = held.pin_->generation->distributor;
        change(next);
        install(std::move(next), held.pin_->generation.get());
    }

    [[nodiscard]] D distributor() const { return hold_current().pin_->generation->distributor; }

    /// The cost in flight on a node, even one that has left.
    template <NodeName<node_type> Name>
    [[nodiscard]] std::uint64_t load(const Name& name) const {
        const std::string id = detail::id_from<node_type>(name);
        const std::lock_guard lock(counters_mutex_);
        const auto found = counters_.find(id);
        return found != counters_.end() ? load_of(*found->second) : 0;
    }

    [[nodiscard]] std::uint64_t in_flight() const {
        const std::lock_guard lock(counters_mutex_);
        std::uint64_t total = 0;
        for (const auto& entry : counters_) total += load_of(*entry.second);
        return total;
    }

    /// Requests go on while it reads, so under load the figures are of slightly different moments.
    [[nodiscard]] LoadSnapshot<node_type> loads() const {
        LoadSnapshot<node_type> snapshot{{}, in_flight(), 0};
        const Lease held = hold_current();
        for (const Slot& member : held.pin_->generation->members)
            snapshot.nodes.push_back({member.node, load_of(*member.counter)});
        for (detail::Stripe& stripe : stripes_->each) {
            const std::lock_guard lock(stripe);
            snapshot.spills += stripe.spills;
        }
        return snapshot;
    }

private:
    struct Slot {
        node_type node;
        std::string zone;
        std::uint64_t weight;
        std::shared_ptr<detail::NodeCounter> counter;
    };

    /// One membership.
    struct Generation {
        D distributor;
        std::shared_ptr<detail::Stripes> stripes;
        detail::NodeNumbers<node_type> number{};
        std::vector<Slot> members{};
        std::uint64_t total_weight = 0;
        std::optional<detail::WarmUp<D>> warm_up{};
        /// Cleared by the first request that finds all nodes warm, to spare the rest the clock.
        mutable std::atomic<bool> warming{false};
    };

    /// Keeps a generation alive for one stripe's leases, which then share no reference count.
    struct Pin {
        std::shared_ptr<const Generation> generation;
        detail::Stripe* stripe;
        std::size_t holders;
    };

    static std::uint32_t checked_cost(std::uint64_t cost) {
        if (cost >> 32 != 0)
            detail::fail(ErrorCode::bad_argument, "the cost is ", cost,
                         "; it must be from 0 to 4294967295");
        return static_cast<std::uint32_t>(cost);
    }

    static std::uint64_t load_of(const detail::NodeCounter& counter) {
        return static_cast<std::uint64_t>(counter.load.load(std::memory_order_relaxed));
    }

    /// The pin's stripe must be locked, as for `admit`.
    static void count(const Pin& pin, NodeIndex node, std::int64_t cost) noexcept {
        pin.generation->stripes->count(*pin.stripe, *pin.generation->members[node].counter, cost);
    }

    [[nodiscard]] Lease hold_current() const {
        Lease lease;
        const std::size_t stripe = detail::Stripe::of_this_thread();
        const std::lock_guard lock(stripes_->each[stripe]);
        lease.pin_ = current_[stripe].pin_;
        ++lease.pin_->holders;
        return lease;
    }

    /// `admit`, by the map's own owners and weights.
    template <class Key, std::predicate<NodeIndex> Usable>
    NodeIndex admit_warm(const Pin& pin, const Key& key, std::uint32_t cost, std::uint64_t weight,
                         std::int64_t stranded, const Usable& usable) const {
        const Generation& generation = *pin.generation;
        return admit(pin, key, cost, first_that(generation, key, usable), weight, stranded, usable,
                     [&](NodeIndex node) { return generation.members[node].weight; });
    }

    /// `admit`, by this moment's owners and weights. It locks the stripe itself, since the user's
    /// clock must run under no lock.
    template <class Key, std::predicate<NodeIndex> Usable>
    [[gnu::noinline]] NodeIndex admit_warming(const Pin& pin, const Key& key, std::uint32_t cost,
                                              std::int64_t stranded, const Usable& usable) const {
        const Generation& generation = *pin.generation;
        const detail::WarmUp<D>& warm_up = *generation.warm_up;
        const auto now = options_.now();
        if (!warm_up.is_warming(now)) generation.warming.store(false, std::memory_order_relaxed);

        const typename detail::WarmUp<D>::Weights weights(warm_up, now, usable);
        // The warm-up only shifts weight, so the sum is known unless a node is refused.
        std::uint64_t weight = generation.total_weight;
        NodeIndex node = 0;
        while (node < generation.members.size() && usable(node)) ++node;
        if (node < generation.members.size()) {
            weight = 0;
            for (node = 0; node < generation.members.size(); ++node)
                weight += usable(node) ? weights(node) : 0;
        }
        NodeIndex preferred = generation.number(generation.distributor.try_locate(key));
        if (preferred != no_node)
            preferred = warm_up.holder(generation.distributor, key, preferred, now, usable);
        if (preferred == no_node || !usable(preferred))
            preferred = first_that(generation, key, usable);
        const std::lock_guard lock(*pin.stripe);
        return admit(pin, key, cost, preferred, weight, stranded, usable, weights);
    }

    /// Chooses among the `usable` nodes, which have `weight` together and all load but `stranded`,
    /// and counts the request. `no_node` if the key has no owner.
    template <class Key, std::predicate<NodeIndex> Usable, std::invocable<NodeIndex> WeightOf>
    NodeIndex admit(const Pin& pin, const Key& key, std::uint32_t cost, NodeIndex preferred,
                    std::uint64_t weight, std::int64_t stranded, const Usable& usable,
                    const WeightOf& weight_of) const {
        const Generation& generation = *pin.generation;
        const std::int64_t others = generation.stripes->total.load(std::memory_order_relaxed) +
                                    pin.stripe->unreported - stranded;
        // With a total of 0, even an idle owner would be full.
        const std::uint64_t total = static_cast<std::uint64_t>(std::max<std::int64_t>(others, 0)) +
                                    std::max<std::uint32_t>(cost, 1);
        const auto has_room = [&](NodeIndex node) {
            const Slot& member = generation.members[node];
            // A whole number is under ceil(x) exactly when it is under x.
            const std::uint64_t load = load_of(*member.counter);
            return usable(node) && ((load < options_.floor && member.weight != 0) ||
                                    detail::product_is_less(load, detail::million, weight, total,
                                                            factor_, weight_of(node)));
        };
        NodeIndex chosen = preferred;
        if (preferred == no_node) {
            if (generation.distributor.try_locate(key) == nullptr) return no_node;
            chosen = least_loaded(generation, usable, weight_of);
        } else if (!has_room(preferred)) {
            chosen = first_that(generation, key, has_room);
            if (chosen == no_node) chosen = least_loaded(generation, usable, weight_of);
            if (chosen != preferred) ++pin.stripe->spills;
        }
        count(pin, chosen, cost);
        return chosen;
    }

    /// In the key's order of preference.
    template <class Key, class Accepts>
    static NodeIndex first_that(const Generation& generation, const Key& key,
                                const Accepts& accepts) {
        return generation.number(detail::locate_if(
            generation.distributor, key,
            [&](const node_type& node) { return accepts(generation.number(&node)); }));
    }

    /// For when the total lags, or the nodes with room have no place in the key's order.
    template <std::predicate<NodeIndex> Usable, std::invocable<NodeIndex> WeightOf>
    static NodeIndex least_loaded(const Generation& generation, const Usable& usable,
                                  const WeightOf& weight_of) {
        const auto& members = generation.members;
        NodeIndex best = no_node;
        for (NodeIndex node = 0; node < members.size(); ++node) {
            if (usable(node) &&
                (best == no_node || members[best].weight == 0 ||
                 detail::multiply(load_of(*members[node].counter), weight_of(best)) <
                     detail::multiply(load_of(*members[best].counter), weight_of(node))))
                best = node;
        }
        return best;
    }

    void plan_warm_up(Generation& next, const Generation* earlier) const {
        std::vector<std::uint64_t> weights;
        for (const node_type& node : next.distributor.nodes())
            weights.push_back(weight_in(next, node));
        if (earlier == nullptr) {
            next.warm_up.emplace(next.distributor, weights, options_.warm_up);
        } else {
            next.warm_up.emplace(*earlier->warm_up, earlier->distributor, next.distributor, weights,
                                 options_.now());
        }
        next.warming = next.warm_up->has_joins();
    }

    static std::uint64_t weight_in(const Generation& generation, const node_type& node) {
        return detail::to_millionths(detail::weight_of(generation.distributor, node)).value_or(1);
    }

    void install(D distributor, const Generation* earlier) {
        const std::shared_ptr<Generation> next(new Generation{std::move(distributor), stripes_});
        next->number.add(next->distributor);
        if (options_.warm_up.count() != 0) plan_warm_up(*next, earlier);
        std::array<Lease, detail::Stripe::count> pins;
        for (std::size_t i = 0; i < pins.size(); ++i)
            pins[i].pin_ = new Pin{next, &stripes_->each[i], 1};

        const std::lock_guard lock(counters_mutex_);
        std::erase_if(counters_, [](const auto& entry) { return entry.second.use_count() == 1; });
        for (const node_type& node : next->distributor.nodes()) {
            // A node that leaves and returns finds the requests it still holds.
            auto& counter =
                counters_
                    .try_emplace(shardring::node_id(node), std::make_shared<detail::NodeCounter>())
                    .first->second;
            const std::uint64_t weight = weight_in(*next, node);
            next->members.push_back(
                {node, detail::zone_of(next->distributor, node), weight, counter});
            next->total_weight += weight;
        }

        const std::lock_guard all(*stripes_);
        for (const auto& entry : counters_) entry.second->is_member = false;
        std::int64_t total = 0;
        for (const Slot& member : next->members) {
            member.counter->is_member = true;
            total += member.counter->load.load(std::memory_order_relaxed);
        }
        stripes_->total = total;
        for (std::size_t i = 0; i < pins.size(); ++i) {
            stripes_->each[i].unreported = 0;
            std::swap(current_[i].pin_, pins[i].pin_);
        }
    }

    BoundedLoadsOptions options_;
    /// In millionths.
    std::uint64_t factor_;
    std::shared_ptr<detail::Stripes> stripes_ = std::make_shared<detail::Stripes>();
    /// Each is guarded by its stripe.
    std::array<Lease, detail::Stripe::count> current_;
    std::mutex writer_;
    mutable std::mutex counters_mutex_;
    std::map<std::string, std::shared_ptr<detail::NodeCounter>> counters_;
};

}  // namespace shardring
