#pragma once

#include <algorithm>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardring/migration/parts/findings.hpp"
#include "shardring/migration/postgres/addresses.hpp"
#include "shardring/migration/postgres/references.hpp"
#include "shardring/migration/postgres/scan.hpp"
#include "shardring/migration/postgres/sequences.hpp"
#include "shardring/migration/postgres/server.hpp"
#include "shardring/migration/postgres/shard.hpp"
#include "shardring/migration/postgres/survey.hpp"
#include "shardring/migration/postgres/tenant_keys.hpp"
#include "shardring/migration/storage_extras.hpp"
#include "shardring/util/parse.hpp"

// Needs libpq.
namespace shardring {

/// PostgreSQL databases as a `Migrator`'s storage. A tenant's rows in the listed tables, and in
/// those that refer to them, move together. Applications go through `PostgresClient`, or call
/// `shardring.admit` themselves. It needs to own the tables, and no superuser. Not thread-safe.
template <class Key = std::string>
    requires TenantKey<Key> || std::same_as<Key, DynamicKey>
class PostgresShards {
public:
    /// A call fails when a server has been silent for `timeout`.
    PostgresShards(const PostgresAddresses& addresses, std::vector<PostgresTable> tables,
                   std::chrono::milliseconds timeout = std::chrono::minutes(1))
        requires TenantKey<Key>
        : PostgresShards(detail::TenantKeys<Key>{}, addresses, std::move(tables), timeout) {}

    /// For a map of `DynamicKey`, which takes tenants of any type.
    PostgresShards(const PostgresAddresses& addresses, std::vector<PostgresTable> tables,
                   TenantType tenants, std::chrono::milliseconds timeout = std::chrono::minutes(1))
        requires std::same_as<Key, DynamicKey>
        : PostgresShards(detail::TenantKeys<Key>{tenants}, addresses, std::move(tables), timeout) {}

    PostgresShards(const PostgresShards&) = delete;
    PostgresShards& operator=(const PostgresShards&) = delete;
    ~PostgresShards() = default;

    /// Installs the guard and the triggers, and lets the database serve as this node to routers
    /// of `version` or later. `Migrator::enrol` calls it, and checks first.
    template <class Node>
    void enrol(const Node& node, std::uint64_t version) {
        shard(node).enrol(version);
    }

    /// What the shard keeps for migrations.
    template <class Node>
    [[nodiscard]] ShardGuard guard(const Node& node) {
        return shard(node).guard();
    }

    [[nodiscard]] auto routing_key(const Row& row) const {
        return tenant_key_(detail::sql::split_key(row.key).tenant);
    }

    template <ShardNode Node>
    void check_nodes(std::span<const Node> nodes) {
        detail::Findings findings;
        const Node* model = nullptr;
        for (const Node& node : nodes) {
            findings.check(shardring::node_id(node), [&] {
                for (const std::string& refusal : shard(node).schema(true).refusals)
                    findings.add(ErrorCode::schema_mismatch,
                                 detail::concat("on node ", detail::quote(shardring::node_id(node)),
                                                ", ", detail::printable(refusal)));
                static_cast<void>(guard(node));
                if (model == nullptr) model = &node;
                detail::check_same_schema(shardring::node_id(node), shard(node).schema(),
                                          shardring::node_id(*model), shard(*model).schema());
            });
        }
        findings.raise_any();
    }

    template <ShardNode Node, HasNodes D>
    void check_target(const Node& target, std::span<const Node> sources,
                      const Selection<D>& selection, std::uint64_t /*bytes*/) {
        std::vector<PostgresConnection*> servers{&shard(target).connection()};
        for (const Node& source : sources) servers.push_back(&shard(source).connection());
        const auto arriving = [&](const std::string& tenant) {
            return selection.contains(tenant_key_(tenant));
        };
        detail::Findings findings;
        const std::string id = shardring::node_id(target);
        const detail::Schema& schema = shard(target).schema();
        for (std::size_t table = 0; table < schema.tables.size(); ++table) {
            for (const detail::SharedIndex& index :
                 detail::shared_indexes(*servers[0], schema, table))
                findings.check(id, [&] { detail::refuse_clashes(servers, index, arriving); });
        }
        const auto arrival = [&](const std::string& tenant) {
            return arriving(tenant) ? selection.plan.transfer_of(tenant_key_(tenant)) : 0;
        };
        for (const Node& source : sources) {
            detail::PostgresShard& from = shard(source);
            for (const detail::ForeignKey& key : from.schema().foreign_keys) {
                findings.check(shardring::node_id(source), [&] {
                    detail::refuse_parted(from.connection(), from.schema(), key, arrival);
                });
                findings.check(id, [&] {
                    detail::refuse_missing_references(from.connection(), *servers[0], from.schema(),
                                                      key, arrival);
                });
            }
        }
        findings.raise_any();
    }

    /// Routers that take the tenant for another type would look for it on other nodes.
    template <ShardNode Node>
    void check_new(const Node& node) {
        for (const detail::TableShape& table : shard(node).schema(true).tables) {
            const std::string& type = table.tenant.base_type;
            const std::string_view kind =
                type == "smallint" || type == "integer" || type == "bigint"
                    ? "integer"
                    : (type == "uuid" ? "uuid" : "text");
            const std::string_view ours = detail::tenant_type_name(tenant_key_.type);
            if (table.owners.empty() && kind != ours)
                detail::fail(ErrorCode::schema_mismatch,
                             detail::printable(detail::concat(
                                 "the tenant column of ", table.name, " has the type ",
                                 table.tenant.type, ", but the cluster's tenants are \"", ours,
                                 "\"; make them \"", kind, "\"")));
        }
    }

    /// Gives the shards their own ids, and says which tables follow the listed ones, and which
    /// stay.
    template <ShardNode Node>
    std::vector<std::string> prepare(std::span<const Node> nodes, bool apply) {
        std::vector<detail::PostgresSequences::Server> servers;
        for (const Node& node : nodes) {
            const std::string id = shardring::node_id(node);
            detail::on_node(id, [&] {
                servers.push_back({id, &shard(node).connection(), &shard(node).schema(true)});
            });
        }
        std::vector<std::string> notes;
        const detail::Schema& schema = *servers.at(0).schema;
        for (const detail::TableShape& table : schema.tables) {
            const auto parent = [&schema](std::size_t owner) {
                return schema.foreign_keys[owner].parent;
            };
            if (!table.owners.empty())
                notes.push_back(detail::printable(
                    detail::concat("table ", table.name, " follows ",
                                   detail::sql::joined(table.owners, parent, ", or else "))));
        }
        const PostgresResult staying = detail::staying_tables(*servers[0].connection, schema);
        for (std::size_t i = 0; i < staying.size(); ++i)
            notes.push_back(detail::printable(detail::concat(
                "table ", staying.text(i),
                " stays: it is not listed, and has no foreign key to one that moves")));
        for (std::string& note : detail::PostgresSequences(std::move(servers)).separate_all(apply))
            notes.push_back(std::move(note));
        return notes;
    }

    template <class Node>
    void set_retired(const Node& node, std::uint64_t version, bool retired) {
        shard(node).set_retired(version, retired);
    }

    [[nodiscard]] std::string name_of(const Row& row) const {
        const detail::sql::RowKey key = detail::sql::split_key(row.key);
        return detail::concat(table_names_.at(key.table), " ", key.primary, " of tenant ",
                              key.tenant);
    }

    template <class Node>
    [[nodiscard]] std::string cluster(const Node& node) {
        return shard(node).cluster();
    }

    template <class Node>
    void join(const Node& node, const std::string& cluster) {
        shard(node).join(cluster);
    }

    template <class Node>
    [[nodiscard]] std::string incarnation(const Node& node) {
        return detail::PostgresServer(shard(node).connection()).incarnation();
    }

    template <class Node>
    [[nodiscard]] std::uint32_t replicas(const Node& node) {
        return detail::PostgresServer(shard(node).connection()).count_standbys();
    }

    template <class Node>
    void check_secure(const Node& node, Durability /*durability*/) {
        detail::PostgresServer(shard(node).connection()).check_standbys();
    }

    template <class Node>
    void secure(const Node& node, Durability /*durability*/, const std::function<void()>& wait) {
        detail::PostgresServer(shard(node).connection()).replicate(wait);
    }

    void set_limits(const CallLimits& limits) {
        batch_bytes_ = limits.batch_bytes;
        for (auto& entry : links_)
            entry.second.shard.connection().set_timeout(
                limits.deadline.count() != 0 ? limits.deadline : timeout_);
    }

    template <class Node>
    void scan_unmanaged(const Node& node, const UnmanagedVisitor& visitor) {
        detail::scan_unmanaged(shard(node).connection(), shardring::node_id(node),
                               shard(node).schema(), visitor);
    }

    template <class Node>
    void fence(const Node& node, std::uint64_t min_version) {
        shard(node).fence(min_version);
    }

    template <class Node>
    void set_gate(const Node& node, std::uint64_t epoch, const Gate& gate) {
        link(node).scan.reset();  // a scan that was cut short holds a snapshot
        shard(node).set_gate(epoch, gate);
    }

    template <class Node, HasNodes D>
    RowPage scan(const Node& node, std::uint64_t epoch, const Selection<D>& selection,
                 const std::string& cursor, std::size_t limit) {
        Link& to = link(node);
        if (!selection.only_looks()) to.shard.check_epoch(epoch);
        if (cursor.empty()) {
            const detail::Schema& schema = to.shard.schema(selection.only_looks());
            for (std::size_t i = 0; i < schema.tables.size(); ++i)
                table_names_[i] = schema.tables[i].name;
            to.scan.emplace(to.scanning, schema, selection.wanted, selection.order);
        }
        if (!to.scan) detail::fail(ErrorCode::bad_argument, "this scan has ended");
        RowPage page;
        const auto selects = [&](const std::string& tenant) {
            return selection.contains(tenant_key_(tenant));
        };
        if (to.scan->next(limit, batch_bytes_, selects, page.rows)) page.cursor = "more";
        if (page.cursor.empty()) to.scan.reset();
        return page;
    }

    template <class Node>
    std::vector<Row> drain(const Node& node, std::uint64_t epoch, std::size_t limit) {
        return shard(node).drain(epoch, limit, [](const std::string& /*tenant*/) { return true; });
    }

    /// During a move, the guard notes the writes of all tenants, since it cannot tell which move.
    template <class Node, HasNodes D>
    std::vector<Row> drain(const Node& node, std::uint64_t epoch, std::size_t limit,
                           const Selection<D>& selection) {
        std::optional<Selection<D>> current;
        return shard(node).drain(epoch, limit, [&](const std::string& tenant) {
            if (!selection.contains(tenant_key_(tenant))) return false;
            if (!current) current.emplace(selection.renewed());
            return current->contains(tenant_key_(tenant));
        });
    }

    template <class Node>
    void write(const Node& node, std::uint64_t epoch, std::span<const Row> rows) {
        const bool if_unchanged =
            !rows.empty() && !rows.front().value && !rows.front().checksum.empty();
        if_unchanged ? shard(node).erase_unchanged(epoch, rows) : shard(node).write(epoch, rows);
    }

private:
    struct Link {
        Link(const std::string& id, const std::string& address,
             const std::vector<PostgresTable>& tables, std::chrono::milliseconds timeout)
            : unchecked_address(address),
              shard(id, address, tables, timeout),
              scanning(address, detail::postgres_migrator_setup(), timeout) {}

        /// Until it is known not to lead to a pooler.
        std::optional<std::string> unchecked_address;
        detail::PostgresShard shard;
        PostgresConnection scanning;
        std::optional<detail::PostgresScan> scan;
    };

    PostgresShards(detail::TenantKeys<Key> tenant_key, const PostgresAddresses& addresses,
                   std::vector<PostgresTable> tables, std::chrono::milliseconds timeout)
        : tenant_key_(tenant_key), tables_(std::move(tables)), timeout_(timeout) {
        if (tables_.empty())
            detail::fail(ErrorCode::bad_argument, "name at least one table to move");
        for (const auto& [id, address] : addresses)
            links_.try_emplace(id, id, address, tables_, timeout);
    }

    template <class Node>
    Link& link(const Node& node) {
        Link& found = detail::postgres_entry(links_, node).second;
        if (found.unchecked_address)
            detail::refuse_transaction_pooler(*found.unchecked_address, timeout_);
        found.unchecked_address.reset();
        return found;
    }

    template <class Node>
    detail::PostgresShard& shard(const Node& node) {
        return link(node).shard;
    }

    detail::TenantKeys<Key> tenant_key_;
    std::vector<PostgresTable> tables_;
    std::chrono::milliseconds timeout_;
    std::uint64_t batch_bytes_ = CallLimits().batch_bytes;
    std::map<std::string, Link> links_;
    std::map<std::size_t, std::string> table_names_;
};

}  // namespace shardring
