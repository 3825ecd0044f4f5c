#include "../support/check.hpp"

namespace test {

using TwoIds = std::tuple<int, int>;

/// The analysis of 10,000 writes, each of one id (from `draw`) and its sequence number.
template <class Key, class Draw, class MakeKey>
ShardKeyAnalysis<Key> analyse(Draw draw, MakeKey make_key,
                              const std::vector<Query<Key>>& queries = {}) {
    Random random(12);
    std::vector<Key> writes;
    for (int i = 0; i < 10'000; ++i) writes.push_back(make_key(draw(random), i));
    return analyze_shard_key(writes, queries);
}

TEST_CASE("three keys for sensor readings", "[analysis]") {
    const auto sensor = [](Random& random) { return random.between(0, 499); };
    const auto by_time = analyse<int>(sensor, [](int, int time) { return time; });
    CHECK(by_time.busiest_recent_share == 1);
    CHECK(by_time.has(KeyFault::monotonic));
    CHECK(mentions(by_time.to_string(), "do not shard on this key"));

    const auto by_hash = analyse<Hashed>(sensor, [](int id, int) { return hashed(id); },
                                         {Query<Hashed>().equals(7), {}});
    CHECK(by_hash.passed());
    CHECK(by_hash.cardinality == 500);
    CHECK(by_hash.nodes_per_query == 2.5);
    CHECK(by_hash.scatter_share == 0.5);
    CHECK(by_hash.delayed_share == 1);
    CHECK(mentions(by_hash.to_string(), "2.50 nodes a query"));

    const auto by_both =
        analyse<TwoIds>(sensor,
                        [](int id, int time) {
                            return TwoIds{id, time};
                        },
                        {Query<TwoIds>().equals(7), Query<TwoIds>().between<1>(10, 20)});
    CHECK(by_both.passed());
    CHECK(by_both.nodes_per_query == 2.5);

    const std::vector<std::uint64_t> huge{2 * default_chunk_bytes};
    CHECK(plan_splits(RangeMap<Hashed, std::string>("a"), huge, {hashed(7), hashed(7)})
              .jumbo.size() == 1);
    CHECK(plan_splits(RangeMap<TwoIds, std::string>("a"), huge, {{7, 1}, {7, 2}}).splits.size() ==
          1);
}

TEST_CASE("one customer with 60% of the writes needs a hashed second field", "[analysis]") {
    const auto customer = [](Random& random) {
        return random.below(10) < 6 ? 500 : random.between(0, 999);
    };
    const auto plain = analyse<int>(customer, [](int id, int) { return id; });
    CHECK(plain.has(KeyFault::frequent_value));
    CHECK(plain.most_frequent[0].value == 500);
    CHECK(analyse<Hashed>(customer, [](int id, int) {
              return hashed(id);
          }).has(KeyFault::frequent_value));
    CHECK(analyse<TwoIds>(customer, [](int id, int order) {
              return TwoIds{id, order};
          }).has(KeyFault::hot_node));
    using Key = std::tuple<int, Hashed>;
    CHECK(analyse<Key>(customer, [](int id, int order) {
              return Key{id, hashed(order)};
          }).passed());
}

TEST_CASE("few values, a falling key and a small sample are each named", "[analysis]") {
    const auto none = [](Random&) { return 0; };
    const auto alternating = analyse<int>(none, [](int, int i) { return i % 2; });
    CHECK(alternating.has(KeyFault::few_values));
    CHECK(!alternating.has(KeyFault::monotonic));
    CHECK(
        mentions(analyse<int>(none, [](int, int i) { return -i; }).to_string(), "falls with time"));
    CHECK_FAILS(bad_argument, "too few", analyze_shard_key(std::vector{1, 2, 3}));
    CHECK_FAILS(bad_argument, "recent is 1", analyze_shard_key(std::vector{1}, {}, {.recent = 1}));
}

}  // namespace test
