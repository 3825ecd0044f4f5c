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

    /// A sentence for each sequence and two shards that could hand out one id.
    [[nodiscard]] std::vector<std::string> overlaps() const {
        std::vector<std::string> found;
        for (const auto& entry : uses_) {
            const std::vector<IdRange> ranges = read_ranges(entry.first);
            for (std::size_t i = 0; i < ranges.size(); ++i) {
                for (std::size_t other = 0; other < i; ++other) {
                    const std::int64_t from = std::max(ranges[i].next, ranges[other].next);
                    if (from <= std::min(ranges[i].last, ranges[other].last))
                        found.push_back(concat(
                            "sequence ", printable(entry.first), " overlaps on nodes ",
                            quote(servers_[other].node), " and ", quote(servers_[i].node),
                            ", from id ", from,
                            "; call prepare (shardring init CLUSTER) to give each its own ids"));
                }
            }
        }
        return found;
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
        if (number(found, 2) < 0 || number(found) < 0 || found.text(0, 3) == "t")
            fail(ErrorCode::schema_mismatch,
                 printable(concat("sequence ", sequence,
                                  " cycles, falls or is below 0; run ALTER SEQUENCE ", sequence,
                                  " NO CYCLE INCREMENT BY 1, and restart it above 0")));
        if (found.text(0, 4) != "t")
            fail(ErrorCode::schema_mismatch,
                 printable(concat("this role does not own sequence ", sequence, "; run GRANT ",
                                  found.text(0, 5), " TO ", found.text(0, 6))));
        return IdRange::of_values(number(found), number(found, 1), number(found, 2));
    }

    [[nodiscard]] std::vector<IdRange> read_ranges(const std::string& sequence) const {
        std::vector<IdRange> ranges;
        for (const Server& server : servers_)
            on_node(server.node, [&] { ranges.push_back(read_range(server, sequence)); });
        return ranges;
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
        std::vector<IdRange> ranges = read_ranges(sequence);
        std::int64_t highest = std::ranges::max(ranges, {}, &IdRange::next).next;
        std::int64_t limit = uses.limit;
        for (const Server& server : servers_) {
            on_node(server.node, [&] {
                highest = std::max(highest, extreme(server, uses, false, " > 0").value_or(0));
                limit = std::min(
                    limit, number(server.connection->query(
                               "SELECT 9223372036854775807 >> (64 - 8 * typlen) FROM pg_sequence "
                               "JOIN pg_type t ON t.oid = seqtypid WHERE seqrelid = $1::regclass",
                               {sequence})));
            });
        }
        for (std::size_t i = 0; i < ranges.size(); ++i)
            find_first_taken(sequence, uses, i, ranges[i]);
        const std::vector<IdRange> planned = separate(ranges, highest, limit);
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
                const std::string statement =
                    concat("ALTER SEQUENCE ", sequence, " MAXVALUE ", plan.highest_value(),
                           " START ", plan.lowest_value(),
                           restarting ? concat(" MINVALUE ", plan.lowest_value(), " RESTART") : "");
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
                          IdRange& range) const {
        // The block from the last value is the shard's by right. So are its own new ids, and its
        // sequence is ahead of any snapshot.
        const std::string first = concat(
            "(SELECT least(last_value::numeric + CASE WHEN is_called THEN ", range.step, " ELSE ",
            1 - range.step, " END, 9223372036854775807)::bigint FROM ", sequence, ")");
        std::string now;
        on_node(servers_[own].node,
                [&] { now = servers_[own].connection->query("SELECT " + first).text(); });
        for (std::size_t i = 0; i < servers_.size(); ++i) {
            on_node(servers_[i].node, [&] {
                if (const auto taken =
                        extreme(servers_[i], uses, true, " >= " + (i == own ? first : now)))
                    range.first_taken = std::min(*taken, range.first_taken.value_or(*taken));
            });
        }
    }

    std::vector<Server> servers_;
    std::map<std::string, Uses> uses_;
};

}  // namespace shardring::detail
