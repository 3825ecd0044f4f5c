#pragma once

#include <concepts>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "shardring/core/key.hpp"

namespace shardring {

/// What can stand for a key of type `Key`. A number that does not fit is refused when it is used.
template <class T, class Key>
concept ConvertsToKey = std::convertible_to<const T&, Key> && !std::is_null_pointer_v<T> &&
                        (std::floating_point<Key> || !std::floating_point<T>);

namespace detail {

template <class Key, class T>
void check_fits([[maybe_unused]] const T& key) {
    if constexpr (Integer<Key> && (Integer<T> || std::is_enum_v<T>)) {
        if (word_of(static_cast<Key>(key)) != word_of(key))
            fail(ErrorCode::bad_argument, "key ", describe(key),
                 " does not fit the key type of this map");
    } else if constexpr (is_compound<Key> && is_compound<T>) {
        [&]<std::size_t... I>(std::index_sequence<I...>) {
            (check_fits<FieldOf<I, Key>>(std::get<I>(key)), ...);
        }(std::make_index_sequence<std::tuple_size_v<Key>>{});
    } else if constexpr (CString<T>) {
        static_cast<void>(text_of(key));  // refuses a null pointer
    }
}

/// `key` as a `Key` that hashes alike.
template <class Key, ConvertsToKey<Key> T>
[[nodiscard]] decltype(auto) exact_key(const T& key) {
    if constexpr (std::derived_from<T, Key> || std::same_as<T, Key>) {
        return static_cast<const Key&>(key);
    } else {
        check_fits<Key>(key);
        return static_cast<Key>(key);
    }
}

}  // namespace detail
}  // namespace shardring
