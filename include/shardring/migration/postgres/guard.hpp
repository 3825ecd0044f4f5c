#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <thread>

#include "shardring/migration/gate.hpp"
#include "shardring/migration/postgres/session.hpp"

// The shard's half of the protocol, in the schema "shardring".
//
// A transaction first takes shared advisory locks that name its ticket, and then reads the guard.
// Nobody ever waits for those locks. After a gate is committed, the migrator looks at who holds
// them, and waits until those transactions end: any later one sees the gate. One whose snapshot
// is older than the gate learns so from a sequence, which no snapshot hides.
//
// A ticket may be wrong, so each written row's tenant is also looked up among those that leave.
// A transaction whose ticket the gate does not cover looks again as it commits, under a lock of its
// own kind, so that a freeze waits only for that commit.
namespace shardring::detail {

inline constexpr const char* postgres_guard = R"(
SELECT pg_advisory_xact_lock(1936224871, 1);
CREATE SCHEMA IF NOT EXISTS shardring;
GRANT USAGE ON SCHEMA shardring TO PUBLIC;
CREATE TABLE IF NOT EXISTS shardring.guard (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row), node text NOT NULL,
    epoch bigint NOT NULL DEFAULT 0, min_version bigint NOT NULL, first bigint NOT NULL DEFAULT 0,
    last bigint NOT NULL DEFAULT 0, mode int NOT NULL DEFAULT 0, generation bigint NOT NULL DEFAULT 1);
CREATE TABLE IF NOT EXISTS shardring.noted (relation text NOT NULL, tenant text, key text NOT NULL);
CREATE SEQUENCE IF NOT EXISTS shardring.generation;
-- Not columns of the guard, since adding those would wait for every open transaction.
CREATE TABLE IF NOT EXISTS shardring.terms (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row), cluster text, lapses timestamptz,
    retired boolean NOT NULL DEFAULT false, retired_version bigint NOT NULL DEFAULT 0);
INSERT INTO shardring.terms SELECT WHERE NOT EXISTS (TABLE shardring.terms);
CREATE TABLE IF NOT EXISTS shardring.leaving (tenant text COLLATE "C" PRIMARY KEY, wave bigint NOT NULL);
-- While `doubted` is the minimum version, the guard does not know whether the wave was cut over.
CREATE TABLE IF NOT EXISTS shardring.wave (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row), id bigint NOT NULL DEFAULT 1,
    doubted bigint, columns text[]);
INSERT INTO shardring.wave SELECT WHERE NOT EXISTS (TABLE shardring.wave);

CREATE OR REPLACE FUNCTION shardring.admit(node text, version bigint, transfer bigint, writes boolean)
RETURNS text LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE g record; moving boolean; verdict text := 'ok';
BEGIN
    PERFORM pg_advisory_xact_lock_shared(1936224872 + writes::int, transfer::int),
            pg_advisory_xact_lock_shared(1936224874, (version % 2147483648)::int);
    -- With one snapshot, a look at the commit would learn nothing new.
    IF writes AND current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN
        PERFORM pg_advisory_xact_lock_shared(1936224875, 0);
    END IF;
    SELECT guard.*, lapses, retired, last_value INTO g FROM shardring.guard, shardring.terms, shardring.generation;
    moving := g.mode <> 0;
    IF moving OR transfer <> 0 THEN
        PERFORM set_config('shardring.ticket', CASE WHEN moving AND transfer BETWEEN g.first AND g.last THEN 'covered'
            WHEN transfer <> 0 THEN 'moving' ELSE '' END, true);
    END IF;
    IF transfer NOT BETWEEN g.first AND g.last OR (g.mode = 2 AND clock_timestamp() > g.lapses) THEN g.mode := 0; END IF;
    IF g.node IS NULL THEN verdict := 'unenrolled';
    ELSIF g.node <> node THEN verdict := 'other ' || g.node;
    ELSIF version < g.min_version OR g.retired THEN verdict := 'stale';
    ELSIF g.mode = 3 OR (g.mode = 2 AND writes) OR g.generation < g.last_value THEN verdict := 'wait';
    END IF;
    -- Whatever its ticket, a transaction may write a row that is moving.
    PERFORM set_config('shardring.role', CASE WHEN verdict <> 'ok' OR NOT writes THEN 'refused'
        WHEN moving THEN 'noting' WHEN (SELECT min(tenant) FROM shardring.leaving) IS NULL THEN 'admitted'
        ELSE 'watched' END, true);
    RETURN verdict;
END $$;
GRANT EXECUTE ON FUNCTION shardring.admit(text, bigint, bigint, boolean) TO PUBLIC;

CREATE OR REPLACE FUNCTION shardring.refuse_leaver(who text, its_wave bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE ticket text := coalesce(current_setting('shardring.ticket', true), '');
BEGIN
    IF its_wave < (SELECT id FROM shardring.wave) THEN
        RAISE 'shardring: the tenant % has moved to another shard', who;
    ELSIF ticket <> 'covered' AND (SELECT mode = 3 OR (mode = 2 AND clock_timestamp() <= lapses)
            OR (ticket = '' AND min_version = doubted) FROM shardring.guard, shardring.terms, shardring.wave) THEN
        RAISE 'shardring: the tenant % is being handed over, and this transaction does not have its ticket', who;
    END IF;
END $$;

CREATE OR REPLACE FUNCTION shardring.check_commit() RETURNS trigger LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM pg_advisory_xact_lock_shared(1936224875, 0);
    PERFORM shardring.refuse_leaver(tenant, wave) FROM shardring.leaving WHERE tenant = NEW.tenant COLLATE "C";
    RETURN NULL;
END $$;

CREATE OR REPLACE FUNCTION shardring.refuse_unguarded() RETURNS trigger LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE g record;
BEGIN
    -- As one of version 0, so that the next gate waits for this transaction.
    PERFORM pg_advisory_xact_lock_shared(1936224874, 0);
    SELECT mode, retired, guard.generation < last_value AS outdated INTO g
        FROM shardring.guard, shardring.terms, shardring.generation;
    IF g.retired THEN
        RAISE 'shardring: this shard was removed from its cluster, so % takes no writes', TG_TABLE_NAME;
    ELSIF g.mode <> 0 AND TG_OP = 'TRUNCATE' THEN
        RAISE 'shardring: % cannot be truncated while rows move', TG_TABLE_NAME;
    ELSIF g.mode <> 0 OR current_setting('shardring.role', true) = 'refused' THEN
        RAISE 'shardring: this write to % was not admitted; call shardring.admit first', TG_TABLE_NAME;
    ELSIF g.outdated THEN
        RAISE serialization_failure USING MESSAGE = 'shardring: the guard has changed since this transaction began';
    ELSIF coalesce(current_setting('shardring.role', true), '') = '' THEN
        PERFORM set_config('shardring.role', CASE WHEN min(tenant) IS NULL THEN 'admitted' ELSE 'watched' END, true)
            FROM shardring.leaving;
    END IF;
    RETURN NULL;
END $$;

CREATE OR REPLACE FUNCTION shardring.refuse_cascade() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE 'shardring: a row of % stays, but refers to one that is being deleted', TG_TABLE_NAME;
END $$;
SELECT FROM pg_trigger WHERE tgrelid = 'shardring.noted'::regclass AND tgenabled = 'A')";

/// With the trigger that `postgres_guard` looks for, since adding that waits for open transactions.
inline void install_guard(PostgresConnection& connection) {
    if (connection.query(postgres_guard).size() > 0) return;
    run_between_transactions(connection,
                             R"(DROP TRIGGER IF EXISTS shardring_commit ON shardring.noted;
        CREATE CONSTRAINT TRIGGER shardring_commit AFTER INSERT ON shardring.noted INITIALLY DEFERRED FOR EACH ROW
            WHEN (current_setting('shardring.ticket', true) IS DISTINCT FROM 'covered') EXECUTE FUNCTION shardring.check_commit();
        ALTER TABLE shardring.noted ENABLE ALWAYS TRIGGER shardring_commit)");
}

/// For a statement that failed, or a verdict that is none.
inline void check_enrolled(const std::string& node, const std::string& state_or_verdict) {
    const std::string& sign = state_or_verdict;
    if (sign == "unenrolled" || sign == "3F000" || sign == "42P01" || sign == "42883")
        fail(ErrorCode::shard_forgot, "node ", quote(node),
             " serves nothing: it was never enrolled, or was wiped; enrol it if it should hold no "
             "rows yet, and else mark it lost");
    if (sign.starts_with("other "))
        fail(ErrorCode::bad_argument, "the database of node ", quote(node), " is enrolled as node ",
             quote(sign.substr(6)), "; check the addresses");
}

/// Waits for the transactions that were admitted before `gate` was committed, and that it would
/// have refused or noted. False if some outlast its patience.
[[nodiscard]] inline bool outwait_transactions(PostgresConnection& connection, const Gate& gate) {
    const auto deadline = std::chrono::steady_clock::now() + gate.patience;
    const std::string holders = concat(
        "SELECT coalesce(array_agg(virtualtransaction), '{}') FROM pg_locks WHERE locktype = "
        "'advisory' AND objsubid = 2"
        " AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
        " AND ((classid::bigint BETWEEN ",
        gate.mode == GateMode::closed ? 1936224872 : 1936224873,
        " AND 1936224873 AND objid::bigint BETWEEN ", gate.transfer, " AND ",
        std::max(gate.transfer, gate.last_transfer),
        // Whatever its ticket, one from before the tracking may write a row that moves.
        ") OR classid::bigint = ", gate.mode == GateMode::tracking ? 1936224873 : 1936224875,
        " OR (classid::bigint = 1936224874 AND objid::bigint < ", gate.min_version % 2147483648,
        "))");
    for (std::string waiting = connection.query(holders).text(); waiting != "{}";) {
        if (std::chrono::steady_clock::now() >= deadline) return false;
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
        // A transaction that is prepared for two-phase commit changes its name, and has no process.
        waiting =
            connection
                .query(holders + " AND (virtualtransaction = ANY ($1::text[]) OR pid IS NULL)",
                       {waiting})
                .text();
    }
    return true;
}

}  // namespace shardring::detail
