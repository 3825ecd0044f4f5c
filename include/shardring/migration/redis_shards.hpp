#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardring/core/hash_tag.hpp"
#include "shardring/migration/redis/pager.hpp"
#include "shardring/migration/redis/rehearsal.hpp"
#include "shardring/migration/storage.hpp"

// Needs hiredis.
namespace shardring {

/// Redis servers as a `Migrator`'s storage. It moves keys of every type under their own names,
/// routed by their hash tags. Applications go through `RedisClient`. Not thread-safe.
class RedisShards : public MigrationStorage {
public:
    explicit RedisShards(const RedisAddresses& addresses) : shards_(addresses) {}

    [[nodiscard]] static std::string routing_key(std::string_view key) {
        return std::string(hash_tag(key));
    }

    /// Writers would leave several copies different, and a server does nothing else while it dumps
    /// or restores a key.
    [[nodiscard]] StorageTraits traits() const override {
        return {.copies = 1, .row_bytes = std::uint64_t{8} << 20, .freezes_lapse = true};
    }

    void set_limits(const CallLimits& limits) override {
        batch_bytes_ = limits.batch_bytes;
        shards_.limit_timeouts(limits.deadline);
        if (!limits.store_key.empty()) store_keys_.insert(limits.store_key);
    }

    void enrol(const std::string& node, std::uint64_t version) override {
        static const std::string script = detail::concat(
            detail::lua::even_when_full, detail::lua::naming_errors, detail::lua::enrol);
        shards_.of(node).run(script, {detail::concat(version)});
    }

    [[nodiscard]] ShardGuard guard(const std::string& node) override {
        static const std::string script = guarded(detail::lua::show_guard);
        const RedisReply fields = shards_.of(node).run(script, {});
        const auto number = [&fields](std::size_t i) {
            return detail::parse_integer<std::uint64_t>(*fields.items[i].text).value_or(0);
        };
        return {number(0),
                {number(1), static_cast<std::uint32_t>(number(2)), static_cast<GateMode>(number(4)),
                 static_cast<std::uint32_t>(number(3))}};
    }

    [[nodiscard]] std::optional<std::string> cluster(const std::string& node) override {
        return shards_.of(node)
            .connection.command({"HGET", "shardring:guard", "cluster"})
            .text.value_or("");
    }

    void join(const std::string& node, const std::string& cluster) override {
        static const std::string script = guarded(detail::lua::join);
        shards_.of(node).run(script, {cluster});
    }

    void fence(const std::string& node, std::uint64_t min_version) override {
        static const std::string script = guarded(detail::lua::fence);
        shards_.of(node).run(script, {detail::concat(min_version)});
    }

    void set_gate(const ShardCall& call, const Gate& gate) override {
        using detail::concat;
        static const std::string script = fenced(detail::lua::set_gate);
        if (gate.mode == GateMode::open && gate.opening != GateOpening::cut_over) known_.clear();
        shards_.of(call.node).run(
            script, call,
            {concat(gate.min_version), concat(gate.transfer),
             concat(std::max(gate.transfer, gate.last_transfer)),
             concat(static_cast<int>(gate.mode)), concat(gate.patience.count())});
    }

    RowPage scan(const ShardCall& call, const Selection& selection, const std::string& cursor,
                 std::size_t limit) override {
        static const std::string set_ages =
            fenced(detail::concat(detail::lua::restoring, detail::lua::set_ages));
        const bool copies = call.epoch != 0 && selection.wanted == Wanted::values;
        if (call.epoch != 0) RedisShards::write(call, {});  // checks the epoch
        if (cursor.empty()) begin_scan(call, selection, copies);
        RowPage page = scans_.at(call.node).next(
            selection, limit, batch_bytes_ / std::min<std::size_t>(scans_.size(), 4));
        if (page.cursor.empty()) scans_.erase(call.node);
        if (copies) remember(call.node, page.rows);
        detail::RedisWords ages;
        for (const Row& row : page.rows) {
            if (!copies && call.epoch != 0 && selection.order == Order::for_writing &&
                !row.hint.empty() && selection.role(row.key) == RowRole::arrives)
                ages.insert(ages.end(), {row.key, row.hint});
        }
        if (!ages.empty()) shards_.of(call.node).run(set_ages, call, std::move(ages));
        return page;
    }

    std::vector<Row> drain(const ShardCall& call, const Selection& /*selection*/,
                           std::size_t limit) override {
        static const std::string take = fenced(detail::lua::take_noted);
        static const std::string again = fenced(detail::lua::note_again);
        detail::RedisShard& shard = shards_.of(call.node);
        RedisReply keys = shard.run(take, call, {detail::concat(limit)});
        std::vector<Row> rows;
        for (RedisReply& key : keys.items) rows.push_back({std::move(*key.text)});
        detail::RedisRowReader reader(shard.connection);
        if (const std::size_t fitting = reader.measure(rows, batch_bytes_); fitting < rows.size()) {
            detail::RedisWords rest;
            for (const Row& row : std::span(rows).subspan(fitting)) rest.emplace_back(row.key);
            shard.run(again, call, rest);
            rows.resize(fitting);
        }
        reader.read_noted(rows);
        remember(call.node, rows);
        return rows;
    }

    void write(const ShardCall& call, std::span<const Row> rows) override {
        static const std::string erasing =
            fenced(detail::concat(detail::lua::restoring, detail::lua::store));
        static const std::string storing = detail::concat(
            detail::lua::only_with_room, erasing.substr(detail::lua::even_when_full.size()));
        std::deque<std::string> times;
        detail::RedisWords words;
        for (const Row& row : rows) {
            const std::size_t space = row.hint.find(' ');  // see `read_noted`
            times.push_back(space == std::string::npos ? detail::concat(row.expires_at)
                                                       : row.hint.substr(space + 1));
            words.insert(words.end(),
                         {row.key, times.back(), row.value ? *row.value : std::string_view(),
                          std::string_view(row.hint).substr(0, space)});
        }
        const bool stores =
            std::ranges::any_of(rows, [](const Row& row) { return row.value.has_value(); });
        shards_.of(call.node).run(stores ? storing : erasing, call, std::move(words));
    }

    /// A collection's DUMP can change while its content does not, so those get further tries.
    void erase(const ShardCall& call, std::span<const Row> given) override {
        static const std::string script = fenced(detail::lua::erase_unchanged);
        constexpr std::size_t most = 4000;  // Lua unpacks fewer than 8,000
        for (; given.size() > most; given = given.subspan(most))
            RedisShards::erase(call, given.first(most));
        detail::RedisShard& shard = shards_.of(call.node);
        std::vector<Row> rows(given.begin(), given.end());
        for (int tries = 0; tries < 4 && !rows.empty(); ++tries) {
            detail::RedisRowReader(shard.connection).read_unchanged(rows);
            if (rows.empty()) return RedisShards::write(call, {});  // checks the epoch
            detail::RedisWords words;
            for (const Row& row : rows) words.emplace_back(row.key);
            std::deque<std::string> times;
            for (const Row& row : rows) {
                // Where a hash's fields expire, the row's time may be theirs.
                times.push_back(
                    row.expiring_parts.expires_at != 0 ? "any" : std::to_string(row.expires_at));
                words.insert(words.end(), {row.hint, times.back()});
            }
            const RedisReply changed = shard.run(script, call, std::move(words));
            std::vector<Row> again;
            for (const RedisReply& place : changed.items)
                again.emplace_back(std::move(rows.at(static_cast<std::size_t>(place.integer))))
                    .hint.clear();
            rows = std::move(again);
        }
    }

    ServerState secure(const std::string& node, Durability durability,
                       const std::function<void()>& wait) override {
        if (durability != Durability::as_it_is) server(node).replicate(wait);
        if (durability == Durability::saved) server(node).save(wait);
        return server(node).state();
    }

    void check(const Inspection& inspection, Findings& findings) override {
        for (const std::string& node : inspection.nodes) {
            if (inspection.occasion == Inspection::verify) break;
            if (inspection.occasion == Inspection::begin)
                findings.check(node, [&] { static_cast<void>(guard(node)); });
            findings.check(node, [&] { server(node).check_eviction(); });
            findings.check(node, [&] { server(node).check_commands(); });
        }
        for (const RowArrival& arrival : inspection.arrivals) {
            const std::string& target = arrival.target;
            findings.check(target, [&] { server(target).check_saving(); });
            findings.check(target, [&] { server(target).check_room(arrival.bytes); });
            for (const std::string& source : arrival.sources)
                detail::check_route(shards_.of(source), shards_.of(target), arrival.transfer_of,
                                    findings);
        }
        for (const std::string& node : inspection.losing) {
            findings.check(node, [&] {
                for (const std::string& reader : server(node).readers_of_deletes())
                    findings.add_reader(node, reader);
            });
        }
    }

    /// The keys of the server's other databases, its functions, its stores, and the keys with our
    /// prefix that are not ours.
    void scan_unmanaged(const std::string& node, const UnmanagedVisitor& visitor) override {
        RedisConnection& ours = shards_.of(node).connection;
        const std::set<std::string> stores = stores_on(ours);
        for (const std::string& store : stores)
            visitor.visit("the store " + detail::quote(store), node);
        for (const std::string& code : server(node).function_libraries())
            visitor.visit("functions", code);
        for (const std::uint32_t database : detail::RedisInfo(ours, "keyspace").databases()) {
            const bool is_ours = database == ours.address().database;
            const std::string place =
                is_ours ? "keys that start with shardring:" : detail::concat("database ", database);
            if (!visitor.wants(place)) continue;
            RedisAddress address = ours.address();
            address.database = database;
            const Selection unmanaged{
                [is_ours](std::string_view key) {
                    return is_ours && !key.starts_with(detail::lua::reserved_prefix)
                               ? RowRole::unselected
                               : RowRole::stays;
                },
                Wanted::checksums};
            detail::RedisPager pages(
                address, detail::RedisScan(address, {"shardring:guard", "shardring:noted"}, ""));
            for (RowPage page{{}, "more"}; !page.cursor.empty();) {
                page = pages.next(unmanaged, 1000, batch_bytes_);
                for (const Row& row : page.rows)
                    visitor.visit(place, detail::concat(row.key.size(), ":", row.key, *row.value));
            }
        }
    }

private:
    static std::string guarded(std::string_view body) {
        return detail::concat(detail::lua::even_when_full, detail::lua::naming_errors,
                              detail::lua::read_guard, body);
    }

    static std::string fenced(std::string_view body) {
        return guarded(detail::concat(detail::lua::check_epoch, body));
    }

    detail::RedisServer server(const std::string& node) {
        return detail::RedisServer(shards_.of(node).connection);
    }

    /// The keys that a copy has found on a source, and those that were noted since.
    struct Known {
        std::vector<std::uint32_t> transfers;
        detail::RedisKeyList keys{};
    };

    void begin_scan(const ShardCall& call, const Selection& selection, bool copies) {
        RedisConnection& connection = shards_.of(call.node).connection;
        const RedisAddress& address = connection.address();
        if (copies)
            known_.insert_or_assign(
                call.node, Known{{selection.transfers.begin(), selection.transfers.end()}});
        const bool follows_copy = !copies && !selection.transfers.empty() && !known_.empty();
        const auto known = known_.find(call.node);
        const bool knows = follows_copy && known != known_.end() &&
                           std::ranges::includes(known->second.transfers, selection.transfers);
        scans_.erase(call.node);
        scans_.try_emplace(call.node, address,
                           knows ? detail::RedisScan(address, known->second.keys)
                                 : detail::RedisScan(address, stores_on(connection)),
                           follows_copy ? largest_ : 0);
    }

    /// Where that fails, the later steps look for the keys again.
    void remember(const std::string& node, std::span<const Row> rows) {
        for (const Row& row : rows) largest_ = std::max(largest_, row.size);
        const auto known = known_.find(node);
        if (known != known_.end() && !known->second.keys.append(rows)) known_.erase(known);
    }

    [[nodiscard]] std::set<std::string> stores_on(RedisConnection& connection) const {
        std::set<std::string> found;
        for (const std::string& key : store_keys_) {
            const RedisReply reply = connection.ask({"HEXISTS", key, "newest"});
            if (reply.is_error && !reply.text->starts_with("WRONGTYPE"))
                connection.refuse(*reply.text);
            if (reply.integer == 1) found.insert(key);
        }
        return found;
    }

    detail::RedisShardMap shards_;
    std::map<std::string, detail::RedisPager> scans_;
    std::map<std::string, Known> known_;
    /// Of the keys that were copied.
    std::uint64_t largest_ = 0;
    /// The default name too, which may be that of another cluster's store.
    std::set<std::string> store_keys_{"shardring"};
    std::uint64_t batch_bytes_ = CallLimits().batch_bytes;
};

}  // namespace shardring
