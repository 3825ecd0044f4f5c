#include <numeric>

#include "../support/check.hpp"
#include "allocator.hpp"

namespace test {

TEST_CASE("just past each limit is an error, within a megabyte", "[limits]") {
    std::vector<int> too_many(limits::nodes + 1);
    std::iota(too_many.begin(), too_many.end(), 0);
    Ring<Server> ring({Server{"a", ""}}, {.vnodes = 128});

    const Ration ration(Ration::plenty, 1U << 20);
    CHECK_FAILS(limit_exceeded, "1000001 nodes", Modulo<int>(too_many));
    CHECK_FAILS(bad_weight, "\"b\"", ring.add(Server{"b", ""}, {.weight = 1'000'000.001}));
    CHECK_FAILS(limit_exceeded, "\"b\"",
                ring.add(Server{"b", ""}, {.weight = 524'287.01}));  // 2^26 + 1 points
    CHECK_FAILS(limit_exceeded, "vnodes", Ring<Server>(RingOptions{limits::points + 1}));
    CHECK_FAILS(limit_exceeded, "partitions",
                Partitions<Server>(PartitionsOptions{limits::slots + 1}));
    CHECK_FAILS(limit_exceeded, "times replicas",
                Partitions<Server>(PartitionsOptions{limits::slots / 2 + 1, 2}));
    CHECK_FAILS(limit_exceeded, "17 replicas", Partitions<Server>(PartitionsOptions{8, 17}));
    CHECK_FAILS(limit_exceeded, "partitions",
                PartitionTable<Server>(PartitionTableOptions{limits::slots + 1}));
    CHECK_FAILS(limit_exceeded, "slots", Maglev<Server>(MaglevOptions{16'777'259}));
    CHECK_FAILS(limit_exceeded, "chunks", even_splits<std::int64_t>(limits::chunks + 1));
    CHECK_FAILS(limit_exceeded, "counters", HotKeys<std::string>(limits::slots + 1));
    CHECK_FAILS(limit_exceeded, "sub-keys", SaltedKey("key", 65'537));
    CHECK(ring.size() == 1);
}

TEST_CASE("counting moves takes no memory for each key", "[limits]") {
    std::vector<int> keys(200'000);
    std::iota(keys.begin(), keys.end(), 0);
    const Modulo<int> before{1, 2};
    const Modulo<int> after{1, 2, 3};
    const Ration ration(Ration::plenty, 20'000);
    CHECK(movement(before, after, keys).moved > 130'000);
}

}  // namespace test
