#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <shardring/placement/ring.hpp>
#include <string>
#include <vector>

// What people write in place of this library. Each gives the node of a hash, as the ring does.
namespace bench {

using StringRing = shardring::Ring<std::string>;

struct MapRing {
    explicit MapRing(std::vector<std::string> names) : nodes(std::move(names)) {
        for (std::uint32_t node = 0; node < nodes.size(); ++node) {
            std::string label = nodes[node] + "#";
            for (int i = 0; i < 160; ++i) {
                label.resize(nodes[node].size() + 1);
                points.emplace(shardring::Xxh3{}(label += std::to_string(i)), node);
            }
        }
    }

    [[nodiscard]] const std::string& locate_hash(std::uint64_t hash) const {
        const auto point = points.lower_bound(hash);
        return nodes[(point == points.end() ? points.begin() : point)->second];
    }

    std::vector<std::string> nodes;
    std::map<std::uint64_t, std::uint32_t> points;
};

/// Over the very positions of the ring.
struct LowerBoundRing {
    [[nodiscard]] const std::string& locate_hash(std::uint64_t hash) const {
        const auto positions = ring.positions();
        const auto point = static_cast<std::size_t>(
            std::lower_bound(positions.begin(), positions.end(), hash) - positions.begin());
        return ring.nodes()[ring.arcs().owners()[point == positions.size() ? 0 : point]];
    }

    StringRing ring;
};

struct PlainModulo {
    [[nodiscard]] const std::string& locate_hash(std::uint64_t hash) const {
        return nodes[hash % nodes.size()];
    }

    std::vector<std::string> nodes;
};

struct MultiplyShift {
    [[nodiscard]] const std::string& locate_hash(std::uint64_t hash) const {
        return nodes[((hash >> 32) * nodes.size()) >> 32];
    }

    std::vector<std::string> nodes;
};

/// The floor: one random load from a table as large as the ring's cells.
struct OneLoad {
    explicit OneLoad(const StringRing& of)
        : ring(of), table((of.arcs().memory_bytes() - 12 * of.positions().size()) / 36 * 16, 1) {}

    [[nodiscard]] const std::string& locate_hash(std::uint64_t hash) const {
        return ring.nodes()[table[((hash >> 32) * table.size()) >> 32]];
    }

    StringRing ring;
    std::vector<std::uint16_t> table;
};

}  // namespace bench
