#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardring/cache/calls.hpp"
#include "shardring/cache/read_slots.hpp"

// Needs exceptions.
namespace shardring {

/// A cache over many servers, in which a read gives the newest value that was written through this
/// object, or a miss, through resizes, outages and returns. An outage throws nothing. Thread-safe
/// if the client is. docs/caching.md says what holds among several processes.
///
/// A server that cannot be reached may keep a value that has since changed. The cache remembers to
/// delete it there, and the server is said to be owed that delete. client.hpp has the options and
/// what a client must do, and stats.hpp has what `stats()` returns.
template <Distributor<std::string> D, CacheClient<typename D::node_type> Client>
class ShardedCache {
public:
    using node_type = typename D::node_type;

    /// It keeps a reference to the client.
    ShardedCache(D map, Client& client, ShardedCacheOptions options = {})
        : calls_(with_nodes(std::move(map)), client, checked(std::move(options))) {
        publish_view();
    }

    /// While the key's owner is well and has it, this takes no shared lock and allocates nothing.
    [[nodiscard]] std::optional<std::string> get(std::string_view key) {
        const typename Slots::Borrowed slot = slots_.borrow();
        const detail::Callee<node_type>* home = slot ? calm_owner(*slot, key) : nullptr;
        if (home == nullptr) return get_in_general(key, nullptr);
        std::optional<CacheEntry> entry;
        calls_.call(*home, [&](const node_type& node) { entry = calls_.client->get(node, key); });
        if (!entry && slot->view->has_earlier_owners) return get_in_general(key, home->server);
        Slots::Slot::add_one(entry ? slot->hits : slot->misses);
        if (!entry) return std::nullopt;
        return std::move(entry->value);
    }

    /// The values in the order of the keys. A `BatchCacheClient` makes one round trip to each
    /// server, and more only for the keys that it then seeks on earlier owners.
    template <std::ranges::input_range Keys = std::initializer_list<std::string_view>>
        requires std::convertible_to<std::ranges::range_reference_t<Keys>, std::string_view>
    [[nodiscard]] std::vector<std::optional<std::string>> get_many(Keys&& keys) {
        std::vector<std::string> owned;
        for (auto&& key : keys) owned.emplace_back(std::string_view(key));
        do_chores();
        return calls_.read(std::move(owned));
    }

    /// The value lives for `ttl`, and at most for `max_ttl`.
    void set(std::string_view key, std::string value,
             std::optional<std::chrono::seconds> ttl = {}) {
        if (calls_.capped(ttl).count() <= 0) return erase(key);
        do_chores();
        calls_.write(std::string(key), CacheEntry{std::move(value), calls_.capped(ttl)});
    }

    void erase(std::string_view key) {
        do_chores();
        calls_.write(std::string(key), std::nullopt);
    }

    /// Makes `next` today's map. The values on earlier owners are still found.
    void advance(D next) {
        calls_.locked([&] {
            calls_.routes.advance(with_nodes(std::move(next)));
            publish_view();
        });
    }

    /// The same for an edited copy of today's map. `change` must not advance this cache.
    template <EditOf<D> Change>
    void advance_by(Change&& change) {
        const std::lock_guard turn(editor_);
        D next = maps().current();
        change(next);
        advance(std::move(next));
    }

    /// With several clients, all call this before any advances. Writes then also delete from the
    /// key's next owner.
    void expect(D next) {
        calls_.locked([&] { calls_.routes.expect(with_nodes(std::move(next))); });
    }

    /// A node that is not healthy gets no call. The cache also finds outages by itself. False for a
    /// node that it does not know, such as one that left long ago.
    template <NodeName<node_type> Name>
    bool set_healthy(const Name& name, bool healthy) {
        const std::string id = detail::id_from<node_type>(name);
        return calls_.locked([&] {
            auto& routes = calls_.routes;
            const auto server = routes.nodes.find(id);
            if (server) routes.watch(server, [&] { routes.ledger.set_healthy(server, healthy); });
            return server != nullptr;
        });
    }

    /// Sends the deletes that servers are owed, now and not a few with each request. Returns how
    /// many are still owed, to servers that are down. Call it before the process ends.
    std::size_t settle() {
        const detail::CacheTime now = let_time_pass();
        calls_.locked([&] { calls_.routes.ledger.retry_now(); });
        while (calls_.do_chore(now)) {}
        return owed();
    }

    /// The deletes and flushes that servers are owed.
    [[nodiscard]] std::size_t owed() const {
        return calls_.locked([&] { return calls_.routes.ledger.debts(); });
    }

    /// Requests go on while it reads, so under load the figures are of slightly different moments.
    [[nodiscard]] CacheStats stats() const {
        return calls_.locked([&] {
            const auto& routes = calls_.routes;
            auto members = routes.servers_of(routes.current());
            std::sort(members.begin(), members.end());
            return CacheStats{.hits = calls_.hits + slots_.total(&Slots::Slot::hits),
                              .misses = calls_.misses + slots_.total(&Slots::Slot::misses),
                              .earlier_owner_hits = calls_.earlier_owner_hits,
                              .unstored = calls_.unstored,
                              .flushes = routes.ledger.flushes(),
                              .nodes = routes.nodes.stats(members)};
        });
    }

    /// Today's map, and the earlier ones that it keeps whole.
    [[nodiscard]] Transition<D> maps() const {
        return calls_.locked([&] { return calls_.routes.history.maps(); });
    }

private:
    /// What a read needs while all is well.
    struct View {
        Transition<D> maps;
        bool has_earlier_owners;
        /// In the order of today's nodes.
        std::vector<detail::Callee<node_type>> owners{};
    };
    using Slots = detail::ReadSlots<View>;

    static D with_nodes(D map) {
        if (std::ranges::empty(map.nodes()))
            detail::fail(ErrorCode::no_nodes, "a cache's map needs a node");
        return map;
    }

    static ShardedCacheOptions checked(ShardedCacheOptions options) {
        const auto year = std::chrono::hours(24 * 366);
        if (options.max_ttl.count() <= 0 || options.grace.count() < 0 ||
            options.retry_after.count() <= 0 || options.max_ttl > year || options.grace > year ||
            options.retry_after > year || !options.now || options.max_keys == 0)
            detail::fail(ErrorCode::bad_argument,
                         "a cache needs a clock, max_keys above 0, and times of at most a year, of "
                         "which only grace may be 0");
        return options;
    }

    /// Under the lock.
    void publish_view() {
        const auto& routes = calls_.routes;
        View view{routes.history.maps(), routes.history.has_earlier_owners()};
        for (const auto& server : routes.servers_of(routes.current()))
            view.owners.emplace_back(server);
        view_ = std::make_shared<const View>(std::move(view));
        newest_view_.store(view_.get(), std::memory_order_release);
        slots_.drop_idle_views();
    }

    /// The key's owner, if whatever that answers is the newest value.
    const detail::Callee<node_type>* calm_owner(typename Slots::Slot& slot, std::string_view key) {
        // Other servers' chores must not wait for a write.
        if (calls_.routes.ledger.has_chores() && (slot.hits + slot.misses) % 16 == 0) do_chores();
        if (slot.view.get() != newest_view_.load(std::memory_order_acquire))
            slot.view = calls_.locked([&] { return view_; });
        const D& map = slot.view->maps.current();
        const node_type* owner = nullptr;
        if constexpr (requires { map.hash(key); }) {
            owner = map.try_locate(key);
        } else {
            owner = map.try_locate(slot.key.assign(key));
        }
        const NodeIndex place = detail::place_in(detail::node_array(map), owner);
        return place != no_node && slot.view->owners[place].server->calm ? &slot.view->owners[place]
                                                                         : nullptr;
    }

    std::optional<std::string> get_in_general(std::string_view key,
                                              const detail::ServerHandle<node_type>& asked) {
        do_chores();
        return std::move(calls_.read({std::string(key)}, asked).front());
    }

    detail::CacheTime let_time_pass() {
        return calls_.locked([&] {
            const detail::CacheTime now = calls_.options.now();
            const auto& history = calls_.routes.history;
            if (calls_.routes.let_time_pass(now) &&
                (view_->has_earlier_owners != history.has_earlier_owners() ||
                 view_->maps.maps().size() != history.maps().maps().size()))
                publish_view();
            return now;
        });
    }

    /// There is no thread of our own, so each request does a little, and waits for one timeout at
    /// most.
    void do_chores() {
        const detail::CacheTime now = let_time_pass();
        for (int done = 0; done < 4 && calls_.routes.ledger.has_chores(); ++done) {
            if (!calls_.do_chore(now).value_or(false)) return;
        }
    }

    detail::CacheCalls<D, Client> calls_;
    std::mutex editor_;
    /// Under the lock.
    std::shared_ptr<const View> view_;
    /// Its address. A slot's own reference keeps an old view's address from being used again.
    alignas(64) std::atomic<const View*> newest_view_{nullptr};
    Slots slots_;
};

}  // namespace shardring
