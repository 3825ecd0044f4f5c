// Judges candidate shard keys for sensor readings, and for orders with one very large customer.
#include <iomanip>
#include <iostream>
#include <random>
#include <shardring/planning/auto_split.hpp>
#include <shardring/planning/shard_key_analysis.hpp>

namespace {

using namespace shardring;

/// A sensor and its time, or a customer and the order's id. The second field rises.
struct Write {
    int source;
    int sequence;
};

template <class Draw>
std::vector<Write> sample(Draw draw_source) {
    std::vector<Write> writes(20'000);
    for (std::size_t i = 0; i < writes.size(); ++i)
        writes[i] = {draw_source(), static_cast<int>(i)};
    return writes;
}

/// Prints one line, and returns whether the key spreads the writes.
template <class Key, class MakeKey>
bool judge(const char* name, const std::vector<Write>& writes, MakeKey make_key,
           const Query<Key>& one_source, const Query<Key>& window) {
    std::vector<Key> keys;
    std::vector<Key> of_one_source;
    for (const Write& write : writes) {
        keys.push_back(make_key(write));
        if (write.source == 500) of_one_source.push_back(keys.back());
    }
    const auto analysis = analyze_shard_key(keys, {one_source});
    const std::vector<std::uint64_t> huge{2 * default_chunk_bytes};
    const bool splits = plan_splits(RangeMap<Key, NodeIndex>(0), huge, of_one_source).jumbo.empty();
    std::cout << std::left << std::setw(32) << name << std::setw(15)
              << std::lround(100 * analysis.busiest_recent_share) << std::setw(12)
              << analysis.nodes_per_query << std::setw(13)
              << analyze_shard_key(keys, {window}).nodes_per_query << (splits ? "yes" : "no")
              << '\n';
    for (const KeyFinding& finding : analysis.findings)
        std::cout << "    " << finding.advice << '\n';
    return analysis.passed();
}

}  // namespace

int main() {
    using Pair = std::tuple<int, int>;
    using HashedPair = std::tuple<int, Hashed>;
    const auto source = [](Write write) { return write.source; };
    const auto hashed_source = [](Write write) { return hashed(write.source); };
    const auto both = [](Write write) { return Pair{write.source, write.sequence}; };
    const auto pair_of_source = Query<Pair>().equals(500);
    const auto pair_in_window = Query<Pair>().between<1>(100, 200);
    std::mt19937 random(1);

    std::cout
        << "On 4 nodes:                     busiest node's nodes asked nodes asked  a huge source\n"
           "                                % of recent    for one     for a window can be split\n";
    const auto readings = sample([&] { return static_cast<int>(random() % 1000); });
    const auto orders =
        sample([&] { return random() % 10 < 6 ? 500 : static_cast<int>(random() % 1000); });
    const std::array passed{
        judge<int>(
            "timestamp", readings, [](Write write) { return write.sequence; }, {},
            Query<int>().between(100, 200)),
        judge<Hashed>("hashed(sensor_id)", readings, hashed_source, Query<Hashed>().equals(500),
                      {}),
        judge<Pair>("(sensor_id, timestamp)", readings, both, pair_of_source, pair_in_window),
        judge<int>("customer_id", orders, source, Query<int>().equals(500), {}),
        judge<Hashed>("hashed(customer_id)", orders, hashed_source, Query<Hashed>().equals(500),
                      {}),
        judge<Pair>("(customer_id, order_id)", orders, both, pair_of_source, pair_in_window),
        judge<HashedPair>("(customer_id, hashed(order_id))", orders,
                          [](Write write) {
                              return HashedPair{write.source, hashed(write.sequence)};
                          },
                          Query<HashedPair>().equals(500), {})};
    return passed == std::array{false, true, true, false, false, false, true} ? 0 : 1;
}
