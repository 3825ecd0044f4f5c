// Asks client libraries where they would send a key. None of them connects to anything.
#include <fstream>
#include <shardring/compat/kafka.hpp>

#include "../../examples/support/process.hpp"
#include "../../examples/support/scratch.hpp"
#include "../support/check.hpp"
#ifdef HAVE_LIBRDKAFKA
#include <librdkafka/rdkafka.h>
#endif

namespace test {

/// Of any bytes, and of every length from `shortest` to 49 more.
inline Names binary_keys(std::size_t shortest) {
    Random random(20);
    Names keys;
    for (std::size_t i = 0; i < 500; ++i) {
        std::string& key = keys.emplace_back(shortest + i % 50, '\0');
        for (char& byte : key) byte = static_cast<char>(random.next());
    }
    return keys;
}

/// The lines that a program of `clients/` prints for a file of `keys` and `arguments`.
inline Names client_answers(Names command, const Names& keys, const Names& arguments) {
    const local::Scratch directory;
    {
        std::ofstream file(directory / "keys");
        for (const std::string& key : keys) file << detail::to_hex(key) << '\n';
    }
    command.push_back(directory / "keys");
    command.insert(command.end(), arguments.begin(), arguments.end());
    const int status = local::Process(command, directory / "answers").wait();
    Names lines;
    std::ifstream file(directory / "answers");
    for (std::string line; std::getline(file, line);) lines.push_back(line);
    if (status != 0) FAIL(Catch::Detail::stringify(lines));
    return lines;
}

#ifdef KAFKA_PYTHON_PATH
TEST_CASE("kafka-python picks the same partition", "[integration]") {
    const Names keys = binary_keys(0);
    Names sizes;
    Names ours;
    for (const int partitions : {1, 2, 12, 16, 97, 5000}) {
        sizes.push_back(concat(partitions));
        const auto topic = compat::kafka(partitions);
        for (const std::string& key : keys) ours.push_back(concat(topic.locate(key)));
    }
    CHECK(ours == client_answers({"env", concat("PYTHONPATH=", KAFKA_PYTHON_PATH), PYTHON3, "-B",
                                  concat(TESTS_DIRECTORY, "/compat/clients/kafka_partitions.py")},
                                 keys, sizes));
}
#endif

#ifdef HAVE_LIBRDKAFKA
TEST_CASE("librdkafka picks the same partition, by default and as the Java client",
          "[integration]") {
    const int partitions = GENERATE(1, 2, 12, 16, 97, 5000);
    const auto by_crc = compat::librdkafka(partitions);
    const auto by_murmur = compat::kafka(partitions);
    for (const std::string& key : binary_keys(1)) {
        REQUIRE(by_crc.locate(key) ==
                rd_kafka_msg_partitioner_consistent_random(nullptr, key.data(), key.size(),
                                                           partitions, nullptr, nullptr));
        REQUIRE(by_murmur.locate(key) ==
                rd_kafka_msg_partitioner_murmur2_random(nullptr, key.data(), key.size(), partitions,
                                                        nullptr, nullptr));
    }
}
#endif

#ifdef GO_CLIENTS
/// As docs/compatibility.md has it.
struct Groupcache : Crc32 {
    std::uint32_t point(std::string_view id, std::size_t index) const {
        return (*this)(std::to_string(index).append(id));
    }
};

/// The owners of the keys after each join, in a ring that agrees with groupcache.
inline Names owners_as_peers_join(const Names& keys, const Names& peers) {
    Ring<std::string, Groupcache> ring(RingOptions{.vnodes = 50});
    Names owners;
    for (const std::string& peer : peers) {
        ring.add(peer);
        for (const std::string& key : keys) owners.push_back(ring.locate(key));
    }
    return owners;
}

TEST_CASE("groupcache picks the same peer after every join", "[integration]") {
    const Names peers = Random(21).shuffled(numbered("http://10.0.0.", 20));
    Names keys = binary_keys(0);
    for (const std::string& peer : peers) keys.push_back("49" + peer);  // exactly on a point
    CHECK(owners_as_peers_join(keys, peers) ==
          client_answers({GO_CLIENTS, "groupcache"}, keys, peers));
}

TEST_CASE("groupcache settles a collision as we do if the lowest id joins last", "[integration]") {
    // "111" is point 11 of "1" and point 1 of "11", and so on.
    const Names shared{"111", "211", "311", "411"};
    const Names to_lowest{"11", "11", "11", "11", "1", "1", "1", "1"};
    CHECK(owners_as_peers_join(shared, {"11", "1"}) == to_lowest);
    CHECK(client_answers({GO_CLIENTS, "groupcache"}, shared, {"11", "1"}) == to_lowest);
    CHECK(owners_as_peers_join(shared, {"1", "11"}).back() == "1");
    CHECK(client_answers({GO_CLIENTS, "groupcache"}, shared, {"1", "11"}).back() == "11");
}

TEST_CASE("gomemcache picks the same server after every join", "[integration]") {
    const Names keys = binary_keys(1);
    const Names servers = Random(22).shuffled(numbered("127.0.0.1:1121", 10));
    Modulo<std::string, Crc32> modulo;
    Names ours;
    for (const std::string& server : servers) {
        modulo.add(server);
        for (const std::string& key : keys) ours.push_back(modulo.locate(key));
    }
    CHECK(ours == client_answers({GO_CLIENTS, "gomemcache"}, keys, servers));
}

TEST_CASE("a modulo over places follows gomemcache's repeated servers", "[integration]") {
    const Names keys = binary_keys(1);
    const Names servers{"127.0.0.1:2", "127.0.0.1:1", "127.0.0.1:2", "127.0.0.1:3", "127.0.0.1:2"};
    Modulo<std::size_t, Crc32> places;
    Names ours;
    for (std::size_t place = 0; place < servers.size(); ++place) {
        places.add(place);
        for (const std::string& key : keys) ours.push_back(servers[places.locate(key)]);
    }
    CHECK(ours == client_answers({GO_CLIENTS, "gomemcache"}, keys, servers));
}
#endif

}  // namespace test
