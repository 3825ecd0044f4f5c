#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "shardring/placement/range_map.hpp"
#include "shardring/planning/auto_split.hpp"
#include "shardring/planning/chunk_pool.hpp"
#include "shardring/planning/rounds.hpp"

namespace shardring {

/// In order of urgency.
enum class MoveReason { drain, zone, balance };

template <RangeKey Key, ShardNode Node>
struct ChunkMove {
    KeyRange<Key> range;
    Node from;
    Node to;
    std::uint64_t bytes = 0;
    MoveReason reason = MoveReason::balance;
    /// Moves of one round can run at once: a node takes part in at most one.
    std::size_t round = 0;
};

template <RangeKey Key, ShardNode Node>
struct BalanceOptions {
    /// Evening out stops when nodes differ by at most this many bytes (at the mean weight).
    std::uint64_t threshold = 3 * default_chunk_bytes;
    /// The most bytes that the plan may move.
    std::uint64_t budget = std::numeric_limits<std::uint64_t>::max();
    /// Nodes to empty.
    std::vector<Node> leaving{};
    /// Moves that have begun. Their chunks count as arrived, and their nodes are busy in round 0.
    std::vector<ChunkMove<Key, Node>> running{};
    /// Chunks that must stay where they are, as `plan_splits` reports them.
    std::vector<KeyRange<Key>> jumbo{};
};

template <RangeKey Key, ShardNode Node>
struct BalancePlan {
    /// Ordered by round. No chunk moves twice.
    std::vector<ChunkMove<Key, Node>> moves;
    std::size_t rounds = 0;
    std::uint64_t bytes = 0;
    /// Chunks still on a leaving node or outside their zone: jumbo, running or past the budget.
    std::vector<KeyRange<Key>> stuck;
    bool budget_ran_out = false;

    [[nodiscard]] bool empty() const noexcept { return moves.empty(); }
};

namespace detail {

/// Visits the chunks that overlap `range`.
template <class Key, class Node, class Visit>
void for_each_chunk_in(const RangeMap<Key, Node>& map, const KeyRange<Key>& range, Visit visit) {
    for (std::size_t chunk = map.chunk_at(range.start);
         chunk < map.chunk_count() && map.chunk_range(chunk).start < range.end; ++chunk)
        visit(chunk);
}

template <class Key, class Node>
[[nodiscard]] ChunkPool<std::uint64_t> make_pool(const RangeMap<Key, Node>& map,
                                                 std::span<const std::uint64_t> chunk_bytes,
                                                 const BalanceOptions<Key, Node>& options) {
    const auto& roster = map.roster();
    std::map<std::string_view, std::uint32_t> zone_numbers;
    for (NodeIndex node = 0; node < roster.size(); ++node)
        zone_numbers[roster[node].zone] = roster.zone_of(node);
    zone_numbers[{}] = ChunkPool<std::uint64_t>::any_zone;

    std::vector<ChunkPool<std::uint64_t>::Piece> pieces;
    std::uint64_t total = 0;
    for (std::size_t chunk = 0; chunk < chunk_bytes.size(); ++chunk) {
        if (chunk_bytes[chunk] > std::numeric_limits<std::uint64_t>::max() - total)
            fail(ErrorCode::limit_exceeded, "the chunk sizes add up to more than 64 bits");
        total += chunk_bytes[chunk];
        pieces.push_back({chunk_bytes[chunk], map.chunk_owner(chunk),
                          zone_numbers[map.chunk_zone(chunk)], map.chunk_owner(chunk) != no_node});
    }
    for (const KeyRange<Key>& range : options.jumbo)
        for_each_chunk_in(map, range, [&](std::size_t chunk) { pieces[chunk].movable = false; });
    for (const ChunkMove<Key, Node>& move : options.running) {
        for_each_chunk_in(map, move.range, [&](std::size_t chunk) {
            pieces[chunk].home = map.index_of(move.to);
            pieces[chunk].movable = false;
        });
    }
    std::vector<bool> leaving(roster.size());
    for (const Node& node : options.leaving) leaving[map.index_of(node)] = true;

    ChunkPool<std::uint64_t> pool(roster, std::move(pieces), std::move(leaving), options.budget);
    if (!options.leaving.empty() && !pool.has_node_in(ChunkPool<std::uint64_t>::any_zone))
        fail(ErrorCode::no_nodes, "every node is leaving");
    for (const ZoneRange<Key>& pinned : map.zone_ranges()) {
        if (!pool.has_node_in(zone_numbers[pinned.zone]))
            fail(ErrorCode::bad_zone, "every node of zone ", quote(pinned.zone), " is leaving");
    }
    return pool;
}

}  // namespace detail

/// Plans moves that drain leaving nodes, then repair zones, then even out bytes by weight.
/// It changes nothing. Every plan makes strict progress, so repeated planning ends.
template <RangeKey Key, ShardNode Node>
[[nodiscard]] BalancePlan<Key, Node> plan_balance(
    const RangeMap<Key, Node>& map, std::span<const std::uint64_t> chunk_bytes,
    const std::type_identity_t<BalanceOptions<Key, Node>>& options = {}) {
    detail::check_one_per_chunk(map, chunk_bytes.size());
    auto pool = detail::make_pool(map, chunk_bytes, options);
    struct Step {
        std::size_t chunk;
        MoveReason reason;
        std::size_t round = 0;
    };
    const auto earlier = [](const Step& a, const Step& b) {
        if (a.round != b.round) return a.round < b.round;
        return a.reason != b.reason ? a.reason < b.reason : a.chunk < b.chunk;
    };
    std::vector<Step> by_urgency;
    for (std::size_t chunk = 0; chunk < chunk_bytes.size(); ++chunk) {
        const MoveReason reason = pool.draining(chunk)    ? MoveReason::drain
                                  : pool.misplaced(chunk) ? MoveReason::zone
                                                          : MoveReason::balance;
        by_urgency.push_back({chunk, reason});
    }
    std::sort(by_urgency.begin(), by_urgency.end(), earlier);
    pool.place_misplaced();
    pool.even_out(options.threshold);

    detail::Rounds rounds(map.size());
    for (const ChunkMove<Key, Node>& move : options.running) {
        // The source may have been removed since its last chunk left.
        if (map.contains(move.from)) rounds.occupy(map.index_of(move.from), 0);
        rounds.occupy(map.index_of(move.to), 0);
    }
    BalancePlan<Key, Node> plan;
    std::vector<Step> by_round;
    for (const Step& step : by_urgency) {
        const std::size_t chunk = step.chunk;
        if (pool.misplaced(chunk)) plan.stuck.push_back(map.chunk_range(chunk));
        if (pool.owner(chunk) != pool.piece(chunk).home)
            by_round.push_back(
                {chunk, step.reason, rounds.book(pool.piece(chunk).home, pool.owner(chunk))});
    }
    std::sort(by_round.begin(), by_round.end(), earlier);
    for (const auto& [chunk, reason, round] : by_round) {
        plan.moves.push_back({map.chunk_range(chunk), map.nodes()[pool.piece(chunk).home],
                              map.nodes()[pool.owner(chunk)], chunk_bytes[chunk], reason, round});
        plan.bytes += chunk_bytes[chunk];
        plan.rounds = round + 1;
    }
    plan.budget_ran_out = pool.budget_ran_out();
    return plan;
}

/// Makes all of a plan's moves in `map`, or none if the map has changed under it.
template <RangeKey Key, ShardNode Node>
void apply_plan(const BalancePlan<Key, Node>& plan, RangeMap<Key, Node>& map) {
    RangeMap<Key, Node> next = map;
    for (const ChunkMove<Key, Node>& move : plan.moves) {
        const std::size_t chunk = next.chunk_at(move.range.start);
        const std::string_view zone = next.chunk_zone(chunk);
        if (next.chunk_range(chunk) != move.range || !next.contains(move.from) ||
            next.chunk_owner(chunk) != next.index_of(move.from) || !next.contains(move.to) ||
            (!zone.empty() && zone != next.zone(move.to))) {
            detail::fail(ErrorCode::stale_map, "the map changed since the move of ",
                         move.range.to_string(), " was planned; plan again");
        }
        next.assign(move.range.start, move.to);
    }
    map = std::move(next);
}

}  // namespace shardring
