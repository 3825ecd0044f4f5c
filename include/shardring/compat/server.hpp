#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <utility>

#include "shardring/core/error.hpp"
#include "shardring/core/key.hpp"

// How the dialects of libmemcached, twemproxy, spymemcached and nginx describe a server.
namespace shardring::compat {

/// The port of a Unix socket, or of a server that nginx knows without one.
inline constexpr std::uint16_t no_port = 0;

/// A port number that remembers whether you gave it. It converts to and from `std::uint16_t`.
class Port {
public:
    constexpr Port() = default;

    /// An integer below 0 or above 65535 is an error.
    template <class Number>
        requires(!std::same_as<Number, Port> && std::convertible_to<const Number&, std::uint16_t>)
    constexpr Port(const Number& number) : number_(static_cast<std::uint16_t>(number)) {
        if constexpr (detail::Integer<Number>) {
            if (!std::in_range<std::uint16_t>(number))
                detail::fail(ErrorCode::bad_argument, "the port ", number,
                             " is not from 0 to 65535");
        }
    }

    /// The port of a `Server` that was given none. It reads as 11211, memcached's default.
    [[nodiscard]] static constexpr Port omitted() {
        Port port = 11211;
        port.given_ = false;
        return port;
    }

    constexpr operator std::uint16_t() const noexcept {
        return static_cast<std::uint16_t>(number_);
    }

    [[nodiscard]] constexpr bool given() const noexcept { return given_; }

private:
    std::uint32_t number_ = no_port;
    bool given_ = true;
};

struct Server {
    /// As it is written in the other system's configuration. It is never resolved. A Unix
    /// socket is its path, with `no_port`.
    std::string host;
    /// If you leave it out, the memcached dialects take 11211, and `nginx` refuses the server.
    Port port = Port::omitted();
    std::uint32_t weight = 1;
    /// twemproxy: the server's name, which is then its id. spymemcached: the host name that
    /// resolves to `host`. The others have no names.
    std::string name{};
};

}  // namespace shardring::compat
