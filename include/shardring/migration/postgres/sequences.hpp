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

#include "shardring/migration/inspection.hpp"
#include "shardring/migration/postgres/id_ranges.hpp"
#include "shardring/migration/postgres/session.hpp"
#include "shardring/migration/postgres/table_query.hpp"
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
            const std::vector<IdRange> ranges = read(entry.first, {}).ranges;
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

    /// One sequence on all servers.
    struct State {
        std::vector<IdRange> ranges;
        /// By server, the value of `first_id`.
        std::vector<std::string> firsts;
        std::int64_t highest = 0;
        std::int64_t limit = 0;
    };

    /// The block from the last value is the shard's by right.
    static constexpr const char* first_id = R"(least(last_value::numeric
        + CASE WHEN is_called THEN seqincrement ELSE 1 - seqincrement::numeric END, 9223372036854775807))";

    static std::int64_t number(const PostgresResult& result, int column = 0) {
        return parse_integer<std::int64_t>(result.text(0, column)).value_or(0);
    }

    void find_uses(const Server& server) {
        const std::map<std::string, int> bits{{"smallint", 15}, {"integer", 31}, {"bigint", 63}};
        for (const TableRow& row : query_tables(*server.connection, *server.schema, R"(
                SELECT seqrelid::regclass, quote_ident(attname) FROM (
                    SELECT objid AS sequence, refobjsubid AS number FROM pg_depend
                        WHERE classid = 'pg_class'::regclass AND refclassid = classid AND refobjid = given.id AND deptype IN ('a', 'i')
                    UNION SELECT unnest(ARRAY(SELECT refobjid FROM pg_depend WHERE classid = 'pg_attrdef'::regclass AND objid = d.oid
                        AND refclassid = 'pg_class'::regclass)), adnum FROM pg_attrdef d WHERE adrelid = given.id) AS used
                JOIN pg_sequence ON seqrelid = sequence JOIN pg_attribute ON attrelid = given.id AND attnum = number)")) {
            const TableShape& table = server.schema->tables[row.table];
            Uses& uses = uses_[row[0]];
            const auto column = std::ranges::find(table.columns, row[1], &Column::name);
            if (column == table.columns.end() || !bits.contains(column->base_type)) continue;
            uses.columns.emplace(table.name, column->name);
            uses.limit = std::min(uses.limit, std::numeric_limits<std::int64_t>::max() >>
                                                  (63 - bits.at(column->base_type)));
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

    /// Over the columns of one server. NULL where no id meets the condition.
    static std::string extreme(const Uses& uses, bool lowest, const std::string& condition) {
        std::string each = lowest ? "least(NULL::bigint" : "greatest(NULL::bigint";
        for (const auto& [table, column] : uses.columns)
            each += concat(", (SELECT ", lowest ? "min(" : "max(", column, ") FROM ", table,
                           " WHERE ", column, condition, ")");
        return each + ")";
    }

    [[nodiscard]] State read(const std::string& sequence, const Uses& uses) const {
        const std::string statement = concat(
            R"(SELECT least(last_value::numeric + CASE WHEN is_called THEN seqincrement ELSE 0 END, seqmax), seqmax,
                seqincrement, seqcycle, pg_has_role(relowner, 'USAGE'), relowner::regrole, quote_ident(current_user),
                9223372036854775807 >> (64 - 8 * (SELECT typlen FROM pg_type WHERE oid = seqtypid)), )",
            first_id, ", ", extreme(uses, false, " > 0"), " FROM ", sequence,
            ", pg_sequence JOIN pg_class c ON c.oid = seqrelid WHERE seqrelid = $1::regclass");
        State state{{}, {}, 0, uses.limit};
        for (const Server& server : servers_) {
            on_node(server.node, [&] {
                const PostgresResult found = server.connection->query(statement, {sequence});
                if (number(found, 2) < 0 || number(found) < 0 || found.text(0, 3) == "t")
                    refuse_schema("sequence ", sequence,
                                  " cycles, falls or is below 0; run ALTER SEQUENCE ", sequence,
                                  " NO CYCLE INCREMENT BY 1, and restart it above 0");
                if (found.text(0, 4) != "t")
                    refuse_schema("this role does not own sequence ", sequence, "; run GRANT ",
                                  found.text(0, 5), " TO ", found.text(0, 6));
                state.ranges.push_back(
                    IdRange::of_values(number(found), number(found, 1), number(found, 2)));
                state.firsts.push_back(found.text(0, 8));
                state.highest =
                    std::max({state.highest, state.ranges.back().next, number(found, 9)});
                state.limit = std::min(state.limit, number(found, 7));
            });
        }
        return state;
    }

    /// Asks one server for its lowest id from each server's first on.
    void find_taken(const std::string& sequence, const Uses& uses, std::size_t asked,
                    State& state) const {
        // Its own new ids are its by right, and its sequence is ahead of any snapshot.
        std::vector<std::string> firsts = state.firsts;
        firsts[asked] = concat("(SELECT ", first_id, "::bigint FROM ", sequence,
                               ", pg_sequence WHERE seqrelid = $1::regclass)");
        const auto lowest = [&](const std::string& first) {
            return extreme(uses, true, " >= " + first);
        };
        const PostgresResult found =
            servers_[asked].connection->query("SELECT " + sql::joined(firsts, lowest), {sequence});
        int column = 0;
        for (IdRange& range : state.ranges) {
            const auto taken = parse_integer<std::int64_t>(found.text(0, column++));
            if (taken) range.first_taken = std::min(*taken, range.first_taken.value_or(*taken));
        }
    }

    void separate_one(const std::string& sequence, const Uses& uses, bool apply,
                      std::vector<std::string>& notes) {
        State state = read(sequence, uses);
        for (std::size_t i = 0; i < servers_.size() && !uses.columns.empty(); ++i)
            on_node(servers_[i].node, [&] { find_taken(sequence, uses, i, state); });
        const std::vector<IdRange>& ranges = state.ranges;
        const std::vector<IdRange> planned = separate(ranges, state.highest, state.limit);
        if (planned.empty())
            fail(ErrorCode::limit_exceeded, "sequence ", printable(sequence),
                 " has too few ids left to share among the shards; run ALTER SEQUENCE ",
                 printable(sequence),
                 " AS bigint NO MAXVALUE, and ALTER TABLE ... ALTER ... TYPE bigint for its "
                 "columns");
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

    std::vector<Server> servers_;
    std::map<std::string, Uses> uses_;
};

}  // namespace shardring::detail
