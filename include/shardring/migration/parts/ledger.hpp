#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "shardring/migration/parts/any_layout.hpp"
#include "shardring/migration/parts/carried.hpp"

namespace shardring::detail {

/// A mark of each moving row on each of its nodes. It lets a migration verify while clients write:
/// the keys that they wrote meanwhile are left out, and copied again.
class Ledger {
public:
    /// How many keys of each node differ from the reference's, in the first transfer that has any.
    struct Differences {
        std::map<std::string, std::uint64_t> counts;
        const Move* move = nullptr;
        std::uint64_t example = 0;
    };

    struct Result {
        Differences sources;
        Differences gains;
        /// A gain has a row that the reference lacks.
        bool extra_rows = false;

        [[nodiscard]] bool clean() const { return sources.counts.empty() && gains.counts.empty(); }
    };

    void begin_verifying() { verifying_ = true; }

    /// True for a key under repair.
    bool note_write(const std::string& node, const RowMark& mark, const Move& move) {
        written_[mark.key] = verifying_;
        if (verifying_ && !move.keeps(node)) carried[node].note(mark);
        return repairing.contains(mark.key);
    }

    void note_sighting(const std::string& node, const RowMark& mark, const ExpiringParts& parts,
                       const Move& move) {
        if (mark.content == RowMark::absent) return;
        sightings_[{move.id, node}].add(mark);
        if (parts.expires_at != 0)
            parts_[{move.id, node}].add({mark.key, static_cast<std::uint32_t>(parts.checksum) | 2U,
                                         second_of(parts.expires_at)});
    }

    /// Leaves out rows that expire by `horizon`. Clients set each replica's expiry separately, so
    /// between sources it may differ by `margin` seconds. Where the reference is trusted, a source
    /// that differs is no finding, but its key is marked for repair.
    [[nodiscard]] Result compare(std::span<const Move> moves, std::uint32_t horizon,
                                 std::uint32_t margin) {
        for (auto& entry : sightings_) entry.second.sort();
        for (auto& entry : parts_) entry.second.sort();
        Result result;
        for (const Move& move : moves) {
            if (move.sources.empty()) continue;
            for (const std::string& node : std::span(move.sources).subspan(1)) {
                for_each_difference(sightings_, move, node, horizon, margin,
                                    [&](std::uint64_t key, bool) {
                                        if (written_.contains(key)) return;
                                        if (!move.trusted)
                                            return count(result.sources, move, node, key);
                                        if (move.keeps(node)) repairing.insert(key);
                                    });
            }
            for (const std::string& node : move.gains) {
                const auto differs = [&](std::uint64_t key, bool extra) {
                    if (const auto at = written_.find(key); at != written_.end() && at->second)
                        return;
                    count(result.gains, move, node, key);
                    result.extra_rows = result.extra_rows || extra;
                };
                for_each_difference(sightings_, move, node, horizon, 0, differs);
                for_each_difference(parts_, move, node, horizon, 0,
                                    [&](std::uint64_t key, bool) { differs(key, false); });
            }
        }
        return result;
    }

    [[nodiscard]] bool is_on_reference(std::uint64_t key, const Move& move) {
        return sightings_[{move.id, move.sources.front()}].find(key) != nullptr;
    }

    /// After the comparison: keeps only what the losing nodes may delete.
    void settle(std::span<const Move> moves, std::uint32_t horizon) {
        for (const Move& move : moves) {
            for (const std::string& node : move.losses)
                carried[node].table.take(sightings_[{move.id, node}]);
        }
        sightings_.clear();
        parts_.clear();
        for (auto& entry : carried) entry.second.settle(horizon);
    }

    /// By the node that loses them.
    std::map<std::string, Carried> carried;
    /// The keys whose row on the trusted source goes to the other sources too.
    std::unordered_set<std::uint64_t> repairing;

private:
    /// By transfer and node.
    using Sightings = std::map<std::pair<std::uint32_t, std::string>, MarkTable>;

    static void count(Differences& found, const Move& move, const std::string& node,
                      std::uint64_t key) {
        if (found.move == nullptr) found = {{}, &move, key};
        if (found.move == &move) ++found.counts[node];
    }

    /// Calls `visit(key, whether the reference lacks it)`.
    template <std::invocable<std::uint64_t, bool> Visit>
    static void for_each_difference(Sightings& seen, const Move& move, const std::string& node,
                                    std::uint32_t horizon, std::uint32_t margin,
                                    const Visit& visit) {
        const MarkTable& reference = seen[{move.id, move.sources.front()}];
        const MarkTable& other = seen[{move.id, node}];
        auto a = reference.begin();
        auto b = other.begin();
        while (a != reference.end() || b != other.end()) {
            const bool has_a = a != reference.end() && (b == other.end() || a->key <= b->key);
            const bool has_b = b != other.end() && (a == reference.end() || b->key <= a->key);
            const RowMark ours = has_a ? *a++ : RowMark{};
            const RowMark theirs = has_b ? *b++ : RowMark{};
            const std::uint32_t apart =
                std::max(ours.expires, theirs.expires) - std::min(ours.expires, theirs.expires);
            if ((ours.content != theirs.content || apart > margin) && !ours.expires_by(horizon) &&
                !theirs.expires_by(horizon))
                visit(has_a ? ours.key : theirs.key, !has_a);
        }
    }

    Sightings sightings_;
    /// Of the rows' expiring parts.
    Sightings parts_;
    /// The keys that clients wrote since the copy began; true if since the verification began.
    std::unordered_map<std::uint64_t, bool> written_;
    bool verifying_ = false;
};

}  // namespace shardring::detail
