#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardring/core/distributor.hpp"
#include "shardring/core/hasher.hpp"
#include "shardring/core/membership.hpp"
#include "shardring/store/json/view.hpp"

// What the codecs of all kinds of map share. docs/format.md specifies the result.
namespace shardring {

inline constexpr std::uint32_t format_version = 1;

template <ShardNode Node, KeyHasher Hasher>
struct BasicLoadOptions {
    /// Makes a node from its id. Needed unless nodes are strings or integers.
    std::function<Node(const std::string&)> make_node{};
    /// The hasher that the map must have been saved with. Without it, the file gives the seed.
    std::optional<Hasher> hasher{};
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

/// A hasher with a `name` and a `seed` is saved by them; any other as "custom".
template <KeyHasher Hasher>
struct HasherCodec {
    static constexpr bool named = requires(Hasher hasher) {
        std::string_view(Hasher::name);
        hasher.seed = 0;
    };

    static void write([[maybe_unused]] const Hasher& hasher, Json& json) {
        json["name"] = std::string(name());
        if constexpr (named) json["seed"] = detail::concat(hasher.seed);
    }

    static Hasher read(JsonView view, const std::optional<Hasher>& given) {
        if (const std::string saved = view["name"].text(); saved != name()) {
            detail::fail(ErrorCode::different_hashers, "the map is for the hasher ",
                         detail::quote(saved), ", but this program uses ", detail::quote(name()));
        }
        Hasher hasher = or_default(given);
        if constexpr (named) {
            const auto seed = view.integer_or<decltype(hasher.seed)>("seed", 0);
            if (given && seed != hasher.seed)
                detail::fail(ErrorCode::different_hashers, "the map has seed ", seed,
                             ", but this program uses ", hasher.seed);
            hasher.seed = seed;
        }
        return hasher;
    }

    static Hasher or_default(const std::optional<Hasher>& given) {
        if (given) return *given;
        if constexpr (std::default_initializable<Hasher>) {
            return Hasher{};
        } else {
            detail::fail(ErrorCode::bad_argument,
                         "this hasher cannot be made from a file; pass it in LoadOptions::hasher");
        }
    }

    static std::string_view name() {
        if constexpr (named) {
            return Hasher::name;
        } else {
            return "custom";
        }
    }
};

namespace detail {

[[nodiscard]] inline std::string hex_word(std::uint64_t word) {
    return to_hex(view_of(big_endian(word)));
}

inline void check_format(JsonView document) {
    const auto format = document.integer_or<std::uint32_t>("format", 1);
    if (format == 0) document["format"].refuse("1 or more");
    if (format > format_version) {
        fail(ErrorCode::newer_format, "the map has format ", format,
             ", but this version of shardring reads only up to ", format_version, "; upgrade it");
    }
}

inline void check_fingerprint(JsonView document, std::uint64_t actual) {
    if (const auto saved = document.find("fingerprint");
        saved && saved->text() != hex_word(actual)) {
        fail(ErrorCode::bad_format, "the map does not match its fingerprint ", quote(saved->text()),
             ": it is damaged or was edited; after an edit, remove the fingerprint");
    }
}

[[nodiscard]] inline std::string kind_of(JsonView map) {
    const auto kind = map.find("kind");
    return kind ? kind->text() : "ring";
}

/// Checks the kind first, since the wrong one explains every other fault.
inline void expect_kind(JsonView map, std::string_view kind,
                        std::initializer_list<std::string_view> fields) {
    if (kind_of(map) != kind)
        fail(ErrorCode::bad_format, "the map is of kind ", quote(kind_of(map)), ", not ",
             quote(kind));
    map.allow_only({"format", "kind", "fingerprint"}, fields);
}

template <Savable D>
[[nodiscard]] Json write_map(const D& map) {
    Json json = Json::object({{"format", format_version}});
    Codec<D>::write(map, json);
    json["fingerprint"] = hex_word(map.fingerprint());
    return json;
}

template <Savable D, KeyHasher Hasher>
[[nodiscard]] D read_map(JsonView view,
                         const BasicLoadOptions<typename D::node_type, Hasher>& options) {
    check_format(view);
    D map = Codec<D>::read(view, options);
    check_fingerprint(view, map.fingerprint());
    return map;
}

template <KeyHasher Hasher>
[[nodiscard]] Json write_hasher(const Hasher& hasher) {
    Json json = Json::object();
    HasherCodec<Hasher>::write(hasher, json);
    json["signature"] = hex_word(hasher_signature(hasher));
    return json;
}

template <KeyHasher Hasher>
[[nodiscard]] Hasher read_hasher(JsonView map, const std::optional<Hasher>& given) {
    const auto view = map.find("hasher");
    if (!view) return HasherCodec<Hasher>::or_default(given);
    view->allow_only({"name", "seed", "signature"});
    const Hasher hasher = HasherCodec<Hasher>::read(*view, given);
    if (const auto signature = view->find("signature");
        signature && signature->text() != hex_word(hasher_signature(hasher))) {
        fail(ErrorCode::different_hashers,
             "the map was saved with a hasher or seed that gives other hashes than this one");
    }
    return hasher;
}

[[nodiscard]] inline Json write_spread(Spread spread) {
    return spread == Spread::zones ? "zones" : "nodes";
}

[[nodiscard]] inline Spread read_spread(JsonView map) {
    const auto spread = map.find("spread");
    return spread && spread->choice({"nodes", "zones"}) == 1 ? Spread::zones : Spread::nodes;
}

[[nodiscard]] inline Json write_nodes(const Roster& roster) {
    Json nodes = Json::array();
    for (const Roster::Entry& entry : roster) {
        Json node = Json::object({{"id", json_text(entry.id)}});
        if (entry.weight != million) node["weight"] = from_millionths(entry.weight);
        if (!entry.zone.empty()) node["zone"] = json_text(entry.zone);
        for (const std::uint64_t position : entry.positions)
            node["positions"].push_back(concat(position));
        nodes.push_back(std::move(node));
    }
    return nodes;
}

[[nodiscard]] inline std::string read_id(JsonView view) {
    return view.json().is_number() ? concat(view.integer<std::int64_t>()) : view.text();
}

template <class Node>
[[nodiscard]] std::optional<Node> default_node(const std::string& id) {
    if constexpr (std::same_as<Node, std::string>) {
        return id;
    } else if constexpr (Integer<Node>) {
        return parse_integer<Node>(id);
    } else {
        fail(ErrorCode::bad_argument,
             "a file holds only the ids of nodes; set LoadOptions::make_node to make node ",
             quote(id));
    }
}

template <class Node, class Hasher>
[[nodiscard]] Node node_from_id(const std::string& id,
                                const BasicLoadOptions<Node, Hasher>& options) {
    const std::optional<Node> node =
        options.make_node ? std::optional<Node>(options.make_node(id)) : default_node<Node>(id);
    if (!node || shardring::node_id(*node) != id)
        fail(ErrorCode::bad_format, "the id ", quote(id), " does not make a node with that id");
    return *node;
}

template <class Node, class Hasher>
[[nodiscard]] std::vector<Member<Node>> read_nodes(JsonView map,
                                                   const BasicLoadOptions<Node, Hasher>& options) {
    check_limit(map["nodes"].size(), limits::nodes, "nodes");
    std::vector<Member<Node>> members;
    map["nodes"].for_each([&](JsonView view) {
        const bool bare_id = !view.json().is_object() || view.json().contains("hex");
        MemberOptions member;
        if (!bare_id) {
            view.allow_only({"id", "weight", "zone", "positions"});
            if (const auto weight = view.find("weight")) member.weight = weight->number();
            if (const auto zone = view.find("zone")) member.zone = zone->text();
            if (const auto positions = view.find("positions")) {
                if (positions->size() == 0) positions->refuse("one or more positions");
                positions->for_each([&](JsonView position) {
                    member.positions.push_back(position.integer<std::uint64_t>());
                });
            }
        }
        members.emplace_back(node_from_id(read_id(bare_id ? view : view["id"]), options),
                             std::move(member));
    });
    return members;
}

}  // namespace detail
}  // namespace shardring
