#pragma once

#if __cplusplus <= 201703L && (!defined(_MSVC_LANG) || _MSVC_LANG <= 201703L)
#error "shardring needs C++20, so compile with -std=c++20 or later"
#else

// Everything that needs only xxHash. Headers under store/, migration/ and compat/ are included
// by name. For the shortest compile, include only what you use, such as placement/ring.hpp.
#include "shardring/core/builtin_hasher.hpp"
#include "shardring/core/crc32.hpp"
#include "shardring/core/fnv1a.hpp"
#include "shardring/core/hash_tag.hpp"
#include "shardring/core/md5.hpp"
#include "shardring/core/murmur3.hpp"
#include "shardring/core/version.hpp"
#include "shardring/erasure/any_distributor.hpp"
#include "shardring/placement/directory.hpp"
#include "shardring/placement/jump.hpp"
#include "shardring/placement/maglev.hpp"
#include "shardring/placement/make_distributor.hpp"
#include "shardring/placement/modulo.hpp"
#include "shardring/placement/partition_table.hpp"
#include "shardring/placement/partitions.hpp"
#include "shardring/placement/range/splits.hpp"
#include "shardring/placement/range_map.hpp"
#include "shardring/placement/rendezvous.hpp"
#include "shardring/placement/ring.hpp"
#include "shardring/planning/auto_split.hpp"
#include "shardring/planning/balancer.hpp"
#include "shardring/planning/compare_vnodes.hpp"
#include "shardring/planning/gains_and_losses.hpp"
#include "shardring/planning/hot_keys.hpp"
#include "shardring/planning/load_balancer.hpp"
#include "shardring/planning/load_report.hpp"
#include "shardring/planning/loss_report.hpp"
#include "shardring/planning/moved_keys.hpp"
#include "shardring/planning/moved_partitions.hpp"
#include "shardring/planning/moved_ranges.hpp"
#include "shardring/planning/moved_replicas.hpp"
#include "shardring/planning/shard_key_analysis.hpp"
#include "shardring/planning/targeting.hpp"
#include "shardring/routing/bounded_loads.hpp"
#include "shardring/routing/group_by_owner.hpp"
#include "shardring/routing/live.hpp"
#include "shardring/routing/salted_key.hpp"
#include "shardring/routing/transition.hpp"
#if defined(__cpp_exceptions)
#include "shardring/cache/sharded_cache.hpp"
#endif

#endif
