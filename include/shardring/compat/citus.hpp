#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>
#include <vector>

#include "shardring/compat/parts/builder.hpp"
#include "shardring/compat/parts/key_encoding.hpp"

namespace shardring {
namespace detail {

/// PostgreSQL's hash of bytes: the mix and final steps of Jenkins's lookup3, in its own frame.
[[nodiscard]] inline std::uint32_t postgres_hash(std::string_view bytes) {
    std::array<std::uint32_t, 3> state{};
    state.fill(0x9e3779b9 + static_cast<std::uint32_t>(bytes.size()) + 3923095);
    const auto absorb = [&](std::size_t word, int shift) {
        state[word] += static_cast<std::uint32_t>(
            read_tail(bytes.substr(std::min(4 * word, bytes.size()), 4)) << shift);
    };
    for (; bytes.size() >= 12; bytes.remove_prefix(12)) {
        for (std::size_t word = 0; word < 3; ++word) absorb(word, 0);
        std::size_t at = 0;
        for (const int rotation : {4, 6, 8, 16, 19, 4}) {
            std::uint32_t& before = state[(at + 2) % 3];
            state[at % 3] = (state[at % 3] - before) ^ std::rotl(before, rotation);
            before += state[++at % 3];
        }
    }
    for (std::size_t word = 0; word < 3; ++word) absorb(word, word == 2 ? 8 : 0);
    std::size_t at = 2;
    for (const int rotation : {14, 11, 25, 16, 4, 14, 24}) {
        const std::uint32_t before = state[(at + 2) % 3];
        state[at % 3] = (state[at % 3] ^ before) - std::rotl(before, rotation);
        ++at;
    }
    return state[2];
}

}  // namespace detail

namespace compat {

/// A key is an integer (int2, int4 or int8), text, or the 16 bytes of a uuid.
struct CitusHasher : detail::TextKeys<CitusHasher> {
    using TextKeys::hash_key;

    [[nodiscard]] std::uint32_t operator()(std::string_view bytes) const {
        return detail::flip_sign(detail::postgres_hash(bytes));
    }

    template <detail::Integer Key>
    [[nodiscard]] std::uint32_t hash_key(Key key) const {
        const std::int64_t value = detail::signed_64(key);
        const auto high = static_cast<std::uint32_t>(value >> 32);
        return (*this)(detail::view_of(
            detail::little_endian(static_cast<std::uint32_t>(value) ^ (value < 0 ? ~high : high))));
    }
};

/// What `hashint4`, `hashint8`, `hashtext` or `uuid_hash` gives.
template <KeyFor<CitusHasher> Key>
[[nodiscard]] std::int32_t citus_hash(const Key& key) {
    return static_cast<std::int32_t>(detail::flip_sign(CitusHasher{}.hash_key(key)));
}

/// A row of `pg_dist_shard`. Both values are included.
struct CitusShard {
    std::int64_t id;
    std::int32_t min_value;
    std::int32_t max_value;
};

using Citus = Continuum<std::int64_t, CitusHasher>;

/// A table's shards as they are now, after splits and tenant isolation. Its nodes are shard ids.
[[nodiscard]] inline Citus citus_shards(std::vector<CitusShard> shards) {
    std::sort(shards.begin(), shards.end(),
              [](const CitusShard& a, const CitusShard& b) { return a.min_value < b.min_value; });
    detail::ContinuumBuilder<std::int64_t, CitusHasher> builder;
    std::int64_t next = std::numeric_limits<std::int32_t>::min();
    for (const CitusShard& shard : shards) {
        if (shard.min_value != next || shard.max_value < shard.min_value) {
            detail::fail(ErrorCode::bad_range, "shard ", shard.id, " spans ", shard.min_value,
                         " to ", shard.max_value, ", but the next hash to cover is ", next);
        }
        builder.add_range(builder.add_distinct_node(shard.id), detail::flip_sign(shard.max_value));
        next = std::int64_t{shard.max_value} + 1;
    }
    if (next <= std::numeric_limits<std::int32_t>::max())
        detail::fail(ErrorCode::bad_range, "no shard holds the hashes from ", next, " on");
    return builder.build();
}

/// A table as it is created. Its nodes are the shards' indexes from 0, in order of hash.
[[nodiscard]] inline Citus citus(std::size_t shard_count = 32) {
    const std::int64_t count = detail::checked_count(shard_count, 64000, "shards");
    const auto start = [count](std::int64_t shard) {
        return shard * ((std::int64_t{1} << 32) / count) + std::numeric_limits<std::int32_t>::min();
    };
    std::vector<CitusShard> shards;
    for (std::int64_t shard = 0; shard < count; ++shard) {
        shards.push_back({shard, static_cast<std::int32_t>(start(shard)),
                          static_cast<std::int32_t>(start(shard + 1) - 1)});
    }
    shards.back().max_value = std::numeric_limits<std::int32_t>::max();  // it takes the remainder
    return citus_shards(std::move(shards));
}

}  // namespace compat
}  // namespace shardring
