#pragma once

#include <chrono>
#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardring/migration/postgres/storage.hpp"
#include "shardring/store/dynamic_key.hpp"

// Needs libpq.
namespace shardring {

/// PostgreSQL databases as a `Migrator`'s storage. A tenant's rows in the listed tables, and in
/// those that refer to them, move together. Applications go through `PostgresClient`, or call
/// `shardring.admit` themselves. It needs to own the tables, and no superuser. Not thread-safe.
template <class Key = std::string>
    requires TenantKey<Key> || std::same_as<Key, DynamicKey>
class PostgresShards : public detail::PostgresStorage {
public:
    /// A call fails when a server has been silent for `timeout`.
    PostgresShards(const PostgresAddresses& addresses, std::vector<PostgresTable> tables,
                   std::chrono::milliseconds timeout = std::chrono::minutes(1))
        requires TenantKey<Key>
        : PostgresStorage(addresses, std::move(tables), type_of_key, timeout) {}

    /// For a map of `DynamicKey`, which takes tenants of any type.
    PostgresShards(const PostgresAddresses& addresses, std::vector<PostgresTable> tables,
                   TenantType tenants, std::chrono::milliseconds timeout = std::chrono::minutes(1))
        requires std::same_as<Key, DynamicKey>
        : PostgresStorage(addresses, std::move(tables), tenants, timeout), type_(tenants) {}

    /// The row's tenant.
    [[nodiscard]] auto routing_key(std::string_view row_key) const {
        const std::string_view tenant = detail::sql::split_key(row_key).tenant;
        if constexpr (std::same_as<Key, DynamicKey>) {
            if (type_ == TenantType::integer) return DynamicKey(parsed<std::int64_t>(tenant));
            return DynamicKey(type_ == TenantType::uuid ? parsed<Uuid>(tenant)
                                                        : std::string(tenant));
        } else {
            return parsed<Key>(tenant);
        }
    }

    /// As `take_back`, without going through all tenants that have left.
    template <class Tenant>
    void take_back_tenant(const std::string& node, const Tenant& tenant) {
        detail::sql::TextArray one;
        if constexpr (std::same_as<Tenant, DynamicKey>) {
            one.add(type_ == TenantType::integer ? detail::describe(tenant) : shard_key(tenant));
        } else {
            one.add(detail::concat(tenant));
        }
        if (shard(node).has("leaving")) shard(node).departures().remove(one);
    }

private:
    static constexpr TenantType type_of_key =
        detail::Integer<Key> ? TenantType::integer
                             : (std::same_as<Key, Uuid> ? TenantType::uuid : TenantType::text);

    /// From the text that PostgreSQL prints.
    template <TenantKey As>
    [[nodiscard]] static detail::PlacedAs<As> parsed(std::string_view text) {
        if constexpr (detail::Integer<As>) {
            const auto number = detail::parse_integer<As>(text);
            if (!number)
                detail::fail(ErrorCode::bad_argument, "the tenant ", detail::quote(text),
                             " is not an integer that fits the map's keys");
            return *number;
        } else {
            return detail::placed(As(text));
        }
    }

    TenantType type_ = type_of_key;
};

}  // namespace shardring
