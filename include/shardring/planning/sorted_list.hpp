#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <utility>
#include <vector>

#include "shardring/util/standard.hpp"

namespace shardring::detail {

/// A set kept in sorted blocks. A search reads a few cache lines where a tree reads a dozen, and a
/// change shifts one block where a sorted vector would shift everything.
template <std::totally_ordered T>
class SortedList {
public:
    [[nodiscard]] bool empty() const { return blocks_.empty(); }

    /// There must be one.
    [[nodiscard]] const T& last() const { return blocks_.back().last; }

    /// The least item that is not below `value`, or nullptr.
    [[nodiscard]] const T* first_from(const T& value) const {
        if (empty()) return nullptr;
        const std::vector<T>& items = blocks_[block_of(value)].items;
        const auto found = std::lower_bound(items.begin(), items.end(), value);
        return found != items.end() ? &*found : nullptr;
    }

    /// The greatest item below `value`. There must be one.
    [[nodiscard]] const T& last_below(const T& value) const {
        const std::size_t block = block_of(value);
        const std::vector<T>& items = blocks_[block].items;
        const auto found = std::lower_bound(items.begin(), items.end(), value);
        return found != items.begin() ? found[-1] : blocks_[block - 1].last;
    }

    void insert(const T& value) {
        if (empty()) blocks_.push_back({value, {}});
        const auto block = blocks_.begin() + static_cast<std::ptrdiff_t>(block_of(value));
        std::vector<T>& items = block->items;
        items.insert(std::lower_bound(items.begin(), items.end(), value), value);
        block->last = items.back();
        if (items.size() < 2 * half) return;
        Block lower{items[half - 1], {items.begin(), items.begin() + half}};
        items.erase(items.begin(), items.begin() + half);
        blocks_.insert(block, std::move(lower));
    }

    /// Does nothing if `value` is absent.
    void erase(const T& value) {
        if (empty()) return;
        const auto block = blocks_.begin() + static_cast<std::ptrdiff_t>(block_of(value));
        std::vector<T>& items = block->items;
        const auto found = std::lower_bound(items.begin(), items.end(), value);
        if (found == items.end() || *found != value) return;
        items.erase(found);
        if (items.empty()) {
            blocks_.erase(block);
        } else {
            block->last = items.back();
        }
    }

private:
    static constexpr std::size_t half = 64;

    /// Never empty.
    struct Block {
        T last;
        std::vector<T> items;
    };

    /// The first block that reaches `value`, else the last one.
    [[nodiscard]] std::size_t block_of(const T& value) const {
        return static_cast<std::size_t>(
            std::partition_point(blocks_.begin(), blocks_.end() - 1,
                                 [&value](const Block& block) { return block.last < value; }) -
            blocks_.begin());
    }

    std::vector<Block> blocks_;
};

}  // namespace shardring::detail
