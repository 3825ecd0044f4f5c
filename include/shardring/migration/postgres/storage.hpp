#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "shardring/migration/postgres/addresses.hpp"
#include "shardring/migration/postgres/checks.hpp"
#include "shardring/migration/postgres/scan.hpp"
#include "shardring/migration/postgres/server.hpp"
#include "shardring/migration/postgres/shard.hpp"
#include "shardring/migration/postgres/survey.hpp"
#include "shardring/migration/storage.hpp"

namespace shardring::detail {

/// All of `PostgresShards` that does not depend on the type of its tenants.
class PostgresStorage : public MigrationStorage {
public:
    PostgresStorage(const PostgresStorage&) = delete;
    PostgresStorage& operator=(const PostgresStorage&) = delete;
    ~PostgresStorage() override = default;

    /// Each page costs a commit and a look at the catalog, so pages are large.
    [[nodiscard]] StorageTraits traits() const override {
        return {.page_rows = 20'000, .freezes_lapse = true};
    }

    void set_limits(const CallLimits& limits) override {
        batch_bytes_ = limits.batch_bytes;
        for (auto& entry : links_)
            entry.second.shard.connection().set_timeout(
                limits.deadline.count() != 0 ? limits.deadline : timeout_);
    }

    void enrol(const std::string& node, std::uint64_t version) override {
        shard(node).enrol(version);
    }
    [[nodiscard]] ShardGuard guard(const std::string& node) override { return shard(node).guard(); }
    void fence(const std::string& node, std::uint64_t min_version) override {
        shard(node).fence(min_version);
    }
    [[nodiscard]] std::optional<std::string> cluster(const std::string& node) override {
        return shard(node).cluster();
    }
    void join(const std::string& node, const std::string& cluster) override {
        shard(node).join(cluster);
    }

    void set_retired(const std::string& node, std::uint64_t version, bool retired) override {
        shard(node).set_retired(version, retired);
    }

    void set_gate(const ShardCall& call, const Gate& gate) override {
        link(call.node).scan.reset();  // a scan that was cut short holds a snapshot
        if (gate.opening != GateOpening::cut_over) cleaning_hash_.reset();
        shard(call.node).set_gate(call, gate);
    }

    /// Before a copy, a change that has reached all nodes is taken over.
    void begin_stage(Stage stage, std::span<const std::string> nodes) override {
        bool by_md5 = true;
        for (const std::string& node : nodes) {
            on_node(node, [&] {
                PinnedSchema& pinned = shard(node).pinned();
                const Schema& schema = stage == Stage::copying ? pinned.renew() : pinned.get();
                if (!schema.refusals.empty())
                    fail(ErrorCode::schema_mismatch, "on node ", quote(node), ", ",
                         printable(schema.refusals.front()));
                check_same_schema(node, schema, nodes.front(), shard(nodes.front()).pinned().get());
                by_md5 = by_md5 && stage == Stage::cleaning && shard(node).may_have_md5_digest();
            });
        }
        cleaning_hash_.reset();
        if (stage == Stage::cleaning) cleaning_hash_ = by_md5 ? sql::Hash::md5 : sql::Hash::native;
    }

    RowPage scan(const ShardCall& call, const Selection& selection, const std::string& cursor,
                 std::size_t limit) override {
        Link& to = link(call.node);
        to.shard.check_epoch(call);
        if (cursor.empty()) begin_scan(to, selection, call.epoch == 0);
        if (!to.scan) fail(ErrorCode::bad_argument, "this scan has ended");
        RowPage page;
        if (to.scan->next(limit, batch_bytes_, page.rows)) page.cursor = "more";
        if (page.cursor.empty()) to.scan.reset();
        if (call.epoch == 0) return page;
        if (page.cursor.empty()) to.shard.pinned().check();
        if (selection.wanted == Wanted::checksums && !page.rows.empty())
            list_leavers(call, selection, page.rows);
        return page;
    }

    std::vector<Row> drain(const ShardCall& call, const Selection& selection,
                           std::size_t limit) override {
        return shard(call.node).drain(call, limit, selection);
    }

    void insert(const ShardCall& call, std::span<const Row> rows) override {
        shard(call.node).insert(call, rows);
    }
    void write(const ShardCall& call, std::span<const Row> rows) override {
        shard(call.node).write(call, rows);
    }

    void erase(const ShardCall& call, std::span<const Row> rows) override {
        shard(call.node).erase(call, rows, checksums(shard(call.node)));
    }

    ServerState secure(const std::string& node, Durability durability,
                       const std::function<void()>& wait) override {
        PostgresServer server(shard(node).connection());
        if (durability != Durability::as_it_is) server.replicate(wait);
        return server.state();
    }

    void take_back(const ShardCall& call, const Selection& selection) override {
        PostgresShard& to = shard(call.node);
        if (!to.has("leaving")) return;
        to.list(call, [&](Departures& list) {
            list.remove_if([&](const std::string& tenant) {
                return selection.contains(sql::any_key_of(tenant));
            });
            if (call.epoch != 0)
                to.forget_cutover();  // a run copies to it, so nothing is left to clean
        });
    }

    void check(const Inspection& inspection, Findings& findings) override {
        const PostgresChecks all = checks(inspection.nodes);
        if (inspection.occasion == Inspection::begin) findings.check([&] { all.check_schemas(); });
        for (const std::string& node : inspection.nodes) {
            findings.check(node, [&] {
                if (inspection.occasion == Inspection::init)
                    check_tenant_type(shard(node).schema(true), tenants_);
                if (inspection.occasion == Inspection::begin)
                    PostgresServer(shard(node).connection()).check_standbys();
            });
        }
        for (const RowArrival& arrival : inspection.arrivals) {
            const auto transfer = [&](const std::string& tenant) {
                return arrival.transfer_of(sql::any_key_of(tenant));
            };
            findings.check(arrival.target, [&] {
                checks(arrival.sources)
                    .check_arrivals(arrival.target, shard(arrival.target), transfer, transfer);
            });
        }
        for (const std::string& node : inspection.losing) {
            findings.check(node, [&] {
                for (const std::string& reader : change_readers(shard(node).connection()))
                    findings.add_reader(node, reader);
            });
        }
        if (inspection.occasion != Inspection::verify) return;
        for (const std::string& problem : all.problems())
            findings.add(ErrorCode::schema_mismatch, problem);
    }

    /// Gives the shards their own ids, and says which tables follow the listed ones, and which
    /// stay.
    std::vector<std::string> prepare(std::span<const std::string> nodes, bool apply) override {
        return checks(nodes).prepare(apply);
    }

    void scan_unmanaged(const std::string& node, const UnmanagedVisitor& visitor) override {
        detail::scan_unmanaged(shard(node).connection(), node, shard(node).schema(), visitor);
    }

    [[nodiscard]] std::string name_of(const Row& row) const override {
        const sql::RowKey key = sql::split_key(row.key);
        return concat(table_names_.at(key.table), " ", key.primary, " of tenant ", key.tenant);
    }

protected:
    PostgresStorage(const PostgresAddresses& addresses, std::vector<PostgresTable> tables,
                    TenantType tenants, std::chrono::milliseconds timeout)
        : tables_(std::move(tables)), tenants_(tenants), timeout_(timeout) {
        if (tables_.empty()) fail(ErrorCode::bad_argument, "name at least one table to move");
        for (const auto& [id, address] : addresses)
            links_.try_emplace(id, id, address, tables_, timeout);
    }

    PostgresShard& shard(const std::string& node) { return link(node).shard; }

private:
    struct Link {
        Link(const std::string& id, const std::string& address,
             const std::vector<PostgresTable>& tables, std::chrono::milliseconds timeout)
            : unchecked_address(address),
              shard(id, address, tables, timeout),
              scanning(address, postgres_migrator_setup(), timeout) {}

        /// Until it is known not to lead to a pooler.
        std::optional<std::string> unchecked_address;
        PostgresShard shard;
        PostgresConnection scanning;
        std::optional<PostgresScan> scan;
    };

    Link& link(const std::string& node) {
        Link& found = postgres_entry(links_, node).second;
        if (found.unchecked_address)
            refuse_transaction_pooler(*found.unchecked_address, found.shard.connection().timeout());
        found.unchecked_address.reset();
        return found;
    }

    [[nodiscard]] std::vector<std::string> checksums(PostgresShard& of) const {
        const Schema& schema = of.pinned().get();
        return cleaning_hash_ ? of.pinned().checksums(*cleaning_hash_) : sql::checksums(schema);
    }

    void begin_scan(Link& to, const Selection& selection, bool only_looks) {
        const Schema& schema = only_looks ? to.shard.schema(true) : to.shard.pinned().get();
        if (!only_looks) to.shard.pinned().check();
        for (std::size_t i = 0; i < schema.tables.size(); ++i)
            table_names_[i] = schema.tables[i].name;
        to.scan.emplace(to.scanning, schema,
                        only_looks ? sql::checksums(schema) : checksums(to.shard), selection);
    }

    /// Tenants are leaving when a source that tracks them is compared, which precedes every freeze.
    void list_leavers(const ShardCall& call, const Selection& selection,
                      std::span<const Row> rows) {
        PostgresShard& from = shard(call.node);
        if (from.guard().gate.mode != GateMode::tracking) return;
        selection.renew();
        const sql::TextArray tenants = sql::tenants_of(
            from.pinned().get(), rows,
            [&](const Row& row) { return selection.role(row.key) == RowRole::leaves; });
        if (tenants.size() > 0)
            from.list(call, [&](Departures& list) { list.add(tenants, false); });
    }

    PostgresChecks checks(std::span<const std::string> nodes) {
        std::vector<PostgresChecks::Member> members;
        members.reserve(nodes.size());
        for (const std::string& node : nodes)
            members.push_back({node, [this, &node]() -> PostgresShard& { return shard(node); }});
        return PostgresChecks(std::move(members));
    }

    std::vector<PostgresTable> tables_;
    TenantType tenants_;
    std::chrono::milliseconds timeout_;
    std::uint64_t batch_bytes_ = CallLimits().batch_bytes;
    std::map<std::string, Link> links_;
    /// While a cutover is being cleaned up after: how its digest was made.
    std::optional<sql::Hash> cleaning_hash_;
    std::map<std::size_t, std::string> table_names_;
};

}  // namespace shardring::detail
