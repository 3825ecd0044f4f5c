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

    void check_epoch(const ShardCall& call) {
        if (call.epoch != 0 && make_way(call).epoch != call.epoch) list(call, [](Departures&) {});
    }

    void set_gate(const ShardCall& call, const Gate& gate) {
        make_way(call);
        if (gate.mode == GateMode::closed) pinned_.get();
        const Gate before = store_gate(call, gate, true);
        // The transactions that outlast a freeze are noting their writes already.
        if (gate.mode == GateMode::open || is_thaw(before, gate) ||
            outwait_transactions(connection_, gate))
            return;
        store_gate(call, before, false);
        fail(ErrorCode::timed_out, "a transaction on node ", quote(id_), " is still open after ",
             gate.patience.count(), " ms");
    }

    /// Takes whole tenants from one snapshot, so that their foreign keys hold on the target. The
    /// guard cannot tell which tenants move, so this forgets the writes of the others.
    std::vector<Row> drain(const ShardCall& call, std::size_t limit, const Selection& selection) {
        const bool closed = make_way(call).gate.mode == GateMode::closed;
        // Since then it has let through only wrong tickets for tenants without rows. Those rows
        // stay, and the report counts them.
        if (closed && drained_) return {};
        const PostgresResult waiting = connection_.query(
            "SELECT tenant, count(*) FROM (SELECT DISTINCT * FROM shardring.noted WHERE tenant IS "
            "NOT NULL) AS keys GROUP BY 1");
        if (waiting.size() > 0) selection.renew();
        sql::TextArray taken;
        sql::TextArray staying;
        sql::TextArray leaving;
        for (std::uint64_t i = 0, keys = 0; i < waiting.size() && keys < limit; ++i) {
            const auto row = static_cast<std::size_t>(i);
            const RowRole role = selection.role(sql::any_key_of(waiting.text(row)));
            const bool moves = role != RowRole::unselected;
            (moves ? taken : staying).add(waiting.text(row));
            if (role == RowRole::leaves) leaving.add(waiting.text(row));
            keys += moves ? waiting.number(row, 1) : 0;
        }
        const Schema& model = pinned_.get();
        Transaction transaction(connection_, "BEGIN ISOLATION LEVEL REPEATABLE READ");
        enter(call);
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
                        table, rows);
        }
        transaction.commit();
        drained_ = closed && rows.empty();
        return rows;
    }

    /// Changes the list of departures, unless a newer migrator has come.
    void list(const ShardCall& call, FunctionRef<void(Departures&)> change) {
        Transaction transaction(connection_);
        enter(call);
        change(departures_);
        transaction.commit();
    }

    /// Runs `work` in a transaction, and commits unless it returns false.
    bool change(const ShardCall& call, const std::vector<std::string>& checksums,
                FunctionRef<bool(PostgresWriter&)> work) {
        Transaction transaction(connection_);
        enter(call);
        pinned_.hold(std::chrono::seconds(30));
        PostgresWriter writer(connection_, pinned_.get(), checksums);
        if (!work(writer)) return false;
        transaction.commit();
        return true;
    }

    /// Where COPY fails, `write` either can do it or says why not.
    void insert(const ShardCall& call, std::span<const Row> rows) {
        make_way(call);
        try {
            const auto copy = [rows](PostgresWriter& writer) {
                writer.copy(rows);
                return true;
            };
            if (!pinned_.get().cyclic && change(call, {}, copy)) return;
        } catch (const PostgresError& error) {
            if (error.state().empty()) throw;
        }
        write(call, rows);
    }

    void write(const ShardCall& call, std::span<const Row> rows) {
        make_way(call);
        const std::vector<std::string> checksums = sql::checksums(pinned_.get());
        for (const bool replacing : {false, true}) {
            try {
                if (change(call, checksums, [&](PostgresWriter& writer) {
                        if (replacing) writer.replace(rows);
                        return replacing || writer.update(rows);
                    }))
                    return;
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

    /// All at once if none has changed, and else those that have not. Where a row that stays refers
    /// to one of them, that tenant's rows stay too. Their tenants are listed as gone.
    void erase(const ShardCall& call, std::span<const Row> rows,
               const std::vector<std::string>& checksums) {
        make_way(call);
        const sql::TextArray gone =
            sql::tenants_of(pinned_.get(), rows, [](const Row&) { return true; });
        try {
            for (const bool at_once : {true, false}) {
                if (change(call, checksums, [&](PostgresWriter& writer) {
                        departures_.add(gone, true);
                        return at_once ? writer.erase_in_place(rows) : writer.update(rows);
                    }))
                    return;
            }
        } catch (const PostgresError& error) {
            if (error.state() != "23503" && error.state() != "P0001") throw;
            std::map<std::string_view, std::vector<Row>> by_tenant;
            for (const Row& row : rows) by_tenant[sql::split_key(row.key).tenant].push_back(row);
            if (by_tenant.size() == 1) return;
            for (const auto& tenant : by_tenant) erase(call, tenant.second, checksums);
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
    /// Refuses an old epoch without waiting for the lock. For a new one, it ends the sessions of
    /// earlier migrators that hang on to the lock.
    ShardGuard make_way(const ShardCall& call) {
        const ShardGuard held = guard();
        ShardGuard(held).admit_migrator(call);
        if (call.epoch == held.epoch) return held;
        connection_.query(
            R"(SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
            WHERE relation = 'shardring.guard'::regclass AND mode = 'ExclusiveLock'
                AND datname = current_database() AND usename = session_user)");
        return held;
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
    ShardGuard enter(const ShardCall& call) {
        const ShardGuard held = guard("LOCK shardring.guard IN EXCLUSIVE MODE; ");
        ShardGuard(held).admit_migrator(call);
        if (call.epoch > held.epoch)
            connection_.query("UPDATE shardring.guard SET epoch = $1", {concat(call.epoch)});
        return held;
    }

    /// What changes in one transaction with the gate.
    void follow_gate(const Gate& before, const Gate& gate) {
        drained_ = false;
        if (gate.mode == GateMode::closed) {
            pinned_.hold(gate.patience);
            pinned_.record_columns();
        }
        if (gate.mode == GateMode::tracking && !is_thaw(before, gate)) departures_.call_off();
        if (gate.mode != GateMode::open) return;
        if (gate.opening == GateOpening::cut_over) return departures_.cut_over();
        if (before.mode == GateMode::closed && gate.min_version > before.min_version)
            connection_.query("UPDATE shardring.wave SET doubted = $1", {concat(gate.min_version)});
        if (gate.opening == GateOpening::ended) {
            forget_cutover();
            departures_.call_off();
        }
        pinned_.forget();
    }

    /// Returns the gate before. One that is not `fresh` is only being put back.
    Gate store_gate(const ShardCall& call, const Gate& gate, bool fresh) {
        Transaction transaction(connection_);
        const Gate before = enter(call).gate;
        if (fresh) check_lease(before, gate);
        if (fresh) follow_gate(before, gate);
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
    /// Whether a closed gate was drained to the end.
    bool drained_ = false;
};

}  // namespace shardring::detail
