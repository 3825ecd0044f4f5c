#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

#include "shardring/core/node.hpp"

namespace shardring::detail {

using CacheTime = std::chrono::steady_clock::time_point;

/// What a `ShardedCache` knows of one server. Only `calm` may be read without the cache's lock.
template <ShardNode Node>
struct CacheServer {
    /// So many failures in a row are no stray timeouts, even if one call in twenty is.
    static constexpr unsigned failures_to_be_down = 5;

    /// Each has a ticket, so that paying it cannot cancel one that was made meanwhile.
    struct Debt {
        std::uint64_t ticket = 0;
        unsigned attempts = 0;
    };

    /// A debt that may never be paid. It lapses once all that it would delete has expired.
    struct LapsingDebt : Debt {
        CacheTime lapses_at{};
    };

    /// A write that failed, and that the server may yet apply.
    struct DoubtedWrite {
        std::string key;
        std::uint64_t value_hash;
        /// On the clock of `answered_for`.
        std::chrono::nanoseconds ends_at;
    };

    [[nodiscard]] bool is_down() const {
        return told_down || failures_in_a_row >= failures_to_be_down;
    }
    [[nodiscard]] bool usable() const { return !is_down() && !flush; }
    [[nodiscard]] bool readable(const std::string& key) const {
        return usable() && !owed.contains(key) && !undeletable.contains(key);
    }

    /// When it should get a call that no request asks for.
    [[nodiscard]] CacheTime chore_due() const {
        if (told_down || written_off || chore_in_hand) return CacheTime::max();
        if (failures_in_a_row > 0) return probe_at;
        if (flush) return flush_at;
        return owed.empty() ? CacheTime::max() : CacheTime::min();
    }

    std::shared_ptr<const Node> node;
    /// It is up, and whatever it answers is the newest value.
    std::atomic<bool> calm{true};

    /// Once it has left the map: when other clients have left it too, and when its last value
    /// will have expired.
    CacheTime abandoned_at = CacheTime::max();
    CacheTime forget_at = CacheTime::max();
    /// It gets no call until it is in the map again, and then a flush.
    bool written_off = false;
    /// While a new address is rolled out, the one that other clients may use.
    std::shared_ptr<CacheServer> twin;

    bool told_down = false;
    unsigned failures_in_a_row = 0;
    /// Those that failed while it was down.
    unsigned probes = 0;
    CacheTime probe_at = CacheTime::min();

    std::unordered_map<std::string, Debt> owed;
    std::unordered_map<std::string, LapsingDebt> undeletable;
    CacheTime next_lapse_check = CacheTime::min();
    std::optional<LapsingDebt> flush;
    CacheTime flush_at = CacheTime::min();

    /// The oldest first.
    std::deque<DoubtedWrite> doubted;
    /// A clock that runs only between two answers, since a paused server applies nothing.
    std::chrono::nanoseconds answered_for{};
    CacheTime answered_at{};

    bool has_chores = false;
    bool chore_in_hand = false;
    std::uint64_t failures = 0;
    std::uint64_t flushes = 0;
    std::string last_error;
};

template <ShardNode Node>
using ServerHandle = std::shared_ptr<CacheServer<Node>>;

/// All that a call needs once the lock is released.
template <ShardNode Node>
struct Callee {
    explicit Callee(const ServerHandle<Node>& to) : server(to), node(to->node) {}
    ServerHandle<Node> server;
    std::shared_ptr<const Node> node;
};

}  // namespace shardring::detail
