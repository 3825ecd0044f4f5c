#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

#include "shardring/migration/postgres/addresses.hpp"
#include "shardring/migration/postgres/tenant_type.hpp"
#include "shardring/store/dynamic_key.hpp"

namespace shardring::detail {

/// Turns a tenant, as PostgreSQL prints it, into the key that the map places.
template <class Key>
struct TenantKeys {
    static constexpr TenantType type =
        Integer<Key> ? TenantType::integer
                     : (std::same_as<Key, Uuid> ? TenantType::uuid : TenantType::text);

    [[nodiscard]] PlacedAs<Key> operator()(std::string_view text) const {
        if constexpr (Integer<Key>) {
            const auto number = parse_integer<Key>(text);
            if (!number)
                fail(ErrorCode::bad_argument, "the tenant ", quote(text),
                     " is not an integer that fits the map's keys");
            return *number;
        } else {
            return placed(Key(text));
        }
    }
};

template <>
struct TenantKeys<DynamicKey> {
    TenantType type;

    [[nodiscard]] DynamicKey operator()(std::string_view text) const {
        if (type == TenantType::integer) return TenantKeys<std::int64_t>()(text);
        return type == TenantType::uuid ? TenantKeys<Uuid>()(text) : std::string(text);
    }
};

}  // namespace shardring::detail
