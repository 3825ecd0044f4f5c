#include <iostream>
#include <shardring/compat/libmemcached.hpp>
#include <shardring/placement/partitions.hpp>

#include "baselines.hpp"
#include "suite.hpp"

#if defined(HAVE_LIBMEMCACHED)
#include <libmemcached/memcached.h>
#endif

namespace bench {
namespace {

using shardring::Xxh3;

template <bool Dependent, class Get>
void add_key_kinds(const std::string& scheme, std::size_t nodes, Get get) {
    const auto name = [&](const char* keys) {
        return concat(Dependent ? "latency/" : "throughput/", keys, "/", scheme, "/", nodes);
    };
    const auto add = [&](const char* keys, auto hash_of) {
        add_timed(name(keys), [get, hash_of](benchmark::State& state) {
            const auto& map = get();
            const KeyPool& pool = KeyPool::get();
            time_each<Dependent>(
                state, [&](std::size_t i) { return &map.locate_hash(hash_of(map, pool, i)); });
        });
    };
    // Our own distributors hash as they do in `locate`; the baselines call XXH3 directly.
    const auto hash = [](const auto& map, const auto& key) {
        if constexpr (requires { map.hash(key); }) {
            return map.hash(key);
        } else {
            return shardring::hash_key(Xxh3{}, key);
        }
    };
    add("hashed", [](const auto&, const KeyPool& pool, std::size_t i) { return pool.words[i]; });
    add("8-byte", [hash](const auto& map, const KeyPool& pool, std::size_t i) {
        return hash(map, pool.words[i]);
    });
    add("24-byte", [hash](const auto& map, const KeyPool& pool, std::size_t i) {
        return hash(map, pool.texts[i]);
    });
}

/// Between lookups, 16 random cache lines of 256 MiB are read. All of it is one dependent chain,
/// so the time less that of "multiply-shift" is a lookup's own.
template <class Get>
void add_evicted(const std::string& scheme, Get get) {
    add_timed(
        concat("evicted/", scheme, "/1000"),
        [get](benchmark::State& state) {
            static const std::vector<std::uint64_t> other(std::size_t{1} << 25, 1);
            const auto& map = get();
            const KeyPool& pool = KeyPool::get();
            std::uint64_t stream = next_batch();
            time_each<true>(state, [&](std::size_t i) {
                std::uint64_t read = 0;
                for (int line = 0; line < 16; ++line)
                    read += other[shardring::detail::mix(++stream + (i << 32)) >> 39];
                return &map.locate_hash(pool.words[i] + read);
            });
        },
        0.2);
}

template <class Get>
void add_scheme(const std::string& scheme, std::size_t nodes, Get get) {
    add_key_kinds<false>(scheme, nodes, get);
    add_key_kinds<true>(scheme, nodes, get);
    if (nodes == 1000) add_evicted(scheme, get);
}

#if defined(HAVE_LIBMEMCACHED)
void add_libmemcached(const std::string& name, std::size_t nodes, memcached_behavior_t mode,
                      memcached_hash_t hash) {
    const auto get = lazy([=] {
        std::shared_ptr<memcached_st> client(memcached_create(nullptr), memcached_free);
        memcached_behavior_set(client.get(), mode, 1);
        memcached_behavior_set_key_hash(client.get(), hash);
        for (const std::string& host : node_names(nodes))
            memcached_server_add(client.get(), host.c_str(), 11211);
        return client;
    });
    const auto add = [&]<bool Dependent>(std::bool_constant<Dependent>) {
        add_timed(concat(Dependent ? "latency" : "throughput", "/24-byte/libmemcached ", name, "/",
                         nodes),
                  [get](benchmark::State& state) {
                      const memcached_st* client = get().get();
                      const auto& texts = KeyPool::get().texts;
                      time_each<Dependent>(state, [&](std::size_t i) {
                          return std::uintptr_t{
                              memcached_generate_hash(client, texts[i].data(), texts[i].size())};
                      });
                  });
    };
    add(std::false_type{});
    add(std::true_type{});
}
#endif

void add_memcached_peers() {
#if defined(HAVE_LIBMEMCACHED)
    // It aborts past 100 servers.
    for (const std::size_t nodes : {10U, 100U}) {
        add_libmemcached("md5", nodes, MEMCACHED_BEHAVIOR_KETAMA_WEIGHTED, MEMCACHED_HASH_MD5);
        add_libmemcached("default", nodes, MEMCACHED_BEHAVIOR_KETAMA, MEMCACHED_HASH_DEFAULT);
    }
    for (const auto& [name, hash] :
         std::map<std::string, memcached_hash_t>{{"murmur", MEMCACHED_HASH_MURMUR},
                                                 {"murmur3", MEMCACHED_HASH_MURMUR3},
                                                 {"fnv1a", MEMCACHED_HASH_FNV1A_32},
                                                 {"jenkins", MEMCACHED_HASH_JENKINS}}) {
        add_libmemcached(name, 100, MEMCACHED_BEHAVIOR_KETAMA_WEIGHTED, hash);
    }
#else
    std::cerr
        << "libmemcached is not installed (Debian: libmemcached-dev); its benchmarks are skipped\n";
#endif
    using shardring::compat::LibmemcachedMode;
    for (const LibmemcachedMode mode : {LibmemcachedMode::weighted, LibmemcachedMode::consistent}) {
        add_timed(concat("throughput/24-byte/our dialect ",
                         mode == LibmemcachedMode::weighted ? "md5" : "default", "/100"),
                  [mode](benchmark::State& state) {
                      std::vector<shardring::compat::Server> servers;
                      for (const std::string& host : node_names(100)) servers.push_back({host});
                      const auto ring = shardring::compat::libmemcached(servers, {mode});
                      const auto& texts = KeyPool::get().texts;
                      time_each(state, [&](std::size_t i) { return &ring.locate(texts[i]); });
                  });
    }
}

}  // namespace

void add_lookups() {
    for (const std::size_t nodes : {10U, 100U, 1000U, 10'000U, 100'000U}) {
        const auto ring = lazy([nodes] { return StringRing(node_names(nodes)); });
        add_scheme("ring", nodes, ring);
        add_scheme("lower_bound", nodes, lazy([ring] { return LowerBoundRing{ring()}; }));
        if (nodes > 10'000) continue;
        add_scheme("std::map", nodes, lazy([nodes] { return MapRing(node_names(nodes)); }));
        add_scheme("modulo", nodes, lazy([nodes] { return PlainModulo{node_names(nodes)}; }));
        add_scheme("multiply-shift", nodes,
                   lazy([nodes] { return MultiplyShift{node_names(nodes)}; }));
        add_scheme("one load", nodes, lazy([ring] { return OneLoad(ring()); }));
        add_scheme("partitions", nodes, lazy([nodes] {
                       return shardring::Partitions<std::string>(
                           node_names(nodes),
                           {.count = std::min<std::size_t>(std::bit_ceil(2000 * nodes), 1 << 23)});
                   }));
    }
    add_memcached_peers();
}

}  // namespace bench
