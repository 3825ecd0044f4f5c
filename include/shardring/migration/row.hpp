#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "shardring/util/standard.hpp"

namespace shardring {

/// The parts of a row that expire by themselves, and that its checksum therefore leaves out.
struct ExpiringParts {
    /// Of their contents and their times.
    std::uint64_t checksum = 0;
    /// Of the first to go, in milliseconds since 1970; 0 if there are none.
    std::int64_t expires_at = 0;
};

/// A row, in whatever encoding the storage likes.
struct Row {
    std::string key;
    /// Nothing for a row that is deleted.
    std::optional<std::string> value{};
    /// Milliseconds since 1970, or 0 for never. Absolute, so that a copy keeps it.
    std::int64_t expires_at = 0;
    /// Any text that is equal exactly when the contents are. If it is empty, the value is taken.
    std::string checksum{};
    /// About how many bytes the row takes, where the storage counts more than its key and value.
    std::uint64_t size = 0;
    /// A scan for checksums may set it, to have them verified.
    ExpiringParts expiring_parts{};
    /// Where only keys or sizes are wanted, a row may stand for several with its routing key, none
    /// of them larger than `Selection::largest`. Its size is then their sum.
    std::uint64_t count = 1;
    /// The storage's own, such as where the row lies. The migrator hands it back with the row.
    std::string hint{};
};

namespace detail {

[[nodiscard]] inline std::uint64_t size_of(const Row& row) {
    return std::max<std::uint64_t>(
        row.size, row.key.size() + row.checksum.size() + (row.value ? row.value->size() : 0));
}

[[nodiscard]] inline std::uint64_t size_of(std::span<const Row> rows) {
    std::uint64_t bytes = 0;
    for (const Row& row : rows) bytes += size_of(row);
    return bytes;
}

/// Of a row that was drained, or scanned for its checksum.
[[nodiscard]] inline const std::string& checksum_of(const Row& row) {
    return row.checksum.empty() && row.value ? *row.value : row.checksum;
}

/// Turns the rows of a scan for checksums into what `erase` takes.
inline void strip_to_checksums(std::span<Row> rows) {
    for (Row& row : rows) {
        if (row.checksum.empty()) row.checksum = std::move(*row.value);
        row.value.reset();
    }
}

}  // namespace detail

struct RowPage {
    std::vector<Row> rows;
    /// Where to go on; empty at the end.
    std::string cursor;
};

/// What a scan is for. A storage may always give whole values, and must give some text as each.
enum class Wanted {
    values,
    checksums,  ///< The value may be empty where `Row::checksum` is set.
    keys,       ///< The value may be empty.
    sizes,      ///< The value may be empty where `Row::size` is set.
    /// The same, but the size is the room that the row takes on its shard, not on its way.
    stored_sizes,
};

enum class Order {
    for_writing,   ///< Where rows refer to others, those come first.
    for_deleting,  ///< They come last.
};

/// What becomes of a row on the node that is called.
enum class RowRole { unselected, stays, leaves, arrives };

/// The rows that a call is about.
struct Selection {
    /// Takes a row's key. All keys with one routing key get the same answer.
    std::function<RowRole(std::string_view)> role;
    Wanted wanted = Wanted::values;
    Order order = Order::for_writing;
    /// The sorted ids of their transfers, by which a storage can seek. Empty outside a run.
    std::span<const std::uint32_t> transfers{};
    /// Afterwards, the selection leaves out the keys that `assign_new` has listed so far. The
    /// migrator does that for the rows that it is given.
    std::function<void()> renew = [] {};
    /// Unless it is 0, a row of more bytes must be given by itself.
    std::uint64_t largest = 0;

    [[nodiscard]] bool contains(std::string_view key) const {
        return role(key) != RowRole::unselected;
    }
};

}  // namespace shardring
