#pragma once

#include <memory>
#include <optional>
#include <shardring/erasure/any_distributor.hpp>
#include <shardring/migration/layout.hpp>
#include <shardring/store/dynamic_key.hpp>
#include <shardring/store/json/codec.hpp>
#include <shardring/store/store.hpp>
#include <string>

#include "cluster_file.hpp"

namespace tool {

using Map = shardring::AnyDistributor<shardring::DynamicKey, std::string>;

using Layout = shardring::Layout<Map>;

/// What a MAP argument names.
struct NamedMap {
    Map map;
    /// Where it is a layout. `map` is then the one that any migration started from.
    std::optional<Layout> layout{};
    /// Where it is a layout in a store.
    std::uint64_t version = 0;
    /// Where it is a cluster file.
    shardring::TenantType tenants = shardring::TenantType::text;
    bool is_redis = false;
};

/// A file, "-", a store with an optional @VERSION, or another system's configuration.
[[nodiscard]] NamedMap open_map(const std::string& name);

/// A directory, a Redis or PostgreSQL URL with an optional #NAME, or a cluster file.
[[nodiscard]] std::shared_ptr<shardring::Store> open_store(const std::string& name,
                                                           bool may_create = false);

/// Nothing for a map that takes keys of any type.
[[nodiscard]] std::optional<shardring::KeyType> key_type_of(const Map& map);

}  // namespace tool
