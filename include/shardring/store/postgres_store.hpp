#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "shardring/store/postgres_connection.hpp"
#include "shardring/store/store.hpp"

namespace shardring {

/// The versions of the map `name`, in the table `shardring_versions`. The first publisher creates
/// the table; routers need only to read it.
class PostgresStore final : public Store {
public:
    /// `address` is a libpq URL or connection string.
    explicit PostgresStore(std::string address, std::string name = "shardring")
        : link_([address = std::move(address)](Link*) { return std::make_unique<Link>(address); }),
          name_(std::move(name)) {}

    [[nodiscard]] std::uint64_t newest() override {
        return number("SELECT max(version) FROM shardring_versions WHERE name = $1");
    }

    [[nodiscard]] std::uint64_t oldest_version() override {
        return std::max<std::uint64_t>(
            1, number("SELECT max(version) FROM shardring_versions WHERE name = $1 AND is_oldest"));
    }

    [[nodiscard]] std::string read(std::uint64_t version, Part part) override {
        const auto result =
            query(detail::concat(
                      "SELECT ", part_names[static_cast<std::size_t>(part)],
                      " FROM shardring_versions WHERE name = $1 AND version = $2::numeric::bigint"),
                  {detail::concat(version)});
        if (version == 0 || !result || result->size() == 0) refuse_version(version);
        return result->text();
    }

    [[nodiscard]] bool publish(std::uint64_t expected, const Parts& parts) override {
        return add(expected + 1, parts, false);
    }
    [[nodiscard]] bool start_again_at(std::uint64_t version, const Parts& parts) override {
        return add(version, parts, true);
    }

    /// As the note of version 0, so that whoever may read the versions may read it.
    bool post_bulletin(const std::string& text) override {
        return query(
                   "INSERT INTO shardring_versions VALUES ($1, 0, $2, '', '', false) ON CONFLICT "
                   "(name, version) DO UPDATE SET note = $2",
                   {text})
            .has_value();
    }

    [[nodiscard]] std::string bulletin() override {
        const auto result =
            query("SELECT max(note) FROM shardring_versions WHERE name = $1 AND version = 0", {});
        return result ? result->text() : "";
    }

    void delete_before(std::uint64_t version) override {
        query(
            "WITH marked AS (UPDATE shardring_versions SET is_oldest = true WHERE name = $1 AND "
            "version = $2) DELETE FROM shardring_versions WHERE name = $1 AND version < $2",
            {detail::concat(version)});
    }

private:
    struct Link {
        explicit Link(const std::string& address)
            : connection(address, {}, std::chrono::seconds(30)) {}
        PostgresConnection connection;
        std::mutex mutex;
    };

    bool add(std::uint64_t version, const Parts& parts, bool skipping) {
        if (!query("SELECT FROM shardring_versions WHERE name = $1 LIMIT 0", {})) {
            // The lock, since two of these at once can fail in spite of IF NOT EXISTS.
            run(R"(SELECT pg_advisory_xact_lock(1936224871, 0);
                CREATE TABLE IF NOT EXISTS shardring_versions (
                    name text, version bigint, note text NOT NULL, map text NOT NULL, delta text NOT NULL,
                    is_oldest boolean NOT NULL, PRIMARY KEY (name, version));
                CREATE INDEX IF NOT EXISTS shardring_versions_oldest ON shardring_versions (name, version) WHERE is_oldest)",
                {});
        }
        const auto added = query(
            R"(INSERT INTO shardring_versions
            SELECT $1, $2::bigint, $3, $4, $5, $6::boolean
            FROM (SELECT coalesce(max(version), 0) AS newest FROM shardring_versions WHERE name = $1) AS now
            WHERE newest + 1 = $2::bigint OR ($6::boolean AND newest < $2::bigint)
            ON CONFLICT DO NOTHING RETURNING set_config('synchronous_commit', 'on', true))",
            {detail::concat(version), parts[0], parts[1], parts[2], skipping ? "true" : "false"});
        return added && added->size() == 1;
    }

    std::uint64_t number(const std::string& sql) {
        const auto result = query(sql, {});
        return result ? result->number() : 0;
    }

    std::optional<PostgresResult> query(const std::string& sql,
                                        std::vector<std::string> parameters) {
        parameters.insert(parameters.begin(), name_);
        return run(sql, parameters);
    }

    /// Nothing while the table does not exist.
    std::optional<PostgresResult> run(const std::string& sql,
                                      const std::vector<std::string>& parameters) {
        Link& link = link_.get();
        const std::lock_guard lock(link.mutex);
        try {
            return link.connection.query(sql, parameters);
        } catch (const PostgresError& error) {
            if (error.state() == "42P01") return std::nullopt;
            detail::fail(ErrorCode::store_unavailable, error.cause());
        }
    }

    detail::PerProcess<Link> link_;
    std::string name_;
};

}  // namespace shardring
