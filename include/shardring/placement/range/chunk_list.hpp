#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "shardring/core/limits.hpp"
#include "shardring/core/roster.hpp"
#include "shardring/placement/range/bound.hpp"
#include "shardring/placement/range/text_index.hpp"

namespace shardring::detail {

/// Sorted cuts, and an owner for each chunk between them. Only the cuts are stored, so a gap or
/// an overlap cannot be written down.
template <RangeKey Key>
class ChunkList {
public:
    [[nodiscard]] std::size_t size() const noexcept { return cuts_.size() + 1; }
    [[nodiscard]] NodeIndex owner(std::size_t chunk) const noexcept {
        return chunk == 0 ? first_owner_ : owners_[chunk - 1];
    }
    void set_owner(std::size_t chunk, NodeIndex owner) noexcept {
        (chunk == 0 ? first_owner_ : owners_[chunk - 1]) = owner;
    }

    /// `highest` for the chunk after the last.
    [[nodiscard]] Bound<Key> start(std::size_t chunk) const {
        if (chunk == 0) return lowest;
        if (chunk == size()) return highest;
        return cuts_[chunk - 1];
    }

    template <ComparesWith<Key> T>
    [[nodiscard]] std::size_t chunk_of_key(const T& key) const {
        if constexpr (is_compound<Key>) {
            return count_cuts([&](const Cut& cut) { return cut.compare_key(key) <= 0; });
        } else if constexpr (Integer<Key>) {
            return count_cuts([key](Cut cut) { return std::cmp_less_equal(cut, key); });
        } else if constexpr (Text<Key>) {
            return index_.count_up_to(cuts_, text_of(key));
        } else {
            return count_cuts([&](const Cut& cut) { return !(key < cut); });
        }
    }

    /// The last chunk that starts at or before `bound`.
    [[nodiscard]] std::size_t chunk_of(const Bound<Key>& bound) const {
        if (bound.is_lowest()) return 0;
        if (bound.is_highest()) return size() - 1;
        if constexpr (is_compound<Key>) {
            return count_cuts([&](const Cut& cut) { return cut <= bound; });
        } else {
            return chunk_of_key(cut_at(bound));
        }
    }

    /// How many chunks start before `bound`.
    [[nodiscard]] std::size_t chunks_before(const Bound<Key>& bound) const {
        const std::size_t chunk = chunk_of(bound);
        return start(chunk) == bound ? chunk : chunk + 1;
    }

    void reserve(std::size_t chunks) {
        check_limit(chunks, limits::chunks, "chunks");
        cuts_.reserve(chunks - 1);
        owners_.reserve(chunks - 1);
        if constexpr (Text<Key>) index_.reserve(chunks - 1);
    }

    /// Appends a chunk, which must start after the last one does.
    void push_back(const Bound<Key>& bound, NodeIndex owner) {
        if (bound.is_highest() || !is_past_the_cuts(bound)) {
            fail(ErrorCode::bad_range, "a chunk cannot start at ", bound.to_string(),
                 " after one that starts at ", start(size() - 1).to_string(),
                 "; starts must rise, and stay below highest");
        }
        insert(cuts_.size(), cut_at(bound), owner);
    }

    /// Cuts the chunk that holds `bound`, unless it starts there. All or nothing.
    void split(const Bound<Key>& bound) {
        const std::size_t chunk = chunk_of(bound);
        if (bound.is_highest() || start(chunk) == bound) return;
        insert(chunk, cut_at(bound), owner(chunk));
    }

    /// A copy with cuts at all `sorted` bounds, in one pass.
    [[nodiscard]] ChunkList with_splits(std::span<const Bound<Key>> sorted) const {
        ChunkList next;
        next.first_owner_ = first_owner_;
        auto bound = sorted.begin();
        for (std::size_t chunk = 0; chunk < size(); ++chunk) {
            if (chunk > 0) next.push_back(start(chunk), owner(chunk));
            for (const Bound<Key> end = start(chunk + 1); bound != sorted.end() && *bound < end;
                 ++bound) {
                if (next.start(next.size() - 1) != *bound) next.push_back(*bound, owner(chunk));
            }
        }
        return next;
    }

    /// Joins a chunk to the one before it.
    void join_to_previous(std::size_t chunk) {
        cuts_.erase(cuts_.begin() + static_cast<std::ptrdiff_t>(chunk - 1));
        owners_.erase(owners_.begin() + static_cast<std::ptrdiff_t>(chunk - 1));
        if constexpr (Text<Key>) index_.erase(chunk - 1);
    }

    [[nodiscard]] std::size_t memory_bytes() const noexcept {
        std::size_t bytes = cuts_.capacity() * sizeof(Cut) + owners_.capacity() * sizeof(NodeIndex);
        if constexpr (Text<Key>) bytes += index_.memory_bytes();
        return bytes;
    }

    friend bool operator==(const ChunkList& a, const ChunkList& b) {
        if (a.first_owner_ != b.first_owner_ || a.owners_ != b.owners_) return false;
        for (std::size_t chunk = 1; chunk < a.size(); ++chunk) {
            if (a.start(chunk) != b.start(chunk)) return false;
        }
        return true;
    }

private:
    /// A cut between simple keys is always a key, and a search over keys alone reads less memory.
    using Cut = std::conditional_t<is_compound<Key>, Bound<Key>, Key>;

    static const Cut& cut_at(const Bound<Key>& bound) {
        if constexpr (is_compound<Key>) {
            return bound;  // NOLINT(bugprone-return-const-ref-from-parameter): callers copy it
        } else {
            return *std::get<0>(bound.fields()).value();
        }
    }

    [[nodiscard]] bool is_past_the_cuts(const Bound<Key>& bound) const {
        if (cuts_.empty()) return !bound.is_lowest();
        if constexpr (is_compound<Key>) {
            return cuts_.back() < bound;
        } else {
            return bound.compare_key(cuts_.back()) > 0;
        }
    }

    /// All or nothing: only the cut can throw once there is room.
    void insert(std::size_t place, const Cut& cut, NodeIndex owner) {
        check_limit(size() + 1, limits::chunks, "chunks");
        if (owners_.size() == owners_.capacity()) owners_.reserve(2 * size());
        if constexpr (Text<Key>) index_.reserve(owners_.capacity());
        if (place == cuts_.size()) {
            cuts_.push_back(cut);
            owners_.push_back(owner);
        } else {
            cuts_.insert(cuts_.begin() + static_cast<std::ptrdiff_t>(place), cut);
            owners_.insert(owners_.begin() + static_cast<std::ptrdiff_t>(place), owner);
        }
        if constexpr (Text<Key>) index_.insert(cuts_, place);
    }

    template <class IsPassed>
    [[nodiscard]] std::size_t count_cuts(IsPassed is_passed) const {
        const Cut* first = cuts_.data();
        std::size_t left = cuts_.size();
        if constexpr (std::is_trivially_copyable_v<Cut> && sizeof(Cut) <= 8) {
            // The first probes hit the cache, so a select beats a branch. Later ones miss it, and
            // there a guessed branch at least starts the next load.
            for (int probe = 0; probe < 11 && left > 1; ++probe, left -= left / 2)
                first = is_passed(first[left / 2]) ? first + left / 2 : first;
        }
        return static_cast<std::size_t>(std::partition_point(first, first + left, is_passed) -
                                        cuts_.data());
    }

    NodeIndex first_owner_ = no_node;
    std::vector<Cut> cuts_;
    /// Of the chunk that starts at each cut.
    std::vector<NodeIndex> owners_;
    struct NoIndex {};
    [[no_unique_address]] std::conditional_t<Text<Key>, TextIndex<Cut>, NoIndex> index_;
};

}  // namespace shardring::detail
