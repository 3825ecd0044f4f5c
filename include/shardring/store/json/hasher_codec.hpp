#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "shardring/core/builtin_hasher.hpp"
#include "shardring/store/json/document.hpp"

namespace shardring {
namespace detail {

inline void expect_hasher_name(JsonView view, std::string_view name) {
    if (const std::string saved = view["name"].text(); saved != name) {
        fail(ErrorCode::different_hashers, "the map is for the hasher ", quote(saved),
             ", but this program uses ", quote(name));
    }
}

template <class Seed>
void expect_seed(Seed saved, Seed given) {
    if (saved != given) {
        fail(ErrorCode::different_hashers, "the map has seed ", saved, ", but this program uses ",
             given);
    }
}

}  // namespace detail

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
        detail::expect_hasher_name(view, name());
        Hasher hasher = or_default(given);
        if constexpr (named) {
            const auto seed = view.integer_or<decltype(hasher.seed)>("seed", 0);
            if (given) detail::expect_seed(seed, hasher.seed);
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

/// Saved as the hasher that it stands for, and loaded from any of them.
template <>
struct HasherCodec<BuiltinHasher> {
    static void write(const BuiltinHasher& hasher, Json& json) {
        json["name"] = std::string(hasher.function_name());
        json["seed"] = detail::concat(used_seed(hasher));
    }

    static BuiltinHasher read(JsonView view, const std::optional<BuiltinHasher>& given) {
        if (given) detail::expect_hasher_name(view, given->function_name());
        const auto function = static_cast<BuiltinHasher::Function>(
            view["name"].choice({Xxh3::name, Xxh64::name, Murmur3::name}));
        const std::uint64_t seed = is_narrow(function) ? view.integer_or<std::uint32_t>("seed", 0)
                                                       : view.integer_or<std::uint64_t>("seed", 0);
        if (given) detail::expect_seed(seed, used_seed(*given));
        return {function, seed};
    }

    static BuiltinHasher or_default(const std::optional<BuiltinHasher>& given) {
        return given.value_or(BuiltinHasher{});
    }

private:
    static bool is_narrow(BuiltinHasher::Function function) {
        return function == BuiltinHasher::Function::murmur3;
    }

    static std::uint64_t used_seed(const BuiltinHasher& hasher) {
        return is_narrow(hasher.function) ? hasher.seed & 0xffffffff : hasher.seed;
    }
};

namespace detail {

/// Only a ring uses a hasher's `point`.
template <class D, KeyHasher Hasher>
[[nodiscard]] std::string saved_signature(const Hasher& hasher) {
    return hex_word(D::kind == "ring" ? hasher_signature(hasher) : key_signature(hasher));
}

template <class D, KeyHasher Hasher>
[[nodiscard]] Json write_hasher(const Hasher& hasher) {
    Json json = Json::object();
    HasherCodec<Hasher>::write(hasher, json);
    json["signature"] = saved_signature<D>(hasher);
    return json;
}

template <class D, KeyHasher Hasher>
[[nodiscard]] Hasher read_hasher(JsonView map, const std::optional<Hasher>& given) {
    const auto view = map.find("hasher");
    if (!view) return HasherCodec<Hasher>::or_default(given);
    view->allow_only({"name", "seed", "signature"});
    const Hasher hasher = HasherCodec<Hasher>::read(*view, given);
    if (const auto signature = view->find("signature");
        signature && signature->text() != saved_signature<D>(hasher)) {
        fail(ErrorCode::different_hashers,
             "the map was saved with a hasher or seed that gives other hashes or points than this "
             "one");
    }
    return hasher;
}

}  // namespace detail
}  // namespace shardring
