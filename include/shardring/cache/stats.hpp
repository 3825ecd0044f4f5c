#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "shardring/util/standard.hpp"

namespace shardring {

enum class CacheNodeState {
    up,
    down,             ///< It failed several times in a row, or `set_healthy` said so.
    awaits_flush,     ///< It answers, but is not used until it has been flushed.
    takes_no_values,  ///< It is read, but not written: its `in_doubt` has reached `max_keys`.
};

struct CacheNodeStats {
    std::string id;
    /// False for a node that has left, or is only expected.
    bool in_map = true;
    CacheNodeState state = CacheNodeState::up;
    /// Calls that failed, and flushes that it carried out.
    std::uint64_t failures = 0;
    std::uint64_t flushes = 0;
    /// The deletes that the cache has yet to send to it, and whether it must flush the whole server
    /// in their place.
    std::size_t owed = 0;
    bool owed_flush = false;
    /// Keys that it fails to delete while it answers other calls. It is not asked for them.
    std::size_t undeletable = 0;
    /// Writes that failed, and that it may yet apply.
    std::size_t in_doubt = 0;
    /// Why its latest failed call failed; empty if none has.
    std::string last_error{};
};

/// The counts are since the cache was built.
struct CacheStats {
    /// Keys that `get` and `get_many` found, on any owner, and those that they did not.
    std::uint64_t hits = 0;
    std::uint64_t misses = 0;
    /// The part of `hits` that came from a key's earlier owner.
    std::uint64_t earlier_owner_hits = 0;
    /// Values of `set` that no server took.
    std::uint64_t unstored = 0;
    std::uint64_t flushes = 0;
    /// Ordered by id.
    std::vector<CacheNodeStats> nodes{};
};

}  // namespace shardring
