#pragma once

#include <concepts>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "shardring/core/bits.hpp"
#include "shardring/core/distributor.hpp"
#include "shardring/core/hasher.hpp"
#include "shardring/core/roster.hpp"
#include "shardring/core/weight.hpp"

namespace shardring {

/// A distributor that ranks all nodes for a key: a ring, or `Rendezvous`.
template <class D>
concept Walkable = HasNodes<D> && requires(const D& distributor, typename D::hash_type hash,
                                           bool (*visit)(NodeIndex)) {
    { distributor.roster() } -> std::same_as<const Roster&>;
    distributor.walk(hash, visit);
};

/// Consistent hashing with bounded loads (Mirrokni, Thorup and Zadimoghaddam). A request goes to
/// the first node clockwise with fewer than `ceil(factor * weight share * (in flight + 1))`
/// requests. Any node may then see any key: it suits caches, not stores. Thread-safe.
template <Walkable D>
class BoundedLoads {
    struct Shared;
    struct Generation;

public:
    using node_type = typename D::node_type;

    /// One request in flight, until it is released or destroyed. It outlasts changes of membership
    /// and the `BoundedLoads` itself. A released or moved-from lease has no node.
    class Lease {
    public:
        Lease() = default;
        Lease(Lease&& other) noexcept = default;
        Lease& operator=(Lease&& other) noexcept {
            if (this != &other) {
                release();
                generation_ = std::move(other.generation_);
                node_ = other.node_;
            }
            return *this;
        }
        Lease(const Lease&) = delete;
        Lease& operator=(const Lease&) = delete;
        ~Lease() { release(); }

        [[nodiscard]] const node_type& node() const {
            if (!generation_) detail::fail(ErrorCode::no_owner, "this lease was released");
            return generation_->distributor.nodes()[node_];
        }

        explicit operator bool() const noexcept { return generation_ != nullptr; }

        void release() noexcept {
            if (const auto held = std::exchange(generation_, nullptr)) {
                const std::lock_guard lock(held->shared->mutex);
                --*held->loads[node_];
                --held->shared->in_flight;
            }
        }

    private:
        friend BoundedLoads;
        Lease(std::shared_ptr<const Generation> generation, NodeIndex node)
            : generation_(std::move(generation)), node_(node) {}

        std::shared_ptr<const Generation> generation_;
        NodeIndex node_ = 0;
    };

    /// `factor` runs from 1 (even, with much spilling) to 1,000.
    explicit BoundedLoads(D distributor, double factor = 1.25)
        : factor_(detail::to_millionths(factor).value_or(0)) {
        if (factor_ < detail::million || factor_ > 1000 * detail::million) {
            detail::fail(ErrorCode::bad_argument, "the load factor is ", factor,
                         "; it must be from 1 to 1000");
        }
        install(std::move(distributor));
    }

    template <KeyFor<typename D::hasher_type> Key>
    [[nodiscard]] Lease acquire(const Key& key) {
        const std::lock_guard lock(shared_->mutex);
        const D& distributor = current_->distributor;
        const Roster& roster = distributor.roster();
        NodeIndex chosen = no_node;
        distributor.walk(distributor.hash(key), [&](NodeIndex node) {
            // A whole number is under ceil(x) exactly when it is under x.
            if (detail::multiply(*current_->loads[node] * detail::million, roster.total_weight()) <
                detail::multiply(factor_ * (shared_->in_flight + 1), roster[node].weight)) {
                chosen = node;
            }
            return chosen != no_node;
        });
        if (chosen == no_node)
            detail::fail_unowned(distributor.empty(), "key", key,
                                 ": every node with points is full");
        ++*current_->loads[chosen];
        ++shared_->in_flight;
        return Lease(current_, chosen);
    }

    /// Lets `change` edit a copy of the distributor, which then takes over. Loads follow node ids.
    template <std::invocable<D&> Change>
    void update(Change&& change) {
        const std::lock_guard turn(writer_);
        D next = current_->distributor;
        change(next);
        install(std::move(next));
    }

    [[nodiscard]] D distributor() const {
        const std::lock_guard lock(shared_->mutex);
        return current_->distributor;
    }

    /// Requests in flight on a node, even one that has left.
    template <NodeName<node_type> Name>
    [[nodiscard]] std::uint64_t load(const Name& name) const {
        const std::lock_guard turn(writer_);
        const auto found = counters_.find(detail::id_from<node_type>(name));
        const auto counter = found != counters_.end() ? found->second.lock() : nullptr;
        const std::lock_guard lock(shared_->mutex);
        return counter ? *counter : 0;
    }

    [[nodiscard]] std::uint64_t in_flight() const {
        const std::lock_guard lock(shared_->mutex);
        return shared_->in_flight;
    }

private:
    struct Shared {
        std::mutex mutex;
        std::uint64_t in_flight = 0;
    };

    /// One membership, kept alive by its leases.
    struct Generation {
        D distributor;
        std::vector<std::shared_ptr<std::uint64_t>> loads;
        std::shared_ptr<Shared> shared;
    };

    void install(D distributor) {
        std::erase_if(counters_, [](const auto& entry) { return entry.second.expired(); });
        std::vector<std::shared_ptr<std::uint64_t>> loads;
        for (const Roster::Entry& entry : distributor.roster()) {
            // A node that leaves and returns finds the requests it still holds.
            std::weak_ptr<std::uint64_t>& known = counters_[entry.id];
            loads.push_back(known.lock());
            if (!loads.back()) known = loads.back() = std::make_shared<std::uint64_t>(0);
        }
        auto next = std::make_shared<const Generation>(
            Generation{std::move(distributor), std::move(loads), shared_});
        const std::lock_guard lock(shared_->mutex);
        current_.swap(next);
    }

    std::uint64_t factor_;
    std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
    std::shared_ptr<const Generation> current_;
    mutable std::mutex writer_;
    std::map<std::string, std::weak_ptr<std::uint64_t>> counters_;
};

}  // namespace shardring
