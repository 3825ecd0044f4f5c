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

#include "shardring/migration/storage.hpp"

// The optional calls by which a server helps a migration prove its result. docs/storage.md has the
// contract of each.
namespace shardring {

/// Keeps the id of its cluster beside each guard. `cluster` gives "" while there is none, and
/// `join` stores one unless there is one.
template <class S, class D>
concept KnowsCluster = requires(S& storage, const typename D::node_type& node, std::string id) {
    { storage.cluster(node) } -> std::same_as<std::string>;
    storage.join(node, id);
};

enum class Durability {
    replicated,  ///< The replicas that are connected have all that it has now.
    saved,       ///< It is on its disk too, if it saves at all.
};

/// `incarnation` gives a text that changes whenever the server restarts or fails over, and
/// `replicas` counts those that are connected. `secure`
/// calls `wait` between its looks at the server, which may throw. Both `secure` and `check_secure`
/// throw `ErrorCode::not_durable` where the server forbids it.
template <class S, class D>
concept Secures = requires(S& storage, const typename D::node_type& node, Durability durability,
                           const std::function<void()>& wait) {
    { storage.incarnation(node) } -> std::same_as<std::string>;
    { storage.replicas(node) } -> std::same_as<std::uint32_t>;
    storage.check_secure(node, durability);
    storage.secure(node, durability, wait);
};

struct CallLimits {
    /// A scan or a drain returns no more rows once it has this many bytes, by `Row::size` if set.
    std::uint64_t batch_bytes = std::uint64_t{8} << 20;
    /// Unless it is 0, a call fails when a server has been silent for this long.
    std::chrono::milliseconds deadline{0};
};

/// Keeps to the limits in later calls. Its frozen gates also lapse: after `Gate::patience` they
/// track again, and closing one then throws `ErrorCode::timed_out`.
template <class S>
concept KeepsLimits =
    requires(S& storage, const CallLimits& limits) { storage.set_limits(limits); };

/// Throws if `target` could not take the selected rows, of about `bytes` in all, from `sources`.
template <class S, class D>
concept ChecksTargets =
    requires(S& storage, const typename D::node_type& target,
             std::span<const typename D::node_type> sources, const Selection<D>& selection,
             std::uint64_t bytes) { storage.check_target(target, sources, selection, bytes); };

/// Says why `source` could not take rows back from `target`; nothing if it could.
template <class S, class D>
concept ChecksWayBack = requires(S& storage, const typename D::node_type& node) {
    { storage.why_no_way_back(node, node) } -> std::same_as<std::optional<std::string>>;
};

/// Describes each reader that would be told of the node's deletes.
template <class S, class D>
concept HasChangeReaders = requires(S& storage, const typename D::node_type& node) {
    { storage.change_readers(node) } -> std::same_as<std::vector<std::string>>;
};

/// Says what is wrong among the nodes of a map, apart from where their rows are, a sentence each.
template <class S, class D>
concept FindsProblems = requires(S& storage, std::span<const typename D::node_type> nodes) {
    { storage.problems(nodes) } -> std::same_as<std::vector<std::string>>;
};

/// Could take the store for a row, and leaves the one with this key alone.
template <class S>
concept SparesStores = requires(S& storage, const std::string& key) { storage.spare(key); };

/// What a storage can do safely. 0 is no limit.
struct Capacity {
    /// Of each row in a new cluster.
    std::size_t copies = 0;
    /// Of a row that moves, unless `MigratorOptions::max_row_bytes` says otherwise.
    std::uint64_t row_bytes = 0;
};

template <class S>
concept StatesCapacity = std::convertible_to<decltype(S::capacity), Capacity>;

/// Throws if a node could not be part of a new cluster.
template <class S, class D>
concept ChecksNewNodes =
    requires(S& storage, const typename D::node_type& node) { storage.check_new(node); };

/// Does what all nodes need before rows can move among them, or without `apply` only plans it, and
/// says what that is. The nodes that serve already come first.
template <class S, class D>
concept Prepares = requires(S& storage, std::span<const typename D::node_type> nodes, bool apply) {
    { storage.prepare(nodes, apply) } -> std::same_as<std::vector<std::string>>;
};

/// Makes a node that has left the map refuse all writes, or take them again. Of two calls, the one
/// with the higher version counts.
template <class S, class D>
concept Retires = requires(S& storage, const typename D::node_type& node, std::uint64_t version,
                           bool retired) { storage.set_retired(node, version, retired); };

/// Notes more writes than the gate asks for, so its `drain` needs to know which rows move.
template <class S, class D>
concept DrainsSelections =
    requires(S& storage, const typename D::node_type& node, std::uint64_t epoch, std::size_t limit,
             const Selection<D>& selection) {
        { storage.drain(node, epoch, limit, selection) } -> std::same_as<std::vector<Row>>;
    };

/// Receives what a node holds beside the rows that migrations move.
struct UnmanagedVisitor {
    /// Whether to read a place, such as a table.
    std::function<bool(const std::string& place)> wants;
    /// `content` is any text that is equal, on every node, exactly for equal items.
    std::function<void(const std::string& place, std::string_view content)> visit;
};

template <class S, class D>
concept ScansUnmanaged =
    requires(S& storage, const typename D::node_type& node, const UnmanagedVisitor& visitor) {
        storage.scan_unmanaged(node, visitor);
    };

/// Gives a row's key as people know it.
template <class S>
concept NamesRows = requires(S& storage, const Row& row) {
    { storage.name_of(row) } -> std::same_as<std::string>;
};

namespace detail {

template <class Storage>
[[nodiscard]] constexpr Capacity capacity_of() {
    if constexpr (StatesCapacity<Storage>) return Storage::capacity;
    return {};
}

template <class Storage>
[[nodiscard]] std::string name_of([[maybe_unused]] Storage& storage, const Row& row) {
    if constexpr (NamesRows<Storage>) {
        return storage.name_of(row);
    } else {
        return row.key;
    }
}

}  // namespace detail
}  // namespace shardring
