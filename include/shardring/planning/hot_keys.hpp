#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <unordered_map>
#include <utility>
#include <vector>

#include "shardring/core/hasher.hpp"
#include "shardring/core/limits.hpp"
#include "shardring/placement/directory.hpp"

namespace shardring {

/// The heaviest keys of a stream, in a fixed number of counters (Space-Saving, by Metwally,
/// Agrawal and El Abbadi). Every key with more than `total() / capacity` hits is among them.
/// Not thread-safe: keep one for each thread, and `merge` them.
template <DirectoryKey Key>
class HotKeys {
public:
    /// The key's true hits lie from `count - error` to `count`.
    struct Entry {
        Key key;
        std::uint64_t count;
        std::uint64_t error;
    };

    explicit HotKeys(std::size_t capacity = 256)
        : capacity_(detail::checked_count(capacity, limits::slots, "counters")) {}

    template <LooksUp<Key> T = Key>
        requires std::constructible_from<Key, const T&>
    void record(const T& key, std::uint64_t hits = 1) {
        check_total(hits);
        const std::uint64_t hash = shardring::hash_key(Xxh3{}, key);
        const auto known = place_of_.find(hash);
        std::size_t place = 0;
        if (known != place_of_.end()) {
            place = known->second;
        } else if (heap_.size() < capacity_) {
            place = open_counter(static_cast<Key>(key), hash);
        } else {
            take_over_lightest(static_cast<Key>(key), hash);
        }
        heap_[place].entry.count += hits;
        total_ += hits;
        sink(place);
    }

    /// Adds the hits that `other` has counted. It must have at least as many counters, so that
    /// every key with more than `total() / capacity` hits of the sum is still found, and no error
    /// passes that bound (Agarwal and others, "Mergeable Summaries").
    void merge(const HotKeys& other) {
        if (other.capacity_ < capacity_)
            detail::fail(ErrorCode::bad_argument, "cannot merge ", other.capacity_,
                         " counters into ", capacity_, "; the error bound needs at least as many");
        check_total(other.total_);
        // A key that one side does not hold may have had as many hits there as its lightest.
        std::vector<Counter> all;
        for (Counter counter : heap_) {
            const auto theirs = other.place_of_.find(counter.hash);
            const bool shared = theirs != other.place_of_.end();
            counter.entry.count +=
                shared ? other.heap_[theirs->second].entry.count : other.unseen_limit();
            counter.entry.error +=
                shared ? other.heap_[theirs->second].entry.error : other.unseen_limit();
            all.push_back(std::move(counter));
        }
        for (Counter counter : other.heap_) {
            if (place_of_.contains(counter.hash)) continue;
            counter.entry.count += unseen_limit();
            counter.entry.error += unseen_limit();
            all.push_back(std::move(counter));
        }
        std::stable_sort(all.begin(), all.end(), [](const Counter& a, const Counter& b) {
            return a.entry.count < b.entry.count;
        });
        HotKeys merged(capacity_);
        merged.total_ = total_ + other.total_;
        for (std::size_t i = all.size() - std::min(all.size(), capacity_); i < all.size(); ++i) {
            merged.place_of_.emplace(all[i].hash, merged.heap_.size());
            merged.heap_.push_back(std::move(all[i]));  // in rising order, they form a heap
        }
        *this = std::move(merged);
    }

    /// The heaviest first.
    [[nodiscard]] std::vector<Entry> top(std::size_t count) const {
        std::vector<Entry> entries;
        for (const Counter& counter : heap_) entries.push_back(counter.entry);
        std::stable_sort(entries.begin(), entries.end(),
                         [](const Entry& a, const Entry& b) { return a.count > b.count; });
        while (entries.size() > count) entries.pop_back();
        return entries;
    }

    /// The keys that surely have more than this share of all hits.
    [[nodiscard]] std::vector<Entry> above(double share) const {
        std::vector<Entry> entries = top(capacity_);
        std::erase_if(entries, [&](const Entry& entry) {
            return static_cast<double>(entry.count - entry.error) <=
                   share * static_cast<double>(total_);
        });
        return entries;
    }

    /// Halves every count, so that what was hot long ago fades.
    void decay() noexcept {
        for (Counter& counter : heap_) {
            counter.entry.count /= 2;
            counter.entry.error /= 2;
        }
        total_ /= 2;
    }

    [[nodiscard]] std::uint64_t total() const noexcept { return total_; }

private:
    struct Counter {
        Entry entry;
        std::uint64_t hash;
    };

    void check_total(std::uint64_t hits) const {
        if (hits > std::numeric_limits<std::uint64_t>::max() - total_)
            detail::fail(ErrorCode::limit_exceeded, hits,
                         " more hits would overflow the count; call decay() now and then");
    }

    [[nodiscard]] std::uint64_t unseen_limit() const {
        return heap_.size() < capacity_ ? 0 : heap_.front().entry.count;
    }

    std::size_t open_counter(Key key, std::uint64_t hash) {
        heap_.reserve(capacity_);
        place_of_.emplace(hash, heap_.size());
        heap_.push_back({{std::move(key), 0, 0}, hash});
        for (std::size_t place = heap_.size() - 1; place > 0; place = (place - 1) / 2)
            swap_places(place, (place - 1) / 2);
        return 0;
    }

    void take_over_lightest(Key key, std::uint64_t hash) {
        Counter& lightest = heap_.front();
        auto slot = place_of_.extract(lightest.hash);  // reused, so that memory stays fixed
        slot.key() = hash;
        place_of_.insert(std::move(slot));
        lightest = {{std::move(key), lightest.entry.count, lightest.entry.count}, hash};
    }

    void swap_places(std::size_t a, std::size_t b) {
        std::swap(heap_[a], heap_[b]);
        place_of_.at(heap_[a].hash) = a;
        place_of_.at(heap_[b].hash) = b;
    }

    void sink(std::size_t place) {
        for (std::size_t child = 2 * place + 1; child < heap_.size(); child = 2 * place + 1) {
            if (child + 1 < heap_.size() && heap_[child + 1].entry.count < heap_[child].entry.count)
                ++child;
            if (heap_[place].entry.count <= heap_[child].entry.count) return;
            swap_places(place, child);
            place = child;
        }
    }

    std::size_t capacity_;
    std::uint64_t total_ = 0;
    /// The lightest counter comes first.
    std::vector<Counter> heap_;
    std::unordered_map<std::uint64_t, std::size_t> place_of_;
};

}  // namespace shardring
