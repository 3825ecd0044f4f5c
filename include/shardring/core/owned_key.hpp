#pragma once

#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "shardring/core/key.hpp"

namespace shardring {
namespace detail {

/// A copy of a key that outlives it: views and pointers are copied with what they point to.
template <class T>
[[nodiscard]] auto own(const T& key) {
    if constexpr (requires { typename T::owned_key_type; }) {
        return typename T::owned_key_type(key);
    } else if constexpr (CString<T> || OneOf<T, std::string_view, std::u8string_view>) {
        return std::string(text_of(key));
    } else if constexpr (ByteRange<T> && (std::ranges::view<T> || std::is_array_v<T>)) {
        return std::vector<std::ranges::range_value_t<T>>(std::begin(key), std::end(key));
    } else if constexpr (is_compound<T> && requires { key.first; }) {
        return std::make_pair(own(key.first), own(key.second));
    } else if constexpr (is_compound<T>) {
        return std::apply([](const auto&... fields) { return std::make_tuple(own(fields)...); },
                          key);
    } else {
        return key;
    }
}

}  // namespace detail

/// The type in which a result keeps a key. A view type of your own can name an `owned_key_type`
/// that is constructible from it.
template <class Key>
using OwnedKey = decltype(detail::own(std::declval<const Key&>()));

}  // namespace shardring
