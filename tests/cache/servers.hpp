#pragma once

#include <map>

#include "../support/check.hpp"

namespace test::caching {

using namespace std::chrono_literals;
using Map = Ring<std::string>;
using Time = std::chrono::steady_clock::time_point;

/// Servers in memory. A paused one times out, and applies the call later, in any order.
struct Servers {
    enum class State { up, unreachable, paused };
    struct Stored {
        std::string value;
        Time expires;
    };
    struct Server {
        State state = State::up;
        std::map<std::string, Stored, std::less<>> values;
        std::vector<std::function<void()>> late;
        std::size_t calls = 0;
    };

    std::optional<CacheEntry> get(const std::string& node, std::string_view key) {
        refuse_poison(key);
        serve(node, [] {});
        const auto found = all[node].values.find(key);
        if (found == all[node].values.end() || found->second.expires <= now) return std::nullopt;
        const auto left = std::chrono::floor<std::chrono::seconds>(found->second.expires - now);
        CacheEntry entry{found->second.value, tells_ttl ? std::optional(left) : std::nullopt};
        if (after_hit) std::exchange(after_hit, {})();
        return entry;
    }
    void set(const std::string& node, std::string_view key, const CacheEntry& entry) {
        refuse_poison(key);
        if (entry.value == "too large") throw std::invalid_argument("too large");
        serve(node, [this, node, name = std::string(key), entry] {
            all[node].values[name] = {entry.value, now + entry.ttl.value()};
        });
    }
    void add(const std::string& node, std::string_view key, const CacheEntry& entry) {
        serve(node, [this, node, name = std::string(key), entry] {
            if (Stored& stored = all[node].values[name]; stored.expires <= now)
                stored = {entry.value, now + entry.ttl.value()};
        });
    }
    void erase(const std::string& node, std::string_view key) {
        refuse_poison(key);
        serve(node, [this, node, name = std::string(key)] { all[node].values.erase(name); });
    }
    void flush(const std::string& node) {
        if (forbids_flush) throw std::runtime_error("no such command");
        serve(node, [this, node] { all[node].values.clear(); });
    }

    void refuse_poison(std::string_view key) const {
        if (key == poison) throw std::runtime_error("bad command line");
    }

    void serve(const std::string& node, const std::function<void()>& work) {
        ++calls;
        ++all[node].calls;
        if (one_timeout_in != 0 && random.one_in(one_timeout_in)) {
            if (random.one_in(2)) work();
            throw std::runtime_error("timeout");
        }
        if (all[node].state == State::up) return work();
        if (all[node].state == State::paused) all[node].late.push_back(work);
        throw std::runtime_error("timeout");
    }

    ShardedCacheOptions options(std::size_t max_keys = 1000) {
        return {.max_ttl = 600s, .grace = 60s, .max_keys = max_keys, .now = [this] { return now; }};
    }

    std::map<std::string, Server> all;
    Time now{1h};
    bool tells_ttl = true;
    std::size_t calls = 0;
    std::function<void()> after_hit;
    std::size_t one_timeout_in = 0;
    Random random{33};
    /// Calls that fail, as if the server were down, although it is not.
    std::string poison;
    bool forbids_flush = false;
};
using Cache = ShardedCache<Map, Servers>;

}  // namespace test::caching
