#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <limits>
#include <string>
#include <vector>

#include "shardring/core/xxhash.hpp"
#include "shardring/migration/options.hpp"
#include "shardring/migration/row.hpp"
#include "shardring/store/clock.hpp"
#include "shardring/util/bits.hpp"
#include "shardring/util/function_ref.hpp"

namespace shardring::detail {

/// What the migrator remembers of a row, in 16 bytes whatever the row's size.
struct RowMark {
    static constexpr std::uint32_t absent = 0;

    std::uint64_t key = 0;
    std::uint32_t content = absent;
    /// In seconds since 1970, or 0 for never.
    std::uint32_t expires = 0;

    [[nodiscard]] bool expires_by(std::uint32_t second) const {
        return expires != 0 && expires <= second;
    }
    [[nodiscard]] std::uint64_t key_and_content() const { return mix(key ^ mix(content)); }
    /// Equal for the copies of a row, whose times of expiry may be a little apart.
    [[nodiscard]] std::uint64_t likeness() const {
        return key_and_content() + (expires != 0 ? 1 : 0);
    }
};

[[nodiscard]] inline std::uint32_t second_of(std::int64_t milliseconds) {
    return static_cast<std::uint32_t>(std::clamp<std::int64_t>(
        milliseconds / 1000, 1, std::numeric_limits<std::uint32_t>::max()));
}

/// Rows that expire by this second may go at any time, as the servers' clocks differ.
[[nodiscard]] inline std::uint32_t horizon_of(const Clock& clock, const MigratorOptions& options) {
    return second_of((clock.wall() + options.expiry_margin).time_since_epoch().count());
}

/// For a row that was drained, or scanned for its checksum.
[[nodiscard]] inline RowMark mark_of(const Row& row) {
    if (!row.value) return {Xxh3{}(row.key)};
    const std::uint64_t content = Xxh3{}(checksum_of(row));
    return {Xxh3{}(row.key), static_cast<std::uint32_t>(content) | 2U,
            row.expires_at == 0 ? 0 : second_of(row.expires_at)};
}

/// A deque, since a vector would need twice the memory while it grows.
class MarkTable {
public:
    void add(const RowMark& mark) { marks_.push_back(mark); }

    /// Empties `other`.
    void take(MarkTable& other) {
        for (; !other.marks_.empty(); other.marks_.pop_front()) add(other.marks_.front());
    }

    /// Before `find`. Of a row that a scan gave twice, it keeps one mark.
    void sort() {
        const auto by_key = [](const RowMark& a, const RowMark& b) { return a.key < b.key; };
        if (!std::is_sorted(marks_.begin(), marks_.end(), by_key))
            std::sort(marks_.begin(), marks_.end(), by_key);
        marks_.erase(std::unique(marks_.begin(), marks_.end(),
                                 [](const RowMark& a, const RowMark& b) { return a.key == b.key; }),
                     marks_.end());
    }

    [[nodiscard]] RowMark* find(std::uint64_t key) {
        const auto at = std::partition_point(marks_.begin(), marks_.end(),
                                             [key](const RowMark& mark) { return mark.key < key; });
        return at != marks_.end() && at->key == key ? &*at : nullptr;
    }

    [[nodiscard]] std::size_t size() const { return marks_.size(); }
    [[nodiscard]] auto begin() const { return marks_.begin(); }
    [[nodiscard]] auto end() const { return marks_.end(); }

private:
    std::deque<RowMark> marks_;
};

/// Takes one item: a hash of what makes it equal to another, where it counts, and its row.
using Emit = FunctionRef<void(std::uint64_t, const std::string&, const Row&)>;
using Feed = FunctionRef<void(Emit)>;

/// Reports, once each, the items of `ours` that `theirs` lacks. `ours` is read again for that, so
/// an item that a client has changed meanwhile drops out. Where the items take more than `memory`
/// bytes, it goes over both in several slices.
inline void compare_feeds(std::uint64_t memory, Feed ours, Feed theirs,
                          FunctionRef<void(const std::string&, const Row&)> report) {
    const std::uint64_t most = memory / sizeof(RowMark) + 1;
    for (std::uint64_t slices = 1, slice = 0; slice < slices;) {
        MarkTable table;
        std::uint64_t count = 0;
        ours([&](std::uint64_t hash, const std::string& /*place*/, const Row& /*row*/) {
            if (slices == 1 ? ++count <= most : hash % slices == slice) table.add({hash});
        });
        if (count > most) {
            slices = count / most * 5 / 4 + 2;
            continue;
        }
        ++slice;
        if (table.size() == 0) continue;
        table.sort();
        std::size_t open = table.size();
        const auto settle = [&](std::uint64_t hash) {
            RowMark* mark = table.find(hash);
            const bool is_new = mark != nullptr && std::exchange(mark->content, 1) == 0;
            open -= is_new ? 1U : 0U;
            return is_new;
        };
        theirs([&](std::uint64_t hash, const std::string& /*place*/, const Row& /*row*/) {
            settle(hash);
        });
        if (open == 0) continue;
        ours([&](std::uint64_t hash, const std::string& place, const Row& row) {
            if (settle(hash)) report(place, row);
        });
    }
}

}  // namespace shardring::detail
