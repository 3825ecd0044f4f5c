#pragma once

#include <algorithm>
#include <chrono>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "shardring/cache/history.hpp"

namespace shardring::detail {

/// Which servers a `ShardedCache` must call for a key. Not thread-safe.
template <Distributor<std::string> D>
class CacheRoutes {
public:
    using Node = typename D::node_type;
    using Handle = ServerHandle<Node>;

    struct Read {
        std::vector<Callee<Node>> sources;
        std::vector<std::uint64_t> old_values;
        /// Today's owner, or the stand-in that has the key. Null unless it is the first source.
        Handle home{};
    };

    struct Write {
        std::vector<Callee<Node>> to_erase{};
        std::optional<Callee<Node>> to_set{};
        bool on_stand_in = false;
        std::uint64_t ticket = 0;
    };

    CacheRoutes(D map, const ShardedCacheOptions& options)
        : ledger(options),
          nodes(ledger, options),
          history(std::move(map), nodes),
          options_(&options) {
        for (const Node& node : current().nodes()) nodes.meet(node);
    }

    [[nodiscard]] const D& current() const { return history.maps().current(); }

    [[nodiscard]] std::vector<Handle> servers_of(const D& map) const {
        std::vector<Handle> servers;
        for (const Node& node : map.nodes()) servers.push_back(nodes.of(node));
        return servers;
    }

    void expect(D next) {
        for (const Node& node : next.nodes()) nodes.expect(node);
        expected_.emplace(std::move(next));
        keep_nodes_of(current(), options_->now());
    }

    void advance(const D& next) {
        const CacheTime now = options_->now();
        if (expected_ && places_alike(*expected_, next)) expected_.reset();
        for (const Node& node : next.nodes()) nodes.meet(node);
        keep_nodes_of(next, now);
        history.advance(next, now, ledger.expiry(now));
        review_stand_ins();
    }

    /// It looks at every server, so it acts only once in a while. True if it did.
    bool let_time_pass(CacheTime now) {
        if (now < std::min(next_look_, history.next_retirement())) return false;
        next_look_ = now + std::chrono::seconds(10);
        history.let_time_pass(now);
        for (const Handle& server : nodes.let_time_pass(now)) review_stand_ins(server);
        return true;
    }

    [[nodiscard]] Read plan_read(const std::string& key) const {
        Read read{{}, ledger.old_values(key)};
        const auto away = displaced_.find(key);
        const Handle home = away != displaced_.end() ? away->second : home_of(key);
        for (const Handle& server :
             away != displaced_.end() ? std::vector{home} : history.owners(key)) {
            if (!server->readable(key)) continue;
            read.sources.emplace_back(server);
            if (server == home) read.home = home;
        }
        return read;
    }

    /// Those that cannot be called are owed their deletes. `value` is a hash, or nothing. `failed`
    /// is the server that has just failed to store it, if any.
    [[nodiscard]] Write plan_write(const std::string& key, std::optional<std::uint64_t> value,
                                   const Handle& failed) {
        ledger.note_write(key, value);
        const auto is_callable = [&failed](const Handle& server) {
            return server->usable() && server != failed;
        };
        const Handle home = home_of(key);
        const Handle target = !home || is_callable(home) ? home : stand_in_for(current(), key);

        Write write{.on_stand_in = target != home, .ticket = ledger.last_ticket()};
        for (const Handle& server : holders_of(key, target)) {
            if (!is_callable(server)) {
                ledger.owe(server, key);
            } else if (server == target && value && ledger.takes_values(*server) &&
                       (target == home || displaced_.size() < options_->max_keys)) {
                write.to_set.emplace(server);
            } else {
                write.to_erase.emplace_back(server);
            }
        }
        return write;
    }

    void note_stored(const std::string& key, const Write& write) {
        const Handle& server = write.to_set->server;
        ledger.pay(server, key, write.ticket);
        if (!write.on_stand_in || release(key, server)) return;
        displaced_[key] = server;
        if (home_of(key)->usable()) briefly_displaced_.push_back(key);
    }

    /// Runs `change` on the ledger, and takes keys off their stand-ins if that brought `server`
    /// back.
    template <std::invocable Change>
    void watch(const Handle& server, const Change& change) {
        const bool was_usable = server->usable();
        const bool was_failing = server->failures_in_a_row > 0;
        change();
        if (!was_usable && server->usable()) review_stand_ins(server);
        if (was_failing && server->failures_in_a_row == 0) review_brief_stand_ins();
    }

    CacheLedger<Node> ledger;
    CacheNodes<Node> nodes;
    CacheHistory<D> history;

private:
    void keep_nodes_of(const D& map, CacheTime now) {
        std::vector<Handle> staying = servers_of(map);
        for (const Handle& server : expected_ ? servers_of(*expected_) : std::vector<Handle>())
            staying.push_back(server);
        nodes.keep_only(std::move(staying), now);
    }

    [[nodiscard]] Handle home_of(const std::string& key) const {
        const Node* owner = current().try_locate(key);
        return owner != nullptr ? nodes.of(*owner) : nullptr;
    }

    /// Every server from which someone may read the key. It is no longer on a stand-in afterwards.
    [[nodiscard]] std::vector<Handle> holders_of(const std::string& key, const Handle& target) {
        std::vector<Handle> holders = history.owners(key);
        const auto add = [&holders](const Handle& server) {
            if (server && std::ranges::count(holders, server) == 0) holders.push_back(server);
        };
        // Other clients may go by any of these maps, and may have put the key on a stand-in.
        const auto add_those_of = [&](const D& map) {
            const Node* owner = map.try_locate(key);
            if (owner == nullptr) return;
            add(nodes.of(*owner));
            if (!nodes.of(*owner)->usable()) add(stand_in_for(map, key));
        };
        for (const D& map : history.maps().maps()) add_those_of(map);
        if (expected_) add_those_of(*expected_);
        add(target);
        if (const auto away = displaced_.extract(key)) add(away.mapped());
        for (std::size_t i = holders.size(); i-- > 0;) add(nodes.twin_of(*holders[i]));
        return holders;
    }

    /// The best usable server but the key's owner. Null where the map has no order of preference.
    [[nodiscard]] Handle stand_in_for(const D& map, const std::string& key) const {
        try {
            const Node& owner = *map.try_locate(key);
            const auto fits = [&](const Node& node) {
                return !same_id(node, owner) && nodes.of(node)->usable();
            };
            const Node* found = locate_healthy(map, key, fits);
            return found != nullptr ? nodes.of(*found) : nullptr;
        } catch (const Error& error) {
            if (error.code() != ErrorCode::unsupported) throw;
            return nullptr;
        }
    }

    /// False while `server` still stands in for the key's owner.
    bool release(const std::string& key, const Handle& server, bool was_away = false) {
        const Handle home = home_of(key);
        if (home == server) return true;
        if (home && (!home->usable() || home->failures_in_a_row > 0) && !was_away &&
            stand_in_for(current(), key) == server)
            return false;
        ledger.owe(server, key);
        return true;
    }

    /// For when a node has returned, or the map has changed. Other clients' writes would not reach
    /// a stand-in any more, so it must not keep its values for the next outage.
    void review_stand_ins(const Handle& returned = nullptr) {
        std::erase_if(displaced_, [&](const auto& entry) {
            return release(entry.first, entry.second, entry.second == returned);
        });
    }

    /// The same after a stray failure, without a look at the keys of nodes that are down.
    void review_brief_stand_ins() {
        std::erase_if(briefly_displaced_, [this](const std::string& key) {
            const auto away = displaced_.find(key);
            if (away == displaced_.end()) return true;
            if (!release(key, away->second)) return !home_of(key)->usable();
            displaced_.erase(away);
            return true;
        });
    }

    const ShardedCacheOptions* options_;
    std::optional<D> expected_;
    CacheTime next_look_ = CacheTime::min();
    /// The keys that we put on stand-ins. No other key is read from one.
    std::unordered_map<std::string, Handle> displaced_;
    /// Those of them whose owner had failed, and was not down.
    std::vector<std::string> briefly_displaced_;
};

}  // namespace shardring::detail
