#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shardring/core/reassignment.hpp"
#include "shardring/planning/map_part.hpp"

namespace shardring {

enum class Sample {
    requests,  ///< Some of the traffic. Other keys will come, and the counts vary by chance.
    complete,  ///< Every key with its exact size. Repeats add up.
};

struct EvenOptions {
    /// If unset it is `requests`, but a list of keys that have sizes and do not repeat is refused.
    std::optional<Sample> sample{};
    /// A node is left alone up to this fraction over its fair share, or as far as chance explains.
    double tolerance = 0.02;
    /// The most to move, as a fraction of all load.
    double budget = 1;
};

template <class Key, ShardNode Node>
struct LoadMove : MapPart<Key> {
    Node from;
    Node to;
    double load = 0;
};

template <ShardNode Node>
struct PlannedLoad {
    Node node;
    double before = 0;
    double after = 0;
};

/// A key that alone is more than any node's fair share.
struct TooHotKey {
    /// As an error would show it.
    std::string key;
    /// A lower bound, which is close.
    double load = 0;
    /// Of all load.
    double share = 0;
};

/// Loads are in the unit of the sample. For requests they are estimates of the next such sample.
template <class Key, ShardNode Node>
struct LoadPlan {
    std::vector<LoadMove<Key, Node>> moves;
    /// In the order of the map's `nodes()`.
    std::vector<PlannedLoad<Node>> loads;
    double total = 0;
    double moved_load = 0;
    /// Of the hash space, and so of the keys. It is 0 for chunks and entries.
    double moved_fraction = 0;
    /// The fullest node's load over its fair share. A directory's dedicated nodes do not count.
    double peak_before = 0;
    double peak_after = 0;
    bool budget_ran_out = false;
    /// The heaviest first, and what to do about them; both are empty if there is none.
    std::vector<TooHotKey> hot_keys;
    std::string advice;

    /// For `apply_plan`.
    std::uint64_t fingerprint = 0;
    detail::Reassignment<Key> owners;

    [[nodiscard]] bool empty() const noexcept { return moves.empty(); }
};

/// Makes all of a plan's moves in `map`, or none if that is not the map that it was made for.
template <Fingerprinted D>
void apply_plan(const LoadPlan<detail::CommonKey<D, D>, typename D::node_type>& plan, D& map) {
    if (map.fingerprint() != plan.fingerprint)
        detail::fail(ErrorCode::stale_map, "the map has changed since it was balanced; plan again");
    if (plan.empty()) return;
    D next = map;
    detail::reassign(next, plan.owners);
    map = std::move(next);
}

}  // namespace shardring
