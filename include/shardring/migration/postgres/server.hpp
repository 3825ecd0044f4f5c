#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

#include "shardring/migration/storage.hpp"
#include "shardring/store/postgres_connection.hpp"

namespace shardring::detail {

/// A server's identity and its standbys. The migrator's commits wait for the disk already.
class PostgresServer {
public:
    explicit PostgresServer(PostgresConnection& connection) : connection_(connection) {}

    /// A standby that takes over is another process, with a start of its own.
    [[nodiscard]] ServerState state() {
        const PostgresResult found = connection_.query(
            concat("SELECT pg_postmaster_start_time(), pg_is_in_recovery(), (", standbys, ")"));
        if (found.text(0, 1) == "t")
            fail(ErrorCode::unsupported,
                 "this server is a standby; give the address of its primary");
        return {found.text(), static_cast<std::uint32_t>(found.number(0, 2))};
    }

    void check_standbys() { static_cast<void>(position_to_reach()); }

    void replicate(const std::function<void()>& wait) {
        const std::string position = position_to_reach();
        if (position.empty()) return;
        while (
            connection_
                .query(concat(standbys, " AND coalesce(flush_lsn < $1::pg_lsn, true)"), {position})
                .number() > 0)
            wait();
    }

private:
    /// Backups and archivers, which replay nothing, and logical subscribers never take over.
    /// Without a state, the role may not see which it is.
    static constexpr const char* standbys = R"(SELECT count(*) FROM pg_stat_replication r
        WHERE (state IS NULL OR replay_lsn IS NOT NULL) AND NOT EXISTS (
            SELECT FROM pg_replication_slots WHERE active_pid = r.pid AND slot_type = 'logical'))";

    /// Empty without standbys. Servers that share their storage, as Aurora's do, have no position.
    [[nodiscard]] std::string position_to_reach() {
        const PostgresResult found =
            connection_.query(concat("SELECT (", standbys, "), (", standbys,
                                     R"( AND state IS NULL), quote_ident(current_user),
            (SELECT min(slot_name::text) FROM pg_replication_slots WHERE slot_type = 'physical' AND NOT active))"));
        if (!found.is_null(0, 3))
            fail(ErrorCode::not_durable, "the standby with the slot ", quote(found.text(0, 3)),
                 " is not connected; start it, or drop the slot");
        if (found.number(0, 1) > 0)
            fail(ErrorCode::not_durable,
                 "this server has standbys, and the migrator may not see how far they are; run "
                 "GRANT pg_read_all_stats TO ",
                 printable(found.text(0, 2)));
        return found.number() == 0 ? ""
                                   : connection_.query("SELECT pg_current_wal_flush_lsn()").text();
    }

    PostgresConnection& connection_;
};

}  // namespace shardring::detail
