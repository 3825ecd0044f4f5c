#pragma once

#include <algorithm>
#include <concepts>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "shardring/cache/ledger.hpp"
#include "shardring/cache/stats.hpp"

namespace shardring::detail {

/// The servers that a `ShardedCache` knows, by id: those of its map, those that it expects, and
/// those that have left and may still hold values. Not thread-safe.
template <ShardNode Node>
class CacheNodes {
public:
    using Server = CacheServer<Node>;
    using Handle = ServerHandle<Node>;

    CacheNodes(CacheLedger<Node>& ledger, const ShardedCacheOptions& options)
        : ledger_(&ledger), options_(&options) {}

    /// Null for a stranger.
    [[nodiscard]] Handle find(const std::string& id) const {
        const auto found = servers_.find(id);
        return found != servers_.end() ? found->second : nullptr;
    }
    [[nodiscard]] const Handle& of(const Node& node) const {
        return servers_.at(shardring::node_id(node));
    }

    void meet(const Node& node) {
        Handle& server = servers_[shardring::node_id(node)];
        if (!server) server = std::make_shared<Server>();
        if (server->node && differ(*server->node, node)) {
            // Another address may be another server, which missed our writes.
            ledger_->owe_flush(server);
            if (server->twin) set_twin(*server, server->node, options_->now() + options_->grace);
        }
        server->node = std::make_shared<const Node>(node);
    }

    /// For a node of the next map.
    void expect(const Node& node) {
        if (!find(shardring::node_id(node))) meet(node);
        Server& server = *of(node);
        if (!differ(*server.node, node)) {
            if (server.twin)
                server.twin->forget_at =
                    std::min(server.twin->forget_at, options_->now() + options_->grace);
        } else if (server.twin && !differ(*server.twin->node, node)) {
            server.twin->forget_at = CacheTime::max();
        } else {
            set_twin(server, std::make_shared<const Node>(node), CacheTime::max());
        }
    }

    /// Null once all clients use one address.
    [[nodiscard]] Handle twin_of(Server& server) const {
        if (server.twin && server.twin->forget_at <= options_->now()) server.twin.reset();
        return server.twin;
    }

    /// All other servers have left as of `now`, unless they left before.
    void keep_only(std::vector<Handle> staying, CacheTime now) {
        std::sort(staying.begin(), staying.end());
        for (const auto& [id, server] : servers_) {
            if (std::binary_search(staying.begin(), staying.end(), server)) {
                ledger_->keep(server);
            } else if (server->forget_at == CacheTime::max()) {
                server->abandoned_at = now + options_->grace;
                server->forget_at = ledger_->expiry(now);
            }
        }
    }

    /// Forgets the servers whose values have all expired. Returns those that are usable again.
    std::vector<Handle> let_time_pass(CacheTime now) {
        std::vector<Handle> returned;
        const auto patience = 3 * (options_->max_ttl + options_->grace);
        std::erase_if(servers_, [&](const auto& entry) {
            // A server that is only paused applies its doubted writes when it wakes, so it stays
            // longer.
            const bool has_gone =
                entry.second->forget_at <= now &&
                (entry.second->doubted.empty() || entry.second->forget_at <= now - patience);
            if (has_gone) {
                ledger_->forget(entry.second);
            } else if (ledger_->let_time_pass(entry.second, now)) {
                returned.push_back(entry.second);
            }
            return has_gone;
        });
        return returned;
    }

    /// For a server whose values we lose track of. One that has left is flushed only if it returns.
    void distrust(const Handle& server) {
        server->forget_at == CacheTime::max() ? ledger_->owe_flush(server)
                                              : ledger_->write_off(server);
    }

    void distrust_all() {
        for (const auto& entry : servers_) distrust(entry.second);
    }

    /// `members` are sorted.
    [[nodiscard]] std::vector<CacheNodeStats> stats(const std::vector<Handle>& members) const {
        std::vector<CacheNodeStats> all;
        for (const auto& [id, server] : servers_)
            all.push_back({.id = id,
                           .in_map = std::binary_search(members.begin(), members.end(), server),
                           .state = state_of(*server),
                           .failures = server->failures,
                           .flushes = server->flushes,
                           .owed = server->owed.size(),
                           .owed_flush = server->flush.has_value(),
                           .undeletable = server->undeletable.size(),
                           .in_doubt = server->doubted.size(),
                           .last_error = server->last_error});
        return all;
    }

private:
    /// False where the type cannot tell.
    static bool differ([[maybe_unused]] const Node& a, [[maybe_unused]] const Node& b) {
        if constexpr (std::equality_comparable<Node>) return !(a == b);
        return false;
    }

    static void set_twin(Server& server, std::shared_ptr<const Node> node, CacheTime until) {
        if (server.twin) server.twin->forget_at = CacheTime::min();
        server.twin = std::make_shared<Server>();
        server.twin->node = std::move(node);
        server.twin->forget_at = until;
    }

    [[nodiscard]] CacheNodeState state_of(const Server& server) const {
        if (server.is_down()) return CacheNodeState::down;
        if (server.flush) return CacheNodeState::awaits_flush;
        return ledger_->takes_values(server) ? CacheNodeState::up : CacheNodeState::takes_no_values;
    }

    CacheLedger<Node>* ledger_;
    const ShardedCacheOptions* options_;
    std::map<std::string, Handle> servers_;
};

}  // namespace shardring::detail
