#pragma once

#include <cstdint>
#include <functional>

#include "balancing.hpp"

namespace tool {

using UseSize = std::function<void(shardring::DynamicKey, std::uint64_t)>;

/// Passes on the routing keys and bytes of some more rows. False after the last.
using NextSizes = std::function<bool(const UseSize&)>;

/// Edits `next`, which is `today` after the operator's own edits, to even out the rows' bytes.
/// Returns each shard's size before and after, and the largest tenants.
[[nodiscard]] Description balance_shards(const Map& today, Map& next, const NextSizes& read,
                                         const Arguments& given);

/// `next`, with the keys that `now` lists and `measured` did not, since tenants sign up while the
/// shards are read. Any other difference between those two is refused.
[[nodiscard]] Map with_new_tenants(Map next, Map measured, const Map& now);

}  // namespace tool
