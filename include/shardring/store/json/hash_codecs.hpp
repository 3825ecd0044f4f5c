#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "shardring/placement/jump.hpp"
#include "shardring/placement/maglev.hpp"
#include "shardring/placement/modulo.hpp"
#include "shardring/placement/partition_table.hpp"
#include "shardring/placement/partitions.hpp"
#include "shardring/placement/rendezvous.hpp"
#include "shardring/placement/ring.hpp"
#include "shardring/store/json/hasher_codec.hpp"
#include "shardring/store/json/members.hpp"

// The distributors that hash their keys. All but `PartitionTable` are rebuilt from their members.
namespace shardring {
namespace detail {

template <class D>
void write_hashing(const D& map, Json& json, const Json& options = Json::object()) {
    json["kind"] = std::string(D::kind);
    json["hasher"] = write_hasher<D>(map.hasher());
    json.update(options);
    json["nodes"] = write_nodes(map.roster());
}

template <class D>
struct OptionlessCodec {
    static void write(const D& map, Json& json) { write_hashing(map, json); }

    static D read(JsonView view, const LoadOptions<D>& options) {
        expect_kind(view, D::kind, {"hasher", "nodes"});
        return D(read_nodes(view, options), read_hasher<D>(view, options.hasher));
    }
};

}  // namespace detail

template <ShardNode Node, KeyHasher Hasher>
struct Codec<Modulo<Node, Hasher>> : detail::OptionlessCodec<Modulo<Node, Hasher>> {};

template <ShardNode Node, KeyHasher Hasher>
struct Codec<Jump<Node, Hasher>> : detail::OptionlessCodec<Jump<Node, Hasher>> {};

template <ShardNode Node, KeyHasher Hasher>
struct Codec<Rendezvous<Node, Hasher>> : detail::OptionlessCodec<Rendezvous<Node, Hasher>> {};

template <ShardNode Node, KeyHasher Hasher>
struct Codec<Ring<Node, Hasher>> {
    using D = Ring<Node, Hasher>;

    static void write(const D& map, Json& json) {
        detail::write_hashing(map, json, Json::object({{"vnodes", map.options().vnodes}}));
        if (!map.handed_points().empty()) json["format"] = 4;
        for (const HandedPoint& point : map.handed_points())
            json["handed"].push_back(
                Json::object({{"position", detail::concat(point.position)},
                              {"holder", json_text(point.holder)},
                              {"least_weight", detail::from_millionths(point.least_weight)}}));
    }

    static D read(JsonView view, const LoadOptions<D>& options) {
        detail::expect_kind(view, D::kind, {"hasher", "vnodes", "nodes", "handed"});
        D ring({.vnodes = view.integer_or("vnodes", RingOptions{}.vnodes)},
               detail::read_hasher<D>(view, options.hasher));
        const auto members = detail::read_nodes(view, options);
        detail::check_limit(ring.points_for(Membership<Node>(members, NodeOrder::by_id).roster()),
                            options.max_table, "points");
        ring.set_members(members);
        if (const auto list = view.find("handed")) {
            detail::check_limit(list->size(), options.max_table, "points");
            std::vector<HandedPoint> handed;
            list->for_each([&handed](JsonView point) {
                point.allow_only({"position", "holder", "least_weight"});
                handed.push_back(
                    {point["position"].integer<std::uint64_t>(), detail::read_id(point["holder"]),
                     detail::to_millionths(point["least_weight"].number()).value_or(0)});
            });
            ring.set_handed_points(std::move(handed));
        }
        return ring;
    }
};

template <ShardNode Node, KeyHasher Hasher>
struct Codec<Maglev<Node, Hasher>> {
    using D = Maglev<Node, Hasher>;

    static void write(const D& map, Json& json) {
        detail::write_hashing(map, json, Json::object({{"table_size", map.options().table_size}}));
    }

    static D read(JsonView view, const LoadOptions<D>& options) {
        detail::expect_kind(view, D::kind, {"hasher", "table_size", "nodes"});
        const std::size_t size = view.integer_or("table_size", MaglevOptions{}.table_size);
        detail::check_limit(size, options.max_table, "table slots");
        return D(detail::read_nodes(view, options), {.table_size = size},
                 detail::read_hasher<D>(view, options.hasher));
    }
};

template <ShardNode Node, KeyHasher Hasher>
struct Codec<Partitions<Node, Hasher>> {
    using D = Partitions<Node, Hasher>;

    static void write(const D& map, Json& json) {
        const PartitionsOptions built = map.options();
        Json fields = Json::object({{"count", built.count}, {"replicas", built.replicas}});
        detail::write_spread(built.spread, fields);
        detail::write_hashing(map, json, fields);
    }

    static D read(JsonView view, const LoadOptions<D>& options) {
        detail::expect_kind(view, D::kind, {"hasher", "count", "replicas", "spread", "nodes"});
        const auto members = detail::read_nodes(view, options);
        const PartitionsOptions built{view.integer_or("count", PartitionsOptions{}.count),
                                      view.integer_or<std::size_t>("replicas", 1),
                                      detail::read_spread(view, detail::in_several_zones(members))};
        detail::check_limit(built.count, options.max_table, "partitions");
        return D(members, built, detail::read_hasher<D>(view, options.hasher));
    }
};

template <ShardNode Node, KeyHasher Hasher>
struct Codec<PartitionTable<Node, Hasher>> {
    using D = PartitionTable<Node, Hasher>;

    static void write(const D& map, Json& json) {
        detail::write_hashing(map, json, Json::object({{"count", map.partition_count()}}));
        json["owners"] = map.empty() ? std::vector<NodeIndex>() : map.arcs().owners();
        if (map.options().replicas == 1) return;
        json["replicas"] = map.options().replicas;
        detail::write_spread(map.options().spread, json);
        json["backups"] = Json::array();
        for (const auto& table : map.backups()) json["backups"].push_back(table.owners());
    }

    static D read(JsonView view, const LoadOptions<D>& options) {
        detail::expect_kind(
            view, D::kind, {"hasher", "count", "nodes", "owners", "replicas", "spread", "backups"});
        const auto count = view["count"].integer<std::size_t>();
        detail::check_limit(count, options.max_table, "partitions");
        const auto members = detail::read_nodes(view, options);
        const auto replicas = view.integer_or<std::size_t>("replicas", 1);
        D table(members,
                {count, replicas, detail::read_spread(view, detail::in_several_zones(members))},
                detail::read_hasher<D>(view, options.hasher));
        std::vector<JsonView> lists{view["owners"]};
        if (replicas > 1 || view.find("backups"))
            view["backups"].for_each([&lists](JsonView list) { lists.push_back(list); });
        if (lists.size() != table.backups().size() + 1)
            view["backups"].refuse(detail::concat(table.backups().size(), " lists"));
        for (const JsonView list : lists) {
            if (list.size() != (members.empty() ? 0 : count))
                list.refuse(detail::concat("one owner for each of ", count, " partitions"));
        }

        std::vector<NodeIndex> sorted_index;
        sorted_index.reserve(members.size());
        for (const Member<Node>& member : members)
            sorted_index.push_back(table.index_of(member.node));
        std::vector<NodeIndex> owners;
        const auto read_holder = [&](JsonView owner) {
            if (owner.integer<NodeIndex>() >= members.size())
                owner.refuse(detail::concat("places among the ", members.size(), " nodes"));
            owners.push_back(sorted_index[owner.integer<NodeIndex>()]);
        };
        for (const JsonView list : lists) list.for_each(read_holder);
        if (!owners.empty()) table.assign_all(owners);
        return table;
    }
};

}  // namespace shardring
