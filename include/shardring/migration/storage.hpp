#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "shardring/core/fingerprint.hpp"
#include "shardring/migration/gate.hpp"
#include "shardring/migration/plan.hpp"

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

/// The rows of one transfer.
template <HasNodes D>
struct Selection {
    const MigrationPlan<D>& plan;
    const Transfer<D>& transfer;

    /// `key` is what the row is routed by.
    template <class Key>
        requires Distributor<D, Key>
    [[nodiscard]] bool contains(const Key& key) const {
        return plan.transfer_of(key) == transfer.id;
    }
};

/// The user's storage, as a migrator sees it. Each call first checks the epoch as
/// `ShardGuard::admit_migrator` does, in one atomic step with its work, and throws if it is refused
/// (`ErrorCode::fenced`) or fails. docs/migration.md has the whole contract.
template <class S, class D>
concept MigrationStorage =
    requires(S& storage, const typename D::node_type& node, std::uint64_t epoch, const Gate& gate,
             const Selection<D>& selection, const std::string& cursor, std::size_t limit,
             std::span<const Row> rows) {
        // Sets the gate; for `open` and `tracking`, also forgets the noted writes.
        storage.set_gate(node, epoch, gate);
        // The selected rows, about `limit` at a time, from an empty cursor on.
        { storage.scan(node, epoch, selection, cursor, limit) } -> std::same_as<RowPage>;
        // Takes up to `limit` noted keys off the list, and returns their rows as they are now.
        { storage.drain(node, epoch, limit) } -> std::same_as<std::vector<Row>>;
        // Stores the rows, and deletes those without a value.
        storage.write(node, epoch, rows);
    };

}  // namespace shardring
