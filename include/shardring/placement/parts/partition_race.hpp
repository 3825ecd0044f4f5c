#pragma once

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include "shardring/core/distributor.hpp"
#include "shardring/core/roster.hpp"
#include "shardring/util/bits.hpp"

namespace shardring::detail {

/// Fills the table of `Partitions`. Each node claims a pseudo-random sequence of partitions, at a
/// pace set by its weight, and the earliest claims on a partition win; docs/mapping.md has the
/// rule. A node's claims depend on that node alone, which is why bystanders never trade keys.
template <std::unsigned_integral Hash>
class PartitionRace {
public:
    /// The holders of each of `count` partitions: all the first ones, then all the second ones,
    /// and so on, `depth` times. `depth` must not exceed the nodes.
    [[nodiscard]] static std::vector<NodeIndex> run(const Roster& roster,
                                                    std::span<const Hash> seeds,
                                                    std::uint32_t count, std::uint32_t depth,
                                                    Spread spread) {
        PartitionRace race(roster, count, depth,
                           spread == Spread::zones && roster.zones_larger_than(0) > 1);
        for (std::size_t round = 0; race.start_ < depth; ++round) {
            race.end_ = race.by_zone_
                            ? std::min(depth, race.start_ + roster.zones_larger_than(round))
                            : depth;
            race.run_round(seeds);
            race.start_ = race.end_;
        }
        return std::move(race.holders_);
    }

private:
    static constexpr std::uint64_t time_scale = std::uint64_t{1} << 60;
    static constexpr std::uint64_t stride = 0x9e3779b97f4a7c15;

    struct Runner {
        NodeIndex node;
        std::uint64_t state;
        std::uint64_t period;
        /// Of its next claim, from the start of the window. Absolute times would overflow.
        std::uint64_t time;
        std::uint64_t claims_since_check;
    };

    struct Claim {
        std::uint64_t time;
        std::uint32_t partition;
        NodeIndex node;
    };

    PartitionRace(const Roster& roster, std::uint32_t count, std::uint32_t depth, bool by_zone)
        : roster_(roster),
          count_(count),
          by_zone_(by_zone),
          holders_(std::size_t{count} * depth, no_node) {}

    /// Fills places `start_` to `end_` of every partition with nodes of distinct groups. Time
    /// passes in windows; within one, nodes run one after another and their claims are ranked.
    void run_round(std::span<const Hash> seeds) {
        std::vector<Runner> runners;
        runners.reserve(roster_.size());
        for (NodeIndex node = 0; node < roster_.size(); ++node) {
            const std::uint64_t period = time_scale / roster_[node].weight;
            const std::uint64_t state = mix(seeds[node]);
            runners.push_back({node, state, period, multiply(mix(state), period).high, 0});
        }
        ranks_.assign(std::size_t{count_} * (end_ - start_), 0);
        full_.assign(count_ / 64 + 1, 0);
        for (std::uint32_t open = count_; open > 0;) {
            run_window(runners);
            for (std::size_t i = 0; i < claims_.size(); ++i) {
                prefetch_after(i);
                enter(claims_[i]);
            }
            open -= close_window();
            // A heavy node with nothing left to win would keep a light one waiting for ever.
            std::erase_if(runners, [this](Runner& runner) { return is_finished(runner); });
            if (by_zone_ && claims_since_survey_ >= count_ / 2) drop_finished_zones(runners, open);
        }
    }

    void run_window(std::vector<Runner>& runners) {
        std::uint64_t weight = 0;
        for (const Runner& runner : runners) weight += roster_[runner.node].weight;
        // The length of a window changes only the speed.
        const std::uint64_t nodes = runners.size();
        const std::uint64_t steps = std::max(
            4 * nodes,
            std::min<std::uint64_t>(count_, std::max<std::uint64_t>(1U << 15, 64 * nodes)));
        const std::uint64_t length = std::min(time_scale / weight, 4 * time_scale / steps) * steps;

        const std::uint32_t count = count_;
        const std::uint64_t* full = full_.data();
        std::size_t kept = 0;
        for (Runner& runner : runners) {
            const Runner from = runner;
            const std::uint64_t claims =
                from.time < length ? (length - from.time - 1) / from.period + 1 : 0;
            buffer_.resize(std::max(buffer_.size(), kept + static_cast<std::size_t>(claims)));
            Claim* buffer = buffer_.data();
            const auto claimed = [&](std::uint64_t step) {
                return slice_of(mix(from.state + (step + 1) * stride), count);
            };
            // Most claims come too late. Sifting them before any store lets the reads overlap.
            for (std::uint64_t first = 0; first < claims; first += 64) {
                std::uint64_t open = 0;
                for (std::uint64_t step = std::min(claims, first + 64); step-- > first;) {
                    const std::uint32_t partition = claimed(step);
                    open = open << 1 | ((~full[partition / 64] >> (partition % 64)) & 1U);
                }
                for (; open != 0; open &= open - 1) {
                    const std::uint64_t step =
                        first + static_cast<unsigned>(std::countr_zero(open));
                    buffer[kept++] = {from.time + step * from.period, claimed(step), from.node};
                }
            }
            runner.state += claims * stride;
            runner.time += claims * from.period - length;
            runner.claims_since_check += claims;
            claims_since_survey_ += claims;
        }
        claims_ = std::span(buffer_).first(kept);
    }

    [[nodiscard]] NodeIndex group(NodeIndex node) const {
        return by_zone_ ? roster_.zone_of(node) : node;
    }
    [[nodiscard]] std::size_t cell(std::uint32_t partition, std::uint32_t place) const {
        return std::size_t{place} * count_ + partition;
    }
    [[nodiscard]] std::uint32_t& rank(std::uint32_t partition, std::uint32_t place) {
        return ranks_[cell(partition, place - start_)];
    }

    /// Starts to load what a later claim will need.
    void prefetch_after(std::size_t claim) {
        const std::uint32_t partition = claims_[std::min(claim + 24, claims_.size() - 1)].partition;
        prefetch(&holders_[cell(partition, start_)]);
        prefetch(&rank(partition, start_));
    }

    /// The place that a claim by `node` competes for: its group's, else the first free one, else
    /// the last. `end_` if the node won a place in an earlier round.
    [[nodiscard]] std::uint32_t contested_place(std::uint32_t partition, NodeIndex node) const {
        for (std::uint32_t place = 0; place < start_; ++place) {
            if (holders_[cell(partition, place)] == node) return end_;
        }
        std::uint32_t place = start_;
        for (; place + 1 < end_; ++place) {
            const NodeIndex holder = holders_[cell(partition, place)];
            if (holder == no_node || group(holder) == group(node)) break;
        }
        return place;
    }

    /// Keeps a partition's places in order of time. Claims come in id order, which settles ties.
    void enter(const Claim& claim) {
        const auto beats = [&](std::uint32_t place) {
            if (holders_[cell(claim.partition, place)] == no_node) return true;
            const std::uint32_t held = rank(claim.partition, place);
            return held != 0 && claim.time < claims_[held - 1].time;
        };
        std::uint32_t place = contested_place(claim.partition, claim.node);
        if (place == end_ || !beats(place)) return;
        for (; place > start_ && beats(place - 1); --place) {
            holders_[cell(claim.partition, place)] = holders_[cell(claim.partition, place - 1)];
            rank(claim.partition, place) = rank(claim.partition, place - 1);
        }
        holders_[cell(claim.partition, place)] = claim.node;
        rank(claim.partition, place) = static_cast<std::uint32_t>(&claim - claims_.data()) + 1;
    }

    /// Makes this window's claims final. Returns how many partitions it filled.
    std::uint32_t close_window() {
        std::uint32_t filled = 0;
        for (std::size_t i = 0; i < claims_.size(); ++i) {
            prefetch_after(i);
            const Claim& claim = claims_[i];
            for (std::uint32_t place = start_; place < end_; ++place)
                rank(claim.partition, place) = 0;
            if (!is_full(claim.partition) && holders_[cell(claim.partition, end_ - 1)] != no_node) {
                full_[claim.partition / 64] |= std::uint64_t{1} << (claim.partition % 64);
                ++filled;
            }
        }
        return filled;
    }

    [[nodiscard]] bool is_full(std::uint32_t partition) const {
        return ((full_[partition / 64] >> (partition % 64)) & 1U) != 0;
    }

    /// A zone that has a place in every open partition can win no more. Without this, all nodes
    /// would run for as long as a tiny zone needs to reach every partition.
    void drop_finished_zones(std::vector<Runner>& runners, std::uint32_t open) {
        claims_since_survey_ = 0;
        std::vector<std::uint32_t> places(roster_.zones_larger_than(0));
        for (std::uint32_t partition = 0; partition < count_; ++partition) {
            for (std::uint32_t place = start_; place < end_ && !is_full(partition); ++place) {
                if (const NodeIndex holder = holders_[cell(partition, place)]; holder != no_node)
                    ++places[group(holder)];
            }
        }
        std::erase_if(runners,
                      [&](const Runner& runner) { return places[group(runner.node)] == open; });
    }

    bool is_finished(Runner& runner) const {
        if (runner.claims_since_check < 2 * std::uint64_t{count_}) return false;
        runner.claims_since_check = 0;
        for (std::uint32_t partition = 0; partition < count_; ++partition) {
            if (is_full(partition)) continue;
            const std::uint32_t place = contested_place(partition, runner.node);
            if (place != end_ && holders_[cell(partition, place)] == no_node) return false;
        }
        return true;
    }

    const Roster& roster_;
    std::uint32_t count_;
    bool by_zone_;
    std::uint64_t claims_since_survey_ = 0;
    std::uint32_t start_ = 0;
    std::uint32_t end_ = 0;
    std::vector<NodeIndex> holders_;
    /// For each place of this round: 1 + the index of the claim that holds it, or 0 once final.
    std::vector<std::uint32_t> ranks_;
    /// A bit for each partition that was full before this window.
    std::vector<std::uint64_t> full_;
    std::vector<Claim> buffer_;
    std::span<const Claim> claims_;
};

}  // namespace shardring::detail
