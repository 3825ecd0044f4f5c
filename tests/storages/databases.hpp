#pragma once

#include "two_databases.hpp"

namespace test::postgres {

inline int next_number() {
    static int count = 0;
    return ++count;
}

/// New databases with one schema, on a server that many cases share. All rows start on "a".
template <TenantKey Key = std::int64_t>
struct Databases {
    Databases(const local::Postgres& server, const std::string& schema,
              std::vector<PostgresTable> tables, const Names& ids = {"a", "b"},
              const std::string& options = "")
        : addresses(create(server, schema, ids, options)), shards(addresses, std::move(tables)) {}

    static PostgresAddresses create(const local::Postgres& server, const std::string& schema,
                                    const Names& ids, const std::string& options) {
        PostgresAddresses made;
        for (const std::string& id : ids) {
            made[id] = server.create_database(concat(id, next_number()), options);
            PostgresConnection(made[id]).query(schema);
        }
        return made;
    }

    std::string on(const std::string& node, const std::string& sql) const {
        const PostgresResult result = PostgresConnection(addresses.at(node)).query(sql);
        std::string lines;
        for (std::size_t i = 0; i < result.size(); ++i)
            lines += (i > 0 ? " " : "") + result.text(i);
        return lines;
    }

    Migrator<Map, PostgresShards<Key>> migrator(const MigratorOptions& options = {}) {
        return {shared, shards, options};
    }

    void init() {
        Names spares;
        for (const auto& entry : addresses) spares.push_back(entry.first);
        migrator().init(Layout<Map>(Map{"a"}), spares);
    }

    MigrationProgress move_to(const Map& next, const MigratorOptions& options = {}) {
        if (shared.newest() == 0) init();
        return migrator(options).migrate([&](Map& map) { map = next; }, "test");
    }

    /// Runs `sql` on "a", admitted for the first transfer, once the rows are verified.
    MigratorOptions writing(const std::string& sql, std::uint32_t transfer = 1) {
        return {
            .on_progress = [this, sql, transfer, done = false](const MigrationProgress&) mutable {
                if (done || !shared.history().back().reason.starts_with("freezing")) return;
                done = true;
                on("a", concat("BEGIN; SELECT shardring.admit('a', 999, ", transfer, ", true); ",
                               sql, "; COMMIT"));
            }};
    }

    PostgresAddresses addresses;
    PostgresShards<Key> shards;
    SharedMap<Layout<Map>> shared{std::make_shared<MemoryStore>()};
};

inline void allow_replica_role(const local::Postgres& server) {
    PostgresConnection(server.admin_address())
        .query("GRANT SET ON PARAMETER session_replication_role TO app");
}

inline constexpr const char* users = "CREATE TABLE users (id int PRIMARY KEY, tenant int);";

}  // namespace test::postgres
