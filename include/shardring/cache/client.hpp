#pragma once

#include <chrono>
#include <concepts>
#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "shardring/util/standard.hpp"

namespace shardring {

struct CacheEntry {
    std::string value;
    /// The time that it has left. A `ShardedCache` always gives one; a client does if it knows.
    std::optional<std::chrono::seconds> ttl{};
};

/// A client may throw this from `set` and `add` when the server answers that it has not stored the
/// value, as one that is full does. The cache then knows that the write cannot land later.
struct [[gnu::visibility("default")]] NotStored : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/// Reaches one server at a time. A call throws if its node is unreachable, and throws
/// `std::invalid_argument` for a key or a value that no server would take.
template <class Client, class Node>
concept CacheClient =
    requires(Client& client, const Node& node, std::string_view key, const CacheEntry& entry) {
        { client.get(node, key) } -> std::convertible_to<std::optional<CacheEntry>>;
        client.set(node, key, entry);
        client.add(node, key, entry);
        client.erase(node, key);
        client.flush(node);
    };

/// Also reads many keys from one server in one round trip, and answers in their order.
template <class Client, class Node>
concept BatchCacheClient =
    CacheClient<Client, Node> &&
    requires(Client& client, const Node& node, std::span<const std::string_view> keys) {
        { client.get_many(node, keys) } -> std::same_as<std::vector<std::optional<CacheEntry>>>;
    };

struct ShardedCacheOptions {
    /// No value lives longer, which is what lets an old map be forgotten.
    std::chrono::seconds max_ttl = std::chrono::hours(24);
    /// All clients advance within this time of each other, and a server that answers again applies
    /// its late writes within it.
    std::chrono::seconds grace = std::chrono::minutes(15);
    /// When to try a node that is down. It doubles with each further failure, up to 32 times this.
    std::chrono::milliseconds retry_after = std::chrono::seconds(1);
    /// The most deletes that the cache remembers for one node; past that, it flushes the node
    /// instead. It also limits the failed writes that one node may yet apply, and the keys that are
    /// stored on another node while their owner is down.
    std::size_t max_keys = 100'000;
    std::function<std::chrono::steady_clock::time_point()> now = [] {
        return std::chrono::steady_clock::now();
    };
};

}  // namespace shardring
