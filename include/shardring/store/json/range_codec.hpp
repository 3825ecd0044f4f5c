#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "shardring/placement/range_map.hpp"
#include "shardring/store/json/keys.hpp"
#include "shardring/store/json/members.hpp"

namespace shardring {

template <RangeKey Key, ShardNode Node>
    requires SavableKey<Key>
struct Codec<RangeMap<Key, Node>> {
    using D = RangeMap<Key, Node>;
    using Keys = detail::SavedKeys<Key>;

    static void write(const D& map, Json& json) {
        json["kind"] = std::string(D::kind);
        json["key"] = Keys::type(map.key_shape);
        json["nodes"] = detail::write_nodes(map.roster());
        Json chunks = Json::array();
        for (std::size_t chunk = 0; chunk < map.chunk_count(); ++chunk) {
            const NodeIndex owner = map.chunk_owner(chunk);
            chunks.push_back(Json::object(
                {{"start", Keys::write_bound(map.key_shape, map.chunk_range(chunk).start)},
                 {"owner", owner == no_node ? Json() : json_text(map.roster()[owner].id)}}));
        }
        json["chunks"] = std::move(chunks);
        for (const ZoneRange<Key>& pinned : map.zone_ranges()) {
            json["zones"].push_back(
                Json::object({{"start", Keys::write_bound(map.key_shape, pinned.range.start)},
                              {"end", Keys::write_bound(map.key_shape, pinned.range.end)},
                              {"zone", json_text(pinned.zone)}}));
        }
    }

    template <KeyHasher Hasher>
    static D read(JsonView view, const BasicLoadOptions<Node, Hasher>& options) {
        detail::expect_kind(view, D::kind, {"key", "nodes", "chunks", "zones"});
        const KeyShape<Key> shape = Keys::read_shape(view);
        const auto members = detail::read_nodes(view, options);
        const Membership<Node> listed(members, NodeOrder::as_given);
        std::vector<Bound<Key>> splits;
        std::vector<NodeIndex> owners;
        view["chunks"].for_each([&](JsonView chunk) {
            chunk.allow_only({"start", "owner"});
            Bound<Key> start = Keys::read_bound(shape, chunk["start"]);
            if (owners.empty() && !start.is_lowest())
                chunk["start"].refuse(R"({"bound": "lowest"} in the first chunk)");
            if (!owners.empty()) splits.push_back(std::move(start));
            owners.push_back(chunk["owner"].json().is_null()
                                 ? no_node
                                 : listed.roster().require(detail::read_id(chunk["owner"])));
        });
        if (owners.empty()) view["chunks"].refuse("one or more chunks");
        D map = D::presplit(members, splits, owners);
        map.key_shape = shape;
        if (const auto zones = view.find("zones")) {
            zones->for_each([&](JsonView pinned) {
                pinned.allow_only({"start", "end", "zone"});
                map.pin({Keys::read_bound(shape, pinned["start"]),
                         Keys::read_bound(shape, pinned["end"])},
                        pinned["zone"].text());
            });
        }
        return map;
    }
};

}  // namespace shardring
