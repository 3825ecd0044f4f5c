#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <set>
#include <shardring/placement/ring.hpp>

#include "samples.hpp"

namespace test {

/// The ring as docs/mapping.md words it, with no index and no incremental change.
template <class Hasher>
class NaiveRing {
public:
    using Hash = shardring::HashOf<Hasher>;

    NaiveRing(std::size_t vnodes, Hasher hasher) : vnodes_(vnodes), hasher_(hasher) {}

    /// Weights are in quarters, which keeps the rounding in integers.
    void set(const std::string& id, std::size_t quarters) {
        std::vector<Hash> positions(std::max<std::size_t>(1, (vnodes_ * quarters + 2) / 4));
        for (std::size_t i = 0; i < positions.size(); ++i)
            positions[i] = hasher_(concat(id, "#", i));
        set_at(id, positions);
    }

    void set_at(const std::string& id, const std::vector<Hash>& positions) {
        remove(id);
        for (const Hash position : positions) points_.emplace(position, id);
    }

    void remove(const std::string& id) {
        std::erase_if(points_, [&id](const auto& point) { return point.second == id; });
    }

    /// Whether `ring` has these points, and this owner at and beside each, and at both ends.
    [[nodiscard]] bool agrees_with(const shardring::Ring<std::string, Hasher>& ring) const {
        const auto same_owner = [&](Hash hash) {
            const std::string* found = ring.try_locate_hash(hash);
            if (points_.empty() || found == nullptr) return points_.empty() && found == nullptr;
            const auto point = points_.lower_bound({hash, ""});
            return *found == (point == points_.end() ? points_.begin() : point)->second;
        };
        bool same = ring.positions().size() == points_.size() && same_owner(0) &&
                    same_owner(std::numeric_limits<Hash>::max());
        auto position = ring.positions().begin();
        for (const auto& point : points_) {
            same = same && *position++ == point.first && same_owner(point.first - 1) &&
                   same_owner(point.first) && same_owner(point.first + 1) &&
                   same_owner(static_cast<Hash>(shardring::detail::mix(point.first)));
        }
        return same;
    }

private:
    std::size_t vnodes_;
    Hasher hasher_;
    std::multiset<std::pair<Hash, std::string>> points_;
};

/// One random join, leave or change of weight in both rings. Returns the node that changed.
template <class Hasher, class Draws>
std::string change_both(shardring::Ring<std::string, Hasher>& ring, NaiveRing<Hasher>& model,
                        Draws& draws) {
    using Hash = shardring::HashOf<Hasher>;
    std::string id = concat("n", draws.below(14));
    const std::size_t quarters = 1 + draws.below(12);
    const double weight = static_cast<double>(quarters) / 4;
    if (!ring.contains(id) && draws.below(4) == 0) {
        std::vector<Hash> positions(1 + draws.below(20));
        const auto centre = static_cast<Hash>(draws.below(3) == 0 ? 0 : draws.next());
        const std::size_t shift = draws.below(8 * sizeof(Hash) - 6);
        for (Hash& position : positions)
            position = centre + static_cast<Hash>((std::uint64_t{draws.below(9)} - 4) << shift);
        ring.add_at(id, positions);
        model.set_at(id, positions);
    } else if (!ring.contains(id)) {
        ring.add(id, {.weight = weight});
        model.set(id, quarters);
    } else if (draws.below(2) == 0 || !ring.roster()[ring.index_of(id)].positions.empty()) {
        ring.remove(id);
        model.remove(id);
    } else {
        ring.set_weight(id, weight);
        model.set(id, quarters);
    }
    return id;
}

}  // namespace test
