#pragma once

#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardring/store/per_process.hpp"
#include "shardring/util/parse.hpp"
#include "shardring/util/text.hpp"

namespace shardring::detail {

struct HostAndPort {
    std::string host;
    std::uint16_t port;
};

/// From "host:port" or "[::1]:port".
[[nodiscard]] inline HostAndPort host_and_port(std::string_view node) {
    const std::size_t colon = node.rfind(':');
    const auto port = parse_integer<std::uint16_t>(node.substr(colon + 1));
    if (colon == std::string_view::npos || colon == 0 || !port || port == 0)
        throw std::invalid_argument(concat("shardring: node ", quote(node), " is not host:port"));
    const bool bracketed = node.starts_with('[') && node[colon - 1] == ']';
    return {std::string(bracketed ? node.substr(1, colon - 2) : node.substr(0, colon)), *port};
}

/// The idle connections to each node. A call has its connection to itself. Thread-safe, and a
/// forked child opens its own.
template <std::movable Connection>
class ConnectionPool {
public:
    /// Lets `use` work on an idle connection, or on one from `open`. If it throws, that one is
    /// closed.
    template <std::invocable Open, std::invocable<Connection&> Use>
    void with(const std::string& node, const Open& open, const Use& use) {
        std::vector<Idle> borrowed = take(node, 1);
        if (borrowed.empty()) borrowed.push_back({open(), {}});
        try {
            use(borrowed.back().connection);
        } catch (const std::runtime_error&) {
            // If the server has restarted, each of the others would cost a call too.
            static_cast<void>(take(node, ~std::size_t{0}));
            throw;
        }
        give_back(node, std::move(borrowed.back().connection));
    }

private:
    using Clock = std::chrono::steady_clock;
    /// After this, a connection is closed, so that nodes which have left keep none.
    static constexpr std::chrono::seconds longest_idle{60};

    struct Idle {
        Connection connection;
        Clock::time_point since;
    };

    struct State {
        std::mutex mutex;
        /// The most recently used last.
        std::map<std::string, std::vector<Idle>> idle;
        Clock::time_point swept_at;
    };

    std::vector<Idle> take(const std::string& node, std::size_t most) {
        State& state = state_.get();
        const std::lock_guard lock(state.mutex);
        std::vector<Idle> taken;
        for (auto& idle = state.idle[node]; !idle.empty() && taken.size() < most; idle.pop_back())
            taken.push_back(std::move(idle.back()));
        return taken;
    }

    void give_back(const std::string& node, Connection connection) {
        const Clock::time_point now = Clock::now();
        State& state = state_.get();
        std::vector<Idle> expired;  // closed after the lock is released
        const std::lock_guard lock(state.mutex);
        state.idle[node].push_back({std::move(connection), now});
        if (now - state.swept_at < longest_idle) return;
        state.swept_at = now;
        for (auto& [id, all] : std::exchange(state.idle, {})) {
            for (Idle& idle : all)
                (now - idle.since < longest_idle ? state.idle[id] : expired)
                    .push_back(std::move(idle));
        }
    }

    PerProcess<State> state_{[](State* /*parents*/) { return std::make_unique<State>(); }};
};

}  // namespace shardring::detail
