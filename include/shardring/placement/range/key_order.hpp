#pragma once

#include <concepts>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "shardring/core/key.hpp"
#include "shardring/core/owned_key.hpp"

namespace shardring {
namespace detail {

/// A key that is not compound counts as one field.
template <class Key>
inline constexpr std::size_t field_count = 1;
template <class Key>
    requires is_compound<Key>
inline constexpr std::size_t field_count<Key> = std::tuple_size_v<Key>;

template <std::size_t Index, class Key>
[[nodiscard]] constexpr const auto& field(const Key& key) {
    if constexpr (is_compound<Key>) {
        return std::get<Index>(key);
    } else {
        return key;
    }
}

template <std::size_t Index, class Key>
using FieldType = std::remove_cvref_t<decltype(field<Index>(std::declval<const Key&>()))>;

template <class Key>
using FieldIndexes = std::make_index_sequence<field_count<Key>>;

/// Calls `visit` with each field's index as a constant, until it returns true. True if it did.
template <class Key, class Visit>
constexpr bool any_field(Visit&& visit) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
        return (visit(std::integral_constant<std::size_t, I>{}) || ...);
    }(FieldIndexes<Key>{});
}

template <class Key, class Visit>
constexpr void for_each_field(Visit&& visit) {
    any_field<Key>([&](auto index) {
        visit(index);
        return false;
    });
}

/// A value that can be held against a field of type `Field`.
template <class T, class Field>
concept FieldValue =
    (Integer<Field> && Integer<T>) || (Text<Field> && Text<T>) ||
    (!Integer<Field> && !Text<Field> && requires(const T& value, const Field& stored) {
        value < stored;
        stored < value;
    });

template <class T, class Key>
constexpr bool fields_match() {
    if constexpr (field_count<T> != field_count<Key> || is_compound<T> != is_compound<Key>) {
        return false;
    } else {
        return []<std::size_t... I>(std::index_sequence<I...>) {
            return (FieldValue<FieldType<I, T>, FieldType<I, Key>> && ...);
        }(FieldIndexes<Key>{});
    }
}

/// Integers compare by value whatever their types, and text as unsigned bytes.
template <class A, class B>
[[nodiscard]] constexpr int compare_values(const A& a, const B& b) {
    if constexpr (Integer<A> && Integer<B>) {
        return std::cmp_less(a, b) ? -1 : static_cast<int>(std::cmp_less(b, a));
    } else if constexpr (Text<A> && Text<B>) {
        return text_of(a).compare(text_of(b));
    } else {
        return a < b ? -1 : static_cast<int>(b < a);
    }
}

template <class A, class B>
[[nodiscard]] constexpr int compare_keys(const A& a, const B& b) {
    int order = 0;
    any_field<A>([&](auto i) {
        order = compare_values(field<i>(a), field<i>(b));
        return order != 0;
    });
    return order;
}

}  // namespace detail

/// The key type of a range map: ordered, and owning its value.
template <class Key>
concept RangeKey = detail::rule(
    std::copyable<Key> && std::same_as<Key, OwnedKey<Key>> && detail::fields_match<Key, Key>(),
    "a range key is a copyable type with operator< that owns its value, or a tuple of them");

/// What can be looked up among keys of type `Key`: a `const char*` among strings, and so on.
template <class T, class Key>
concept ComparesWith = detail::fields_match<std::remove_cvref_t<T>, Key>();

}  // namespace shardring
