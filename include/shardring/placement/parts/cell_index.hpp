#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "shardring/core/roster.hpp"
#include "shardring/placement/parts/wide_lanes.hpp"
#include "shardring/util/bits.hpp"
#include "shardring/util/shared_array.hpp"

namespace shardring::detail {

/// Answers most searches of sorted points from one cache line. The hash space is cut into equal
/// cells of about ten points. A cell holds 15-bit offsets of its first sixteen points, padded with
/// the maximum, and the owners of sixteen points from its first on. What those cannot decide is
/// left to binary search over the rest of the cell's points.
template <std::unsigned_integral Hash>
class CellIndex {
public:
    /// The points among which the first one at or after a hash lies; `last` may be that one too.
    struct Window {
        std::size_t first;
        std::size_t last;
    };

    CellIndex() = default;

    CellIndex(std::span<const Hash> positions, std::span<const NodeIndex> owners) {
        if (positions.empty()) return;
        const std::uint32_t count = cells_for(positions.size());
        std::uint32_t* starts = starts_.allocate(std::size_t{count} + 1);
        Cell* cells = cells_.allocate(count);

        // Narrow copies, padded so that a cell is filled without a test.
        const std::size_t padded = positions.size() + lane_count;
        std::vector<std::uint16_t> scratch(2 * padded);
        std::uint16_t* offsets = scratch.data();
        std::uint16_t* narrow_owners = offsets + padded;
        std::fill_n(starts, std::size_t{count} + 1, 0);
        NodeIndex owner_bits = 0;
        for (std::size_t i = 0; i < positions.size(); ++i) {
            const std::uint64_t scaled = scale(positions[i], count);
            starts[static_cast<std::size_t>(scaled >> 32) + 1] = static_cast<std::uint32_t>(i + 1);
            offsets[i] = static_cast<std::uint16_t>(offset_of(scaled));
            narrow_owners[i] = static_cast<std::uint16_t>(owners[i]);
            owner_bits |= owners[i];
        }
        // The wrap-around.
        std::fill_n(narrow_owners + positions.size(), lane_count, narrow_owners[0]);

        std::uint32_t start = 0;
        for (std::size_t i = 0; i < count; ++i) {
            const std::uint32_t end = std::max(start, starts[i + 1]);
            starts[i + 1] = end;
            cells[i] = make_cell(offsets + start, narrow_owners + start, end - start);
            start = end;
        }
        if (owner_bits > 0xffff) return;
        deciding_cells_ = cells;
        deciding_count_ = count;
    }

    /// The owner of the first point at or after `hash`; `search()` where a cell cannot tell.
    template <std::invocable Search>
    [[nodiscard]] NodeIndex owner(Hash hash, Search search) const noexcept {
        const std::uint64_t scaled = scale(hash, deciding_count_);
        const Cell& cell = deciding_cells_[scaled >> 32];
        const std::size_t lane = count_below(cell.offsets, offset_of(scaled));
        if (!cell.decides(lane, offset_of(scaled))) [[unlikely]]
            return search();
        return cell.owners[lane];
    }

    /// `use(i, owner of hashes[i])`, with the members in locals, which `use` cannot change.
    template <class Use, class Search>
    void for_each_owner(const Hash* hashes, std::size_t count, Use use, Search search) const {
        with_fastest_count([=, cells = deciding_cells_, cell_count = deciding_count_](auto below) {
            // First the addresses, in a loop that is short enough for many loads to be under way.
            std::array<const Cell*, 64> found;
            std::array<std::int16_t, 64> offsets;
            for (std::size_t done = 0; done < count; done += found.size()) {
                const std::size_t taken = std::min(found.size(), count - done);
#pragma GCC unroll 4
                for (std::size_t i = 0; i < taken; ++i) {
                    const std::uint64_t scaled = scale(hashes[done + i], cell_count);
                    found[i] = cells + (scaled >> 32);
                    offsets[i] = offset_of(scaled);
                    detail::prefetch(found[i]);
                }
#pragma GCC unroll 4
                for (std::size_t i = 0; i < taken; ++i) {
                    const std::size_t lane = below(found[i]->offsets, offsets[i]);
                    if (found[i]->decides(lane, offsets[i])) [[likely]] {
                        use(done + i, found[i]->owners[lane]);
                    } else {
                        use(done + i, search(hashes[done + i]));
                    }
                }
            }
        });
    }

    /// There must be a point.
    [[nodiscard]] Window window(Hash hash) const noexcept {
        const std::uint64_t scaled = scale(hash, static_cast<std::uint32_t>(cells_.size()));
        const auto index = static_cast<std::size_t>(scaled >> 32);
        const std::size_t lane = count_below(cells_[index].offsets, offset_of(scaled));
        const std::size_t first = starts_[index] + lane;
        return {first, cells_[index].decides(lane, offset_of(scaled)) ? first : starts_[index + 1]};
    }

    [[nodiscard]] std::size_t memory_bytes() const noexcept {
        return cells_.bytes() + starts_.bytes();
    }

private:
    static constexpr std::uint16_t top = 0x7fff;

    struct alignas(64) Cell {
        Lanes offsets;
        std::array<std::uint16_t, lane_count> owners;

        [[nodiscard]] bool decides(std::size_t lane, std::int16_t offset) const {
            return lane != lane_count && offsets.values[lane] != offset;
        }
    };

    static constexpr Cell undecided{};

    static std::uint32_t cells_for(std::size_t points) {
        // While the cells fit in the nearest cache, more of them cost nothing and overflow less.
        constexpr std::size_t cheap_cells = 384;
        return static_cast<std::uint32_t>(
            std::max(points / 10, std::min(points / 6 + 1, cheap_cells)));
    }

    static std::int16_t offset_of(std::uint64_t scaled) {
        return static_cast<std::int16_t>(static_cast<std::uint32_t>(scaled) >> 17);
    }

    static Cell make_cell(const std::uint16_t* offsets, const std::uint16_t* owners,
                          std::uint32_t points) {
        const auto used = static_cast<std::int16_t>(std::min<std::size_t>(points, lane_count));
        Cell cell;
        for (std::size_t lane = 0; lane < lane_count; ++lane) {
            const std::uint16_t padding = static_cast<std::int16_t>(lane) < used ? 0 : top;
            cell.offsets.values[lane] = static_cast<std::int16_t>(offsets[lane] | padding);
        }
        std::copy_n(owners, lane_count, cell.owners.begin());
        return cell;
    }

    // Without points, or with owners past 16 bits, these send every hash to a cell that decides
    // nothing, which spares the common path two tests.
    const Cell* deciding_cells_ = &undecided;
    std::uint32_t deciding_count_ = 0;
    SharedArray<Cell> cells_;
    /// Each cell's first point, and then the number of points.
    SharedArray<std::uint32_t> starts_;
};

}  // namespace shardring::detail
