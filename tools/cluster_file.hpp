#pragma once

#include <chrono>
#include <map>
#include <shardring/migration/postgres/tenant_type.hpp>
#include <string>
#include <vector>
#ifdef HAVE_HIREDIS
#include <shardring/store/redis_connection.hpp>
#endif

namespace tool {

/// The one file that names a cluster's store, shards and tables. docs/databases/migration.md has
/// its format.
struct ClusterFile {
    struct Table {
        std::string name;
        std::string tenant_column;
        std::string schema;
    };

    std::string store;
    /// Each node's id and URL. All are Redis, or all PostgreSQL.
    std::map<std::string, std::string> shards{};
    bool is_redis = false;
    std::vector<Table> tables{};
    shardring::TenantType tenants = shardring::TenantType::text;
    std::chrono::seconds timeout{60};
};

/// A tenant as the map has it: a UUID in lower case, and any other as it is.
[[nodiscard]] std::string spell_tenant(shardring::TenantType kind, const std::string& written);

[[nodiscard]] ClusterFile read_cluster_file(const std::string& path);

/// Refuses TLS for Redis, and a password, which would show in process lists and version control.
void check_url(const std::string& url);

#ifdef HAVE_HIREDIS
/// From redis://[USER@]HOST[:PORT][/DATABASE], with the password in REDISCLI_AUTH.
[[nodiscard]] shardring::RedisAddress redis_address(const std::string& url);
#endif

}  // namespace tool
