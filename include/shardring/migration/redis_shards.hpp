#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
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
#include "shardring/migration/parts/findings.hpp"
#include "shardring/migration/redis/rehearsal.hpp"
#include "shardring/migration/redis/server.hpp"
#include "shardring/migration/redis/shard.hpp"
#include "shardring/migration/storage_extras.hpp"
#include "shardring/util/parse.hpp"

// Needs hiredis.
namespace shardring {

/// Redis servers as a `Migrator`'s storage. It moves keys of every type under their own names,
/// routed by their hash tags. Applications go through `RedisClient`. Not thread-safe.
class RedisShards {
public:
    /// Writers would leave several copies different, and a server does nothing else while it dumps
    /// or restores a key.
    static constexpr Capacity capacity{.copies = 1, .row_bytes = std::uint64_t{8} << 20};

    explicit RedisShards(const RedisAddresses& addresses) : shards_(addresses) {}

    /// Lets a server serve as this node, to routers of `version` or later; `Migrator::enrol`
    /// calls it, and checks first. It changes nothing if the server is enrolled.
    template <class Node>
    void enrol(const Node& node, std::uint64_t version) {
        static const std::string script =
            detail::concat(detail::redis_scripts::even_when_full,
                           detail::redis_scripts::naming_errors, detail::redis_scripts::enrol);
        shards_.of(node).run(script, {detail::concat(version)});
    }

    /// What the shard keeps for migrations.
    template <class Node>
    [[nodiscard]] ShardGuard guard(const Node& node) {
        static const std::string script = guarded(detail::redis_scripts::show_guard);
        const RedisReply fields = shards_.of(node).run(script, {}).second;
        const auto number = [&fields](std::size_t i) {
            return detail::parse_integer<std::uint64_t>(*fields.items[i].text).value_or(0);
        };
        return {number(0),
                {number(1), static_cast<std::uint32_t>(number(2)), static_cast<GateMode>(number(4)),
                 static_cast<std::uint32_t>(number(3))}};
    }

    [[nodiscard]] static std::string routing_key(const Row& row) {
        return std::string(hash_tag(row.key));
    }

    template <ShardNode Node>
    void check_new(const Node& node) {
        server(node).check_eviction();
        server(node).check_commands();
    }

    template <ShardNode Node>
    void check_nodes(std::span<const Node> nodes) {
        detail::Findings findings;
        for (const Node& node : nodes) {
            findings.check(shardring::node_id(node), [&] { static_cast<void>(guard(node)); });
            findings.check(shardring::node_id(node), [&] { check_new(node); });
        }
        findings.raise_any();
    }

    template <ShardNode Node, HasNodes D>
    void check_target(const Node& target, std::span<const Node> sources,
                      const Selection<D>& selection, std::uint64_t bytes) {
        detail::Findings findings;
        findings.check([&] { server(target).check_room(bytes); });
        for (const Node& source : sources) {
            findings.check(shardring::node_id(source), [&] { server(source).check_room(0); });
            findings.check([&] {
                if (const auto why = detail::cannot_restore(shards_.of(source), shards_.of(target)))
                    detail::fail(ErrorCode::unsupported, *why, "; give it the same version");
                const auto selects = [&selection](std::string_view key) {
                    return selection.contains(std::string(hash_tag(key)));
                };
                detail::refuse_forbidden_keys(shards_.of(source), shards_.of(target), selects);
                detail::refuse_long_arguments(shards_.of(source), shards_.of(target), selects);
                detail::rehearse_module_types(shards_.of(source), shards_.of(target), selects);
            });
        }
        findings.raise_any();
    }

    template <ShardNode Node>
    [[nodiscard]] std::optional<std::string> why_no_way_back(const Node& source,
                                                             const Node& target) {
        return detail::cannot_restore(shards_.of(target), shards_.of(source));
    }

    template <class Node>
    [[nodiscard]] std::vector<std::string> change_readers(const Node& node) {
        return server(node).readers_of_deletes();
    }

    void spare(const std::string& store_key) { store_keys_.insert(store_key); }

    template <class Node>
    [[nodiscard]] std::string cluster(const Node& node) {
        return shards_.of(node)
            .connection.command({"HGET", "shardring:guard", "cluster"})
            .text.value_or("");
    }

    template <class Node>
    void join(const Node& node, const std::string& cluster) {
        static const std::string script = guarded(detail::redis_scripts::join);
        shards_.of(node).run(script, {cluster});
    }

    template <class Node>
    [[nodiscard]] std::string incarnation(const Node& node) {
        return server(node).incarnation();
    }

    template <class Node>
    [[nodiscard]] std::uint32_t replicas(const Node& node) {
        return server(node).replicas();
    }

    template <class Node>
    void check_secure(const Node& node, Durability durability) {
        if (durability == Durability::saved) server(node).check_saving();
    }

    template <class Node>
    void secure(const Node& node, Durability durability, const std::function<void()>& wait) {
        server(node).replicate(wait);
        if (durability == Durability::saved) server(node).save(wait);
    }

    void set_limits(const CallLimits& limits) {
        batch_bytes_ = limits.batch_bytes;
        shards_.limit_timeouts(limits.deadline);
    }

    template <class Node>
    void fence(const Node& node, std::uint64_t min_version) {
        static const std::string script = guarded(detail::redis_scripts::fence);
        shards_.of(node).run(script, {detail::concat(min_version)});
    }

    template <class Node>
    void set_gate(const Node& node, std::uint64_t epoch, const Gate& gate) {
        using detail::concat;
        static const std::string script = fenced(detail::redis_scripts::set_gate);
        shards_.of(node).run(script,
                             {concat(epoch), concat(gate.min_version), concat(gate.transfer),
                              concat(std::max(gate.transfer, gate.last_transfer)),
                              concat(static_cast<int>(gate.mode)), concat(gate.patience.count())});
    }

    template <class Node, HasNodes D>
    RowPage scan(const Node& node, std::uint64_t epoch, const Selection<D>& selection,
                 const std::string& cursor, std::size_t limit) {
        if (!selection.only_looks()) write(node, epoch, {});  // checks the epoch
        RedisConnection& connection = shards_.of(node).connection;
        detail::RedisScan& keys = scans_[&connection];
        if (cursor.empty()) keys = detail::RedisScan(stores_on(connection));
        std::string tag;
        RowPage page{keys.next(connection, selection.wanted, limit, batch_bytes_,
                               [&](std::string_view key) {
                                   tag = hash_tag(key);
                                   return selection.contains(tag);
                               }),
                     {}};
        if (!keys.ended()) page.cursor = "more";
        return page;
    }

    /// The keys of the server's other databases, its functions, its stores, and the keys with our
    /// prefix that are not ours.
    template <class Node>
    void scan_unmanaged(const Node& node, const UnmanagedVisitor& visitor) {
        RedisConnection& ours = shards_.of(node).connection;
        if (const std::string place = "keys that start with shardring:"; visitor.wants(place)) {
            for (std::string cursor; cursor != "0";) {
                const RedisReply page = ours.command({"SCAN", cursor.empty() ? "0" : cursor,
                                                      "MATCH", "shardring:*", "COUNT", "10000"});
                cursor = *page.items[0].text;
                std::vector<Row> rows;
                for (const RedisReply& key : page.items[1].items) {
                    if (key.text != "shardring:guard" && key.text != "shardring:noted")
                        rows.push_back({*key.text});
                }
                detail::RedisRowReader(ours).read(rows, Wanted::checksums);
                for (const Row& row : rows) visitor.visit(place, row.key + row.value.value_or(""));
            }
        }
        for (const std::string& store : stores_on(ours))
            visitor.visit("the store " + detail::quote(store), shards_.of(node).id());
        for (const std::string& code : server(node).function_libraries())
            visitor.visit("functions", code);
        for (const std::uint32_t database : detail::RedisInfo(ours, "keyspace").databases()) {
            const std::string place = detail::concat("database ", database);
            if (database == ours.address().database || !visitor.wants(place)) continue;
            RedisAddress address = ours.address();
            address.database = database;
            RedisConnection connection(address);
            for (detail::RedisScan keys; !keys.ended();) {
                for (const Row& row : keys.next(connection, Wanted::checksums, 1000, batch_bytes_,
                                                [](std::string_view /*key*/) { return true; }))
                    visitor.visit(place, detail::concat(row.key.size(), ":", row.key, *row.value));
            }
        }
    }

    template <class Node>
    std::vector<Row> drain(const Node& node, std::uint64_t epoch, std::size_t limit) {
        static const std::string script = fenced(detail::redis_scripts::take_noted);
        detail::RedisShard& shard = shards_.of(node);
        RedisReply keys = shard.run(script, {detail::concat(epoch), detail::concat(limit)}).second;
        std::vector<Row> rows;
        for (RedisReply& key : keys.items) rows.push_back({std::move(*key.text)});
        detail::RedisRowReader reader(shard.connection);
        if (const std::size_t fitting = reader.measure(rows, batch_bytes_); fitting < rows.size()) {
            static const std::string again = fenced(detail::redis_scripts::note_again);
            const std::string epoch_text = detail::concat(epoch);
            std::vector<std::string_view> arguments{epoch_text};
            for (const Row& row : std::span(rows).subspan(fitting)) arguments.emplace_back(row.key);
            shard.run(again, arguments);
            rows.resize(fitting);
        }
        reader.read_noted(rows);
        return rows;
    }

    template <class Node>
    void write(const Node& node, std::uint64_t epoch, std::span<const Row> rows) {
        static const std::string store =
            detail::concat(detail::redis_scripts::only_with_room,
                           detail::redis_scripts::naming_errors, detail::redis_scripts::read_guard,
                           detail::redis_scripts::check_epoch, detail::redis_scripts::run_commands);
        static const std::string erase = fenced(detail::redis_scripts::run_commands);
        if (!rows.empty() && !rows.front().value && !rows.front().checksum.empty())
            return erase_unchanged(shards_.of(node), epoch, {rows.begin(), rows.end()});
        detail::RedisRowWriter writer(rows);
        const std::string epoch_text = detail::concat(epoch);
        writer.arguments().insert(writer.arguments().begin(), epoch_text);
        shards_.of(node).run(writer.stores() ? store : erase, writer.arguments());
    }

private:
    template <class Node>
    detail::RedisServer server(const Node& node) {
        return detail::RedisServer(shards_.of(node).connection);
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

    /// Deletes the rows that still have their checksums. A collection's DUMP can change while its
    /// content does not, so those get further tries.
    static void erase_unchanged(detail::RedisShard& shard, std::uint64_t epoch,
                                std::vector<Row> rows) {
        static const std::string script = fenced(detail::redis_scripts::erase_unchanged);
        const std::string epoch_text = detail::concat(epoch);
        for (int tries = 0; tries < 4 && !rows.empty(); ++tries) {
            detail::RedisRowReader(shard.connection).read_unchanged(rows);
            std::vector<std::string_view> arguments{epoch_text};
            for (const Row& row : rows) arguments.insert(arguments.end(), {row.key, *row.value});
            std::vector<Row> again;
            const RedisReply changed = shard.run(script, arguments).second;
            for (const RedisReply& place : changed.items) {
                const Row& row = rows.at(static_cast<std::size_t>(place.integer));
                again.push_back({.key = row.key, .checksum = row.checksum});
            }
            rows = std::move(again);
        }
    }

    static std::string guarded(std::string_view body) {
        return detail::concat(detail::redis_scripts::even_when_full,
                              detail::redis_scripts::naming_errors,
                              detail::redis_scripts::read_guard, body);
    }
    static std::string fenced(std::string_view body) {
        return guarded(detail::concat(detail::redis_scripts::check_epoch, body));
    }

    detail::RedisShardMap shards_;
    std::map<const RedisConnection*, detail::RedisScan> scans_;
    /// The default name too, which may be that of another cluster's store.
    std::set<std::string> store_keys_{"shardring"};
    std::uint64_t batch_bytes_ = CallLimits().batch_bytes;
};

}  // namespace shardring
