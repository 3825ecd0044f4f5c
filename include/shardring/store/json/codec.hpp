#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "shardring/core/capabilities.hpp"
#include "shardring/core/hasher.hpp"
#include "shardring/core/membership.hpp"
#include "shardring/store/json/view.hpp"

// How a kind of map says how it is saved. docs/format.md specifies the result.
namespace shardring {

/// What documents are written as unless they need more, and the last format that is read.
inline constexpr std::uint32_t format_version = 3;
inline constexpr std::uint32_t newest_format = 4;

template <ShardNode Node, KeyHasher Hasher>
struct BasicLoadOptions {
    /// Makes a node from its id. Needed unless nodes are strings or integers.
    std::function<Node(const std::string&)> make_node{};
    /// The hasher that the map must have been saved with. Without it, the file gives the seed.
    std::optional<Hasher> hasher{};
    /// The longest text to read. Lower it for files that you do not trust.
    std::uint64_t max_bytes = std::uint64_t{1} << 30;
    /// The most points or partitions to build. Lower it for files that you do not trust.
    std::uint64_t max_table = limits::points;
};

namespace detail {

template <class D>
constexpr auto hasher_identity() {
    if constexpr (requires { typename D::hasher_type; }) {
        return std::type_identity<typename D::hasher_type>{};
    } else if constexpr (requires { typename D::fallback_type; }) {
        return hasher_identity<typename D::fallback_type>();
    } else {
        return std::type_identity<Xxh3>{};
    }
}

template <class D>
using HasherOf = typename decltype(hasher_identity<D>())::type;

}  // namespace detail

template <class D>
using LoadOptions = BasicLoadOptions<typename D::node_type, detail::HasherOf<D>>;

/// How a kind of map is saved. Specialise it for a distributor of your own.
template <class D>
struct Codec {};

template <class D>
concept Savable = Fingerprinted<D> &&
                  requires(const D& map, Json& json, JsonView view, const LoadOptions<D>& options) {
                      Codec<D>::write(map, json);
                      { Codec<D>::read(view, options) } -> std::same_as<D>;
                  };

/// For a kind of map whose changes are much smaller than itself. `write` gives nothing where the
/// whole map should be sent.
template <class D>
struct DeltaCodec {
    static std::optional<Json> write(const D& /*before*/, const D& /*after*/) {
        return std::nullopt;
    }
    static D read(const D& /*before*/, JsonView /*delta*/, const LoadOptions<D>& /*options*/) {
        detail::fail(ErrorCode::bad_format, "the store holds a delta for another kind of map");
    }
};

}  // namespace shardring
