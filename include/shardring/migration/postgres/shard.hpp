#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "shardring/migration/postgres/departures.hpp"
#include "shardring/migration/postgres/pinned_schema.hpp"
#include "shardring/migration/postgres/writer.hpp"

namespace shardring::detail {

/// All that a migrator changes on one database.
class PostgresShard {
public:
    using Transaction = PostgresConnection::Transaction;

    PostgresShard(std::string id, const std::string& address,
                  const std::vector<PostgresTable>& tables, std::chrono::milliseconds timeout)
        : id_(std::move(id)),
          tables_(tables),
          connection_(
              address,
              // A migrator that hangs in a transaction must not keep the guard locked.
              postgres_migrator_setup() + "; SET idle_in_transaction_session_timeout = '15s'",
              timeout) {}

    /// For looks and checks. Rows move by the `pinned` one.
    const Schema& schema(bool fresh = false) {
        if (!schema_ || fresh) schema_ = SchemaReader(connection_, id_).read(tables_);
        return *schema_;
    }

    void enrol(std::uint64_t version) {
        pinned_.forget();
        pinned_.renew();
        connection_.query(
            "INSERT INTO shardring.guard (node, min_version, generation) SELECT $1, $2, last_value "
            "FROM shardring.generation ON CONFLICT DO NOTHING",
            {id_, concat(version)});
        static_cast<void>(guard());
    }

    [[nodiscard]] ShardGuard guard(const std::string& first = "") {
        try {
            const PostgresResult row = connection_.query(
                first + "SELECT node, epoch, min_version, first, mode, last FROM shardring.guard");
            check_enrolled(id_, row.size() == 0 ? "unenrolled"
                                                : (row.text() == id_ ? "" : "other " + row.text()));
            return {row.number(0, 1),
                    {row.number(0, 2), static_cast<std::uint32_t>(row.number(0, 3)),
                     static_cast<GateMode>(row.number(0, 4)),
                     static_cast<std::uint32_t>(row.number(0, 5))}};
        } catch (const PostgresError& error) {
            check_enrolled(id_, error.state());
            throw;
        }
    }

    [[nodiscard]] std::string cluster() {
        return has("terms") ? connection_.query("SELECT max(cluster) FROM shardring.terms").text()
                            : "";
    }

    void join(const std::string& cluster) {
        static_cast<void>(guard());
        connection_.query(postgres_guard);  // the triggers can wait until the gate is open
        connection_.query("UPDATE shardring.terms SET cluster = $1 WHERE cluster IS NULL",
                          {cluster});
    }

    /// A call that comes late changes nothing.
    void set_retired(std::uint64_t version, bool retired) {
        if (has("terms"))
            connection_.query(
                "UPDATE shardring.terms SET retired = $2, retired_version = $1 WHERE "
                "retired_version <= $1",
                {concat(version), retired ? "true" : "false"});
    }

    void fence(std::uint64_t min_version) {
        static_cast<void>(guard());
        connection_.query("UPDATE shardring.guard SET min_version = greatest(min_version, $1)",
                          {concat(min_version)});
    }

    void check_epoch(std::uint64_t epoch) {
        if (ShardGuard held = guard(); held.epoch != epoch) {
            Transaction transaction(connection_);
            enter(epoch);
            transaction.commit();
        }
    }

    void set_gate(std::uint64_t epoch, const Gate& gate) {
        make_way(epoch);
        if (gate.mode == GateMode::closed) pinned_.get();
        const Gate before = store_gate(epoch, gate, true);
        // The transactions that outlast a freeze are noting their writes already.
        if (gate.mode == GateMode::open || is_thaw(before, gate) ||
            outwait_transactions(connection_, gate))
            return;
        store_gate(epoch, before, false);
        fail(ErrorCode::timed_out, "a transaction on node ", quote(id_), " is still open after ",
             gate.patience.count(), " ms");
    }

    /// Takes whole tenants from one snapshot, so that their foreign keys hold on the target. It
    /// forgets the writes of those that `selects` does not, and lists those that `leaves`.
    std::vector<Row> drain(std::uint64_t epoch, std::size_t limit, TenantTest selects,
                           TenantTest leaves) {
        const bool closed = make_way(epoch).mode == GateMode::closed;
        // Since then it has let through only wrong tickets for tenants without rows. Those rows
        // stay, and the report counts them.
        if (closed && closing_ != Closing::draining) {
            closing_ = Closing::probed;
            return {};
        }
        const PostgresResult waiting = connection_.query(
            "SELECT tenant, count(*) FROM (SELECT DISTINCT * FROM shardring.noted WHERE tenant IS "
            "NOT NULL) AS keys GROUP BY 1");
        sql::TextArray taken;
        sql::TextArray staying;
        sql::TextArray leaving;
        for (std::uint64_t i = 0, keys = 0; i < waiting.size() && keys < limit; ++i) {
            const auto row = static_cast<std::size_t>(i);
            const bool moves = selects(waiting.text(row));
            (moves ? taken : staying).add(waiting.text(row));
            if (moves && leaves(waiting.text(row))) leaving.add(waiting.text(row));
            keys += moves ? waiting.number(row, 1) : 0;
        }
        const Schema& model = pinned_.get();
        Transaction transaction(connection_, "BEGIN ISOLATION LEVEL REPEATABLE READ");
        enter(epoch);
        pinned_.hold(std::chrono::seconds(30), "ACCESS SHARE");
        departures_.add(leaving, false);
        const PostgresResult noted = connection_.query(
            R"(WITH dropped AS (DELETE FROM shardring.noted WHERE tenant = ANY ($2::text[])),
                taken AS (DELETE FROM shardring.noted WHERE tenant = ANY ($1::text[]) RETURNING *)
            SELECT relation, array_agg(tenant), array_agg(key) FROM (SELECT DISTINCT * FROM taken) AS keys GROUP BY 1)",
            {taken.text(), staying.text()});
        std::vector<Row> rows;
        for (std::size_t i = 0; i < noted.size(); ++i) {
            const auto table = static_cast<std::size_t>(
                std::ranges::find(model.tables, noted.text(i), &TableShape::name) -
                model.tables.begin());
            if (table == model.tables.size())
                fail(ErrorCode::schema_mismatch, "node ", quote(id_),
                     " was enrolled with the table ", printable(noted.text(i)),
                     ", which is not among the tables to move");
            append_rows(connection_.query(sql::rows_by_key(model, table),
                                          {noted.text(i, 1), noted.text(i, 2)}),
                        table, Wanted::values, rows);
        }
        transaction.commit();
        if (closed && rows.empty()) closing_ = Closing::drained;
        return rows;
    }

    /// Changes the list of departures, unless a newer migrator has come.
    void list(std::uint64_t epoch, FunctionRef<void(Departures&)> change) {
        Transaction transaction(connection_);
        enter(epoch);
        change(departures_);
        transaction.commit();
    }

    void write(std::uint64_t epoch, std::span<const Row> rows) {
        make_way(epoch);
        const Schema& model = pinned_.get();
        const std::size_t length = rows.empty() ? 0 : rows.front().checksum.size();
        const std::vector<std::string> checksums =
            length == 0 ? sql::checksums(model)
                        : pinned_.checksums(length == 32 ? sql::Hash::md5 : sql::Hash::sha256);
        for (const bool replacing : {false, true}) {
            try {
                Transaction transaction(connection_);
                enter(epoch);
                pinned_.hold(std::chrono::seconds(30));
                PostgresWriter writer(connection_, model, checksums);
                if (replacing) writer.replace(rows);
                if (replacing || writer.update(rows)) return transaction.commit();
            } catch (const PostgresError& error) {
                const bool clash = error.state() == "23505" || error.state() == "23P01" ||
                                   error.state() == "21000";
                const bool stores =
                    std::ranges::any_of(rows, [](const Row& row) { return row.value.has_value(); });
                if (replacing && clash)
                    fail(ErrorCode::key_clash, "on node ", quote(id_), ", ", error.cause(),
                         "; nothing was overwritten. Make the keys unique across shards, and "
                         "resume");
                if (error.state() == "23503")
                    throw PostgresError(error.code(),
                                        concat(error.cause(),
                                               "; if that links two tenants, unlink them, or else "
                                               "add the row, and try again"),
                                        error.state());
                // An update can also cascade, where the key that others refer to changes.
                const bool cascades = stores && error.state() == "P0001";
                // ON CONFLICT cannot use a key WITHOUT OVERLAPS.
                const bool temporal = error.state() == "42P10";
                if (replacing || !(clash || cascades || temporal)) throw;
            }
        }
    }

    /// Deletes rows that have their checksums still. Where a row that stays refers to one of them,
    /// that tenant's rows stay too.
    void erase_unchanged(std::uint64_t epoch, std::span<const Row> rows) {
        try {
            write(epoch, rows);
        } catch (const PostgresError& error) {
            if (error.state() != "23503" && error.state() != "P0001") throw;
            std::map<std::string_view, std::vector<Row>> by_tenant;
            for (const Row& row : rows) by_tenant[sql::split_key(row.key).tenant].push_back(row);
            if (by_tenant.size() == 1) return;
            for (const auto& tenant : by_tenant) erase_unchanged(epoch, tenant.second);
        }
    }

    [[nodiscard]] PostgresConnection& connection() { return connection_; }
    [[nodiscard]] PinnedSchema& pinned() { return pinned_; }
    [[nodiscard]] Departures& departures() { return departures_; }

    /// The guard of an earlier version lacks some tables.
    [[nodiscard]] bool has(const std::string& table) {
        return !connection_.query("SELECT to_regclass($1)", {"shardring." + table}).is_null(0);
    }

    /// Whether the digest of a cutover from or to this node can be an earlier version's.
    [[nodiscard]] bool may_have_md5_digest() {
        try {
            return connection_.query("SELECT columns IS NULL, md5('') FROM shardring.wave")
                       .text() == "t";
        } catch (const PostgresError& error) {
            if (error.state().empty()) throw;
            return false;
        }
    }

    /// Once no cutover is left to clean up after.
    void forget_cutover() { connection_.query("UPDATE shardring.wave SET columns = '{}'"); }

    static bool is_thaw(const Gate& before, const Gate& next) {
        return before.mode >= GateMode::frozen && next.mode == GateMode::tracking;
    }

private:
    /// A migrator drains a closed gate until it is empty, and once more after the cutover.
    enum class Closing { draining, drained, probed };

    /// Refuses an old epoch without waiting for the lock. For a new one, it ends the sessions of
    /// earlier migrators that hang on to the lock.
    Gate make_way(std::uint64_t epoch) {
        const ShardGuard held = guard();
        if (epoch < held.epoch)
            fail(ErrorCode::fenced, "node ", quote(id_), " has a newer migrator");
        if (epoch == held.epoch) return held.gate;
        connection_.query(
            R"(SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
            WHERE relation = 'shardring.guard'::regclass AND mode = 'ExclusiveLock'
                AND datname = current_database() AND usename = session_user)");
        return held.gate;
    }

    void check_lease(const Gate& before, const Gate& gate) {
        if (gate.mode == GateMode::frozen)
            connection_.query(
                "UPDATE shardring.terms SET lapses = clock_timestamp() + $1 * interval '1 ms'",
                {concat(gate.patience.count())});
        if (gate.mode != GateMode::closed || before.mode == GateMode::closed) return;
        if (before.mode != GateMode::frozen ||
            connection_.query("SELECT clock_timestamp() > lapses FROM shardring.terms").text() ==
                "t")
            fail(ErrorCode::timed_out, "the freeze on node ", quote(id_), " has lapsed");
    }

    /// Keeps other migrators out until the transaction ends. Clients only read the guard.
    ShardGuard enter(std::uint64_t epoch) {
        const ShardGuard held = guard("LOCK shardring.guard IN EXCLUSIVE MODE; ");
        if (epoch < held.epoch)
            fail(ErrorCode::fenced, "node ", quote(id_), " has a newer migrator");
        if (epoch > held.epoch)
            connection_.query("UPDATE shardring.guard SET epoch = $1", {concat(epoch)});
        return held;
    }

    /// What changes in one transaction with the gate.
    void follow_gate(std::uint64_t epoch, const Gate& before, const Gate& gate) {
        const bool probed = std::exchange(closing_, Closing::draining) == Closing::probed;
        if (gate.mode == GateMode::closed) {
            pinned_.hold(gate.patience);
            pinned_.record_columns();
        }
        if (gate.mode == GateMode::tracking && !is_thaw(before, gate)) departures_.call_off();
        if (gate.mode != GateMode::open) return;
        // Only a version that this run has published is above its epoch.
        const bool published = gate.min_version > epoch;
        if (before.mode == GateMode::closed && published && probed) return departures_.cut_over();
        if (before.mode == GateMode::closed && gate.min_version > before.min_version)
            connection_.query("UPDATE shardring.wave SET doubted = $1", {concat(gate.min_version)});
        if (before.mode == GateMode::open && published && epoch > 1) {  // the run has ended
            forget_cutover();
            departures_.call_off();
        }
        if (!published || before.mode == GateMode::open) pinned_.forget();
    }

    /// Returns the gate before. One that is not `fresh` is only being put back.
    Gate store_gate(std::uint64_t epoch, const Gate& gate, bool fresh) {
        Transaction transaction(connection_);
        const Gate before = enter(epoch).gate;
        if (fresh) check_lease(before, gate);
        if (fresh) follow_gate(epoch, before, gate);
        const std::string generation =
            connection_
                .query(
                    "UPDATE shardring.guard SET min_version = greatest(min_version, $1), first = "
                    "$2, last = $3, mode = $4, generation = generation + 1 RETURNING generation",
                    {concat(gate.min_version), concat(gate.transfer),
                     concat(std::max(gate.transfer, gate.last_transfer)),
                     concat(static_cast<int>(gate.mode))})
                .text();
        if (fresh && gate.mode <= GateMode::tracking && !is_thaw(before, gate))
            connection_.query("DELETE FROM shardring.noted");
        transaction.commit();
        connection_.query("SELECT setval('shardring.generation', $1)", {generation});
        return before;
    }

    std::string id_;
    const std::vector<PostgresTable>& tables_;
    PostgresConnection connection_;
    std::optional<Schema> schema_;
    PinnedSchema pinned_{connection_, id_, tables_};
    Departures departures_{connection_};
    Closing closing_ = Closing::draining;
};

}  // namespace shardring::detail
