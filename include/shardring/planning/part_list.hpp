#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <unordered_map>
#include <utility>
#include <vector>

#include "shardring/placement/parts/point_table.hpp"
#include "shardring/planning/map_part.hpp"

namespace shardring::detail {

/// The parts of a map that can change owner, and which of them a key is in: the arcs or chunks
/// first, and then the listed keys. The map must outlive it.
template <HasNodes D>
class PartList {
public:
    using Key = CommonKey<D, D>;
    using Node = typename D::node_type;
    static constexpr std::size_t nowhere = ~std::size_t{0};

    struct Part : MapPart<Key> {
        /// Null for a chunk that has none.
        const Node* owner;
        /// The zone that it is pinned to, if any.
        std::string_view zone{};
    };

    explicit PartList(const D& map) : base_(base_of(&map)) {
        refuse_computed();
        const auto add = [this](const auto& found, Holders<Node> owner, Holders<Node> /*same*/) {
            parts_.push_back({map_part<Key>(found), owner.empty() ? nullptr : owner[0]});
        };
        if (shardring::overlay(map, map, Copies{.unchanged_too = true}, add) != Overlay::exact)
            refuse_call(base_kind(map), "plan_balance");
        std::vector<Point<std::uint64_t>> ends;
        for (std::size_t i = 0; i < parts_.size(); ++i) {
            if (parts_[i].kind == PartKind::hashes) ends.push_back({parts_[i].last, 0});
            if (parts_[i].kind == PartKind::entry)
                listed_.emplace(hash_key(Xxh3{}, *parts_[i].key), i);
            if constexpr (has_chunks) {
                if (parts_[i].kind == PartKind::keys)
                    parts_[i].zone = ranges_of(*base_)->chunk_zone(i);
            }
        }
        if (ends.empty()) return;
        // The index is quick for hashes that fill 64 bits.
        shift_ = std::countl_zero(ends.back().position);
        for (Point<std::uint64_t>& end : ends) end.position <<= shift_;
        arc_ends_ = PointTable<std::uint64_t>(ends);
        wraps_ = kind_name(*base_) == "ring" && ends.size() > 1 &&
                 parts_[0].owner == parts_[ends.size() - 1].owner;
    }

    [[nodiscard]] std::size_t size() const { return parts_.size(); }
    [[nodiscard]] const Part& operator[](std::size_t part) const { return parts_[part]; }
    [[nodiscard]] std::size_t arcs() const { return arc_ends_.size(); }

    /// The part that this one moves with. A ring's last arc wraps around to the point of its first.
    [[nodiscard]] std::size_t leader_of(std::size_t part) const {
        return wraps_ && part + 1 == arcs() ? 0 : part;
    }

    /// A directory's node that takes only the keys that are listed for it.
    [[nodiscard]] bool is_dedicated([[maybe_unused]] const Node& node) const {
        if constexpr (requires { base_->contains(node); })
            return base_ != nullptr && !base_->contains(node);
        return false;
    }

    template <class T>
    [[nodiscard]] std::size_t part_of(const T& key) const {
        if constexpr (is_any<D> && !std::same_as<T, Key>) {
            return part_of(Key(exact_key<typename D::key_type>(key)));
        } else {
            const auto entry =
                listed_.empty() ? listed_.end() : listed_.find(hash_key(Xxh3{}, key));
            return entry != listed_.end() ? entry->second : in_base(key);
        }
    }

private:
    using Base = std::remove_cvref_t<decltype(*base_of(std::declval<const D*>()))>;
    static constexpr bool has_chunks = Possible<decltype(ranges_of(std::declval<const Base&>()))>;

    void refuse_computed() const {
        const std::string_view kind = base_ != nullptr ? kind_name(*base_) : "directory";
        if (kind == "ring" || kind == "partition_table" || kind == "range_map" ||
            kind == "directory")
            return;
        fail(ErrorCode::unsupported, "a map of kind ", quote(kind),
             " computes its owners, and has no parts to hand over; use ",
             kind == "partitions" || kind == "maglev" ? "a PartitionTable (partition_table)"
                                                      : "a Ring (ring)");
    }

    template <class T>
    [[nodiscard]] std::size_t in_base([[maybe_unused]] const T& key) const {
        if constexpr (is_any<Base> || HasArcs<Base>) {
            if (arcs() > 0) return arc_ends_.point_of(hash_in(*base_, key) << shift_);
        }
        if constexpr (has_chunks) {
            if (base_ != nullptr) return ranges_of(*base_)->chunk_of(key);
        }
        return nowhere;
    }

    const Base* base_;
    std::vector<Part> parts_;
    PointTable<std::uint64_t> arc_ends_;
    int shift_ = 0;
    bool wraps_ = false;
    /// By the hash of the key.
    std::unordered_map<std::uint64_t, std::size_t> listed_;
};

}  // namespace shardring::detail
