
#include <shardring/compat/nginx.hpp>
#include <shardring/compat/twemproxy.hpp>
#include <shardring/migration/plan.hpp>
#include <sstream>

#include "../support/check.hpp"
#include "replay_caches.hpp"
#include "replay_databases.hpp"
#include "replay_mongodb.hpp"

namespace test {

TEST_CASE("each dialect settles a real collision as its program does", "[compat]") {
    const std::vector<compat::Server> servers{{"node-699"}, {"node-546"}};
    constexpr std::uint32_t shared = 1410088479;
    CHECK(compat::libmemcached(servers).locate_hash(shared) == "node-699:11211");
    CHECK(compat::twemproxy(servers).locate_hash(shared) == "node-546:11211");
    CHECK(compat::spymemcached(servers, {compat::SpymemcachedFormat::libmemcached})
              .locate_hash(shared) == "node-546:11211");
}

TEST_CASE("the libmemcached dialect has no limit of 100 servers", "[compat]") {
    std::vector<compat::Server> servers;
    for (const std::string& host : numbered("cache-", 300)) servers.push_back({host});
    CHECK(share_report(compat::libmemcached(servers)).peak_to_mean < 1.4);
}

TEST_CASE("diffs and reports work on outside systems", "[compat]") {
    const auto halves = compat::vitess<compat::VitessHash>({"-80", "80-"});
    const auto split = compat::vitess<compat::VitessHash>({"-80", "80-c0", "c0-"});
    CHECK(moved_fraction(halves, split) == 0.5);
    CHECK(compat::citus(4).share(0) == 0.25);

    using compat::ElasticsearchFormula;
    const auto index = compat::elasticsearch({ElasticsearchFormula::legacy, 2});
    CHECK(moved_fraction(index, compat::elasticsearch({ElasticsearchFormula::legacy, 4})) == 0.75);
    CHECK(compat::elasticsearch_search_shards(
              compat::elasticsearch({ElasticsearchFormula::modulo, 6, 0, 2}), "a") ==
          std::vector<std::uint32_t>{2, 3});

    const compat::Cassandra two({{"a", {0}}, {"b", {100}}}, compat::SimpleStrategy{2});
    const compat::Cassandra three({{"a", {0}}, {"b", {100}}, {"c", {50}}},
                                  compat::SimpleStrategy{2});
    CHECK(moved_replicas(two, three, 2).at(0).gains == Names{"c"});
    CHECK(two != compat::Cassandra({{"a", {0}}, {"b", {100}}}));
    CHECK(two.fingerprint() != compat::Cassandra({{"a", {0}}, {"b", {100}}}).fingerprint());

    const compat::EnvoyMaglev maglev({{{{"a"}, {"b", 3}}}}, 1009);
    CHECK(load_report(maglev, numbered("key:", 4000)).skewed.empty());
    CHECK(maglev.fingerprint() != compat::EnvoyMaglev({{{{"a"}, {"b"}}}}, 1009).fingerprint());

    compat::Guava<std::string> guava{"a", "b", "c"};
    CHECK(guava.index_of(guava.locate(-77)) ==
          static_cast<NodeIndex>(compat::guava_consistent_hash(-77, 3)));
    CHECK_FAILS(unsupported, "last node", guava.remove("a"));
    CHECK_FAILS(
        different_hashers, "hashers",
        moved_ranges(compat::twemproxy({{"a"}}), compat::twemproxy({{"a"}}, {.hash_tag = "<>"})));
}

TEST_CASE("Vitess bounds of unlike length compare as bytes", "[compat]") {
    const auto last_of_first = [](const Names& shards) {
        return compat::vitess<compat::VitessHash>(shards).ranges(shards[0]).at(0).last;
    };
    CHECK(last_of_first({"-80", "8000-"}) == top / 2);
    CHECK(last_of_first({"00-80", "80-"}) == top / 2);
    CHECK(last_of_first({"-800000000000000001", "800000000000000001-"}) == top / 2 + 1);
    CHECK(last_of_first({"0"}) == top);
    CHECK_FAILS(bad_range, "gap", last_of_first({"-40", "80-"}));
    CHECK_FAILS(bad_range, "overlaps", last_of_first({"-80", "40-"}));
    CHECK_FAILS(bad_range, "no shard", last_of_first({"-80"}));
    CHECK_FAILS(bad_range, "hex digits", last_of_first({"-8", "8-"}));
    CHECK_FAILS(bad_range, "ends before", last_of_first({"80-40"}));
}

TEST_CASE("CLUSTER NODES text loads as people save it", "[compat]") {
    const std::string line = "id 10.0.0.1:6379@16379,host myself,master - 0 0 1 connected ";
    const compat::RedisCluster clean(line + "0-99 100 [5->-other]\n");
    CHECK(compat::RedisCluster("\xef\xbb\xbf\r\n" + line + "0-100  \r\n\r\n") == clean);
    CHECK(clean.try_locate("123456789") == nullptr);
    CHECK_FAILS(bad_format, "16384", compat::RedisCluster(line + "0-16384"));
    CHECK_FAILS(bad_format, "slot 7 is listed twice", compat::RedisCluster(line + "0-9 7"));
    CHECK_FAILS(bad_format, "not a line", compat::RedisCluster("ERR unknown command"));
    CHECK_FAILS(bad_format, "empty", compat::RedisCluster(" \n"));
}

TEST_CASE("what cannot be reproduced is refused", "[compat]") {
    CHECK_FAILS(unsupported, "round-robin", compat::nginx({{"a", 80}}).locate(""));
    CHECK_FAILS(bad_weight, "weight 0", compat::nginx({{"a", 80, 0}}));
    CHECK_FAILS(limit_exceeded, "points", compat::nginx({{"a", 80, 4'000'000'000}}));
    CHECK_FAILS(unsupported, "has a name", compat::libmemcached({{"a", 1, 1, "name"}}));
    CHECK_FAILS(unsupported, "272", compat::twemproxy({{"a", 1, 1, std::string(272, 'n')}}));
    CHECK_FAILS(bad_weight, "weight 0", compat::twemproxy({{"a", 1, 0}, {"b"}}));
    CHECK_FAILS(duplicate_node, "label", compat::twemproxy({{"a"}, {"b", 1, 1, "a"}}));
    CHECK_FAILS(bad_argument, "two bytes", compat::twemproxy({{"a"}}, {.hash_tag = "{"}));
    CHECK_FAILS(unsupported, "as Java does", compat::spymemcached({{"::1"}}));
    CHECK_FAILS(unsupported, "tie_winner", compat::discord({{"node1"}, {"node11"}}));
    CHECK_FAILS(unsupported, "1 to 65535", compat::cassandra_token(""));
    CHECK_FAILS(bad_argument, "same token", compat::Cassandra({{"a", {1}}, {"b", {1}}}));
    CHECK_FAILS(bad_argument, "no token", compat::Cassandra({compat::CassandraNode{"a", {}}}));
    CHECK_FAILS(unsupported, "signed 64", compat::mongodb_hash(top));
    CHECK_FAILS(bad_range, "must rise", compat::mongodb_hashed({"a", "b", "c"}, {5, 5}));
    CHECK_FAILS(bad_range, "next hash", compat::citus_shards({{1, 0, 5}}));
    CHECK_FAILS(unsupported, "not UTF-8", compat::elasticsearch_hash("\xff"));
    CHECK_FAILS(bad_argument, "multiple",
                compat::elasticsearch({compat::ElasticsearchFormula::legacy, 4, 6}));
    CHECK_FAILS(
        unsupported, "routing value",
        compat::elasticsearch({compat::ElasticsearchFormula::modulo, 4, 0, 2}).locate("id"));
    CHECK_FAILS(bad_weight, "weight 0", compat::envoy_ring_hash({{{{"a", 0}}}}));
    CHECK_FAILS(bad_argument, "buckets", compat::guava_consistent_hash(1, 0));
    STATIC_REQUIRE(!KeyFor<int, compat::KetamaHasher>);
    STATIC_REQUIRE(!KeyFor<std::string, compat::VitessHash>);
}

TEST_CASE("a Redis cluster is read from nodes.conf, and with masters that have no address",
          "[compat]") {
    const compat::RedisCluster cluster(
        "aa :0@0 master,noaddr - 0 0 1 disconnected 0-8000\n"
        "bb :0@0 master,noaddr - 0 0 2 disconnected 8001-16383\n"
        "vars currentEpoch 2 lastVoteEpoch 0\n");
    CHECK(Names(cluster.nodes().begin(), cluster.nodes().end()) == Names{":0", ":0/bb"});
}

TEST_CASE("Cassandra's factors name real datacenters, or all", "[compat]") {
    const std::vector<compat::CassandraNode> nodes{
        {"a", {1}, "eu"}, {"b", {2}, "eu"}, {"c", {3}, "us"}};
    CHECK_FAILS(bad_zone, "\"EU\"",
                compat::Cassandra(nodes, compat::NetworkTopologyStrategy{{{"EU", 1}}}));
    const compat::Cassandra ring(
        nodes, compat::NetworkTopologyStrategy{{{"replication_factor", 2}, {"us", 0}}});
    CHECK(ring.copies() == 2);
    CHECK(MigrationPlan<compat::Cassandra>(std::make_shared<compat::Cassandra>(ring),
                                           std::make_shared<compat::Cassandra>(ring), {2}, 1)
              .transfer_of("key") == 0);
}

TEST_CASE("an empty key or routing value goes where the real system sends it", "[compat]") {
    CHECK(compat::twemproxy({{"a"}, {"b"}}).hash("") == 0);
    const auto index = compat::elasticsearch({compat::ElasticsearchFormula::modulo, 64});
    for (const std::string& id : numbered("doc", 20))
        CHECK(index.locate(compat::Routed{id, ""}) == index.locate(id));
}

TEST_CASE("an nginx server is written as in its configuration", "[compat]") {
    CHECK(compat::nginx({compat::nginx_server("app1")}).locate("key") == "app1");
    CHECK(compat::nginx_server("[::1]:80").port == 80);
    CHECK(compat::nginx_server("[::1]").port == compat::no_port);
    CHECK_FAILS(bad_format, "port", compat::nginx_server("app1:http"));
}

TEST_CASE("nginx refuses a server that was given no port", "[compat]") {
    CHECK_FAILS(bad_argument, "\"app1\" was given no port", compat::nginx({{"app1"}}));
    CHECK_FAILS(bad_argument, "nginx_server, or give an explicit port",
                compat::nginx({{"app1", 80}, {.host = "app2", .weight = 2}}));
    const auto host_only = [](const std::string& node) { return compat::Server{node}; };
    CHECK_FAILS(bad_argument, "no port", compat::nginx_over(Names{"app1"}, host_only));

    compat::Server assigned{"app2"};
    assigned.port = 11211;
    const auto given = compat::nginx({{"app1", 11211}, assigned});
    CHECK(given.nodes()[1] == "app2:11211");
    CHECK(given ==
          compat::nginx({compat::nginx_server("app1:11211"), compat::nginx_server("app2:11211")}));
    CHECK(compat::nginx({{"app1", compat::no_port}}).locate("key") == "app1");
    CHECK(compat::nginx({{"unix:/run/app"}}).locate("key") == "unix:/run/app");
}

TEST_CASE("a server's port is read, assigned, compared and printed as a number", "[compat]") {
    compat::Server server{"a"};
    const std::uint16_t number = server.port;
    CHECK(number == 11211);
    CHECK(server.port == compat::Server{"b", 11211}.port);
    server.port = server.port + 1;
    CHECK(server.port > number);
    std::ostringstream printed;
    printed << server.port;
    CHECK(printed.str() == "11212");
    CHECK(std::to_string(server.port) == "11212");
    CHECK(compat::Server{"a", {}}.port == compat::no_port);
    CHECK_FAILS(bad_argument, "65536", compat::Port(65536));
}

TEST_CASE("Envoy's hosts alone are one locality", "[compat]") {
    const std::vector<compat::EnvoyHost> hosts{{"a"}, {"b", 3}};
    const std::vector<compat::EnvoyLocality> grouped{{hosts}};
    CHECK(compat::envoy_ring_hash(hosts) == compat::envoy_ring_hash(grouped));
    CHECK(compat::envoy_ring_hash(hosts, {64}) == compat::envoy_ring_hash({{hosts}}, {64}));
    CHECK(compat::EnvoyMaglev(hosts) == compat::EnvoyMaglev({{hosts}}));
    CHECK(compat::EnvoyMaglev(hosts, 1009) == compat::EnvoyMaglev(grouped, 1009));
}

TEST_CASE("diffs say what a larger topic, or another Kafka client, moves", "[compat]") {
    const Names keys = numbered("order:", 4000);
    const auto check_diff = [&keys](const auto& before, const auto& after, double expected) {
        const auto moves = movement(before, after, keys);
        CHECK_THAT(moves.fraction(), WithinAbs(expected, 0.03));
        CHECK(moved_keys(before, after, keys).size() == moves.moved);
    };
    check_diff(compat::kafka(12), compat::kafka(16), 0.75);
    check_diff(compat::librdkafka(12), compat::librdkafka(24), 0.5);
    check_diff(compat::kafka(12), compat::librdkafka(12), 11.0 / 12);
    CHECK(moved_fraction(compat::kafka(12), compat::kafka(16)) == 0.75);
    CHECK(moved_fraction(compat::librdkafka(12), compat::librdkafka(24)) == 0.5);
    CHECK_FAILS(different_hashers, "hashers",
                moved_fraction(compat::kafka(12), compat::librdkafka(12)));
}

TEST_CASE("a topic has partitions, and its keys are text or bytes", "[compat]") {
    CHECK_FAILS(bad_argument, "not 0", compat::kafka(0));
    CHECK_FAILS(bad_argument, "not -3", compat::librdkafka(-3));
    CHECK_FAILS(limit_exceeded, "4294967308 partitions", compat::kafka(4'294'967'308));
    CHECK_FAILS(unsupported, "random partition", compat::librdkafka(3).locate(""));
    const std::array<std::uint8_t, 3> bytes{0xff, 0, 7};
    CHECK(compat::kafka(997).locate(bytes) ==
          compat::kafka(997).locate(std::string_view("\xff\0\7", 3)));
    STATIC_REQUIRE(!KeyFor<int, compat::KafkaHasher>);
    STATIC_REQUIRE(!KeyFor<std::uint64_t, compat::LibrdkafkaHasher>);
}

}  // namespace test
