#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "shardring/core/error.hpp"
#include "shardring/core/fingerprint.hpp"
#include "shardring/core/key.hpp"

namespace shardring {
namespace detail {

template <class T>
inline constexpr bool is_std_hash = false;
template <class T>
inline constexpr bool is_std_hash<std::hash<T>> = true;

template <class T>
concept HashWord = std::unsigned_integral<T> && (sizeof(T) == 4 || sizeof(T) == 8);

template <class T>
concept HashesBytes = std::copy_constructible<T> && !is_std_hash<T> &&
                      requires(const T& hasher, std::string_view bytes) {
                          { hasher(bytes) } -> HashWord;
                      };

/// A hasher that encodes keys its own way, as another system does, through `hash_key(key)`.
template <class T>
concept EncodesKeys = T::encodes_keys;

/// Spares the default hasher the probes of `highest_hash`.
template <class T>
concept FillsItsType = std::same_as<T, Xxh3>;

/// Has a member `point`, be it a sound one or not.
template <class T>
concept NamesPoint =
    requires { &T::point; } || requires(T hasher, const std::string& id) { hasher.point(id, 0); };

template <class T, class Key>
concept Encodes = requires(const T& hasher, const Key& key) { hasher.hash_key(key); };

}  // namespace detail

/// A hasher is a `const` callable from `std::string_view` to an unsigned integer of 32 or 64 bits.
/// `std::hash` is refused, since it differs between platforms. None of the library's hashers is
/// cryptographic: someone who knows the seed can choose keys that all land on one node.
template <class T>
concept KeyHasher =
    detail::rule(detail::HashesBytes<T>,
                 "a hasher is a const callable from std::string_view to an unsigned integer of 32 "
                 "or 64 bits; std::hash differs between platforms");

template <KeyHasher Hasher>
using HashOf =
    std::conditional_t<sizeof(std::invoke_result_t<const Hasher&, std::string_view>) == 4,
                       std::uint32_t, std::uint64_t>;

/// A hasher that says where a ring's points are, in place of the hashes of "id#0", "id#1" and so
/// on.
template <class T>
concept PlacesPoints =
    KeyHasher<T> && requires(const T& hasher, std::string_view id, std::size_t index) {
        { hasher.point(id, index) } -> detail::HashWord;
        requires sizeof(hasher.point(id, index)) == sizeof(HashOf<T>);
    };

// A conjunction, since g++ does not say why a disjunction failed.
template <class Key, class Hasher>
concept KeyFor = ShardKey<std::conditional_t<detail::EncodesKeys<Hasher>, int, Key>> &&
                 detail::rule(!detail::EncodesKeys<Hasher> || detail::Encodes<Hasher, Key>,
                              "this hasher takes only the types of key that its system has");

template <KeyHasher Hasher, KeyFor<Hasher> Key>
[[nodiscard]] inline HashOf<Hasher> hash_key(const Hasher& hasher, const Key& key) {
    if constexpr (detail::EncodesKeys<Hasher>) {
        return hasher.hash_key(key);
    } else {
        return shardring::with_key_bytes(key, hasher);
    }
}

namespace detail {

/// Nothing if a user's hasher throws, as it may on a probe that is not one of its keys.
template <std::invocable Ask>
[[nodiscard]] std::optional<std::uint64_t> answer_of(const Ask& ask) {
#if defined(__cpp_exceptions)
    try {
        return ask();
    } catch (...) {
        return std::nullopt;
    }
#else
    return ask();
#endif
}

/// Of the hashes of keys, and not of a ring's points. Saved maps hold it, so it never changes.
template <KeyHasher Hasher>
[[nodiscard]] std::uint64_t key_signature(const Hasher& hasher) {
    detail::Fingerprint signature;
    signature.add(8 * sizeof(HashOf<Hasher>));
    std::array<char, 300> long_probe{};
    long_probe.fill('x');
    long_probe[0] = '3';
    for (const std::string_view probe : std::array<std::string_view, 5>{
             "0", "4242", "1#0 shardring", "2 {tag} caf\xc3\xa9 0123456789",
             detail::view_of(long_probe)}) {
        signature.add(answer_of([&] { return hasher(probe); }).value_or(0));
    }
    // A hasher with settings that no probe is sure to meet, such as a hash tag, declares them.
    if constexpr (requires { hasher.settings(); }) signature.add(hasher.settings());
    return signature.value();
}

}  // namespace detail

/// Tells hashers apart by what they do, so that lambdas, seeds and `point` are covered alike.
template <KeyHasher Hasher>
[[nodiscard]] std::uint64_t hasher_signature(const Hasher& hasher) {
    detail::Fingerprint signature(detail::key_signature(hasher));
    if constexpr (PlacesPoints<Hasher>) {
        for (const std::string_view id : {"1", "10.0.0.1:11211"}) {
            for (const std::size_t index : {0U, 1U, 2U, 3U, 17U})
                signature.add(
                    detail::answer_of([&] { return hasher.point(id, index); }).value_or(0));
        }
    }
    return signature.value();
}

namespace detail {

/// For comparing two maps. It also tells hashers apart that cut a key short or fold its case.
template <KeyHasher Hasher>
[[nodiscard]] std::uint64_t key_behaviour(const Hasher& hasher) {
    constexpr std::string_view punctuated =
        R"(7 Ab:c/d@e|f.g_h-i,j;k=l?m&n+o#p~q*r(s)t[u]v\w"x'y 9 )";
    return Fingerprint(key_signature(hasher))
        .add(answer_of([&] { return hasher(punctuated); }).value_or(0))
        .value();
}

template <class A, class B>
[[nodiscard]] bool same_hasher(const A& a, const B& b) {
    return key_behaviour(a.hasher()) == key_behaviour(b.hasher());
}

/// Keeps a distributor assignable, and its copies from throwing, whatever its hasher captures.
template <KeyHasher Hasher>
class HeldHasher {
    static constexpr bool in_place =
        std::is_nothrow_copy_assignable_v<Hasher> && std::is_nothrow_copy_constructible_v<Hasher>;

public:
    explicit HeldHasher(const Hasher& hasher) : held_(hold(hasher)) {}

    [[nodiscard]] const Hasher& get() const noexcept {
        if constexpr (in_place) {
            return held_;
        } else {
            return *held_;
        }
    }

private:
    static auto hold(const Hasher& hasher) {
        if constexpr (in_place) {
            return hasher;
        } else {
            return std::make_shared<const Hasher>(hasher);
        }
    }

    std::conditional_t<in_place, Hasher, std::shared_ptr<const Hasher>> held_;
};

}  // namespace detail
}  // namespace shardring
