#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "shardring/core/distributor.hpp"
#include "shardring/core/editable.hpp"
#include "shardring/placement/range/chunk_list.hpp"
#include "shardring/placement/range/hashed.hpp"
#include "shardring/placement/range/zone_list.hpp"

namespace shardring {

template <RangeKey Key, ShardNode Node>
struct Chunk {
    KeyRange<Key> range;
    /// Nothing for retired keys.
    std::optional<Node> owner;
};

namespace detail {

/// `fields(bound, add)` calls `add(side, bytes)` for each field of a bound.
template <class Map, class Fields>
[[nodiscard]] std::uint64_t range_fingerprint(const Map& map, Fields fields) {
    Fingerprint result;
    const auto add = [&result](int side, std::string_view bytes) {
        result.add(word_of(side));
        if (side == 0) result.add(bytes);
    };
    map.roster().add_ids_and_zones(result.add(Map::kind));
    for (std::size_t chunk = 0; chunk < map.chunk_count(); ++chunk) {
        fields(map.chunk_range(chunk).start, add);
        result.add(map.chunk_owner(chunk));
    }
    for (const auto& pinned : map.zone_ranges()) {
        fields(pinned.range.start, add);
        fields(pinned.range.end, add);
        result.add(pinned.zone);
    }
    return result.value();
}

}  // namespace detail

/// Ordered keys in chunks, each on one node. A node may hold no chunk; one that holds any cannot
/// be removed. `nodes()` is ordered by id.
///
/// These members work as ring.hpp describes them:
/// - Questions: `nodes`, `members`, `member_at`, `size`, `empty`, `find`, `contains`, `index_of`,
///   `weight`, `zone`.
/// - Changes: `add`, `remove`, `set_weight`, `replace`, `set_members`, `check_members`, `clear`.
///
/// A chunk is the keys from one bound up to the next, and chunks are numbered from 0 in key order.
/// Adding a node gives it no chunk. Copying the map, `split` and `merge` take time linear in the
/// chunks.
template <RangeKey Key, ShardNode Node>
class RangeMap : public Membership<Node>,
                 public Editable<RangeMap<Key, Node>, Node, NodeOrder::by_id> {
public:
    using key_type = Key;
    static constexpr std::string_view kind = "range_map";

    struct Start {
        Bound<Key> bound;
        Member<Node> owner;
    };

    /// One chunk without an owner.
    RangeMap() = default;

    /// `first` owns from the lowest key to the first start. A node's first mention gives its
    /// options.
    explicit RangeMap(const Member<Node>& first, const std::vector<Start>& starts = {}) {
        std::map<std::string, const Member<Node>*> named{{shardring::node_id(first.node), &first}};
        for (const Start& start : starts)
            named.emplace(shardring::node_id(start.owner.node), &start.owner);
        std::vector<Member<Node>> members;
        for (const auto& entry : named) members.push_back(*entry.second);
        this->commit(members);
        chunks_.set_owner(0, this->index_of(first.node));
        for (const Start& start : starts)
            chunks_.push_back(start.bound, this->index_of(start.owner.node));
    }

    /// Chunks cut at rising `splits`. Chunk i goes to `members[owners[i]]`, or has no owner for
    /// `no_node`; without `owners`, the chunks go to the members in turn.
    template <MemberRange<Node> Range = std::vector<Member<Node>>>
    [[nodiscard]] static RangeMap presplit(const Range& members,
                                           const std::vector<Bound<Key>>& splits,
                                           std::span<const NodeIndex> owners = {}) {
        const auto list = detail::collect_members<Node>(members);
        if (owners.empty() && list.empty())
            detail::fail(ErrorCode::no_nodes, "there is no node to give chunks to");
        if (!owners.empty() && owners.size() != splits.size() + 1) {
            detail::fail(ErrorCode::bad_argument, splits.size() + 1, " chunks cannot have ",
                         owners.size(), " owners");
        }
        RangeMap map;
        map.commit(list);
        std::vector<NodeIndex> sorted_index;
        for (const Member<Node>& member : list) {
            if (!owners.empty() || member.options.weight != 0)
                sorted_index.push_back(map.index_of(member.node));
        }
        const auto owner = [&](std::size_t chunk) {
            const std::size_t given = owners.empty() ? chunk % sorted_index.size() : owners[chunk];
            if (given != no_node && given >= list.size())
                detail::fail(ErrorCode::unknown_node, "a chunk names node ", given, " of ",
                             list.size());
            return given == no_node ? no_node : sorted_index[given];
        };
        map.chunks_.reserve(splits.size() + 1);
        map.chunks_.set_owner(0, owner(0));
        for (std::size_t i = 0; i < splits.size(); ++i)
            map.chunks_.push_back(splits[i], owner(i + 1));
        return map;
    }

    RangeMap(const RangeMap&) = default;
    RangeMap(RangeMap&&) noexcept = default;
    RangeMap& operator=(RangeMap&&) noexcept = default;
    RangeMap& operator=(const RangeMap& other) {
        *this = RangeMap(other);  // all or nothing
        return *this;
    }
    ~RangeMap() = default;

    /// The node that owns `key`; an error when its chunk has none.
    template <ComparesWith<Key> T = Key>
    [[nodiscard]] const Node& locate(const T& key) const SHARDRING_LIFETIMEBOUND {
        const Node* node = try_locate(key);
        if (node == nullptr)
            detail::fail_unowned(this->empty(), "key", key,
                                 ": its range is retired or was never assigned");
        return *node;
    }

    template <ComparesWith<Key> T = Key>
    [[nodiscard]] const Node* try_locate(const T& key) const SHARDRING_LIFETIMEBOUND {
        return this->node_at(chunks_.owner(chunk_of(key)));
    }

    /// The owners of `[start, end)`, each once, in key order.
    [[nodiscard]] std::vector<Node> nodes_between(const Bound<Key>& start,
                                                  const Bound<Key>& end) const {
        if (end < start)
            detail::fail(ErrorCode::bad_range, KeyRange<Key>{start, end}.to_string(),
                         " ends before it starts");
        std::vector<Node> owners;
        std::vector<bool> seen(this->size());
        const std::size_t stop = start == end ? 0 : chunks_.chunks_before(end);
        for (std::size_t chunk = chunks_.chunk_of(start);
             chunk < stop && owners.size() < seen.size(); ++chunk) {
            const NodeIndex owner = chunks_.owner(chunk);
            if (owner == no_node || seen[owner]) continue;
            seen[owner] = true;
            owners.push_back(this->nodes()[owner]);
        }
        return owners;
    }

    [[nodiscard]] std::size_t chunk_count() const noexcept { return chunks_.size(); }

    template <ComparesWith<Key> T = Key>
    [[nodiscard]] std::size_t chunk_of(const T& key) const {
        return chunks_.chunk_of_key(key);
    }
    [[nodiscard]] std::size_t chunk_at(const Bound<Key>& bound) const {
        return chunks_.chunk_of(bound);
    }

    [[nodiscard]] KeyRange<Key> chunk_range(std::size_t chunk) const {
        return {chunks_.start(checked(chunk)), chunks_.start(chunk + 1)};
    }
    /// A place in `nodes()`, or `no_node`.
    [[nodiscard]] NodeIndex chunk_owner(std::size_t chunk) const {
        return chunks_.owner(checked(chunk));
    }

    [[nodiscard]] std::vector<Chunk<Key, Node>> chunks() const {
        std::vector<Chunk<Key, Node>> list;
        for (std::size_t chunk = 0; chunk < chunk_count(); ++chunk) {
            const Node* owner = this->node_at(chunks_.owner(chunk));
            list.push_back({chunk_range(chunk),
                            owner != nullptr ? std::optional<Node>(*owner) : std::nullopt});
        }
        return list;
    }

    /// Starts a chunk at `bound`, if none starts there. No key moves.
    void split(const Bound<Key>& bound) { chunks_.split(bound); }

    /// Many splits, in any order, for the price of one.
    void split_all(std::vector<Bound<Key>> bounds) {
        std::sort(bounds.begin(), bounds.end());
        chunks_ = chunks_.with_splits(bounds);
    }

    /// Joins the two chunks that meet at `bound`. They must share their owner and zone range.
    void merge(const Bound<Key>& bound) {
        const std::size_t chunk = chunks_.chunk_of(bound);
        if (chunk == 0 || chunks_.start(chunk) != bound)
            detail::fail(ErrorCode::bad_range, "no two chunks meet at ", bound.to_string());
        if (!can_join_previous(chunk)) {
            detail::fail(ErrorCode::bad_range, "the chunks that meet at ", bound.to_string(),
                         " differ in owner or zone; a merge moves nothing");
        }
        chunks_.join_to_previous(chunk);
    }

    /// Gives the chunk that holds `bound` to a node, which joins if it is new.
    template <NodeName<Node> Name>
    void assign(const Bound<Key>& bound, const Name& name) {
        const std::size_t chunk = chunks_.chunk_of(bound);
        chunks_.set_owner(chunk, admit(name));
    }

    /// Gives exactly `range` to a node, which joins if it is new. It splits chunks where it must.
    template <NodeName<Node> Name>
    void assign_range(const KeyRange<Key>& range, const Name& name) {
        atomically([&](RangeMap& next) { next.set_owner(range, next.admit(name)); });
    }

    /// Gives the keys from `bound` to the end of its chunk to a node, which joins if it is new. In
    /// a time series, call it before any key of the next period arrives.
    template <NodeName<Node> Name>
    void open(const Bound<Key>& bound, const Name& name) {
        assign_range({bound, chunks_.start(chunks_.chunk_of(bound) + 1)}, name);
    }

    /// Leaves `range` without an owner, so that `locate` refuses its keys.
    void retire(const KeyRange<Key>& range) {
        atomically([&](RangeMap& next) {
            next.set_owner(range, no_node);
            next.join_retired_chunks();
        });
    }

    void retire_before(const Bound<Key>& bound) { retire({lowest, bound}); }

    /// Says that `range` belongs on the nodes whose zone is `zone`, and splits at its ends.
    /// No key moves: the balancer plans that.
    void pin(const KeyRange<Key>& range, std::string zone) {
        if (zone.empty())
            detail::fail(ErrorCode::bad_zone, range.to_string(),
                         " is pinned to a zone without a name");
        const auto is_cut = [this](const Bound<Key>& bound) {
            return bound.is_highest() || chunks_.start(chunks_.chunk_of(bound)) == bound;
        };
        // Without a cut to make, as in loading, there is nothing to undo and so no need for a copy.
        if (range.start < range.end && is_cut(range.start) && is_cut(range.end))
            return zones_.add({range, std::move(zone)}, this->roster());
        atomically([&](RangeMap& next) {
            next.cut_out(range);
            next.zones_.add({range, std::move(zone)}, this->roster());
        });
    }

    void unpin(const KeyRange<Key>& range) { zones_.remove(range); }

    [[nodiscard]] std::span<const ZoneRange<Key>> zone_ranges() const noexcept {
        return zones_.ranges();
    }

    /// Empty for a chunk that may live anywhere.
    [[nodiscard]] std::string_view chunk_zone(std::size_t chunk) const {
        const ZoneRange<Key>* pinned = zones_.at(chunks_.start(checked(chunk)));
        return pinned != nullptr ? std::string_view(pinned->zone) : std::string_view();
    }

    /// The same map for a key with one more field at its end. No key moves.
    template <RangeKey Field>
    [[nodiscard]] auto refine() const {
        using Refined = decltype(refined_key<Field>(detail::FieldIndexes<Key>{}));
        const auto widen = [](const Bound<Key>& bound) {
            return Bound<Refined>::from_fields(
                std::tuple_cat(bound.fields(), std::tuple<FieldBound<Field>>()));
        };
        std::vector<Bound<Refined>> splits;
        std::vector<NodeIndex> owners{chunks_.owner(0)};
        for (std::size_t chunk = 1; chunk < chunk_count(); ++chunk) {
            splits.push_back(widen(chunks_.start(chunk)));
            owners.push_back(chunks_.owner(chunk));
        }
        auto map = RangeMap<Refined, Node>::presplit(this->members(), splits, owners);
        for (const ZoneRange<Key>& pinned : zone_ranges())
            map.pin({widen(pinned.range.start), widen(pinned.range.end)}, pinned.zone);
        return map;
    }

    /// Of ids, zones, chunks and zone ranges.
    [[nodiscard]] std::uint64_t fingerprint() const
        requires ShardKey<Key>
    {
        return detail::range_fingerprint(*this, [&](const Bound<Key>& bound, auto add) {
            if constexpr (requires { key_shape.for_each_field(bound, add); }) {
                key_shape.for_each_field(bound, add);
            } else {
                detail::for_each_field<Key>([&](auto i) {
                    const auto& part = std::get<i>(bound.fields());
                    add(part.side(),
                        part.value() != nullptr ? shardring::key_bytes(*part.value()) : "");
                });
            }
        });
    }

    [[nodiscard]] std::size_t memory_bytes() const noexcept {
        return sizeof(*this) + this->membership_bytes() + chunks_.memory_bytes() +
               zone_ranges().size_bytes();
    }

    /// The cuts count too: a split moves nothing, but makes a different map.
    friend bool operator==(const RangeMap& a, const RangeMap& b) {
        return a.roster().same_ids_and_zones(b.roster()) && a.chunks_ == b.chunks_ &&
               a.zones_ == b.zones_;
    }

    [[no_unique_address]] KeyShape<Key> key_shape;

private:
    friend Editable<RangeMap, Node, NodeOrder::by_id>;

    template <class Field, std::size_t... I>
    static auto refined_key(std::index_sequence<I...>)
        -> std::tuple<detail::FieldType<I, Key>..., Field>;

    [[nodiscard]] detail::Refusal refuse(const Roster& next, bool /*checked*/) const {
        if (auto refused = detail::refuse_positions(next, kind)) return refused;
        if (auto refused = zones_.refuse_nodes(next)) return refused;
        const std::vector<NodeIndex> renamed = this->roster().indexes_in(next);
        for (std::size_t chunk = 0; chunk < chunk_count(); ++chunk) {
            if (const NodeIndex owner = chunks_.owner(chunk);
                owner != no_node && renamed[owner] == no_node)
                return detail::refusal(ErrorCode::node_in_use, "node ",
                                       detail::quote(this->roster()[owner].id), " still owns ",
                                       chunk_range(chunk).to_string(), "; move its chunks first");
        }
        return {};
    }

    void adopt(const Membership<Node>& members) {
        const std::vector<NodeIndex> renamed = this->roster().indexes_in(members.roster());
        for (std::size_t chunk = 0; chunk < chunk_count(); ++chunk) {
            if (const NodeIndex owner = chunks_.owner(chunk); owner != no_node)
                chunks_.set_owner(chunk, renamed[owner]);
        }
        this->set_membership(members);
    }

    template <NodeName<Node> Name>
    NodeIndex admit(const Name& name) {
        const std::string id = detail::id_from<Node>(name);
        if constexpr (NodeValue<const Name&, Node>) {
            if (this->roster().find(id) == no_node) this->add(Member<Node>(name));
        }
        return this->roster().require(id);
    }

    template <class Change>
    void atomically(Change change) {
        RangeMap next = *this;
        change(next);
        *this = std::move(next);
    }

    void cut_out(const KeyRange<Key>& range) {
        if (range.end <= range.start)
            detail::fail(ErrorCode::bad_range, range.to_string(), " is empty");
        chunks_.split(range.start);
        chunks_.split(range.end);
    }

    void set_owner(const KeyRange<Key>& range, NodeIndex owner) {
        cut_out(range);
        const std::size_t stop = chunks_.chunks_before(range.end);
        for (std::size_t chunk = chunks_.chunk_of(range.start); chunk < stop; ++chunk)
            chunks_.set_owner(chunk, owner);
    }

    [[nodiscard]] bool can_join_previous(std::size_t chunk) const {
        return chunks_.owner(chunk) == chunks_.owner(chunk - 1) &&
               zones_.at(chunks_.start(chunk)) == zones_.at(chunks_.start(chunk - 1));
    }

    /// Or a time series would gain a dead chunk every period.
    void join_retired_chunks() {
        detail::ChunkList<Key> joined;
        joined.set_owner(0, chunks_.owner(0));
        for (std::size_t chunk = 1; chunk < chunk_count(); ++chunk) {
            if (chunks_.owner(chunk) != no_node || !can_join_previous(chunk))
                joined.push_back(chunks_.start(chunk), chunks_.owner(chunk));
        }
        chunks_ = std::move(joined);
    }

    [[nodiscard]] std::size_t checked(std::size_t chunk) const {
        if (chunk >= chunk_count())
            detail::fail(ErrorCode::bad_argument, "there is no chunk ", chunk, " among ",
                         chunk_count());
        return chunk;
    }

    detail::ChunkList<Key> chunks_;
    detail::ZoneList<Key> zones_;
};

namespace detail {

template <class D>
inline constexpr bool is_range_map = false;
template <class Key, class Node>
inline constexpr bool is_range_map<RangeMap<Key, Node>> = true;

}  // namespace detail
}  // namespace shardring
