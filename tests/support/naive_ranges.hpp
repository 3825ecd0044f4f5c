#pragma once

#include <array>
#include <shardring/placement/range_map.hpp>

#include "samples.hpp"

namespace test {

/// A range map beside the owner of each of a few keys, both changed alike.
class NaiveRanges {
public:
    NaiveRanges() { owners_.fill("a"); }

    template <class Draws>
    void change(Draws& draws) {
        const std::size_t start = 1 + draws.below(owners_.size() - 2);
        const std::size_t end = start + 1 + draws.below(owners_.size() - start - 1);
        const std::string node = concat("n", draws.below(4));
        const auto range = map_.chunk_range(map_.chunk_of(start));
        const std::size_t operation = draws.below(7);
        for (std::size_t key = 0; key < owners_.size(); ++key) {
            const bool within = key >= start && key < end;
            if ((operation == 0 && range.contains(key)) || (operation == 1 && within))
                owners_[key] = node;
            if (operation == 2 && within) owners_[key].clear();
        }
        if (operation == 0) map_.assign(start, node);
        if (operation == 1) map_.assign_range({start, end}, node);
        if (operation == 2) map_.retire({start, end});
        if (operation == 3) map_.split(start);
        if (operation == 4)
            map_.split_all({end, start, end, shardring::lowest, shardring::highest});
        if (operation == 5 && range.start == start && owners_[start] == owners_[start - 1])
            map_.merge(start);
        if (operation == 6 && map_.contains(node) &&
            std::count(owners_.begin(), owners_.end(), node) == 0)
            map_.remove(node);
    }

    [[nodiscard]] bool agree() const {
        shardring::Bound<std::int64_t> reached;
        for (const auto& chunk : map_.chunks()) {
            if (chunk.range.start != reached || chunk.range.end <= reached) return false;
            reached = chunk.range.end;
        }
        for (std::size_t key = 0; key < owners_.size(); ++key) {
            const std::string* owner = map_.try_locate(key);
            if ((owner != nullptr ? *owner : "") != owners_[key]) return false;
        }
        return reached.is_highest();
    }

    [[nodiscard]] const auto& map() const { return map_; }

private:
    shardring::RangeMap<std::int64_t, std::string> map_{"a"};
    std::array<std::string, 40> owners_;
};

}  // namespace test
