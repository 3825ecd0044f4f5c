#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardring/cache/routes.hpp"
#include "shardring/core/xxhash.hpp"

namespace shardring::detail {

/// Makes the calls that `CacheRoutes` plans, and tells it how they went. Thread-safe: it holds its
/// lock only between calls.
template <Distributor<std::string> D, CacheClient<typename D::node_type> Client>
class CacheCalls {
public:
    using Node = typename D::node_type;
    using Handle = ServerHandle<Node>;
    using Values = std::vector<std::optional<std::string>>;

    CacheCalls(D map, Client& given_client, ShardedCacheOptions given)
        : client(&given_client), options(std::move(given)), routes(std::move(map), options) {}

    template <std::invocable Work>
    auto locked(const Work& work) const {
        const std::lock_guard lock(mutex_);
        return work();
    }

    /// False if the server did not answer.
    template <std::invocable<const Node&> Request>
    bool call(const Callee<Node>& to, const Request& request) {
        try {
            request(*to.node);
        } catch (const std::invalid_argument&) {
            throw;
        } catch (...) {
            keep_error(to.server);
            locked([&] { routes.ledger.note_failure(to.server); });
            return false;
        }
        if (!to.server->calm) [[unlikely]]
            note_answer(to.server);
        return true;
    }

    /// Asks each key's first source, then the next one of those that are still missing, and so on,
    /// with one batch for each server. `asked` is a server that need not be asked again.
    [[nodiscard]] Values read(std::vector<std::string> keys, const Handle& asked = nullptr) {
        std::vector<Lookup> lookups(keys.size());
        for (std::size_t i = 0; i < keys.size(); ++i) {
            lookups[i].writes = stripe_of(keys[i]).writes;
            lookups[i].key = std::move(keys[i]);
        }
        locked([&] {
            for (Lookup& lookup : lookups) lookup.plan = routes.plan_read(lookup.key);
        });
        for (std::size_t round = 0, sources = 1; round < sources; ++round) {
            std::map<const CacheServer<Node>*, std::size_t> batch_of;
            std::vector<std::vector<Lookup*>> batches;
            for (Lookup& lookup : lookups) {
                if (lookup.value || round >= lookup.plan.sources.size()) continue;
                sources = std::max(sources, lookup.plan.sources.size());
                const Handle& server = lookup.plan.sources[round].server;
                if (server == asked) continue;
                const auto [batch, is_new] = batch_of.try_emplace(server.get(), batches.size());
                if (is_new) batches.emplace_back();
                batches[batch->second].push_back(&lookup);
            }
            for (const std::vector<Lookup*>& batch : batches)
                ask(batch[0]->plan.sources[round], batch);
        }
        Values values;
        values.reserve(keys.size());
        for (Lookup& lookup : lookups) {
            ++(lookup.value ? hits : misses);
            values.push_back(std::move(lookup.value));
        }
        return values;
    }

    void write(const std::string& key, const std::optional<CacheEntry>& entry) {
        Stripe& stripe = stripe_of(key);
        const std::lock_guard turn(stripe.mutex);
        Attempt attempt;
        write_once(key, entry, attempt);
        // If the owner fails, a second try finds its stand-in.
        if (attempt.failed) write_once(key, entry, attempt);
        ++stripe.writes;
        if (attempt.refused) std::rethrow_exception(attempt.refused);
        if (entry && !attempt.stored) ++unstored;
    }

    /// One call that a server is due. Nothing if there is none, and else whether it was answered.
    std::optional<bool> do_chore(CacheTime now) {
        const std::optional<Chore> chore = locked([&] { return routes.ledger.take_chore(now); });
        if (!chore) return {};
        const bool answered = carry_out(*chore);
        locked([&] {
            routes.watch(chore->to.server, [&] { routes.ledger.finish(*chore, answered); });
        });
        return answered;
    }

    [[nodiscard]] std::chrono::seconds capped(std::optional<std::chrono::seconds> ttl) const {
        return std::min(ttl.value_or(options.max_ttl), options.max_ttl);
    }

    Client* const client;
    const ShardedCacheOptions options;
    /// Only through `locked`.
    CacheRoutes<D> routes;
    std::atomic<std::uint64_t> hits{0};
    std::atomic<std::uint64_t> misses{0};
    std::atomic<std::uint64_t> earlier_owner_hits{0};
    std::atomic<std::uint64_t> unstored{0};

private:
    using Chore = typename CacheLedger<Node>::Chore;

    /// The writes to a key take turns. A read does not wait for them.
    struct Stripe {
        std::mutex mutex;
        /// Those that have ended.
        std::atomic<std::uint64_t> writes{0};
    };

    struct Lookup {
        std::string key;
        /// Of its stripe, before any server was asked.
        std::uint64_t writes = 0;
        typename CacheRoutes<D>::Read plan;
        std::optional<std::string> value;
    };

    struct Attempt {
        bool stored = false;
        /// The server that failed to store the value.
        Handle failed;
        std::exception_ptr refused;
    };

    Stripe& stripe_of(std::string_view key) {
        return stripes_[static_cast<std::size_t>(Xxh3{}(key) % stripes_.size())];
    }

    void note_answer(const Handle& server) {
        locked([&] { routes.watch(server, [&] { routes.ledger.note_answer(server); }); });
    }

    void ask(const Callee<Node>& source, std::span<Lookup* const> batch) {
        if constexpr (BatchCacheClient<Client, Node>) {
            if (batch.size() > 1) return ask_at_once(source, batch);
        }
        for (Lookup* lookup : batch) {
            std::optional<CacheEntry> entry;
            if (!call(source, [&](const Node& node) { entry = client->get(node, lookup->key); }) &&
                locked([&] { return source.server->is_down(); }))
                return;
            take(*lookup, source, entry);
        }
    }

    void ask_at_once(const Callee<Node>& source, std::span<Lookup* const> batch) {
        std::vector<std::string_view> keys;
        for (const Lookup* lookup : batch) keys.emplace_back(lookup->key);
        std::vector<std::optional<CacheEntry>> entries;
        const std::span<const std::string_view> asked = keys;
        if (!call(source, [&](const Node& node) { entries = client->get_many(node, asked); }))
            return;
        if (entries.size() != keys.size())
            fail(ErrorCode::bad_argument, "the client's get_many gave ", entries.size(),
                 " answers for ", keys.size(), " keys");
        for (std::size_t i = 0; i < batch.size(); ++i) take(*batch[i], source, entries[i]);
    }

    void take(Lookup& lookup, const Callee<Node>& source, std::optional<CacheEntry>& entry) {
        const auto& plan = lookup.plan;
        if (!entry || (!plan.old_values.empty() &&
                       std::ranges::count(plan.old_values, Xxh3{}(entry->value)) > 0))
            return;
        if (source.server != plan.home) {
            ++earlier_owner_hits;
            // Without the time left, a copy could outlive the original.
            if (plan.home && entry->ttl && entry->ttl->count() > 0)
                copy_home(lookup, {entry->value, capped(entry->ttl)});
        }
        lookup.value = std::move(entry->value);
    }

    void copy_home(const Lookup& lookup, const CacheEntry& entry) {
        const Callee<Node>& home = lookup.plan.sources[0];
        Stripe& stripe = stripe_of(lookup.key);
        const std::lock_guard turn(stripe.mutex);
        if (stripe.writes != lookup.writes ||
            !locked([&] { return routes.ledger.takes_values(*home.server); }))
            return;
        const auto add = [&](const Node& node) {
            static_cast<void>(was_stored([&] { client->add(node, lookup.key, entry); }));
        };
        try {
            if (call(home, add)) return;
        } catch (const std::invalid_argument&) {
            return;  // it takes less than the earlier owner did, which goes on serving the value
        }
        locked([&] { routes.ledger.doubt(home.server, lookup.key, Xxh3{}(entry.value)); });
    }

    /// Each server that may hold the key gets its call, or is owed a delete.
    void write_once(const std::string& key, const std::optional<CacheEntry>& entry,
                    Attempt& attempt) {
        const auto hash = entry ? std::optional(Xxh3{}(entry->value)) : std::nullopt;
        const auto plan = locked([&] { return routes.plan_write(key, hash, attempt.failed); });
        const auto send = [&](const Callee<Node>& to, const auto& request) {
            try {
                return call(to, request);
            } catch (const std::invalid_argument&) {
                attempt.refused = std::current_exception();
                return true;
            }
        };
        const auto erase_from = [&](const Callee<Node>& to) {
            if (!send(to, [&](const Node& node) { client->erase(node, key); }))
                locked([&] { routes.ledger.owe(to.server, key); });
        };
        for (const Callee<Node>& other : plan.to_erase) erase_from(other);
        if (!plan.to_set) return;
        const auto store = [&](const Node& node) {
            attempt.stored = was_stored([&] { client->set(node, key, *entry); });
        };
        if (!attempt.refused && !send(*plan.to_set, store)) {
            attempt.failed = plan.to_set->server;
            locked([&] {
                routes.ledger.owe(attempt.failed, key);
                routes.ledger.doubt(attempt.failed, key, *hash);
            });
        } else if (attempt.stored) {
            locked([&] { routes.note_stored(key, plan); });
        } else {
            erase_from(*plan.to_set);
        }
    }

    template <std::invocable Store>
    static bool was_stored(const Store& store) {
        try {
            store();
            return true;
        } catch (const NotStored&) {
            return false;
        }
    }

    bool carry_out(const Chore& chore) {
        const Node& node = *chore.to.node;
        try {
            if (chore.kind == Chore::Kind::probe) static_cast<void>(client->get(node, chore.key));
            if (chore.kind == Chore::Kind::erase) client->erase(node, chore.key);
            if (chore.kind == Chore::Kind::flush) client->flush(node);
            return true;
        } catch (const std::invalid_argument&) {
            return chore.kind != Chore::Kind::flush;  // no server holds such a key
        } catch (...) {
            keep_error(chore.to.server);
            return false;
        }
    }

    /// Of the exception in hand.
    void keep_error(const Handle& server) {
        try {
            throw;
        } catch (const std::exception& error) {
            locked([&] { server->last_error = error.what(); });
        } catch (...) {
            locked([&] { server->last_error = "the client threw"; });
        }
    }

    mutable std::mutex mutex_;
    std::array<Stripe, 256> stripes_;
};

}  // namespace shardring::detail
