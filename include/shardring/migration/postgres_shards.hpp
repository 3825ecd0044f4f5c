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
#include "shardring/migration/postgres/party.hpp"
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
        return detail::change_readers(shard(node).connection());
    }

    /// Schemas that differ, guards that do not fit, rows without parents, and overlapping ids.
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
        detail::PostgresShard& to = shard(node);
        const std::string& id = detail::postgres_entry(links_, node).first;
        if (gate.mode == GateMode::tracking) {
            to.check_epoch(epoch);
            if (!detail::PostgresShard::is_thaw(to.guard().gate, gate)) party_.begin_wave(id, to);
        }
        to.set_gate(epoch, gate);
        if (gate.mode == GateMode::open && gate.min_version == epoch) party_.join(id, to, epoch);
    }

    template <class Node, HasNodes D>
    RowPage scan(const Node& node, std::uint64_t epoch, const Selection<D>& selection,
                 const std::string& cursor, std::size_t limit) {
        Link& to = link(node);
        if (!selection.only_looks()) to.shard.check_epoch(epoch);
        if (cursor.empty()) begin_scan(node, epoch, selection);
        if (!to.scan) detail::fail(ErrorCode::bad_argument, "this scan has ended");
        RowPage page;
        const auto selects = [&](const std::string& tenant) {
            return selection.contains(tenant_key_(tenant));
        };
        if (to.scan->next(limit, batch_bytes_, selects, page.rows)) page.cursor = "more";
        if (page.cursor.empty()) to.scan.reset();
        if (selection.only_looks()) return page;
        if (page.cursor.empty()) to.shard.pinned().check();
        list_departures(node, epoch, selection, page.rows);
        return page;
    }

    template <class Node>
    std::vector<Row> drain(const Node& node, std::uint64_t epoch, std::size_t limit) {
        return shard(node).drain(
            epoch, limit, [](const std::string& /*tenant*/) { return true; },
            [](const std::string& /*tenant*/) { return false; });
    }

    /// During a move, the guard notes the writes of all tenants, since it cannot tell which move.
    template <class Node, HasNodes D>
    std::vector<Row> drain(const Node& node, std::uint64_t epoch, std::size_t limit,
                           const Selection<D>& selection) {
        std::optional<Selection<D>> current;
        return shard(node).drain(
            epoch, limit,
            [&](const std::string& tenant) {
                if (!selection.contains(tenant_key_(tenant))) return false;
                if (!current) current.emplace(selection.renewed());
                return current->contains(tenant_key_(tenant));
            },
            [&](const std::string& tenant) { return is_among(node, selection, tenant, false); });
    }

    /// For a tenant that the layout gives to a node without moving rows to it.
    template <class Node, class Tenant>
    void take_back(const Node& node, const Tenant& tenant) {
        detail::sql::TextArray one;
        one.add(tenant_text(tenant));
        if (shard(node).has("leaving")) shard(node).departures().remove(one);
    }

    /// The same for all that it places there.
    template <class Node, HasNodes D>
    void take_back(const Node& node, const Layout<D>& layout) {
        if (!shard(node).has("leaving")) return;
        shard(node).departures().remove_if([&](const std::string& tenant) {
            HolderBuffer<Node> buffer;
            return std::ranges::any_of(layout.place(tenant_key_(tenant), buffer).nodes,
                                       [&](const Node* at) { return detail::same_id(*at, node); });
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

    template <class Tenant>
    [[nodiscard]] std::string tenant_text(const Tenant& tenant) const {
        if constexpr (std::same_as<Tenant, DynamicKey>) {
            return tenant_key_.type == TenantType::integer ? detail::describe(tenant)
                                                           : shard_key(tenant);
        } else if constexpr (std::same_as<Tenant, Uuid>) {
            return tenant.text();
        } else {
            return detail::concat(tenant);
        }
    }

    /// Whether the node gains the tenant, or else loses it, in the direction that rows now move.
    template <class Node, HasNodes D>
    [[nodiscard]] bool is_among(const Node& node, const Selection<D>& selection,
                                const std::string& tenant, bool gaining) const {
        const auto key = tenant_key_(tenant);
        if (!selection.contains(key)) return false;
        const auto& transfers = selection.plan.transfers();
        const auto same = [](const auto& a, const auto& b) { return detail::same_id(a, b); };
        const bool forward = std::ranges::equal(selection.transfer.sources,
                                                transfers[selection.transfer.id - 1].sources, same);
        const Transfer<D>& its = transfers[selection.plan.transfer_of(key) - 1];
        return std::ranges::any_of(gaining == forward ? its.gains : its.losses,
                                   [&](const auto& other) {
                                       return shardring::node_id(other) == shardring::node_id(node);
                                   });
    }

    template <class Node, HasNodes D>
    void begin_scan(const Node& node, std::uint64_t epoch, const Selection<D>& selection) {
        Link& to = link(node);
        const bool compares = !selection.only_looks() && selection.wanted == Wanted::checksums;
        const bool cleans = compares && selection.order == Order::for_deleting;
        // The migrator that cut over may have died before it said so.
        if (cleans) to.shard.list(epoch, [](detail::Departures& list) { list.cut_over(); });
        const detail::Schema& schema =
            selection.only_looks() ? to.shard.schema(true) : to.shard.pinned().get();
        if (!selection.only_looks()) to.shard.pinned().check();
        if (cleans) party_.check_schemas();
        // Every target is compared before its cutover, also where a tenant has no rows any more.
        if (compares && !cleans)
            to.shard.list(epoch, [&](detail::Departures& list) {
                list.remove_if([&](const std::string& tenant) {
                    return is_among(node, selection, tenant, true);
                });
            });
        for (std::size_t i = 0; i < schema.tables.size(); ++i)
            table_names_[i] = schema.tables[i].name;
        to.scan.emplace(
            to.scanning, schema,
            compares ? to.shard.pinned().checksums(party_.hash()) : detail::sql::checksums(schema),
            selection.wanted, selection.order);
    }

    /// Tenants are leaving when a source that tracks them is compared, which precedes every freeze,
    /// and are gone when their rows are read to be deleted.
    template <class Node, HasNodes D>
    void list_departures(const Node& node, std::uint64_t epoch, const Selection<D>& selection,
                         const std::vector<Row>& rows) {
        const bool gone = selection.order == Order::for_deleting;
        if (rows.empty() || (!gone && selection.wanted != Wanted::checksums)) return;
        detail::PostgresShard& from = shard(node);
        if (from.guard().gate.mode != (gone ? GateMode::open : GateMode::tracking)) return;
        const Selection<D> current = selection.renewed();
        detail::sql::TextArray tenants;
        std::string last;
        for (const Row& row : rows) {
            const detail::sql::RowKey key = detail::sql::split_key(row.key);
            if (key.table >= tables_.size() || (key.tenant == last && tenants.size() > 0)) continue;
            last = key.tenant;
            if (gone ? current.contains(tenant_key_(last)) : is_among(node, current, last, false))
                tenants.add(last);
        }
        if (tenants.size() > 0)
            from.list(epoch, [&](detail::Departures& list) { list.add(tenants, gone); });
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
    detail::PostgresParty party_;
    std::map<std::size_t, std::string> table_names_;
};

}  // namespace shardring
