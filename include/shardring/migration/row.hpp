#pragma once

#include <cstdint>
#include <optional>
#include <string>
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
    /// What a scan for checksums gives as its value. A `drain` sets it, unless that is the value.
    /// In a deletion, it asks to leave a row that has another checksum by now.
    std::string checksum{};
    /// About how many bytes the row takes, where the storage counts more than its key and value.
    std::uint64_t size = 0;
    /// A scan for checksums may set it, to have them verified.
    ExpiringParts expiring_parts{};
};

struct RowPage {
    std::vector<Row> rows;
    /// Where to go on; empty at the end.
    std::string cursor;
};

/// What a scan is for. A storage may always give whole values.
enum class Wanted {
    values,
    checksums,  ///< A value may be any text that is equal exactly when the contents are.
    keys,       ///< A value may be empty text.
    sizes,      ///< The same, where `Row::size` is set.
    /// The same, but the size is the room that the row takes on its shard, not on its way.
    stored_sizes,
};

enum class Order {
    for_writing,   ///< Where rows refer to others, those come first.
    for_deleting,  ///< They come last.
};

}  // namespace shardring
