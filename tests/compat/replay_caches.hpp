#pragma once

#include <shardring/compat/discord.hpp>
#include <shardring/compat/envoy_maglev.hpp>
#include <shardring/compat/envoy_ring_hash.hpp>
#include <shardring/compat/guava.hpp>
#include <shardring/compat/libmemcached.hpp>
#include <shardring/compat/nginx.hpp>
#include <shardring/compat/redis_cluster.hpp>
#include <shardring/compat/spymemcached.hpp>
#include <shardring/compat/twemproxy.hpp>

#include "replay.hpp"

namespace test {

template <class Build>
void replay_ketama(Replay& replay, bool named_ids, Build build) {
    std::vector<compat::Server> servers;
    Names ids;
    replay["nodes"].for_each([&](JsonView node) {
        node.allow_only({"host", "port", "weight", "name"});
        servers.push_back({node["host"].text(), node["port"].integer<std::uint16_t>(),
                           node.integer_or("weight", 1U),
                           node.find("name") ? node["name"].text() : ""});
        ids.push_back(named_ids && node.find("name") ? servers.back().name
                                                     : detail::address_of(servers.back()));
    });
    const auto ring = build(servers);
    replay.expect("owners", "keys",
                  [&](JsonView key) { return Replay::index_in(ids, ring.try_locate(key.text())); });
}

inline compat::KeyHash key_hash_of(const Replay& replay) {
    return static_cast<compat::KeyHash>(
        replay.options()["hash"].choice({"md5", "one_at_a_time", "fnv1a_64"}));
}

inline void replay_libmemcached(Replay& replay) {
    replay.allow({"mode", "hash"}, {"owners"});
    const auto mode =
        static_cast<compat::LibmemcachedMode>(replay.choice("mode", {"weighted", "consistent"}));
    replay_ketama(replay, false, [&](const auto& servers) {
        return compat::libmemcached(servers, {mode, key_hash_of(replay)});
    });
}

inline void replay_twemproxy(Replay& replay) {
    replay.allow({"hash", "hash_tag"}, {"owners"});
    const auto tag = replay.options().find("hash_tag");
    replay_ketama(replay, true, [&](const auto& servers) {
        return compat::twemproxy(servers, {key_hash_of(replay), tag ? tag->text() : ""});
    });
}

inline void replay_spymemcached(Replay& replay) {
    replay.allow({"format", "weighted"}, {"owners"});
    const compat::SpymemcachedOptions options{static_cast<compat::SpymemcachedFormat>(replay.choice(
                                                  "format", {"spymemcached", "libmemcached"})),
                                              replay.options().json().value("weighted", false)};
    replay_ketama(replay, false,
                  [&](const auto& servers) { return compat::spymemcached(servers, options); });
}

inline void replay_nginx(Replay& replay) {
    replay.allow({}, {"owners"});
    replay_ketama(replay, false, compat::nginx);
}

inline void replay_discord(Replay& replay) {
    replay.allow({"replicas", "node_replicas", "count", "tie_winner"},
                 {"ints", "owners", "replicas"});
    const Names ids = Replay::texts(replay["nodes"]);
    std::vector<compat::DiscordNode> nodes;
    for (const std::string& id : ids) nodes.push_back({id});
    const auto own = replay.options().find("node_replicas");
    for (std::size_t i = 0; own && i < std::min(own->size(), nodes.size()); ++i) {
        if (!own->at(i).json().is_null()) nodes[i].replicas = own->at(i).integer<std::uint32_t>();
    }
    // Without a tie winner, no answer of the case depends on one.
    const auto ring = compat::discord(
        nodes,
        {replay.options().integer_or("replicas", 512U),
         static_cast<compat::TieWinner>(1 + replay.choice("tie_winner", {"first", "last"}))});
    const bool integers = replay.has("ints");
    const auto find_nodes = [&](JsonView key, std::size_t count) {
        if (!integers) return ring.replicas(key.text(), count);
        return key.text().starts_with('-') ? ring.replicas(key.integer<std::int64_t>(), count)
                                           : ring.replicas(key.integer<std::uint64_t>(), count);
    };
    replay.expect("owners", integers ? "ints" : "keys",
                  [&](JsonView key) { return Replay::indexes_in(ids, find_nodes(key, 1)).at(0); });
    replay.expect("replicas", integers ? "ints" : "keys", [&](JsonView key) {
        return Replay::indexes_in(
            ids, find_nodes(key, replay.options()["count"].integer<std::size_t>()));
    });
}

inline void replay_guava(Replay& replay) {
    replay.allow({"buckets"}, {"ints", "owners", "paper_owners"});
    replay.expect("owners", "ints", [&](JsonView key) {
        return compat::guava_consistent_hash(key.integer<std::int64_t>(),
                                             replay.options()["buckets"].integer<std::int32_t>());
    });
}

inline void replay_redis_cluster(Replay& replay) {
    replay.allow({"cluster_nodes"}, {"slots", "owners"});
    replay.expect("slots", "keys", [](JsonView key) { return compat::redis_slot(key.text()); });
    if (!replay.has("owners")) return;
    const compat::RedisCluster cluster(replay.options()["cluster_nodes"].text());
    const Names ids = Replay::texts(replay["nodes"]);
    replay.expect("owners", "keys", [&](JsonView key) {
        return Replay::index_in(ids, cluster.try_locate(key.text()));
    });
}

/// `entries` gives how many points or slots each node has.
template <class Build, class Entries>
void replay_envoy(Replay& replay, Build build, Entries entries) {
    const JsonView options = replay.options();
    const auto numbering = options.find("numbered_nodes");
    const Names ids = numbering ? numbered((*numbering)["prefix"].text(),
                                           (*numbering)["count"].integer<std::size_t>())
                                : Replay::texts(replay["nodes"]);
    std::vector<compat::EnvoyLocality> localities;
    std::vector<bool> dropped;
    for (const Json& locality : options.json().value(
             "localities", Json::array({Json::object({{"weight", 1}, {"hosts", ids.size()}})}))) {
        localities.push_back({{}, locality.at("weight").get<std::uint32_t>()});
        for (int i = 0; i < locality.at("hosts").get<int>();
             ++i, dropped.push_back(localities.back().weight == 0))
            localities.back().hosts.push_back(
                {ids.at(dropped.size()),
                 options.find("weights")
                     ? options["weights"].json().at(dropped.size()).get<std::uint32_t>()
                     : 1});
    }
    const auto map = build(localities);
    std::size_t request = 0;
    replay.expect("owners", "hashes", [&](JsonView hash) {
        const auto attempt = replay.has("attempts")
                                 ? replay["attempts"].json().at(request++).get<std::uint32_t>()
                                 : 0;
        return Replay::index_in(ids,
                                compat::envoy_retry(map, hash.integer<std::uint64_t>(), attempt));
    });
    if (replay.has("sweep")) {
        std::vector<int> counts(ids.size());
        const auto step = replay["sweep"]["step"].integer<std::uint64_t>();
        for (auto i = replay["sweep"]["count"].integer<std::uint64_t>(); i-- > 0;)
            ++counts.at(map.owner_index(i * step));
        replay.expect("counts", counts);
    }
    std::vector<int> held(ids.size());
    for (const NodeIndex owner : entries(map)) {
        if (owner != no_node) ++held[owner];
    }
    std::multiset<int> kept;
    for (std::size_t i = 0; i < ids.size(); ++i) {
        if (!dropped.at(i)) kept.insert(held[i]);
    }
    if (kept.empty()) return;
    replay.expect("min_entries", *kept.begin());
    replay.expect("max_entries", *kept.rbegin());
    replay.expect("ring_size", entries(map).size());
}

inline void replay_envoy_ring_hash(Replay& replay) {
    replay.allow({"min_ring_size", "max_ring_size", "hash_function", "weights", "localities",
                  "numbered_nodes"},
                 {"hashes", "attempts", "owners", "sweep", "counts", "ring_size", "min_entries",
                  "max_entries"});
    const compat::EnvoyRingOptions options{replay.options().integer_or("min_ring_size", 1024U),
                                           replay.options().integer_or("max_ring_size", 8388608U),
                                           static_cast<compat::EnvoyHashFunction>(replay.choice(
                                               "hash_function", {"xx_hash", "murmur_hash_2"}))};
    replay_envoy(
        replay,
        [&](const auto& localities) { return compat::envoy_ring_hash(localities, options); },
        [](const auto& ring) { return ring.arcs().owners(); });
}

inline void replay_envoy_maglev(Replay& replay) {
    replay.allow({"table_size", "weights", "localities", "numbered_nodes"},
                 {"hashes", "attempts", "owners", "sweep", "counts", "min_entries", "max_entries"});
    const std::size_t size = replay.options().integer_or("table_size", 65537U);
    replay_envoy(
        replay, [size](const auto& localities) { return compat::EnvoyMaglev(localities, size); },
        [size](const auto& maglev) {
            std::vector<NodeIndex> owners(size);
            for (std::size_t slot = 0; slot < size; ++slot) owners[slot] = maglev.owner_index(slot);
            return owners;
        });
}

}  // namespace test
