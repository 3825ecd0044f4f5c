#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "shardring/core/hasher.hpp"
#include "shardring/core/node_numbers.hpp"
#include "shardring/core/xxhash.hpp"
#include "shardring/util/bits.hpp"

// How `BoundedLoads` hands keys and weight to the nodes that have joined.
namespace shardring::detail {

/// Fractions are counted in parts of this, so that only integers decide an owner.
inline constexpr std::uint64_t whole_share = std::uint64_t{1} << 32;

[[nodiscard]] constexpr std::uint64_t share_between(std::uint64_t part, std::uint64_t all) {
    if (part >= all) return whole_share;
    for (; all >= whole_share; all >>= 1) part >>= 1;
    return (part << 32) / all;
}

[[nodiscard]] constexpr std::uint64_t apply_share(std::uint64_t amount, std::uint64_t share) {
    const Wide product = multiply(amount, share);
    return (product.high << 32) | (product.low >> 32);
}

/// The warm-up of one membership. It never changes. Nodes are places in `nodes()`.
template <HasNodes D>
class WarmUp {
    /// Beyond this many joins, those within `1 / crowd` of the warm-up count as one.
    static constexpr std::size_t crowd = 32;
    /// Joins are remembered for two warm-ups.
    static constexpr std::size_t most_joins = 3 * crowd + 1;

public:
    using Time = std::chrono::steady_clock::time_point;

    /// Each node's weight in the cap at one moment: the part of the keys that it then serves.
    class Weights {
    public:
        template <std::predicate<NodeIndex> Usable>
        Weights(const WarmUp& warm_up, Time now, const Usable& usable) : warm_up_(&warm_up) {
            for (std::size_t i = 0; i < warm_up.joins_.size(); ++i) {
                const Join& join = warm_up.joins_[i];
                waiting_[i] = whole_share - warm_up.progress(join, now);
                // Keys do not wait on a node that is gone or down.
                std::uint64_t held = join.all_held;
                for (NodeIndex node = 0; waiting_[i] != 0 && node < join.held.size(); ++node) {
                    if (!usable(node)) held -= join.held[node];
                }
                taken_[i] = whole_share - apply_share(waiting_[i], std::min(held, whole_share));
            }
        }

        [[nodiscard]] std::uint64_t operator()(NodeIndex node) const {
            const Entry& entry = warm_up_->entries_[node];
            if (entry.weight == 0) return 0;
            const auto& joins = warm_up_->joins_;
            const std::size_t own = warm_up_->place_of(entry.join);
            std::uint64_t weight =
                own < joins.size() ? apply_share(entry.weight, taken_[own]) : entry.weight;
            for (std::size_t i = 0; i < joins.size(); ++i)
                weight +=
                    apply_share(apply_share(joins[i].weight, waiting_[i]), joins[i].held[node]);
            return std::max<std::uint64_t>(weight, 1);
        }

    private:
        const WarmUp* warm_up_;
        std::array<std::uint64_t, most_joins> waiting_;
        std::array<std::uint64_t, most_joins> taken_;
    };

    /// The first members, which are warm.
    WarmUp(const D& map, const std::vector<std::uint64_t>& weights, std::chrono::nanoseconds length)
        : length_(length) {
        for (const auto& node : map.nodes())
            entries_.push_back({shardring::node_id(node), weights[entries_.size()], 0});
    }

    /// What follows `earlier` when `map` takes over from `earlier_map`.
    WarmUp(const WarmUp& earlier, const D& earlier_map, const D& map,
           const std::vector<std::uint64_t>& weights, Time now)
        : WarmUp(map, weights, earlier.length_) {
        std::map<std::string, std::uint64_t> known;
        for (const Entry& entry : earlier.entries_) known.emplace(entry.id, entry.join);
        const auto is_new = [&](const Entry& entry) { return !known.contains(entry.id); };
        if (std::all_of(entries_.begin(), entries_.end(), is_new)) return;

        last_join_ = earlier.last_join_;
        if (earlier.is_warming(now)) {
            now = std::max(now, earlier.joins_.back().before->ended);
            // A join that is over still tells where keys were when a later one began.
            for (const Join& join : earlier.joins_) {
                if (now - join.before->ended < 2 * length_) joins_.push_back({join.before});
            }
        }
        const auto first_new = std::find_if(entries_.begin(), entries_.end(), is_new);
        if (first_new != entries_.end() && !is_crowded(now)) {
            joins_.push_back({earlier.remember(earlier_map, now, Xxh3{}(first_new->id))});
            ++last_join_;
        }
        std::map<std::string, NodeIndex> places;
        for (NodeIndex node = 0; node < entries_.size(); ++node) {
            Entry& entry = entries_[node];
            entry.join = is_new(entry) ? last_join_ : known[entry.id];
            places.emplace(entry.id, node);
            if (const std::size_t own = place_of(entry.join); own < joins_.size())
                joins_[own].weight += entry.weight;
        }
        for (Join& join : joins_) match(join, places);
    }

    [[nodiscard]] bool has_joins() const noexcept { return !joins_.empty(); }

    [[nodiscard]] bool is_warming(Time now) const {
        return has_joins() && now - joins_.back().before->ended < length_;
    }

    /// The node that serves a key of `owner`: an earlier owner, until the key's turn has come.
    template <class Key, std::predicate<NodeIndex> Usable>
    [[nodiscard]] NodeIndex holder(const D& map, const Key& key, NodeIndex owner, Time now,
                                   const Usable& usable) const {
        NodeIndex found = owner;
        std::size_t place = place_of(entries_[owner].join);
        if (place >= joins_.size()) return owner;
        const std::uint64_t hash = mix(hash_of(map, key));
        while (place < joins_.size()) {
            const Join& join = joins_[place];
            const Past& before = *join.before;
            if (mix(hash + before.salt) >> 32 < progress(join, now)) break;
            const NodeIndex earlier = before.number(before.map.try_locate(key));
            if (earlier == no_node) break;
            const NodeIndex member = join.members[earlier];
            if (member != no_node && usable(member)) found = member;
            // That node may have been warming too. A key that it had not yet taken skips it.
            now = before.ended;
            place = place_of(before.entries[earlier].join);
        }
        return found;
    }

private:
    struct Entry {
        std::string id;
        std::uint64_t weight;
        /// The number of the join that brought it, from 1; 0 for the first members.
        std::uint64_t join;
    };

    /// The membership that a join ended.
    struct Past {
        D map;
        std::vector<Entry> entries;
        Time ended;
        std::uint64_t salt;
        NodeNumbers<typename D::node_type> number{};
        /// The share of the keys that each node served at the end.
        std::vector<std::uint64_t> shares{};
    };

    struct Join {
        std::shared_ptr<const Past> before;
        /// Of the nodes that it brought and that are still members.
        std::uint64_t weight = 0;
        /// Today's place of each node of `before`; `no_node` if it has left since.
        std::vector<NodeIndex> members{};
        /// The shares of `before`, by today's places.
        std::vector<std::uint64_t> held{};
        std::uint64_t all_held = 0;
    };

    /// By the map's own hasher if it has one, so that keys with one hash tag change over together.
    template <class Key>
    static std::uint64_t hash_of([[maybe_unused]] const D& map, [[maybe_unused]] const Key& key) {
        if constexpr (requires { shardring::hash_key(map.hasher(), key); }) {
            return shardring::hash_key(map.hasher(), key);
        } else if constexpr (is_key<Key>()) {
            return shardring::hash_key(Xxh3{}, key);
        } else {
            fail(ErrorCode::unsupported, "warm_up must hash the key; give its type a shard_key");
        }
    }

    /// Past the end of `joins_` for a join that is forgotten.
    [[nodiscard]] std::size_t place_of(std::uint64_t join) const {
        const std::uint64_t age = last_join_ - join;
        return age < joins_.size() ? joins_.size() - 1 - static_cast<std::size_t>(age)
                                   : joins_.size();
    }

    [[nodiscard]] std::uint64_t progress(const Join& join, Time now) const {
        const std::chrono::nanoseconds passed = now - join.before->ended;
        if (passed.count() <= 0) return 0;
        return share_between(static_cast<std::uint64_t>(passed.count()),
                             static_cast<std::uint64_t>(length_.count()));
    }

    [[nodiscard]] bool is_crowded(Time now) const {
        return joins_.size() == most_joins ||
               (joins_.size() >= crowd && progress(joins_.back(), now) < whole_share / crowd);
    }

    [[nodiscard]] std::shared_ptr<const Past> remember(const D& map, Time now,
                                                       std::uint64_t salt) const {
        const std::shared_ptr<Past> past(new Past{map, entries_, now, salt});
        past->number.add(past->map);
        const Weights weights(*this, now, [](NodeIndex) { return true; });
        std::uint64_t total = 0;
        for (NodeIndex node = 0; node < entries_.size(); ++node)
            total += past->shares.emplace_back(weights(node));
        for (std::uint64_t& share : past->shares)
            share = share != 0 ? share_between(share, total) : 0;
        return past;
    }

    void match(Join& join, const std::map<std::string, NodeIndex>& places) const {
        const Past& before = *join.before;
        join.members.assign(before.entries.size(), no_node);
        join.held.assign(entries_.size(), 0);
        for (std::size_t i = 0; i < before.entries.size(); ++i) {
            const auto found = places.find(before.entries[i].id);
            if (found == places.end()) continue;
            const Entry& entry = entries_[found->second];
            // A node that left and returned has lost its keys.
            if (entry.join != before.entries[i].join || entry.weight == 0) continue;
            join.members[i] = found->second;
            join.held[found->second] = before.shares[i];
            join.all_held += before.shares[i];
        }
    }

    std::chrono::nanoseconds length_;
    std::vector<Entry> entries_;
    /// The oldest first. Their numbers run up to `last_join_` with no gap.
    std::vector<Join> joins_;
    std::uint64_t last_join_ = 0;
};

}  // namespace shardring::detail
