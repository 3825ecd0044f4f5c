#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "shardring/core/roster.hpp"
#include "shardring/core/weight.hpp"
#include "shardring/planning/sorted_list.hpp"

namespace shardring::detail {

/// The balancer's model, free of key and node types: chunks of known size on weighted nodes.
/// Evening out only makes moves that lower the sum of bytes^2 / weight, so it cannot oscillate.
template <std::unsigned_integral Size>
class ChunkPool {
public:
    static constexpr std::uint32_t any_zone = 0xffffffff;

    struct Piece {
        Size bytes;
        /// Where it is, or will be once a running move ends.
        NodeIndex home;
        std::uint32_t zone;
        bool movable;
    };

    ChunkPool(const Roster& roster, std::vector<Piece> pieces, std::vector<bool> leaving,
              Size budget)
        : roster_(roster),
          pieces_(std::move(pieces)),
          leaving_(std::move(leaving)),
          budget_(budget),
          bytes_(roster.size()),
          levels_(roster.size()),
          movable_(roster.size()),
          groups_(std::size_t{roster.zone_count()} + 1) {
        for (NodeIndex node = 0; node < roster.size(); ++node)
            leaving_[node] = leaving_[node] || roster[node].weight == 0;
        for (const Piece& piece : pieces_) {
            owners_.push_back(piece.home);
            if (piece.home != no_node) bytes_[piece.home] += piece.bytes;
        }
        for (NodeIndex node = 0; node < roster.size(); ++node) list(node, true);
        for (std::size_t chunk = 0; chunk < pieces_.size(); ++chunk) {
            if (pieces_[chunk].movable && !misplaced(chunk))
                movable_beside(chunk).insert({pieces_[chunk].bytes, chunk});
        }
    }

    [[nodiscard]] NodeIndex owner(std::size_t chunk) const { return owners_[chunk]; }
    [[nodiscard]] const Piece& piece(std::size_t chunk) const { return pieces_[chunk]; }
    [[nodiscard]] bool draining(std::size_t chunk) const {
        return owners_[chunk] != no_node && leaving_[owners_[chunk]];
    }
    [[nodiscard]] bool budget_ran_out() const { return budget_ran_out_; }

    [[nodiscard]] bool misplaced(std::size_t chunk) const {
        const std::uint32_t zone = pieces_[chunk].zone;
        return draining(chunk) || (owners_[chunk] != no_node && zone != any_zone &&
                                   zone != roster_.zone_of(owners_[chunk]));
    }

    [[nodiscard]] bool has_node_in(std::uint32_t zone) const {
        return !group(zone).by_level.empty();
    }

    /// Moves the chunks of leaving nodes, then those outside their zone; the largest first.
    void place_misplaced() {
        std::vector<std::size_t> chunks;
        for (std::size_t chunk = 0; chunk < pieces_.size(); ++chunk) {
            if (pieces_[chunk].movable && misplaced(chunk)) chunks.push_back(chunk);
        }
        std::sort(chunks.begin(), chunks.end(), [this](std::size_t a, std::size_t b) {
            if (draining(a) != draining(b)) return draining(a);
            if (pieces_[a].bytes != pieces_[b].bytes) return pieces_[a].bytes > pieces_[b].bytes;
            return a < b;
        });
        for (const std::size_t chunk : chunks) {
            if (affordable(chunk)) move(chunk, group(pieces_[chunk].zone).by_level.begin()->second);
        }
    }

    /// Until no node can give a chunk to one that is more than `threshold` below it. A node that is
    /// over the mean, or over its own largest chunk, by at most `tolerance` means gives nothing.
    void even_out(Size threshold, double tolerance = -1) {
        tolerance_ = tolerance;
        if (budget_ran_out_) return;  // what is left of it is for the urgent moves
        // A node that has nothing to give is passed over until the next sweep.
        for (bool moved = true; std::exchange(moved, false);) {
            for (donors_ = groups_.back().by_level; !donors_.empty();) {
                const NodeIndex from = donors_.rbegin()->second;
                if (give(from, static_cast<double>(threshold))) {
                    moved = true;
                    continue;
                }
                donors_.erase({level(from), from});
                for (const NodeIndex node : std::exchange(too_light_, {})) offer(node, true);
            }
        }
    }

    /// The bytes of the fullest node, at the mean weight.
    [[nodiscard]] double peak() const { return groups_.back().by_level.rbegin()->first; }

    /// For when the fullest node has only chunks that would overfill any other: moves its smallest
    /// to the node whose own are smallest, which can then make room. False if there is none.
    bool part_large_chunks() {
        const NodeIndex from = groups_.back().by_level.rbegin()->second;
        const auto* chunk = movable_[from][1].first_from({1, 0});
        if (chunk == nullptr || chunk->first == bytes_[from] || is_tolerated(from, groups_.back()))
            return false;
        std::pair best(level(from), from);
        for (const auto& entry : groups_.back().by_level) {
            const Size largest = largest_on(entry.second);
            if (entry.second != from)
                best = std::min(best,
                                {static_cast<double>(largest + chunk->first) / weight(entry.second),
                                 entry.second});
        }
        if (best.second == from || !affordable(chunk->second)) return false;
        move(chunk->second, best.second);
        return true;
    }

private:
    using ChunksBySize = SortedList<std::pair<Size, std::size_t>>;

    /// The nodes that stay, in one zone or in all.
    struct Group {
        std::set<std::pair<double, NodeIndex>> by_level;
        double bytes = 0;
        double weight = 0;
        double heaviest = 0;
    };

    [[nodiscard]] const Group& group(std::uint32_t zone) const {
        return zone == any_zone ? groups_.back() : groups_[zone];
    }
    [[nodiscard]] ChunksBySize& movable_beside(std::size_t chunk) {
        return movable_[owners_[chunk]][pieces_[chunk].zone == any_zone ? 1 : 0];
    }

    /// Relative to the mean weight, so that a threshold means the same at any scale of weights.
    [[nodiscard]] double weight(NodeIndex node) const {
        return static_cast<double>(roster_[node].weight) * roster_.weighted_size() /
               static_cast<double>(roster_.total_weight());
    }
    [[nodiscard]] double level(NodeIndex node) const { return levels_[node]; }

    [[nodiscard]] Size largest_on(NodeIndex node) const {
        Size largest = 0;
        for (const ChunksBySize& chunks : movable_[node])
            largest = chunks.empty() ? largest : std::max(largest, chunks.last().first);
        return largest;
    }

    [[nodiscard]] bool is_tolerated(NodeIndex node, const Group& within) const {
        const double mean = within.bytes / within.weight;
        const double unavoidable = static_cast<double>(largest_on(node)) / within.heaviest;
        return tolerance_ >= 0 && level(node) <= std::max(mean, unavoidable) + mean * tolerance_;
    }

    /// Whether the node is among those that may take a chunk.
    void offer(NodeIndex node, bool offered) {
        for (Group* into : {&groups_[roster_.zone_of(node)], &groups_.back()}) {
            if (offered) {
                into->by_level.emplace(level(node), node);
            } else {
                into->by_level.erase({level(node), node});
            }
        }
    }

    void list(NodeIndex node, bool listed) {
        if (leaving_[node]) return;
        if (listed) levels_[node] = static_cast<double>(bytes_[node]) / weight(node);
        offer(node, listed);
        if (listed) {
            donors_.emplace(level(node), node);
        } else {
            donors_.erase({level(node), node});
        }
        for (Group* into : {&groups_[roster_.zone_of(node)], &groups_.back()}) {
            into->heaviest = std::max(into->heaviest, weight(node));
            into->bytes += (listed ? 1 : -1) * static_cast<double>(bytes_[node]);
            into->weight += (listed ? 1 : -1) * weight(node);
        }
    }

    /// A chunk that the plan already moves costs nothing more.
    bool affordable(std::size_t chunk) {
        const bool fits = owners_[chunk] != pieces_[chunk].home || pieces_[chunk].bytes <= budget_;
        budget_ran_out_ = budget_ran_out_ || !fits;
        return fits;
    }

    void move(std::size_t chunk, NodeIndex to) {
        const Piece& moved = pieces_[chunk];
        const NodeIndex from = owners_[chunk];
        if (from == moved.home) budget_ -= moved.bytes;
        if (to == moved.home) budget_ += moved.bytes;
        movable_beside(chunk).erase({moved.bytes, chunk});
        list(from, false);
        list(to, false);
        bytes_[from] -= moved.bytes;
        bytes_[to] += moved.bytes;
        owners_[chunk] = to;
        list(from, true);
        list(to, true);
        movable_beside(chunk).insert({moved.bytes, chunk});
    }

    /// The largest chunk that takes neither node past the mean, else the smallest if it helps.
    std::optional<std::size_t> choose(const ChunksBySize& chunks, const Group& within,
                                      NodeIndex from, NodeIndex to) {
        const auto* smallest = chunks.first_from({1, 0});
        if (smallest == nullptr) return std::nullopt;
        const double mean = within.bytes / within.weight;
        const double wanted =
            std::min({(level(from) - mean) * weight(from), (mean - level(to)) * weight(to),
                      static_cast<double>(budget_), 0x1p63});
        const auto* chosen = smallest;
        if (wanted >= static_cast<double>(smallest->first))
            chosen = &chunks.last_below({static_cast<Size>(wanted) + 1, 0});
        // The margin keeps rounding from passing a tie off as progress.
        const double half = static_cast<double>(chosen->first) / 2;
        const bool helps =
            level(from) - half / weight(from) > (level(to) + half / weight(to)) * (1 + 1e-12);
        if (!helps || !affordable(chosen->second)) return std::nullopt;
        return chosen->second;
    }

    /// Makes one move, to the emptiest node that it helps.
    bool give(NodeIndex from, double threshold) {
        for (const bool free : {true, false}) {
            const Group& within = group(free ? any_zone : roster_.zone_of(from));
            const ChunksBySize& chunks = movable_[from][free ? 1 : 0];
            while (!chunks.empty() && !within.by_level.empty()) {
                const NodeIndex to = within.by_level.begin()->second;
                if (level(from) - level(to) <= threshold || is_tolerated(from, within)) break;
                if (const auto chunk = choose(chunks, within, from, to)) {
                    move(*chunk, to);
                    return true;
                }
                if (weight(to) >= within.heaviest || budget_ran_out_) break;
                // A chunk would overfill it, but perhaps not a heavier node above it.
                offer(to, false);
                too_light_.push_back(to);
            }
        }
        return false;
    }

    const Roster& roster_;
    std::vector<Piece> pieces_;
    std::vector<bool> leaving_;
    Size budget_;
    bool budget_ran_out_ = false;
    double tolerance_ = -1;
    std::vector<NodeIndex> owners_;
    std::vector<Size> bytes_;
    /// Bytes over weight, as listed in the groups.
    std::vector<double> levels_;
    /// For each node, by size: its pinned chunks, and its free ones.
    std::vector<std::array<ChunksBySize, 2>> movable_;
    /// Each zone, and then all nodes.
    std::vector<Group> groups_;
    std::set<std::pair<double, NodeIndex>> donors_;
    std::vector<NodeIndex> too_light_;
};

}  // namespace shardring::detail
