#pragma once

#include <shardring/compat/cassandra.hpp>
#include <shardring/compat/citus.hpp>
#include <shardring/compat/elasticsearch.hpp>
#include <shardring/compat/kafka.hpp>
#include <shardring/compat/vitess.hpp>

#include "replay.hpp"

namespace test {

/// Calls `use` with a partition key of one to three columns.
template <class Use>
Json with_cassandra_key(JsonView types, JsonView key, Use use) {
    const auto with_column = [&](std::size_t i, auto take) {
        const JsonView value = types.size() == 1 ? key : key.at(std::min(i, key.size() - 1));
        const std::size_t type = types.at(i).choice({"int", "bigint", "text", "blob", "uuid"});
        if (type == 0) return take(value.integer<std::int32_t>());
        if (type == 1) return take(value.integer<std::int64_t>());
        return take(type == 2 ? value.text() : Replay::bytes(value));
    };
    if (types.size() == 1) return with_column(0, use);
    Names columns;
    for (std::size_t i = 0; i < types.size(); ++i)
        columns.push_back(with_column(i, [](const auto& column) {
            return detail::with_column_bytes(
                column, [](std::string_view bytes) { return std::string(bytes); });
        }));
    if (columns.size() == 2) return use(std::tuple(columns[0], columns[1]));
    if (columns.size() != 3) types.refuse("one to three types");
    return use(std::tuple(columns[0], columns[1], columns[2]));
}

inline void replay_cassandra(Replay& replay) {
    replay.allow({"key_types", "strategy", "replication_factor", "replication"},
                 {"hashes", "replicas"});
    std::vector<compat::CassandraNode> nodes;
    Names ids;
    replay["nodes"].for_each([&](JsonView node) {
        ids.push_back(node["name"].text());
        nodes.push_back({ids.back(), {}, node["dc"].text(), node["rack"].text()});
        node["tokens"].for_each(
            [&](JsonView token) { nodes.back().tokens.push_back(token.integer<std::int64_t>()); });
    });
    const JsonView options = replay.options();
    const bool simple =
        options["strategy"].choice({"SimpleStrategy", "NetworkTopologyStrategy"}) == 0;
    const auto ring =
        simple ? compat::Cassandra(
                     nodes,
                     compat::SimpleStrategy{options["replication_factor"].integer<std::size_t>()})
               : compat::Cassandra(
                     nodes,
                     compat::NetworkTopologyStrategy{
                         options["replication"].json().get<std::map<std::string, std::size_t>>()});
    replay.expect("hashes", "keys", [&](JsonView saved) {
        return with_cassandra_key(options["key_types"], saved, [](const auto& key) {
            return Json(concat(compat::cassandra_token(key)));
        });
    });
    replay.expect("replicas", "keys", [&](JsonView saved) {
        Json list = with_cassandra_key(options["key_types"], saved, [&](const auto& key) {
            return Replay::indexes_in(ids, ring.replicas(key));
        });
        if (!simple)
            std::sort(list.get_ref<Json::array_t&>().begin(), list.get_ref<Json::array_t&>().end());
        return list;
    });
}

inline void replay_citus(Replay& replay) {
    replay.allow({"key_type", "shard_count"}, {"hashes", "owners"});
    const auto table = compat::citus(replay.options()["shard_count"].integer<std::size_t>());
    const auto with_key = [&](JsonView key, auto use) -> Json {
        const std::size_t type =
            replay.options()["key_type"].choice({"int4", "int8", "text", "uuid"});
        if (type == 0) return use(key.integer<std::int32_t>());
        if (type == 1) return use(key.integer<std::int64_t>());
        return use(type == 2 ? key.text() : Replay::bytes(key));
    };
    replay.expect("hashes", "keys", [&](JsonView saved) {
        return with_key(saved, [](const auto& key) { return concat(compat::citus_hash(key)); });
    });
    replay.expect("owners", "keys", [&](JsonView saved) {
        return with_key(saved, [&](const auto& key) { return table.locate(key); });
    });
}

inline void replay_elasticsearch(Replay& replay) {
    replay.allow(
        {"formula", "number_of_shards", "number_of_routing_shards", "routing_partition_size"},
        {"hashes", "owners"});
    const JsonView options = replay.options();
    const auto index = compat::elasticsearch(
        {static_cast<compat::ElasticsearchFormula>(options["formula"].choice({"legacy", "modulo"})),
         options["number_of_shards"].integer<std::size_t>(),
         options.integer_or("number_of_routing_shards", 0U),
         options.integer_or("routing_partition_size", 1U)});
    replay.expect("hashes", "keys", [](JsonView key) {
        return concat(compat::elasticsearch_hash(key.json().is_array() ? Replay::texts(key).at(1)
                                                                       : key.text()));
    });
    replay.expect("owners", "keys", [&](JsonView key) {
        return key.json().is_array() ? index.locate(compat::Routed{Replay::texts(key).at(0),
                                                                   Replay::texts(key).at(1)})
                                     : index.locate(key.text());
    });
}

template <class Vindex>
void replay_vindex(Replay& replay) {
    const Names ids = Replay::texts(replay["nodes"]);
    const auto keyspace = compat::vitess<Vindex>(ids);
    const auto id_of = [&](JsonView key) {
        const JsonView type_name = replay.options()["key_type"];
        const std::size_t type = type_name.choice({"int64", "uint64", "text", "binary"});
        if (type == 0) return keyspace.hash(key.integer<std::int64_t>());
        if (type == 1) return keyspace.hash(key.integer<std::uint64_t>());
        if constexpr (KeyFor<std::string, Vindex>)
            return keyspace.hash(type == 2 ? key.text() : Replay::bytes(key));
        type_name.refuse("an integer type");
    };
    replay.expect("hashes", "keys", [&](JsonView key) { return concat(id_of(key)); });
    replay.expect("owners", "keys", [&](JsonView key) {
        return Replay::index_in(ids, keyspace.try_locate_hash(id_of(key)));
    });
}

inline void replay_vitess(Replay& replay) {
    replay.allow({"vindex", "key_type"}, {"hashes", "owners"});
    if (replay.options()["vindex"].choice({"hash", "xxhash"}) == 0)
        return replay_vindex<compat::VitessHash>(replay);
    replay_vindex<compat::VitessXxhash>(replay);
}

template <auto make_topic>
void replay_topic(Replay& replay) {
    replay.allow({"partitions"}, {"owners"});
    const auto topic = make_topic(replay.options()["partitions"].integer<std::int32_t>());
    replay.expect("owners", "keys", [&](JsonView key) { return topic.locate(key.text()); });
}

}  // namespace test
