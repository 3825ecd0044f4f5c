#pragma once

#include <array>
#include <cstddef>
#include <string_view>

#include "shardring/util/standard.hpp"

namespace shardring {

/// What a tenant column holds, for a program that learns it at run time. Tenants are placed as with
/// the keys `std::string`, `std::int64_t` and `Uuid`.
enum class TenantType { text, integer, uuid };

namespace detail {

[[nodiscard]] inline std::string_view tenant_type_name(TenantType type) {
    return std::array{"text", "integer", "uuid"}.at(static_cast<std::size_t>(type));
}

}  // namespace detail
}  // namespace shardring
