#pragma once

#include <libmemcached/memcached.h>

#include <algorithm>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <ctime>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "shardring/cache/client.hpp"
#include "shardring/cache/connection_pool.hpp"

// Needs libmemcached.
namespace shardring {

struct MemcachedOptions {
    /// For connecting, and for each read and write.
    std::chrono::milliseconds timeout{1000};
};

/// A `ShardedCache`'s client for memcached. A node is "host:port". Threads may share it. Values
/// are any bytes and are stored as given; their flags hold the Unix time at which they expire.
///
/// A key that is empty, has over 250 bytes, or has a space or a control character is a
/// `std::invalid_argument`, and so is a value that the server finds too large.
class MemcachedServers {
public:
    MemcachedServers() = default;
    explicit MemcachedServers(MemcachedOptions options) : options_(options) {}

    [[nodiscard]] std::optional<CacheEntry> get(const std::string& node, std::string_view key) {
        return std::move(get_many(node, std::span(&key, 1)).front());
    }

    [[nodiscard]] std::vector<std::optional<CacheEntry>> get_many(
        const std::string& node, std::span<const std::string_view> keys) {
        std::vector<std::optional<CacheEntry>> entries(keys.size());
        // The server stops reading while its answers wait, so a request must fit the socket's
        // buffer.
        constexpr std::size_t most = 1000;
        for (std::size_t done = 0; done < keys.size(); done += most)
            fetch(node, keys.subspan(done, std::min(most, keys.size() - done)), &entries[done]);
        return entries;
    }

    void set(const std::string& node, std::string_view key, const CacheEntry& entry) {
        store(memcached_set, node, key, entry);
    }

    /// Only if the key is absent.
    void add(const std::string& node, std::string_view key, const CacheEntry& entry) {
        store(memcached_add, node, key, entry);
    }

    void erase(const std::string& node, std::string_view key) {
        check_key(key);
        call(node, [&](memcached_st* client) {
            return memcached_delete(client, key.data(), key.size(), 0);
        });
    }

    void flush(const std::string& node) {
        call(node, [](memcached_st* client) { return memcached_flush(client, 0); });
    }

private:
    struct Free {
        void operator()(memcached_st* client) const { memcached_free(client); }
    };
    using Connection = std::unique_ptr<memcached_st, Free>;

    /// On the stack, since libmemcached would free one on the heap after the last answer.
    class Result {
    public:
        explicit Result(const memcached_st* client) { memcached_result_create(client, &result_); }
        Result(const Result&) = delete;
        Result& operator=(const Result&) = delete;
        ~Result() { memcached_result_free(&result_); }
        [[nodiscard]] memcached_result_st* get() { return &result_; }

    private:
        memcached_result_st result_{};
    };

    static void check_key(std::string_view key) {
        const auto ends_a_word = [](unsigned char byte) { return byte <= ' ' || byte == 0x7f; };
        if (key.empty() || key.size() > 250 || std::ranges::any_of(key, ends_a_word))
            throw std::invalid_argument(detail::concat(
                "shardring: memcached takes keys of 1 to 250 bytes without spaces or control "
                "characters, and not ",
                detail::quote(key)));
    }

    [[nodiscard]] Connection connect(const std::string& node) const {
        const detail::HostAndPort address = detail::host_and_port(node);
        Connection client(memcached_create(nullptr));
        if (!client || memcached_server_add(client.get(), address.host.c_str(), address.port) !=
                           MEMCACHED_SUCCESS)
            throw std::runtime_error(detail::concat("shardring: cannot use ", detail::quote(node)));
        const auto timeout = static_cast<std::uint64_t>(options_.timeout.count());
        memcached_behavior_set(client.get(), MEMCACHED_BEHAVIOR_CONNECT_TIMEOUT, timeout);
        memcached_behavior_set(client.get(), MEMCACHED_BEHAVIOR_POLL_TIMEOUT, timeout);
        memcached_behavior_set(client.get(), MEMCACHED_BEHAVIOR_TCP_NODELAY, 1);
        return client;
    }

    template <std::invocable<memcached_st*> Request>
    void call(const std::string& node, const Request& request) {
        memcached_return_t result = MEMCACHED_FAILURE;
        const auto message = [&] {
            return detail::concat("shardring: memcached at ", detail::printable(node), ": ",
                                  memcached_strerror(nullptr, result));
        };
        const auto use = [&](const Connection& client) {
            result = request(client.get());
            if (result == MEMCACHED_E2BIG) throw std::invalid_argument(message());
            if (result != MEMCACHED_SUCCESS && result != MEMCACHED_END &&
                result != MEMCACHED_NOTFOUND && result != MEMCACHED_NOTSTORED &&
                result != MEMCACHED_SERVER_MEMORY_ALLOCATION_FAILURE)
                throw std::runtime_error(message());
        };
        pool_.with(
            node, [&] { return connect(node); }, use);
        if (result == MEMCACHED_SERVER_MEMORY_ALLOCATION_FAILURE) throw NotStored(message());
    }

    void store(decltype(&memcached_set) command, const std::string& node, std::string_view key,
               const CacheEntry& entry) {
        check_key(key);
        // The server takes 0 for never, and more than 30 days for a date.
        const std::time_t seconds =
            entry.ttl ? std::max<std::time_t>(static_cast<std::time_t>(entry.ttl->count()), 1) : 0;
        const std::time_t expiry = entry.ttl ? std::time(nullptr) + seconds : 0;
        call(node, [&](memcached_st* client) {
            return command(client, key.data(), key.size(), entry.value.data(), entry.value.size(),
                           seconds > 30 * 24 * 3600 ? expiry : seconds,
                           static_cast<std::uint32_t>(expiry));
        });
    }

    /// Another client's flags may mean anything, so only a date within about a year counts.
    static std::optional<std::chrono::seconds> time_left(std::uint32_t flags) {
        const std::chrono::seconds left(std::int64_t{flags} - std::time(nullptr));
        return left.count() >= 0 && left <= std::chrono::hours(24 * 366) ? std::optional(left)
                                                                         : std::nullopt;
    }

    void fetch(const std::string& node, std::span<const std::string_view> keys,
               std::optional<CacheEntry>* entries) {
        std::vector<const char*> starts;
        std::vector<std::size_t> sizes;
        // A proxy may answer in any order.
        std::unordered_map<std::string_view, std::size_t> first_place(keys.size());
        for (std::size_t i = 0; i < keys.size(); ++i) {
            check_key(keys[i]);
            if (!first_place.try_emplace(keys[i], i).second) continue;
            starts.push_back(keys[i].data());
            sizes.push_back(keys[i].size());
        }
        call(node, [&](memcached_st* client) {
            memcached_return_t result =
                memcached_mget(client, starts.data(), sizes.data(), sizes.size());
            Result found(client);
            while (result == MEMCACHED_SUCCESS &&
                   memcached_fetch_result(client, found.get(), &result) != nullptr) {
                const std::string_view key(memcached_result_key_value(found.get()),
                                           memcached_result_key_length(found.get()));
                const std::string_view value(memcached_result_value(found.get()),
                                             memcached_result_length(found.get()));
                const auto place = first_place.find(key);
                if (place == first_place.end()) return MEMCACHED_PROTOCOL_ERROR;
                entries[place->second] = {std::string(value),
                                          time_left(memcached_result_flags(found.get()))};
            }
            return result;
        });
        for (std::size_t i = 0; first_place.size() < keys.size() && i < keys.size(); ++i)
            entries[i] = entries[first_place.at(keys[i])];
    }

    MemcachedOptions options_;
    detail::ConnectionPool<Connection> pool_;
};

}  // namespace shardring
