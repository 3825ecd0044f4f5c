#include <chrono>
#include <shardring/placement/directory.hpp>
#include <shardring/placement/partitions.hpp>
#include <shardring/placement/range/splits.hpp>
#include <shardring/placement/ring.hpp>
#include <shardring/planning/balancer.hpp>

#include "suite.hpp"

namespace bench {
namespace {

using namespace shardring;
using Chunks = RangeMap<std::int64_t, std::string>;

/// `work(times)` does a job at that many times its usual size, and returns the bytes of its result.
void add_sizes(const std::string& name, std::size_t (*work)(std::size_t)) {
    for (const std::size_t times : {1U, 10U}) {
        add_counted(concat("scale/", name, "/", times), [=](benchmark::UserCounters& counters) {
            const auto start = std::chrono::steady_clock::now();
            counters["MiB"] = static_cast<double>(work(times)) / (1 << 20);
            counters["ms"] =
                std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
                    .count();
        });
    }
}

}  // namespace

void add_scale() {
    add_sizes("build a ring of 10000 nodes", [](std::size_t times) {
        return Ring<std::string>(node_names(10'000 * times)).memory_bytes();
    });
    add_sizes("build a million partitions on 500 nodes", [](std::size_t times) {
        return Partitions<std::string>(node_names(500 * times), {.count = 1'000'000 * times})
            .memory_bytes();
    });
    add_sizes("pre-split a million chunks", [](std::size_t times) {
        return Chunks::presplit(node_names(100), even_splits<std::int64_t>(1'000'000 * times))
            .memory_bytes();
    });
    add_sizes("balance 100000 chunks from 50 nodes onto 100", [](std::size_t times) {
        Chunks map =
            Chunks::presplit(node_names(50 * times), even_splits<std::int64_t>(100'000 * times));
        map.set_members(node_names(100 * times));
        std::vector<std::uint64_t> bytes(map.chunk_count());
        for (std::size_t chunk = 0; chunk < bytes.size(); ++chunk)
            bytes[chunk] = detail::mix(chunk) % default_chunk_bytes;
        return std::span<const ChunkMove<std::int64_t, std::string>>(plan_balance(map, bytes).moves)
            .size_bytes();
    });
    add_sizes("fill a directory with a million keys", [](std::size_t times) {
        const auto names = node_names(100);
        Directory<std::string, std::string> tenants(names);
        for (std::size_t i = 0; i < 1'000'000 * times; ++i)
            tenants.assign(concat("tenant-", i), names[i % names.size()]);
        return tenants.memory_bytes();
    });
}

}  // namespace bench
