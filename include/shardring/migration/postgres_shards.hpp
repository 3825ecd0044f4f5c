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

#include "shardring/migration/postgres/addresses.hpp"
#include "shardring/migration/postgres/checks.hpp"
#include "shardring/migration/postgres/scan.hpp"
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
        checks(nodes).check_schemas();
    }

    template <ShardNode Node, HasNodes D>
    void check_target(const Node& target, std::span<const Node> sources,
                      const Selection<D>& selection, std::uint64_t /*bytes*/) {
        checks(sources).check_arrivals(
            shardring::node_id(target), shard(target),
            [&](const std::string& tenant) { return selection.contains(tenant_key_(tenant)); },
            [&](const std::string& tenant) {
                return selection.plan.transfer_of(tenant_key_(tenant));
            });
    }

    template <ShardNode Node>
    void check_new(const Node& node) {
        detail::check_tenant_type(shard(node).schema(true), tenant_key_.type);
    }

    /// Gives the shards their own ids, and says which tables follow the listed ones, and which
    /// stay.
    template <ShardNode Node>
    std::vector<std::string> prepare(std::span<const Node> nodes, bool apply) {
        return checks(nodes).prepare(apply);
    }

    /// The publications and logical slots that would take a move for inserts and deletes.
    template <class Node>
    [[nodiscard]] std::vector<std::string> change_readers(const Node& node) {
        return detail::change_readers(shard(node).connection(), shard(node).schema());
    }

    /// Schemas that differ, and sequences that overlap.
    template <ShardNode Node>
    [[nodiscard]] std::vector<std::string> problems(std::span<const Node> nodes) {
        return checks(nodes).problems();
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

    template <class Node>
    detail::PostgresChecks checks(std::span<const Node> nodes) {
        std::vector<detail::PostgresChecks::Member> members;
        members.reserve(nodes.size());
        for (const Node& node : nodes)
            members.push_back({shardring::node_id(node),
                               [this, &node]() -> detail::PostgresShard& { return shard(node); }});
        return detail::PostgresChecks(std::move(members));
    }

    detail::TenantKeys<Key> tenant_key_;
    std::vector<PostgresTable> tables_;
    std::chrono::milliseconds timeout_;
    std::uint64_t batch_bytes_ = CallLimits().batch_bytes;
    std::map<std::string, Link> links_;
    std::map<std::size_t, std::string> table_names_;
};

}  // namespace shardring
