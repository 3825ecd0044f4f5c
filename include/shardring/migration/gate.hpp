#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <string>

#include "shardring/core/error.hpp"

// The shard's half of the protocol in docs/databases/migration.md.
namespace shardring {

/// What a router sends with each request.
struct Ticket {
    /// Of the map that it routed by.
    std::uint64_t version = 0;
    /// The transfer that the key is part of under that map, or 0.
    std::uint32_t transfer = 0;
};

enum class Access { read, write };

enum class Verdict {
    ok,
    stale,  ///< Fetch a newer map, and route again.
    wait,   ///< The key is being handed over: try again shortly.
};

/// What a shard does with the keys of one transfer.
enum class GateMode {
    open,
    tracking,  ///< Serves them, and notes which are written.
    frozen,    ///< Serves only reads.
    closed,    ///< Serves nothing.
};

/// Why a gate opens. It matters only to a guard that remembers which keys are leaving it.
enum class GateOpening {
    undecided,  ///< The keys in hand may or may not have been cut over.
    cut_over,   ///< They have left.
    ended,      ///< The migration has ended, so all keys that have not left will stay.
};

struct Gate {
    /// Requests routed by an older map are stale. While it is 0, the shard is not enrolled, and
    /// all requests are.
    std::uint64_t min_version = 0;
    std::uint32_t transfer = 0;
    GateMode mode = GateMode::open;
    /// Unless it is 0, the gate is for all transfers from `transfer` to this one.
    std::uint32_t last_transfer = 0;
    /// A storage that must wait for open transactions before the gate holds waits this long. Then
    /// it leaves the gate as it was, and throws `ErrorCode::timed_out`. One whose freezes
    /// lapse holds writes for this long. It need not be stored otherwise.
    std::chrono::milliseconds patience = std::chrono::seconds(5);
    /// It need not be stored.
    GateOpening opening = GateOpening::undecided;

    [[nodiscard]] bool covers(std::uint32_t id) const noexcept {
        return id >= transfer && id <= std::max(transfer, last_transfer);
    }
};

/// Whom a migrator calls, and by what right.
struct ShardCall {
    std::string node;
    /// Of two migrators, the one with the higher epoch counts. A call with 0 only looks: the shard
    /// checks nothing, and need not be enrolled.
    std::uint64_t epoch = 0;
    /// The epoch that the shard was last given. One that has a lower one has lost state. Only a
    /// call that expects 0 may enrol a shard.
    std::uint64_t expected = 0;
};

/// All that a shard keeps for migrations. It must be as durable as the rows, and each check must
/// be one atomic step with the read or write that it guards.
struct ShardGuard {
    std::uint64_t epoch = 0;
    Gate gate{};

    [[nodiscard]] Verdict admit(Ticket ticket, Access access) const noexcept {
        if (gate.min_version == 0 || ticket.version < gate.min_version) return Verdict::stale;
        const bool shut = gate.mode == GateMode::closed ||
                          (gate.mode == GateMode::frozen && access == Access::write);
        return shut && gate.covers(ticket.transfer) ? Verdict::wait : Verdict::ok;
    }

    /// Whether an admitted write must be noted for `drain`.
    [[nodiscard]] bool tracks(Ticket ticket) const noexcept {
        return gate.mode == GateMode::tracking && gate.covers(ticket.transfer);
    }

    /// Whether the shard still has all that it was given with this epoch.
    [[nodiscard]] bool remembers(std::uint64_t given) const noexcept {
        return given == 0 || (gate.min_version != 0 && epoch >= given);
    }

    /// Takes the call's epoch, which must be stored with the call's work. It throws
    /// `ErrorCode::shard_forgot` if the shard has lost state, and `ErrorCode::fenced` for a
    /// migrator that another has taken over from.
    void admit_migrator(const ShardCall& call) {
        if (call.epoch == 0) return;
        if (!remembers(call.expected))
            detail::fail(ErrorCode::shard_forgot, "node ", detail::quote(call.node),
                         " has forgotten its gate");
        if (call.epoch < epoch)
            detail::fail(ErrorCode::fenced, "node ", detail::quote(call.node),
                         " has a newer migrator");
        epoch = call.epoch;
    }

    /// The minimum version never falls.
    void set_gate(const Gate& next) noexcept {
        gate = {std::max(gate.min_version, next.min_version), next.transfer, next.mode,
                next.last_transfer};
    }
};

}  // namespace shardring
