#pragma once

#include <cstddef>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardring/migration/inspection.hpp"
#include "shardring/migration/postgres/clashes.hpp"
#include "shardring/migration/postgres/references.hpp"
#include "shardring/migration/postgres/sequences.hpp"
#include "shardring/migration/postgres/shard.hpp"
#include "shardring/migration/postgres/survey.hpp"
#include "shardring/migration/postgres/tenant_type.hpp"

namespace shardring::detail {

/// Routers that take the tenant for another type, or spell it otherwise, would look for it on other
/// nodes.
inline void check_tenant_type(const Schema& schema, TenantType tenants) {
    for (const TableShape& table : schema.tables) {
        const std::string& type = table.tenant.base_type;
        const std::string_view kind = type == "smallint" || type == "integer" || type == "bigint"
                                          ? "integer"
                                          : (type == "uuid" ? "uuid" : "text");
        const std::string_view ours = tenant_type_name(tenants);
        if (type == "character")
            refuse_schema("the tenant column of ", table.name, " has the type ", table.tenant.type,
                          ", which spells a tenant with and without padding; run ALTER TABLE ",
                          table.name, " ALTER ", table.tenant.name, " TYPE text");
        if (table.owners.empty() && kind != ours)
            refuse_schema("the tenant column of ", table.name, " has the type ", table.tenant.type,
                          ", but the cluster's tenants are \"", ours, "\"; make them \"", kind,
                          "\"");
    }
}

/// The plugin pgoutput sends only what is published, and publications of our tables are refused.
[[nodiscard]] inline std::vector<std::string> change_readers(PostgresConnection& connection) {
    const PostgresResult found = connection.query(
        R"(SELECT format('the logical slot %I (%s)', slot_name, plugin) FROM pg_replication_slots
        WHERE database = current_database() AND plugin <> 'pgoutput' AND wal_status IS DISTINCT FROM 'lost' ORDER BY 1)");
    std::vector<std::string> readers;
    readers.reserve(found.size());
    for (std::size_t i = 0; i < found.size(); ++i) readers.push_back(printable(found.text(i)));
    return readers;
}

/// What the dry run, `init` and `verify` ask of several shards together.
class PostgresChecks {
public:
    struct Member {
        std::string node;
        /// It may throw, and that is then a finding about this node.
        std::function<PostgresShard&()> shard;
    };

    explicit PostgresChecks(std::vector<Member> members) : members_(std::move(members)) {}

    void check_schemas() const {
        Findings findings;
        const Member* model = nullptr;
        for (const Member& member : members_) {
            findings.check(member.node, [&] {
                PostgresShard& shard = member.shard();
                for (const std::string& refusal : shard.schema(true).refusals)
                    findings.add(ErrorCode::schema_mismatch,
                                 concat("on node ", quote(member.node), ", ", printable(refusal)));
                static_cast<void>(shard.guard());
                for (const std::string& orphans :
                     find_orphans(member.node, shard.connection(), shard.schema()))
                    findings.add(ErrorCode::schema_mismatch, orphans);
                if (model == nullptr) model = &member;
                check_same_schema(member.node, shard.schema(), model->node,
                                  model->shard().schema());
            });
        }
        findings.raise_any();
    }

    /// Whether `target` can take the tenants that are `arriving` from the members.
    void check_arrivals(const std::string& node, PostgresShard& target,
                        FunctionRef<bool(const std::string&)> arriving, ArrivalOf transfer) const {
        std::vector<PostgresConnection*> servers{&target.connection()};
        std::set<std::string> filled;
        for (const Member& source : members_) {
            servers.push_back(&source.shard().connection());
            on_node(source.node,
                    [&] { filled.merge(filled_tables(*servers.back(), source.shard().schema())); });
        }
        Findings findings;
        const Schema& schema = target.schema();
        for (const TableRow& index :
             query_tables(*servers[0], schema, postgres_shared_indexes, postgres_own_names)) {
            if (filled.contains(schema.tables[index.table].name))
                findings.check(node, [&] { refuse_clashes(servers, schema, index, arriving); });
        }
        const auto arrival = [&](const std::string& tenant) {
            return arriving(tenant) ? transfer(tenant) : 0;
        };
        bool lacks_rows = false;
        for (const Member& source : members_) {
            PostgresShard& from = source.shard();
            for (const ForeignKey& key : from.schema().foreign_keys) {
                if (!filled.contains(from.schema().tables[key.child_table].name)) continue;
                findings.check(source.node, [&] {
                    refuse_parted(from.connection(), from.schema(), key, arrival);
                });
                lacks_rows |= !findings.check(node, [&] {
                    refuse_missing_references(from.connection(), *servers[0], from.schema(), key,
                                              arrival);
                });
            }
        }
        // Whoever is told to list one table would take the others for complete.
        if (lacks_rows) {
            for (const auto& [shared, sentence] : staying()) {
                if (!shared) findings.add(ErrorCode::schema_mismatch, sentence);
            }
        }
        findings.raise_any();
    }

    [[nodiscard]] std::vector<std::string> prepare(bool apply) const {
        std::vector<PostgresSequences::Server> servers = this->servers();
        std::vector<std::string> notes;
        const Schema& schema = *servers.at(0).schema;
        for (const TableShape& table : schema.tables) {
            std::set<std::string> said;
            const auto parent = [&](std::size_t owner) {
                const std::string& name =
                    schema.tables[schema.foreign_keys[owner].parent_table].name;
                return said.insert(name).second ? name : "";
            };
            if (!table.owners.empty())
                notes.push_back(printable(concat("table ", table.name, " follows ",
                                                 sql::joined(table.owners, parent, ", or else "))));
        }
        for (const auto& entry : staying()) notes.push_back(entry.second);
        for (std::string& note : PostgresSequences(std::move(servers)).separate_all(apply))
            notes.push_back(std::move(note));
        for (const Member& member : members_) {
            on_node(member.node, [&] {
                PostgresShard& shard = member.shard();
                if (apply && shard.has("guard") && !guard_fits(shard.connection(), shard.schema()))
                    fit_guard(shard.connection(), shard.schema());
            });
        }
        return notes;
    }

    [[nodiscard]] std::vector<std::string> problems() const {
        std::vector<std::string> problems;
        const auto look = [&problems](FunctionRef<void()> check) {
            if (const auto error = attempt(ErrorCode::io_failure, check))
                problems.emplace_back(error->cause());
        };
        std::vector<PostgresSequences::Server> all;
        look([&] { all = servers(); });
        for (const PostgresSequences::Server& server : all)
            look([&] {
                if (!guard_fits(*server.connection, *server.schema))
                    problems.push_back(
                        concat("the guard of node ", quote(server.node),
                               " does not fit its schema; call prepare (shardring init CLUSTER)"));
                for (std::string& orphans :
                     find_orphans(server.node, *server.connection, *server.schema))
                    problems.push_back(std::move(orphans));
            });
        if (all.size() < 2) return problems;
        for (const PostgresSequences::Server& server : all)
            look([&] {
                check_same_schema(server.node, *server.schema, all[0].node, *all[0].schema);
            });
        look([&] {
            for (std::string& overlap : PostgresSequences(all).overlaps())
                problems.push_back(std::move(overlap));
        });
        return problems;
    }

private:
    /// A sentence for each table that does not move. Those with a tenant column have `false`, and
    /// so come first, since they are most likely an oversight.
    [[nodiscard]] std::set<std::pair<bool, std::string>> staying() const {
        std::set<std::pair<bool, std::string>> tables;
        for (const Member& member : members_) {
            on_node(member.node, [&] {
                const PostgresResult found =
                    staying_tables(member.shard().connection(), member.shard().schema());
                for (std::size_t i = 0; i < found.size(); ++i)
                    tables.emplace(
                        found.is_null(i, 2),
                        printable(concat(
                            "table ", found.text(i), " stays",
                            found.is_null(i, 2)
                                ? ""
                                : ", though it has the tenant column " + found.text(i, 2),
                            ": it is not listed, and has no foreign key to one that moves")));
            });
        }
        return tables;
    }

    [[nodiscard]] std::vector<PostgresSequences::Server> servers() const {
        std::vector<PostgresSequences::Server> servers;
        for (const Member& member : members_) {
            on_node(member.node, [&] {
                PostgresShard& shard = member.shard();
                servers.push_back({member.node, &shard.connection(), &shard.schema(true)});
            });
        }
        return servers;
    }

    std::vector<Member> members_;
};

}  // namespace shardring::detail
