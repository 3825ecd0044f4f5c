#pragma once

#include <cstddef>
#include <string>

#include "shardring/migration/postgres/statements.hpp"
#include "shardring/store/postgres_connection.hpp"
#include "shardring/util/function_ref.hpp"

namespace shardring::detail {

using TenantTest = FunctionRef<bool(const std::string&)>;

/// The tenants that are leaving a database or have left it, which its guard cannot work out. Those
/// listed with the current wave are leaving, so a cutover changes one row however many they are.
class Departures {
public:
    explicit Departures(PostgresConnection& connection) : connection_(connection) {}

    void add(const sql::TextArray& tenants, bool gone) {
        if (tenants.size() == 0) return;
        connection_.query(
            R"(INSERT INTO shardring.leaving AS l SELECT DISTINCT unnest($1::text[]), id - $2::int FROM shardring.wave
            ON CONFLICT (tenant) DO UPDATE SET wave = excluded.wave
            WHERE l.wave > excluded.wave OR (l.wave < excluded.wave AND $2::int = 0))",
            {tenants.text(), gone ? "1" : "0"});
        // Or writers would keep a plan that was made for a short list.
        added_ += tenants.size();
        if (added_ < 2 * analyzed_) return;
        connection_.query("ANALYZE (SKIP_LOCKED) shardring.leaving");
        analyzed_ = added_;
    }

    /// For those that are still leaving when their wave is over.
    void call_off() {
        connection_.query(
            "DELETE FROM shardring.leaving WHERE wave = (SELECT id FROM shardring.wave)");
    }

    void cut_over() { connection_.query("UPDATE shardring.wave SET id = id + 1"); }

    void remove(const sql::TextArray& tenants) {
        connection_.query("DELETE FROM shardring.leaving WHERE tenant = ANY ($1::text[])",
                          {tenants.text()});
    }

    /// In pages, since the list need not fit in memory.
    void remove_if(TenantTest is_back) {
        for (std::string last, from = ">=";; from = ">") {
            const PostgresResult found =
                connection_.query(concat("SELECT tenant FROM shardring.leaving WHERE tenant ", from,
                                         " $1 ORDER BY 1 LIMIT 10000"),
                                  {last});
            if (found.size() == 0) return;
            sql::TextArray back;
            for (std::size_t i = 0; i < found.size(); ++i) {
                last = found.text(i);
                if (is_back(last)) back.add(last);
            }
            if (back.size() > 0) remove(back);
        }
    }

private:
    PostgresConnection& connection_;
    std::size_t added_ = 0;
    std::size_t analyzed_ = 200;
};

}  // namespace shardring::detail
