#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "shardring/cache/server.hpp"

namespace shardring::detail {

/// For each run of hashes, the servers that owned it under maps that the cache no longer keeps. It
/// grows with what has moved, and not with the number of maps.
template <ShardNode Node>
class FormerOwners {
public:
    using Handle = ServerHandle<Node>;
    struct Former {
        Handle server;
        /// When its values have expired.
        CacheTime until;
    };

    /// These bound a request's calls, and the memory.
    static constexpr std::size_t most_for_a_hash = 16;
    static constexpr std::size_t most_runs = std::size_t{1} << 19;

    /// The newest first.
    [[nodiscard]] std::span<const Former> of(std::uint64_t hash) const {
        return std::prev(runs_.upper_bound(hash))->second;
    }
    [[nodiscard]] bool empty() const { return runs_.size() == 1 && runs_.begin()->second.empty(); }
    [[nodiscard]] bool is_too_large() const { return runs_.size() > most_runs; }

    /// Where a hash has too many, one is dropped and added to `dropped`: the oldest that has left
    /// the map, or else the oldest.
    void add(std::uint64_t first, std::uint64_t last, const Former& former,
             std::vector<Handle>& dropped) {
        const auto end = last + 1 != 0 ? split_at(last + 1) : runs_.end();
        for (auto run = split_at(first); run != end; ++run) {
            std::vector<Former>& owners = run->second;
            std::erase_if(owners, [&](const Former& old) {
                return old.server == former.server || old.server->written_off;
            });
            owners.insert(owners.begin(), former);
            if (owners.size() <= most_for_a_hash) continue;
            const auto has_left = [](const Former& old) {
                return old.server->forget_at != CacheTime::max();
            };
            const auto leaver = std::find_if(owners.rbegin(), owners.rend(), has_left);
            const auto victim = std::prev(leaver != owners.rend() ? leaver.base() : owners.end());
            dropped.push_back(victim->server);
            owners.erase(victim);
        }
        first_expiry_ = std::min(first_expiry_, former.until);
    }

    /// Drops the servers that have nothing left to read or to delete, and joins equal neighbours.
    void sweep(CacheTime now) {
        if (now < first_expiry_ && runs_.size() < 2 * swept_size_ && !is_too_large()) return;
        first_expiry_ = CacheTime::max();
        for (auto run = runs_.begin(); run != runs_.end();) {
            std::erase_if(run->second, [now](const Former& old) {
                return old.until <= now || old.server->written_off;
            });
            for (const Former& old : run->second)
                first_expiry_ = std::min(first_expiry_, old.until);
            const bool joins = run != runs_.begin() && absorb(std::prev(run)->second, run->second);
            run = joins ? runs_.erase(run) : std::next(run);
        }
        swept_size_ = runs_.size();
    }

private:
    using Runs = std::map<std::uint64_t, std::vector<Former>>;

    typename Runs::iterator split_at(std::uint64_t hash) {
        const auto next = runs_.upper_bound(hash);
        return runs_.try_emplace(next, hash, std::prev(next)->second);
    }

    static bool absorb(std::vector<Former>& into, const std::vector<Former>& next) {
        if (!std::ranges::equal(into, next, {}, &Former::server, &Former::server)) return false;
        for (std::size_t i = 0; i < into.size(); ++i)
            into[i].until = std::max(into[i].until, next[i].until);
        return true;
    }

    /// By their first hash.
    Runs runs_{{0, {}}};
    CacheTime first_expiry_ = CacheTime::max();
    std::size_t swept_size_ = 1;
};

}  // namespace shardring::detail
