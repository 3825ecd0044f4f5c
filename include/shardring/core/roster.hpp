#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <numeric>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardring/core/error.hpp"
#include "shardring/core/fingerprint.hpp"
#include "shardring/core/weight.hpp"

namespace shardring {

/// A node's place in `nodes()`.
using NodeIndex = std::uint32_t;
inline constexpr NodeIndex no_node = 0xffffffff;

enum class NodeOrder { by_id, as_given };

namespace detail {

[[noreturn]] inline void refuse_unknown_node(std::string_view id) {
    fail(ErrorCode::unknown_node, "node ", quote(id), " is not a member");
}

[[nodiscard]] inline Refusal known_node(std::string_view id) {
    return refusal(ErrorCode::duplicate_node, "node ", quote(id), " is already a member");
}

[[nodiscard]] inline Refusal refuse_node_count(std::size_t count) {
    return refusal(ErrorCode::limit_exceeded, count, " nodes are past the limit of ",
                   limits::nodes);
}

}  // namespace detail

/// All that placement knows of the nodes, whatever their type: ids, weights and zones.
class Roster {
public:
    struct Entry {
        std::string id;
        std::uint64_t weight;  ///< In millionths.
        std::string zone;
        std::vector<std::uint64_t> positions;  ///< Sorted.
        friend bool operator==(const Entry&, const Entry&) = default;
    };

    /// Places in `entries`, ordered by one field, and then as they come.
    [[nodiscard]] static std::vector<NodeIndex> sorted_by(std::span<const Entry> entries,
                                                          std::string Entry::*field) {
        std::vector<NodeIndex> indexes(entries.size());
        std::iota(indexes.begin(), indexes.end(), NodeIndex{0});
        const auto less = [&](NodeIndex a, NodeIndex b) {
            const int order = (entries[a].*field).compare(entries[b].*field);
            return order != 0 ? order < 0 : a < b;
        };
        // An edit leaves the list sorted, or sorted but for one node at its end.
        const auto rest = std::is_sorted_until(indexes.begin(), indexes.end(), less);
        if (indexes.end() - rest > 1) {
            std::sort(indexes.begin(), indexes.end(), less);
        } else if (rest != indexes.end()) {
            const NodeIndex last = *rest;
            const auto place = std::upper_bound(indexes.begin(), rest, last, less);
            std::copy_backward(place, rest, indexes.end());
            *place = last;
        }
        return indexes;
    }

    Roster() = default;
    // No move, as in `SharedArray`: a moved-from roster keeps its value.
    Roster(const Roster&) noexcept = default;
    Roster& operator=(const Roster&) noexcept = default;
    ~Roster() = default;

    /// The ids must be distinct, and `by_id` their places in the order of the ids.
    Roster(std::vector<Entry> entries, std::vector<NodeIndex> by_id)
        : tables_(std::make_shared<const Tables>(std::move(entries), std::move(by_id))),
          entries_(tables_->entries),
          by_id_(tables_->by_id),
          zone_of_(tables_->zone_of),
          zones_larger_than_(tables_->zones_larger_than),
          zone_count_(tables_->zone_count) {
        for (const Entry& entry : entries_) {
            total_weight_ += entry.weight;
            weighted_size_ += entry.weight != 0 ? 1U : 0U;
        }
    }

    [[nodiscard]] NodeIndex size() const noexcept {
        return static_cast<NodeIndex>(entries_.size());
    }
    [[nodiscard]] const Entry& operator[](NodeIndex node) const noexcept { return entries_[node]; }
    [[nodiscard]] const Entry* begin() const noexcept { return entries_.data(); }
    [[nodiscard]] const Entry* end() const noexcept { return begin() + entries_.size(); }
    [[nodiscard]] std::uint64_t total_weight() const noexcept { return total_weight_; }

    /// How many nodes have a weight above 0, and so may hold keys.
    [[nodiscard]] NodeIndex weighted_size() const noexcept { return weighted_size_; }

    /// Only those nodes, in the same order.
    [[nodiscard]] Roster weighted() const {
        if (weighted_size_ == size()) return *this;
        std::vector<Entry> kept;
        for (const Entry& entry : entries_) {
            if (entry.weight != 0) kept.push_back(entry);
        }
        std::vector<NodeIndex> by_id = sorted_by(kept, &Entry::id);
        return {std::move(kept), std::move(by_id)};
    }

    /// `no_node` when absent.
    [[nodiscard]] NodeIndex find(std::string_view id) const {
        const auto at = std::partition_point(
            by_id_.begin(), by_id_.end(), [&](NodeIndex node) { return entries_[node].id < id; });
        return at != by_id_.end() && entries_[*at].id == id ? *at : no_node;
    }

    [[nodiscard]] NodeIndex require(std::string_view id) const {
        const NodeIndex node = find(id);
        if (node == no_node) detail::refuse_unknown_node(id);
        return node;
    }

    /// For each node here, its index in `other`, or `no_node`.
    [[nodiscard]] std::vector<NodeIndex> indexes_in(const Roster& other) const {
        std::vector<NodeIndex> indexes(size(), no_node);
        auto theirs = other.by_id_.begin();
        for (const NodeIndex ours : by_id_) {
            const std::string& id = entries_[ours].id;
            while (theirs != other.by_id_.end() && other[*theirs].id < id) ++theirs;
            if (theirs != other.by_id_.end() && other[*theirs].id == id) indexes[ours] = *theirs++;
        }
        return indexes;
    }

    /// Zones are numbered from 0 in the order of their names.
    [[nodiscard]] std::uint32_t zone_of(NodeIndex node) const noexcept { return zone_of_[node]; }

    [[nodiscard]] std::uint32_t zone_count() const noexcept { return zone_count_; }

    /// How many zones have more than `count` nodes of a weight above 0.
    [[nodiscard]] std::uint32_t zones_larger_than(std::size_t count) const noexcept {
        return count < zones_larger_than_.size() ? zones_larger_than_[count] : 0;
    }

    [[nodiscard]] bool same_ids_and_zones(const Roster& other) const {
        return std::equal(
            begin(), end(), other.begin(), other.end(),
            [](const Entry& a, const Entry& b) { return a.id == b.id && a.zone == b.zone; });
    }

    void add_ids_and_zones(detail::Fingerprint& fingerprint) const {
        fingerprint.add(size());
        for (const Entry& entry : entries_) fingerprint.add(entry.id).add(entry.zone);
    }

    /// Leaves out the text of long ids and zones.
    [[nodiscard]] std::size_t memory_bytes() const noexcept {
        return entries_.size_bytes() + by_id_.size_bytes() + zone_of_.size_bytes() +
               zones_larger_than_.size_bytes();
    }

    friend bool operator==(const Roster& a, const Roster& b) {
        return a.begin() == b.begin() || std::equal(a.begin(), a.end(), b.begin(), b.end());
    }

private:
    struct Tables {
        Tables(std::vector<Entry> ordered, std::vector<NodeIndex> ordered_by_id)
            : entries(std::move(ordered)),
              by_id(std::move(ordered_by_id)),
              zone_of(entries.size()),
              zones_larger_than(entries.size()) {
            const std::vector<NodeIndex> by_zone = sorted_by(entries, &Entry::zone);
            std::uint32_t zone = 0;
            std::size_t met_in_zone = 0;
            for (std::size_t i = 0; i < entries.size(); ++i) {
                if (i > 0 && entries[by_zone[i]].zone != entries[by_zone[i - 1]].zone) {
                    ++zone;
                    met_in_zone = 0;
                }
                zone_of[by_zone[i]] = zone;
                zone_count = zone + 1;
                if (entries[by_zone[i]].weight != 0) ++zones_larger_than[met_in_zone++];
            }
        }

        std::vector<Entry> entries;
        std::vector<NodeIndex> by_id;
        std::vector<std::uint32_t> zone_of;
        std::vector<std::uint32_t> zones_larger_than;
        std::uint32_t zone_count = 0;
    };

    /// Shared by copies. Lookups read it through the spans, which saves them a load.
    std::shared_ptr<const Tables> tables_;
    std::span<const Entry> entries_;
    std::span<const NodeIndex> by_id_;
    std::span<const std::uint32_t> zone_of_;
    std::span<const std::uint32_t> zones_larger_than_;
    std::uint64_t total_weight_ = 0;
    NodeIndex weighted_size_ = 0;
    std::uint32_t zone_count_ = 0;
};

namespace detail {

[[nodiscard]] inline Refusal refuse_positions(const Roster& roster, std::string_view kind) {
    for (const Roster::Entry& entry : roster) {
        if (!entry.positions.empty())
            return refusal(ErrorCode::unsupported, "node ", quote(entry.id),
                           " has explicit positions, which a ring takes and ", kind, " does not");
    }
    return {};
}

/// Turns places in one roster into places in another; `no_node` where that lacks the node.
inline void renumber(std::span<NodeIndex> places, const Roster& from, const Roster& to) {
    if (from.begin() == to.begin()) return;
    const std::vector<NodeIndex> renamed = from.indexes_in(to);
    for (NodeIndex& place : places) place = place == no_node ? no_node : renamed[place];
}

}  // namespace detail
}  // namespace shardring
