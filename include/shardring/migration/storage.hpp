#pragma once

#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "shardring/migration/checkpoint.hpp"
#include "shardring/migration/gate.hpp"
#include "shardring/migration/inspection.hpp"
#include "shardring/migration/row.hpp"

namespace shardring {

enum class Durability {
    as_it_is,    ///< There is nothing to wait for.
    replicated,  ///< The replicas that are connected have all that the server has now.
    saved,       ///< It is on the server's disk too, if that saves at all.
};

struct ServerState {
    /// Changes whenever the server may have lost writes, as in a restart or a failover.
    std::string incarnation{};
    /// Those that are connected.
    std::uint32_t replicas = 0;
};

struct StorageTraits {
    /// The most copies of a row that a new cluster may have; 0 for no limit.
    std::size_t copies = 0;
    /// The largest row that may move, unless `max_row_bytes` says otherwise; 0 for no limit.
    std::uint64_t row_bytes = 0;
    /// The rows in a page of a scan, unless `batch_rows` says otherwise.
    std::size_t page_rows = 1000;
    /// A frozen gate tracks again after `Gate::patience`, and closing it then throws
    /// `ErrorCode::timed_out`. Going from frozen or closed to tracking keeps the noted keys.
    bool freezes_lapse = false;
};

struct CallLimits {
    /// A scan or a drain returns no more rows once it has this many bytes, by `Row::size` if set.
    std::uint64_t batch_bytes = std::uint64_t{8} << 20;
    /// Unless it is 0, a call fails when a server has been silent for this long.
    std::chrono::milliseconds deadline{0};
    /// If the layout's store lies among the rows under this key, it must be left alone.
    std::string store_key{};
};

/// Receives what a node holds beside the rows that migrations move.
struct UnmanagedVisitor {
    /// Whether to read a place, such as a table.
    std::function<bool(const std::string& place)> wants;
    /// `content` is any text that is equal, on every node, exactly for equal items.
    std::function<void(const std::string& place, std::string_view content)> visit;
};

/// The shards, as a migrator sees them. Nodes are named by their ids. A function that takes a
/// `ShardCall` first gives it to `ShardGuard::admit_migrator`, in one atomic step with its work.
/// The derived class also needs a `routing_key`; see `StorageFor`.
class MigrationStorage {
public:
    virtual ~MigrationStorage() = default;

    /// What the shard keeps for migrations. Where a guard must be installed by `enrol`, a shard
    /// without one throws `ErrorCode::shard_forgot`.
    [[nodiscard]] virtual ShardGuard guard(const std::string& node) = 0;

    /// Raises the minimum version of a shard that is enrolled, and changes nothing else.
    virtual void fence(const std::string& node, std::uint64_t min_version) = 0;

    /// Stores the gate, as `ShardGuard::set_gate` does. An open or tracking gate also forgets the
    /// noted keys.
    virtual void set_gate(const ShardCall& call, const Gate& gate) = 0;

    /// About `limit` of the selected rows, from an empty cursor on. A row that exists during the
    /// whole scan must be in some page, and may be in two. The scans of several nodes take turns.
    virtual RowPage scan(const ShardCall& call, const Selection& selection,
                         const std::string& cursor, std::size_t limit) = 0;

    /// Takes about `limit` keys off the noted ones, and returns their rows as they are now, with
    /// their checksums. A deleted row has no value. Keys that are not selected may be dropped.
    virtual std::vector<Row> drain(const ShardCall& call, const Selection& selection,
                                   std::size_t limit) = 0;

    /// Stores the rows with their times of expiry, and deletes those without a value.
    virtual void write(const ShardCall& call, std::span<const Row> rows) = 0;

    /// Deletes each row that still has the given checksum and time of expiry. A row that has
    /// changed since it was scanned holds a write that no other node has, and must stay.
    virtual void erase(const ShardCall& call, std::span<const Row> rows) = 0;

    /// Returns once the node's writes are that durable, and calls `wait`, which may throw, between
    /// its looks at the server. It throws `ErrorCode::not_durable` where the server forbids that.
    /// If every write is durable when it is acknowledged, return `{}`.
    virtual ServerState secure(const std::string& node, Durability durability,
                               const std::function<void()>& wait) = 0;

    // The rest are optional.

    [[nodiscard]] virtual StorageTraits traits() const { return {}; }

    /// For later calls.
    virtual void set_limits(const CallLimits& /*limits*/) {}

    /// Adds what would stop the step that is about to be taken, and changes nothing.
    virtual void check(const Inspection& /*inspection*/, Findings& /*findings*/) {}

    /// A `write` of a scan's page, whose rows the node is not expected to have.
    virtual void insert(const ShardCall& call, std::span<const Row> rows) { write(call, rows); }

    /// Installs a guard for routers of `version` or later, unless the node has one. It checks
    /// nothing, so applications call `Migrator::enrol`.
    virtual void enrol(const std::string& /*node*/, std::uint64_t /*version*/) {}

    /// The id of the cluster that is kept beside the guard, which is empty until `join` stores
    /// one. Nothing if the storage keeps none.
    [[nodiscard]] virtual std::optional<std::string> cluster(const std::string& /*node*/) {
        return {};
    }
    virtual void join(const std::string& /*node*/, const std::string& /*cluster*/) {}

    /// Does what all nodes need before rows can move among them, or without `apply` only plans it,
    /// and says what that is. The nodes that serve already come first.
    virtual std::vector<std::string> prepare(std::span<const std::string> /*nodes*/,
                                             bool /*apply*/) {
        return {};
    }

    /// Comes before each copy and each cleaning, with all nodes of the migration.
    virtual void begin_stage(Stage /*stage*/, std::span<const std::string> /*nodes*/) {}

    /// For a guard that refuses keys which have left it: accepts the selected ones again.
    virtual void take_back(const ShardCall& /*call*/, const Selection& /*selection*/) {}

    /// Makes a node that has left the map refuse all writes, or take them again. Of two calls, the
    /// one with the higher version counts.
    virtual void set_retired(const std::string& /*node*/, std::uint64_t /*version*/,
                             bool /*retired*/) {}

    virtual void scan_unmanaged(const std::string& /*node*/, const UnmanagedVisitor& /*visitor*/) {}

    /// A row's key as people know it.
    [[nodiscard]] virtual std::string name_of(const Row& row) const { return row.key; }
};

/// A storage whose `routing_key(row key)` gives what a map of type `D` places the row by. It is not
/// virtual, since each storage has its own type of key.
template <class Storage, class D>
concept StorageFor = std::derived_from<Storage, MigrationStorage> &&
                     requires(const Storage& storage, std::string_view key, const D& map) {
                         map.try_locate(storage.routing_key(key));
                     };

}  // namespace shardring
