#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <shardring/placement/partitions.hpp>
#include <shardring/placement/ring.hpp>
#include <shardring/planning/balancer.hpp>

#include "large_samples.hpp"
#include "suite.hpp"

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace bench {
namespace {

using namespace shardring;

/// `work(times)` does a job at that many times its usual size, and returns the bytes of its result.
void add_sizes(const std::string& name, std::size_t (*work)(std::size_t)) {
    add_counted(concat("scale/", name), [=](benchmark::UserCounters& counters) {
        for (int turn = 0; turn < 5; ++turn) {
            for (const std::size_t times : {1U, 10U}) {
#ifdef __GLIBC__
                // Or only the small job would find its memory already touched.
                ::malloc_trim(0);
#endif
                const auto start = std::chrono::steady_clock::now();
                counters[concat(times, " MiB")] = static_cast<double>(work(times)) / (1 << 20);
                const std::chrono::duration<double, std::milli> took =
                    std::chrono::steady_clock::now() - start;
                double& best = counters[concat(times, " ms")].value;
                best = turn == 0 ? took.count() : std::min(best, took.count());
            }
        }
    });
}

}  // namespace

void add_scale() {
    // In a child, whose peak memory is its own.
    add_counted("scale/spread a million chunks over 10000 nodes",
                [](benchmark::UserCounters& counters) {
                    const auto peak_of = [](bool plans) {
                        const pid_t child = ::fork();
                        if (child == 0) {
                            auto map = even_chunks(1, 1'000'000);
                            map.set_members(node_names(10'000));
                            ::_exit(plans && plan_balance(map, std::vector<std::uint64_t>(
                                                                   1'000'000, default_chunk_bytes))
                                                 .empty()
                                        ? 1
                                        : 0);
                        }
                        rusage usage{};
                        ::wait4(child, nullptr, 0, &usage);
                        return static_cast<double>(usage.ru_maxrss) / 1024;
                    };
                    counters["peak"] = peak_of(true) - peak_of(false);
                });
    add_sizes("build a ring of 10000 nodes", [](std::size_t times) {
        return Ring<std::string>(node_names(10'000 * times)).memory_bytes();
    });
    add_sizes("build a million partitions on 500 nodes", [](std::size_t times) {
        return Partitions<std::string>(node_names(500 * times), {.count = 1'000'000 * times})
            .memory_bytes();
    });
    add_sizes("pre-split a million chunks",
              [](std::size_t times) { return even_chunks(100, 1'000'000 * times).memory_bytes(); });
    add_sizes("balance 100000 chunks from 50 nodes onto 100", [](std::size_t times) {
        const HalfEmptyCluster cluster(100 * times, 100'000 * times);
        const auto plan = plan_balance(cluster.map, cluster.bytes);
        return std::span(plan.moves).size_bytes();
    });
    add_sizes("fill a directory with a million keys", [](std::size_t times) {
        return tenants_on_100_nodes(1'000'000 * times).memory_bytes();
    });
}

}  // namespace bench
