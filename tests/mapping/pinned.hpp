#pragma once

#include <functional>
#include <map>
#include <shardring/compat/cassandra.hpp>
#include <shardring/compat/citus.hpp>
#include <shardring/compat/discord.hpp>
#include <shardring/compat/elasticsearch.hpp>
#include <shardring/compat/envoy_maglev.hpp>
#include <shardring/compat/envoy_ring_hash.hpp>
#include <shardring/compat/guava.hpp>
#include <shardring/compat/kafka.hpp>
#include <shardring/compat/libmemcached.hpp>
#include <shardring/compat/mongodb.hpp>
#include <shardring/compat/nginx.hpp>
#include <shardring/compat/redis_cluster.hpp>
#include <shardring/compat/twemproxy.hpp>
#include <shardring/compat/vitess.hpp>
#include <shardring/core/fnv1a.hpp>
#include <shardring/core/md5.hpp>
#include <shardring/core/murmur3.hpp>
#include <shardring/placement/partitions.hpp>
#include <shardring/placement/ring.hpp>

#include "../support/samples.hpp"

namespace test {

/// Checksums of what other tests prove right on one platform; pinned.txt holds every other
/// platform, and every later version, to them.
inline std::map<std::string, std::uint64_t> pinned_values() {
    using namespace shardring;
    const auto sum =
        [](const std::function<std::uint64_t(const std::string&, std::int64_t)>& answer) {
            detail::Fingerprint result;
            Random random(1);
            for (std::string text = "\xc3\xa9"; text.size() < 200;
                 text += random.pick(Names{"7", "k", "\xe2\x82\xac"}))
                result.add(answer(text, static_cast<std::int64_t>(random.next())));
            return result.value();
        };
    std::vector<compat::Server> servers;
    compat::EnvoyLocality hosts;
    for (std::uint32_t i = 0; i < 25; ++i) {
        servers.push_back({concat("host-", i), 11211});
        hosts.hosts.push_back({servers.back().host, 1 + i % 7});
    }
    const std::vector<Member<std::string>> zoned{
        {"a", {1, "x"}}, {"b", {2.5, "x"}}, {"\xc3\xa9", {0.03, "y"}}, "d"};
    using Text = const std::string&;
    return {
        {"ring_fingerprint", Ring<std::string>(zoned, {150}).fingerprint()},
        {"zoned_partitions",
         Partitions<std::string>(zoned, {1000, 4, Spread::zones}).fingerprint()},
        {"murmur3", sum([](Text text, std::int64_t) { return Murmur3{7}(text); })},
        {"fnv1a", sum([](Text text, std::int64_t) { return Fnv1a32{}(text) ^ Fnv1a64 {}(text); })},
        {"md5", sum([](Text text, std::int64_t) { return Xxh3{}(key_bytes(Md5::digest(text))); })},
        {"kafka", sum([](Text text, std::int64_t) {
             return compat::KafkaHasher{}(text) ^ compat::LibrdkafkaHasher{}(text);
         })},
        {"libmemcached",
         compat::libmemcached(servers, {.hash = compat::KeyHash::one_at_a_time}).fingerprint()},
        {"twemproxy", compat::twemproxy(servers).fingerprint()},
        {"nginx", compat::nginx(servers).fingerprint()},
        {"discord", compat::discord({{"a"}, {"b"}}).fingerprint()},
        {"envoy_ring_hash",
         compat::envoy_ring_hash({hosts},
                                 {.hash_function = compat::EnvoyHashFunction::murmur_hash_2})
             .fingerprint()},
        {"envoy_maglev", compat::EnvoyMaglev({hosts}, 5003).fingerprint()},
        {"cassandra", sum([](Text text, std::int64_t number) {
             return detail::word_of(compat::cassandra_token(std::tuple(number, text)));
         })},
        {"citus", sum([](Text text, std::int64_t number) {
             return detail::word_of(compat::citus_hash(text) ^ compat::citus_hash(number));
         })},
        {"elasticsearch", sum([](Text text, std::int64_t) {
             return detail::word_of(compat::elasticsearch_hash(text));
         })},
        {"guava", sum([](Text, std::int64_t number) {
             return detail::word_of(compat::guava_consistent_hash(number, 1'000'000));
         })},
        {"mongodb", sum([](Text text, std::int64_t number) {
             return detail::word_of(compat::mongodb_hash(text) ^
                                    compat::mongodb_hash(std::bit_cast<double>(number)));
         })},
        {"redis_cluster", sum([](Text text, std::int64_t) { return compat::redis_slot(text); })},
        {"vitess", sum([](Text text, std::int64_t number) {
             return compat::VitessXxhash{}(text) ^ compat::VitessHash::hash_key(number);
         })}};
}

}  // namespace test
