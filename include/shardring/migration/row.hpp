#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "shardring/core/fingerprint.hpp"
#include "shardring/core/key.hpp"

namespace shardring {

/// A row, in whatever encoding the storage likes.
struct Row {
    std::string key;
    /// Nothing for a row that is deleted.
    std::optional<std::string> value{};
    /// Milliseconds since 1970, or 0 for never. Absolute, so that a copy keeps it.
    std::int64_t expires_at = 0;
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
};

/// A count of rows and a checksum, in any order.
struct Digest {
    std::uint64_t rows = 0;
    std::uint64_t checksum = 0;

    /// Leaves out a row that expires by `horizon`: it might go between two digests.
    void add(const Row& row, std::int64_t horizon) {
        if (!row.value || (row.expires_at != 0 && row.expires_at <= horizon)) return;
        ++rows;
        checksum += detail::Fingerprint()
                        .add(row.key)
                        .add(*row.value)
                        .add(detail::word_of(row.expires_at))
                        .value();
    }

    friend bool operator==(const Digest&, const Digest&) = default;
};

}  // namespace shardring
