#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "shardring/compat/parts/envoy_hosts.hpp"
#include "shardring/placement/parts/maglev_turns.hpp"
#include "shardring/placement/parts/slot_table.hpp"

namespace shardring::compat {

/// Envoy's Maglev since mid-2023, when it began to sort its hosts. A hash picks its slot by
/// remainder, so there are no arcs: compare two of them with keys. envoy_ring_hash.hpp describes
/// `EnvoyHost` and `EnvoyLocality`.
class EnvoyMaglev : public HashLookup<EnvoyMaglev, std::string, EnvoyHasher> {
public:
    explicit EnvoyMaglev(const std::vector<EnvoyLocality>& localities,
                         std::size_t table_size = default_table_size)
        : HashLookup({}), slots_(std::array{no_node}) {
        const std::uint32_t size = detail::checked_prime(table_size, 5000011);
        detail::EnvoyBuilder builder;
        slots_ = SlotTable<std::uint64_t>(fill(detail::envoy_shares(localities, builder), size));
        set_membership(builder.membership());
    }

    /// Without localities. A template, so that a braced list always means localities.
    template <std::same_as<EnvoyHost> Host>
    explicit EnvoyMaglev(const std::vector<Host>& hosts,
                         std::size_t table_size = default_table_size)
        : EnvoyMaglev(std::vector{EnvoyLocality{hosts}}, table_size) {}

    [[nodiscard]] NodeIndex owner_index(std::uint64_t hash) const noexcept {
        return slots_.arc_owner(static_cast<std::size_t>(hash % slots_.size()));
    }

    [[nodiscard]] std::uint64_t fingerprint() const {
        detail::Fingerprint result = start_fingerprint("envoy_maglev");
        slots_.add_to(result);
        return result.value();
    }

    friend bool operator==(const EnvoyMaglev& a, const EnvoyMaglev& b) {
        return a.slots_ == b.slots_ && a.same_hasher_and_nodes(b);
    }

private:
    static constexpr std::size_t default_table_size = 65537;

    static std::vector<NodeIndex> fill(std::vector<detail::EnvoyShare> shares, std::uint32_t size) {
        using detail::Binary64;
        std::sort(shares.begin(), shares.end(),
                  [](const auto& a, const auto& b) { return a.label < b.label; });
        Binary64 heaviest;
        std::vector<detail::MaglevTurns> turns;
        // Each host's next round. Envoy asks every host in every round, to the same effect.
        std::set<std::pair<std::uint64_t, std::size_t>> waiting;
        for (const detail::EnvoyShare& share : shares) {
            heaviest = std::max(heaviest, share.weight);
            waiting.emplace(1, turns.size());
            turns.emplace_back(Xxh64{0}(share.label), Xxh64{1}(share.label), size);
        }
        std::vector<Binary64> due(shares.size());
        std::vector<NodeIndex> table(size, no_node);
        for (std::uint32_t filled = 0; filled < size && !waiting.empty(); ++filled) {
            const auto [round, host] = *waiting.begin();
            waiting.erase(waiting.begin());
            turns[host].take(table, shares[host].node);
            due[host] = due[host] + heaviest;
            // The table is full within `size` rounds, so a later round need not be exact.
            const Binary64 estimate = std::min(due[host] / shares[host].weight, Binary64(size + 2));
            std::uint64_t next = std::max(round + 2, estimate.floor()) - 1;
            while (next <= size && Binary64(next) * shares[host].weight < due[host]) ++next;
            waiting.emplace(next, host);
        }
        return table;
    }

    SlotTable<std::uint64_t> slots_;
};

/// The host of retry number `attempt` (0 is the first try), or nullptr.
[[nodiscard]] inline const std::string* envoy_retry(const EnvoyMaglev& maglev,
                                                    HashAsWideAs<std::uint64_t> hash,
                                                    std::uint32_t attempt) {
    return maglev.try_locate_hash(hash ^ (0 - std::uint64_t{attempt}));
}

}  // namespace shardring::compat
