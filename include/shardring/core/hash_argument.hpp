#pragma once

#include <concepts>
#include <utility>

#include "shardring/core/key.hpp"

namespace shardring {

/// A hash as the argument of `locate_hash` and its kin: an integer as wide as the map's hashes, or
/// a plain literal. Widened, a 32-bit hash would send every key to one node.
template <std::unsigned_integral Hash>
class HashAsWideAs {
public:
    template <detail::Integer Given>
        requires(sizeof(Given) == sizeof(Hash))
    constexpr HashAsWideAs(Given hash) noexcept : hash_(static_cast<Hash>(hash)) {}

    /// A variable of another width fails here, as "not a constant expression".
    template <std::signed_integral Literal>
        requires(sizeof(Literal) != sizeof(Hash) && sizeof(Literal) >= sizeof(int))
    consteval HashAsWideAs(Literal literal) : hash_(static_cast<Hash>(literal)) {
        if (!std::in_range<Hash>(literal))
            detail::fail(ErrorCode::bad_argument, "this literal does not fit the map's hashes");
    }

    constexpr operator Hash() const noexcept { return hash_; }

private:
    Hash hash_;
};

}  // namespace shardring
