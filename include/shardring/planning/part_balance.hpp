#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <numeric>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardring/core/node_numbers.hpp"
#include "shardring/planning/chunk_pool.hpp"
#include "shardring/planning/load_plan.hpp"
#include "shardring/planning/part_loads.hpp"
#include "shardring/planning/records.hpp"
#include "shardring/util/ratio.hpp"

namespace shardring::detail {

/// Gives a map's parts to the `ChunkPool`, and reads the plan off it. The map must outlive it.
template <HasNodes D>
class PartBalance {
public:
    using Node = typename D::node_type;
    using Plan = LoadPlan<CommonKey<D, D>, Node>;

    PartBalance(const D& map, const EvenOptions& options)
        : parts(map), map_(&map), options_(options) {
        check_amount(options.tolerance, "the tolerance");
        check_amount(options.budget, "the budget");
        std::vector<Member<Node>> members = members_of(map);
        for (Member<Node>& member : members) {
            dedicated_.push_back(parts.is_dedicated(member.node));
            if (dedicated_.back()) member.options.weight = 0;
        }
        nodes_ = Membership<Node>(members, NodeOrder::as_given);
        if (nodes_.roster().weighted_size() == 0)
            fail(ErrorCode::no_nodes, "there is no node to balance");
        number_.add(map);
    }

    [[nodiscard]] std::size_t node_count() const { return nodes_.roster().weighted_size(); }

    template <DirectoryKey Key>
    [[nodiscard]] Plan plan(const PartLoads<D, Key>& measured) const {
        Plan made = plan(measured.loads(), measured.noise());
        const Roster& roster = nodes_.roster();
        const auto heaviest = std::ranges::max(roster, {}, &Roster::Entry::weight).weight;
        const double fair = shared_load(made) * ratio(heaviest, roster.total_weight());
        measured.for_each_key_above(
            fair * (1 + options_.tolerance), [&](const Key& key, double load) {
                if (!dedicated_[number_(parts[parts.part_of(key)].owner)])
                    made.hot_keys.push_back({describe(key), load, load / made.total});
            });
        if (!made.hot_keys.empty())
            made.advice = concat(
                "Each of these keys is more than a node's fair share, wherever it is placed. Split "
                "it into several keys (SaltedKey), or list it in a directory on a larger node of "
                "its own.",
                options_.sample == Sample::complete
                    ? ""
                    : " If any node can serve it, let its requests spill over (BoundedLoads).");
        return made;
    }

    /// `noise` is as `PartLoads` gives it.
    [[nodiscard]] Plan plan(const std::vector<double>& loads, double noise) const {
        Plan made;
        made.fingerprint = map_->fingerprint();
        made.total = std::accumulate(loads.begin(), loads.end(), 0.0);
        check_amount(made.total, "the sum of the sizes");
        const std::unique_ptr<Pool> pool =
            evened(loads, made.total, std::max(options_.tolerance, 2 * noise));
        for (const Node& node : nodes_.nodes()) made.loads.push_back({node});
        for (std::size_t part = 0; part < parts.size(); ++part) {
            const NodeIndex from = number_(parts[part].owner);
            const NodeIndex to = pool->owner(parts.leader_of(part));
            if (from == no_node) continue;
            made.loads[from].before += loads[part];
            made.loads[to].after += loads[part];
            if (from != to) add_move(made, part, nodes_.nodes()[to], loads[part]);
        }
        made.peak_before = peak(made, &PlannedLoad<Node>::before);
        made.peak_after = peak(made, &PlannedLoad<Node>::after);
        made.budget_ran_out = pool->budget_ran_out();
        return made;
    }

    const PartList<D> parts;

private:
    /// Loads are whole numbers there, so that its sums are exact.
    using Pool = ChunkPool<std::uint64_t>;
    static constexpr double whole_load = 0x1p50;

    [[nodiscard]] std::vector<typename Pool::Piece> pieces(const std::vector<double>& loads,
                                                           double total) const {
        std::map<std::string_view, std::uint32_t> zones;
        for (NodeIndex node = 0; node < nodes_.size(); ++node) {
            if (nodes_.roster()[node].weight != 0)
                zones[nodes_.roster()[node].zone] = nodes_.roster().zone_of(node);
        }
        zones[{}] = Pool::any_zone;
        std::vector<typename Pool::Piece> all;
        for (std::size_t part = 0; part < parts.size(); ++part) {
            const NodeIndex home = number_(parts[part].owner);
            const auto zone = zones.find(parts[part].zone);
            if (zone == zones.end())
                fail(ErrorCode::bad_zone, "every node of zone ", quote(parts[part].zone),
                     " has weight 0");
            all.push_back({0, home, zone->second,
                           home != no_node && !dedicated_[home] && parts.leader_of(part) == part});
            all[parts.leader_of(part)].bytes +=
                static_cast<std::uint64_t>(ratio(loads[part], total) * whole_load);
        }
        return all;
    }

    [[nodiscard]] std::unique_ptr<Pool> evened(const std::vector<double>& loads, double total,
                                               double tolerance) const {
        auto pool = std::make_unique<Pool>(
            nodes_.roster(), pieces(loads, total), std::vector<bool>(nodes_.size()),
            static_cast<std::uint64_t>(std::min(options_.budget, 2.0) * whole_load));
        pool->place_misplaced();
        pool->even_out(0, tolerance);
        for (;;) {
            auto trial = std::make_unique<Pool>(*pool);
            if (!trial->part_large_chunks()) return pool;
            trial->even_out(0, tolerance);
            if (trial->peak() >= pool->peak() * 0.98) return pool;
            pool = std::move(trial);
        }
    }

    void add_move(Plan& plan, std::size_t index, const Node& to, double load) const {
        const MapPart<CommonKey<D, D>>& part = parts[index];
        plan.moves.push_back({part, *parts[index].owner, to, load});
        plan.moved_load += load;
        plan.moved_fraction += part.share;
        const std::string id = shardring::node_id(to);
        if (part.kind == PartKind::hashes) plan.owners.arcs.push_back({part.last, id});
        if (part.kind == PartKind::keys) plan.owners.chunks.emplace_back(index, id);
        if (part.kind == PartKind::entry) plan.owners.entries.emplace_back(*part.key, id);
    }

    [[nodiscard]] double shared_load(const Plan& plan) const {
        double load = 0;
        for (NodeIndex node = 0; node < nodes_.size(); ++node)
            load += dedicated_[node] ? 0 : plan.loads[node].before;
        return load;
    }

    [[nodiscard]] double peak(const Plan& plan, double PlannedLoad<Node>::*load) const {
        const Roster& roster = nodes_.roster();
        const double shared = shared_load(plan);
        double most = 0;
        for (NodeIndex node = 0; node < roster.size(); ++node)
            most =
                std::max(most, ratio(plan.loads[node].*load,
                                     shared * ratio(roster[node].weight, roster.total_weight())));
        return most;
    }

    const D* map_;
    EvenOptions options_;
    /// With weight 0 for those that are dedicated.
    Membership<Node> nodes_;
    std::vector<bool> dedicated_;
    NodeNumbers<Node> number_;
};

}  // namespace shardring::detail
