#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "shardring/util/standard.hpp"

namespace shardring::detail {

/// The ids that one shard's copy of a sequence may still hand out. Nothing tells whether its users
/// take each value alone, the block of `step` ids up to it, or the block from it, so all count.
struct IdRange {
    std::int64_t next = 1;
    std::int64_t last = 0;
    std::int64_t step = 1;
    /// The lowest id from `next` on that some shard has in a row.
    std::optional<std::int64_t> first_taken{};
    /// Of the sequence's values by `step`.
    std::int64_t remainder = 0;

    [[nodiscard]] static IdRange of_values(std::int64_t lowest, std::int64_t highest,
                                           std::int64_t by) {
        const std::int64_t more = by - 1;
        return {std::max<std::int64_t>(lowest - more, 0),
                std::min(highest, std::numeric_limits<std::int64_t>::max() - more) + more,
                by,
                {},
                lowest % by};
    }

    /// The values between which a sequence keeps its blocks within the range.
    [[nodiscard]] std::int64_t lowest_value() const {
        const std::int64_t value = next + step - 1;
        return value + (remainder - value % step + step) % step;
    }
    [[nodiscard]] std::int64_t highest_value() const { return last - (step - 1); }
};

/// Ranges that share no id with each other or with any row. Each shard keeps what it can of its
/// own, and the earlier of two equal ones wins. The others get equal parts from the top of the
/// widest. `highest` is the highest id in use, and `ceiling` the highest to give out.
/// Empty if there is too little room.
[[nodiscard]] inline std::vector<IdRange> separate_below(std::vector<IdRange> ranges,
                                                         std::int64_t highest,
                                                         std::int64_t ceiling) {
    std::int64_t enough = std::min<std::int64_t>(100'000, ceiling / 64);
    for (const IdRange& range : ranges)
        enough = std::max(enough, 4 * std::min(range.step, ceiling / 4));
    const std::vector<IdRange> given = ranges;
    std::vector<std::size_t> needy;
    IdRange spare{highest + std::min(enough, ceiling - highest), ceiling};
    IdRange* widest = nullptr;
    const auto width = [ceiling](const IdRange& range) {
        return std::min(range.last, ceiling) - range.next;
    };
    for (std::size_t i = 0; i < ranges.size(); ++i) {
        IdRange& range = ranges[i];
        if (range.first_taken) range.last = std::min(range.last, *range.first_taken - 1);
        for (std::size_t other = 0; other < given.size(); ++other) {
            if (given[other].next > range.next || (given[other].next == range.next && other < i))
                range.last = std::min(range.last, given[other].next - 1);
        }
        if (range.last != given[i].last && range.last - range.next < enough) {
            needy.push_back(i);
            continue;
        }
        spare.next = std::max(spare.next, std::min(range.last, ceiling - 1) + 1);
        if (widest == nullptr || width(range) > width(*widest)) widest = &range;
    }
    if (needy.empty()) return ranges;

    const auto count = static_cast<std::int64_t>(needy.size());
    const bool from_spare =
        widest == nullptr || width(spare) / count >= width(*widest) / (count + 1);
    IdRange& donor = from_spare ? spare : *widest;
    const std::int64_t part = width(donor) / (count + 1);
    if (part < enough) return {};
    std::int64_t start = from_spare ? donor.next : donor.next + part;
    donor.last = start - 1;
    for (const std::size_t i : needy) {
        ranges[i].next = start;
        ranges[i].last = start + part - 1;
        start += part;
    }
    return ranges;
}

/// Below 2^53 while there is room, since JavaScript rounds larger ids.
[[nodiscard]] inline std::vector<IdRange> separate(const std::vector<IdRange>& ranges,
                                                   std::int64_t highest, std::int64_t limit) {
    const auto exact =
        separate_below(ranges, highest, std::min(limit, (std::int64_t{1} << 53) - 1));
    return exact.empty() ? separate_below(ranges, highest, limit) : exact;
}

}  // namespace shardring::detail
