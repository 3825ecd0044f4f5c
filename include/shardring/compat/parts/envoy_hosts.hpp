#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "shardring/compat/parts/builder.hpp"
#include "shardring/compat/parts/key_encoding.hpp"
#include "shardring/compat/parts/soft_float.hpp"

namespace shardring {
namespace compat {

struct EnvoyHost {
    /// Its `hash_key` metadata, else its host name if that is used for hashing, else "ip:port".
    std::string label;
    std::uint32_t weight = 1;
};

/// Without locality weighting, all hosts are one locality.
struct EnvoyLocality {
    std::vector<EnvoyHost> hosts;
    /// 0 drops its hosts.
    std::uint32_t weight = 1;
};

/// The hash of one policy's value: a header, cookie, query value or client address.
struct EnvoyHasher : detail::TextKeys<EnvoyHasher> {
    [[nodiscard]] std::uint64_t operator()(std::string_view value) const { return Xxh64{}(value); }
};

}  // namespace compat

namespace detail {

struct EnvoyShare {
    NodeIndex node;
    std::string label;
    Binary64 weight;
};

using EnvoyBuilder = ContinuumBuilder<std::string, compat::EnvoyHasher>;

/// Adds every host to `builder`, and returns those that are not dropped, with normalised weights.
[[nodiscard]] inline std::vector<EnvoyShare> envoy_shares(
    const std::vector<compat::EnvoyLocality>& localities, EnvoyBuilder& builder) {
    const auto sum_of = [](const auto& items) {
        std::uint64_t sum = 0;
        for (const auto& item : items) sum += item.weight;
        if (sum > 0xffffffff)
            fail(ErrorCode::bad_weight, "weights add up to ", sum, "; Envoy takes less than 2^32");
        return sum;
    };
    const std::uint64_t all_localities = sum_of(localities);
    std::vector<EnvoyShare> shares;
    for (const compat::EnvoyLocality& locality : localities) {
        const std::uint64_t all_hosts = sum_of(locality.hosts);
        for (const compat::EnvoyHost& host : locality.hosts) {
            if (host.weight == 0)
                fail(ErrorCode::bad_weight, "host ", quote(host.label),
                     " has weight 0; Envoy takes 1 or more");
            const double expected =
                1000.0 * host.weight * locality.weight / static_cast<double>(all_hosts);
            const NodeIndex node = builder.add_distinct_node(host.label, expected);
            if (locality.weight == 0) continue;
            shares.push_back(
                {node, host.label,
                 Binary64(host.weight) * (Binary64(locality.weight) / Binary64(all_localities)) /
                     Binary64(all_hosts)});
        }
    }
    return shares;
}

}  // namespace detail
}  // namespace shardring
