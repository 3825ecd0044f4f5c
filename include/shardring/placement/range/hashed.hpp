#pragma once

#include <compare>
#include <cstdint>

#include "shardring/core/hasher.hpp"

namespace shardring {

/// A field of a range key that is ordered by its hash, so that neighbouring values spread out.
/// The hasher is part of the type, so that two systems' hashes cannot be mixed up.
template <KeyHasher Hasher>
struct HashedBy {
    using hasher_type = Hasher;
    std::uint64_t hash = 0;

    template <KeyFor<Hasher> Value>
    [[nodiscard]] static HashedBy of(const Value& value) {
        return {shardring::hash_key(Hasher{}, value)};
    }

    friend constexpr auto operator<=>(const HashedBy&, const HashedBy&) = default;
    friend constexpr std::uint64_t shard_key(const HashedBy& field) { return field.hash; }
};

using Hashed = HashedBy<Xxh3>;

/// `std::tuple(hashed(sensor_id), created_at)` is a key of type `std::tuple<Hashed, TimePoint>`.
template <ShardKey Key>
[[nodiscard]] Hashed hashed(const Key& value) {
    return Hashed::of(value);
}

namespace detail {

template <class Field>
inline constexpr bool is_hashed = false;
template <class Hasher>
inline constexpr bool is_hashed<HashedBy<Hasher>> = true;

}  // namespace detail
}  // namespace shardring
