#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "shardring/migration/parts/findings.hpp"
#include "shardring/migration/postgres/catalog.hpp"
#include "shardring/migration/postgres/id_ranges.hpp"
#include "shardring/migration/postgres/session.hpp"
#include "shardring/util/parse.hpp"

namespace shardring::detail {

/// Sees to it that no two shards hand out one id, and none an id that a row already has.
class PostgresSequences {
public:
    struct Server {
        std::string node;
        PostgresConnection* connection;
        const Schema* schema;
    };

    /// Those that serve already come first, and keep their ids where they can.
    explicit PostgresSequences(std::vector<Server> servers) : servers_(std::move(servers)) {
        for (const Server& server : servers_) on_node(server.node, [&] { find_uses(server); });
    }

    /// Returns what is to be done, or with `apply` what was.
    std::vector<std::string> separate_all(bool apply) {
        std::vector<std::string> notes;
        Findings findings;
        if (servers_.size() > 1)
            findings.check(servers_[0].node, [this] { refuse_loose_sequences(servers_[0]); });
        for (const auto& entry : uses_)
            findings.check([&] { separate_one(entry.first, entry.second, apply, notes); });
        findings.raise_any();
        return notes;
    }

private:
    struct Uses {
        /// The whole-number columns that hold its ids: each a table and a column.
        std::set<std::pair<std::string, std::string>> columns;
        std::int64_t limit = std::numeric_limits<std::int64_t>::max();
    };

    static std::int64_t number(const PostgresResult& result, int column = 0) {
        return parse_integer<std::int64_t>(result.text(0, column)).value_or(0);
    }

    void find_uses(const Server& server) {
        const PostgresConnection::Transaction transaction(*server.connection,
                                                          postgres_catalog_begin);
        for (const TableShape& table : server.schema->tables) {
            const PostgresResult found = server.connection->query(
                R"(SELECT DISTINCT seqrelid::regclass, quote_ident(attname) FROM (
                    SELECT objid AS sequence, refobjsubid AS number FROM pg_depend
                        WHERE classid = 'pg_class'::regclass AND refclassid = classid AND refobjid = $1::oid AND deptype IN ('a', 'i')
                    UNION SELECT refobjid, adnum FROM pg_attrdef d JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = d.oid
                        WHERE adrelid = $1::oid AND refclassid = 'pg_class'::regclass) AS used
                JOIN pg_sequence ON seqrelid = sequence JOIN pg_attribute ON attrelid = $1::oid AND attnum = number)",
                {table.oid});
            for (std::size_t i = 0; i < found.size(); ++i) {
                Uses& uses = uses_[found.text(i)];
                const Column& column =
                    *std::ranges::find(table.columns, found.text(i, 1), &Column::name);
                const std::map<std::string, int> bits{
                    {"smallint", 15}, {"integer", 31}, {"bigint", 63}};
                if (!bits.contains(column.base_type)) continue;
                uses.columns.emplace(table.name, column.name);
                uses.limit = std::min(uses.limit, std::numeric_limits<std::int64_t>::max() >>
                                                      (63 - bits.at(column.base_type)));
            }
        }
    }

    /// A function or the application calls those, and we cannot see for which column.
    static void refuse_loose_sequences(const Server& server) {
        const PostgresResult found =
            server.connection->query(R"(SELECT format('%I.%I', nspname, relname)
            FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
            WHERE relkind = 'S' AND relpersistence <> 't' AND nspname <> 'shardring' AND NOT EXISTS (SELECT FROM pg_depend
                WHERE (classid = 'pg_class'::regclass AND objid = c.oid AND deptype IN ('a', 'e', 'i'))
                    OR (classid = 'pg_attrdef'::regclass AND refclassid = 'pg_class'::regclass AND refobjid = c.oid)) ORDER BY 1)");
        Findings findings;
        for (std::size_t i = 0; i < found.size(); ++i)
            findings.add(
                ErrorCode::schema_mismatch,
                printable(concat("sequence ", found.text(i),
                                 " belongs to no column, so two shards might hand out its ids; on "
                                 "each, run ALTER SEQUENCE ",
                                 found.text(i), " OWNED BY the table.column that it fills")));
        findings.raise_any();
    }

    static IdRange read_range(const Server& server, const std::string& sequence) {
        const PostgresResult found = server.connection->query(
            concat(
                "SELECT least(last_value::numeric + CASE WHEN is_called THEN seqincrement ELSE 0 "
                "END, seqmax), seqmax, seqincrement, seqcycle, "
                "pg_has_role(relowner, 'USAGE'), relowner::regrole, quote_ident(current_user) "
                "FROM ",
                sequence,
                ", pg_sequence JOIN pg_class c ON c.oid = seqrelid WHERE seqrelid = $1::regclass"),
            {sequence});
        const IdRange range{number(found), number(found, 1), number(found, 2)};
        if (range.step < 0 || range.next < 0 || found.text(0, 3) == "t")
            fail(ErrorCode::schema_mismatch,
                 printable(concat("sequence ", sequence,
                                  " cycles, falls or is below 0; run ALTER SEQUENCE ", sequence,
                                  " NO CYCLE INCREMENT BY 1, and restart it above 0")));
        if (found.text(0, 4) != "t")
            fail(ErrorCode::schema_mismatch,
                 printable(concat("this role does not own sequence ", sequence, "; run GRANT ",
                                  found.text(0, 5), " TO ", found.text(0, 6))));
        return range;
    }

    /// Over the columns of one server. Nothing where no id meets the condition.
    static std::optional<std::int64_t> extreme(const Server& server, const Uses& uses, bool lowest,
                                               const std::string& condition) {
        std::string each = "NULL::bigint";
        for (const auto& [table, column] : uses.columns)
            each += concat(", (SELECT ", lowest ? "min(" : "max(", column, ") FROM ", table,
                           " WHERE ", column, condition, ")");
        const PostgresResult found = server.connection->query(
            concat(lowest ? "SELECT least(" : "SELECT greatest(", each, ")"));
        return found.is_null(0) ? std::nullopt : std::optional(number(found));
    }

    void separate_one(const std::string& sequence, const Uses& uses, bool apply,
                      std::vector<std::string>& notes) {
        std::vector<IdRange> ranges;
        std::int64_t highest = 0;
        std::int64_t limit = uses.limit;
        for (const Server& server : servers_) {
            on_node(server.node, [&] {
                IdRange& range = ranges.emplace_back(read_range(server, sequence));
                highest = std::max(
                    {highest, range.next, extreme(server, uses, false, " > 0").value_or(0)});
                limit = std::min(
                    limit, number(server.connection->query(
                               "SELECT 9223372036854775807 >> (64 - 8 * typlen) FROM pg_sequence "
                               "JOIN pg_type t ON t.oid = seqtypid WHERE seqrelid = $1::regclass",
                               {sequence})));
            });
        }
        const bool interleaved = interleave(ranges);
        for (std::size_t i = 0; i < ranges.size(); ++i)
            find_first_taken(sequence, uses, i, interleaved, ranges[i]);
        std::vector<IdRange> planned =
            interleaved ? skip_taken(ranges, highest) : separate(ranges, highest, limit);
        if (planned.empty())
            fail(ErrorCode::limit_exceeded,
                 printable(
                     concat("sequence ", sequence,
                            " has too few ids left to share among the shards; run ALTER SEQUENCE ",
                            sequence,
                            " AS bigint NO MAXVALUE, and ALTER TABLE ... ALTER ... TYPE bigint for "
                            "its columns")));
        // Ranges shrink first, so that at no moment two shards share a new one.
        const std::size_t known = notes.size();
        for (const bool restarting : {false, true}) {
            for (std::size_t i = 0; i < ranges.size(); ++i) {
                const IdRange& plan = planned[i];
                if ((plan.next != ranges[i].next) != restarting ||
                    (!restarting && plan.last == ranges[i].last))
                    continue;
                const std::string statement = concat(
                    "ALTER SEQUENCE ", sequence, " MAXVALUE ", plan.last,
                    restarting ? concat(" MINVALUE ", plan.next, " START ", plan.next, " RESTART")
                               : "");
                notes.push_back(
                    concat("on node ", quote(servers_[i].node), ": ", printable(statement)));
                if (apply)
                    on_node(servers_[i].node,
                            [&] { run_between_transactions(*servers_[i].connection, statement); });
            }
        }
        if (notes.size() == known)
            notes.push_back(concat("sequence ", printable(sequence),
                                   " stays as it is: the shards have their own ids already"));
    }

    void find_first_taken(const std::string& sequence, const Uses& uses, std::size_t own,
                          bool interleaved, IdRange& range) const {
        // A shard's own new ids are in its range by right, and its sequence is ahead of any
        // snapshot.
        const std::string ours =
            concat(" >= (SELECT last_value + is_called::int FROM ", sequence, ")");
        for (std::size_t i = 0; i < servers_.size(); ++i) {
            on_node(servers_[i].node, [&] {
                const auto taken =
                    extreme(servers_[i], uses, true, i == own ? ours : concat(" >= ", range.next));
                if (taken && (!interleaved ||
                              has_remainder(servers_[i], uses,
                                            i == own ? ours : concat(" >= ", range.next), range)))
                    range.first_taken = std::min(*taken, range.first_taken.value_or(*taken));
            });
        }
    }

    static bool has_remainder(const Server& server, const Uses& uses, const std::string& condition,
                              const IdRange& range) {
        return std::ranges::any_of(uses.columns, [&](const auto& use) {
            return server.connection
                       ->query(concat("SELECT FROM ", use.first, " WHERE ", use.second, condition,
                                      " AND ", use.second, " % ", range.step, " = ",
                                      range.next % range.step, " LIMIT 1"))
                       .size() > 0;
        });
    }

    /// A shard whose remainder is in use ahead of it jumps well past all ids, and keeps the
    /// remainder.
    static std::vector<IdRange> skip_taken(std::vector<IdRange> ranges, std::int64_t highest) {
        for (IdRange& range : ranges) {
            const std::int64_t steps = (highest - range.next) / range.step + 1000;
            if (!range.first_taken) continue;
            if (steps > (range.last - range.next) / range.step) return {};
            range.next += steps * range.step;
        }
        return ranges;
    }

    std::vector<Server> servers_;
    std::map<std::string, Uses> uses_;
};

}  // namespace shardring::detail
