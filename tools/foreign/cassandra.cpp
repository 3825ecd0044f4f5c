#include <iterator>
#include <shardring/compat/cassandra.hpp>
#include <sstream>

#include "foreign.hpp"

namespace tool {
namespace {

using namespace shardring;

/// Text is a text or blob column, and an integer a bigint.
struct CassandraRing : compat::Cassandra {
    CassandraRing(const compat::Cassandra& ring, bool with_strategy)
        : compat::Cassandra(ring), has_strategy(with_strategy) {}

    static constexpr std::string_view kind = "cassandra";

    [[nodiscard]] std::uint64_t hash(const DynamicKey& key) const {
        return Cassandra::hash(
            key.is_text() ? key.bytes() : std::string(key.bytes().rbegin(), key.bytes().rend()));
    }
    [[nodiscard]] const std::string& locate(const DynamicKey& key) const {
        return locate_hash(hash(key));
    }
    [[nodiscard]] const std::string* try_locate(const DynamicKey& key) const {
        return try_locate_hash(hash(key));
    }
    std::span<const std::string*> replicas(const DynamicKey& key, std::span<const std::string*> out,
                                           Spread spread) const {
        return replicas_of_hash(hash(key), out, spread);
    }

    [[nodiscard]] std::span<const std::string*> replicas_of_hash(std::uint64_t position,
                                                                 std::span<const std::string*> out,
                                                                 Spread spread) const {
        if (!has_strategy)
            fail(ErrorCode::unsupported,
                 "nodetool ring does not show a keyspace's replication; add #3 for SimpleStrategy, "
                 "or #dc1=3,dc2=2");
        return Cassandra::replicas_of_hash(position, out, spread);
    }

    bool has_strategy;
};

std::vector<compat::CassandraNode> read_cassandra_nodes(const std::string& ring) {
    std::vector<compat::CassandraNode> nodes;
    std::map<std::string, std::size_t> places;
    std::string datacenter;
    std::istringstream lines(ring);
    std::size_t number = 0;
    for (std::string line; std::getline(lines, line);) {
        ++number;
        std::istringstream stream(line);
        const Strings words{std::istream_iterator<std::string>(stream), {}};
        if (words.size() == 2 && words[0] == "Datacenter:") datacenter = words[1];
        if (words.size() < 4 || (words[2] != "Up" && words[2] != "Down" && words[2] != "?")) {
            if (words.size() > 1 && places.contains(words[0]))
                fail(ErrorCode::bad_format, "line ", number,
                     ": this is not a whole line of nodetool ring");
            continue;
        }
        if (words[3] != "Normal")
            fail(ErrorCode::unsupported, "line ", number, ": cannot reproduce a node that is ",
                 quote(words[3]));
        const auto token = text::parse_integer<std::int64_t>(words.back());
        if (!token || words.size() < 7)
            fail(ErrorCode::unsupported, "line ", number, ": ", quote(words.back()),
                 " is not a token of Murmur3Partitioner");
        const std::size_t place = places.try_emplace(words[0], nodes.size()).first->second;
        if (place == nodes.size()) nodes.push_back({words[0], {}, datacenter, words[1]});
        nodes[place].tokens.push_back(*token);
    }
    if (nodes.empty()) fail(ErrorCode::bad_format, "it has no line of nodetool ring");
    return nodes;
}

}  // namespace

Map read_cassandra(const std::string& ring, const std::string& replication) {
    const std::vector<compat::CassandraNode> nodes = read_cassandra_nodes(ring);
    if (replication.empty()) return CassandraRing(compat::Cassandra(nodes), false);
    if (const auto factor = text::parse_integer<std::size_t>(replication))
        return CassandraRing(compat::Cassandra(nodes, compat::SimpleStrategy{*factor}), true);
    compat::NetworkTopologyStrategy strategy;
    std::istringstream factors(replication);
    for (std::string item; std::getline(factors, item, ',');) {
        const std::size_t equals = item.find('=');
        const auto factor = equals == std::string::npos
                                ? std::nullopt
                                : text::parse_integer<std::size_t>(item.substr(equals + 1));
        if (!factor)
            fail(ErrorCode::bad_argument, quote(item), " is not a factor, nor DATACENTER=FACTOR");
        strategy.replication[item.substr(0, equals)] = *factor;
    }
    return CassandraRing(compat::Cassandra(nodes, strategy), true);
}

}  // namespace tool
