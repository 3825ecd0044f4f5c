#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <ratio>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include "shardring/core/error.hpp"
#include "shardring/util/bits.hpp"
#include "shardring/util/ranges.hpp"

namespace shardring {

/// Specialise with `static auto key(const T&)` to make a key of a type that you do not own.
/// For a type of your own, a free `shard_key(const T&)` beside it does the same.
template <class T>
struct KeyTraits {};

/// What a range map or a directory keeps about the type of its keys: nothing, unless that is
/// known only at run time, as for `DynamicKey`.
template <class Key>
struct KeyShape {};

namespace detail {

template <class T, class... Choices>
concept OneOf = (std::same_as<T, Choices> || ...);

template <class T>
concept Character = OneOf<std::remove_cv_t<T>, char, wchar_t, char8_t, char16_t, char32_t>;

template <class T>
concept Integer = std::integral<T> && !Character<T> && !std::same_as<T, bool> && sizeof(T) <= 8;

template <class T>
concept CString = std::is_pointer_v<std::decay_t<T>> &&
                  OneOf<std::remove_cv_t<std::remove_pointer_t<std::decay_t<T>>>, char, char8_t>;

template <class T>
concept ByteRange = std::ranges::contiguous_range<const T> && std::ranges::sized_range<const T> &&
                    OneOf<std::ranges::range_value_t<const T>, char, char8_t, signed char,
                          unsigned char, std::byte>;

template <class T>
concept Text = CString<T> || ByteRange<T> ||
               (std::is_class_v<T> && std::convertible_to<const T&, std::string_view>);

/// By its shape, so that only those who use time points compile <chrono>.
template <class T>
inline constexpr bool is_time_point = requires(const T& time) {
    typename T::clock;
    typename T::period;
    { time.time_since_epoch().count() } -> std::integral;
};

template <class T>
inline constexpr bool is_compound = false;
template <class... Fields>
inline constexpr bool is_compound<std::tuple<Fields...>> = sizeof...(Fields) > 0;
template <class First, class Second>
inline constexpr bool is_compound<std::pair<First, Second>> = true;

template <std::size_t Index, class T>
using FieldOf = std::remove_cvref_t<std::tuple_element_t<Index, T>>;

template <class T>
concept HasKeyTraits = requires(const T& value) { KeyTraits<T>::key(value); };

template <class T>
concept UserKey = HasKeyTraits<T> || requires(const T& value) { shard_key(value); };

template <UserKey T>
decltype(auto) inner_key(const T& value) {
    if constexpr (HasKeyTraits<T>) {
        return KeyTraits<T>::key(value);
    } else {
        return shard_key(value);
    }
}

template <class T>
constexpr bool is_key() {
    if constexpr (UserKey<T>) {
        return is_key<std::remove_cvref_t<decltype(inner_key(std::declval<const T&>()))>>();
    } else if constexpr (is_compound<T>) {
        return []<std::size_t... I>(std::index_sequence<I...>) {
            return (is_key<FieldOf<I, T>>() && ...);
        }(std::make_index_sequence<std::tuple_size_v<T>>{});
    } else {
        return Text<T> || Integer<T> || std::is_enum_v<T> || is_time_point<T>;
    }
}

}  // namespace detail

/// A key is text, bytes, an integer, an enum, a time point, a tuple or pair of keys, or a type with
/// a free function `shard_key(key)` or a `KeyTraits` that returns one of those. `int32_t{-7}` and
/// `int64_t{-7}` are the same key, but `42` and `"42"` are different ones. `bool`, a lone
/// character, floating point and pointers other than C strings do not compile. Hashing a tuple or
/// pair allocates only if it takes over 256 bytes.
template <class T>
concept ShardKey = detail::rule(
    detail::is_key<std::remove_cvref_t<T>>(),
    "a key is text, bytes, an integer, an enum, a time point, a tuple of keys or a type with "
    "a free function shard_key(key), not a member; bool, characters, floating point and pointers "
    "are not keys");

namespace detail {

template <Text T>
[[nodiscard]] std::string_view text_of(const T& text) {
    if constexpr (CString<T> && std::is_bounded_array_v<T>) {
        const std::string_view whole(reinterpret_cast<const char*>(text), std::extent_v<T>);
        return whole.substr(0, whole.find('\0'));
    } else if constexpr (CString<T>) {
        const auto* start = reinterpret_cast<const char*>(text);
        if (start == nullptr)
            fail(ErrorCode::bad_argument, "a null pointer is neither a key nor an id");
        return start;
    } else if constexpr (ByteRange<T>) {
        return {reinterpret_cast<const char*>(std::ranges::data(text)), std::ranges::size(text)};
    } else {
        return text;
    }
}

/// The 64 bits that an integer, an enum or a time point is hashed as.
template <class T>
[[nodiscard]] constexpr std::uint64_t word_of(const T& value) {
    if constexpr (std::is_enum_v<T>) {
        return word_of(static_cast<std::underlying_type_t<T>>(value));
    } else if constexpr (Character<T>) {
        return static_cast<std::make_unsigned_t<T>>(value);  // the sign of char varies by platform
    } else if constexpr (is_time_point<T>) {
        using Tick = std::ratio_divide<typename T::period, std::nano>;
        if constexpr (Tick::den == 1) {
            // Unsigned, so that a date past 2262 wraps instead of overflowing.
            return word_of(value.time_since_epoch().count()) * std::uint64_t{Tick::num};
        } else {
            const auto scaled = value.time_since_epoch().count() * Tick::num;
            return word_of(scaled / Tick::den - (scaled % Tick::den < 0 ? 1 : 0));  // rounded down
        }
    } else {
        return static_cast<std::uint64_t>(value);
    }
}

/// Gathers the fields of a compound key, on the stack while they fit.
class CompoundBytes {
public:
    void add_field(std::string_view bytes) {
        add(view_of(little_endian(std::uint64_t{bytes.size()})));
        add(bytes);
    }

    [[nodiscard]] std::string_view view() const {
        return heap_.empty() ? std::string_view(stack_.data(), size_) : heap_;
    }

    void add(std::string_view bytes) {
        if (heap_.empty() && bytes.size() <= stack_.size() - size_) {
            size_ += bytes.copy(stack_.data() + size_, bytes.size());
            return;
        }
        if (heap_.empty()) heap_.assign(stack_.data(), size_);
        heap_ += bytes;
    }

private:
    std::array<char, 256> stack_;
    std::size_t size_ = 0;
    std::string heap_;
};

}  // namespace detail

/// Calls `use` with the bytes that `key` is hashed as. The view ends with the call.
template <ShardKey Key, std::invocable<std::string_view> Use>
inline auto with_key_bytes(const Key& key, const Use& use) {
    if constexpr (detail::UserKey<Key>) {
        return shardring::with_key_bytes(detail::inner_key(key), use);
    } else if constexpr (detail::is_compound<Key>) {
        detail::CompoundBytes bytes;
        const auto add = [&bytes](std::string_view field) { bytes.add_field(field); };
        std::apply([&add](const auto&... fields) { (shardring::with_key_bytes(fields, add), ...); },
                   key);
        return use(bytes.view());
    } else if constexpr (detail::Text<Key>) {
        return use(detail::text_of(key));
    } else {
        return use(detail::view_of(detail::little_endian(detail::word_of(key))));
    }
}

/// A copy of the bytes that `key` is hashed as.
template <ShardKey Key>
[[nodiscard]] std::string key_bytes(const Key& key) {
    return shardring::with_key_bytes(key,
                                     [](std::string_view bytes) { return std::string(bytes); });
}

namespace detail {

/// A key as it appears in an error or a report.
template <class T>
[[nodiscard]] std::string describe(const T& key) {
    if constexpr (requires { T::describes_itself; }) {
        return key.to_string();
    } else if constexpr (UserKey<T>) {
        return describe(inner_key(key));
    } else if constexpr (is_compound<T>) {
        std::string text;
        std::apply(
            [&text](const auto&... fields) {
                ((text += concat(text.empty() ? "(" : ", ", describe(fields))), ...);
            },
            key);
        return text + ")";
    } else if constexpr (Text<T>) {
        return quote(text_of(key));
    } else if constexpr (is_time_point<T>) {
        return concat("time ", key.time_since_epoch().count());
    } else if constexpr (std::is_enum_v<T>) {
        return concat(static_cast<std::int64_t>(word_of(key)));
    } else if constexpr (Integer<T> || std::floating_point<T>) {
        return concat(key);
    } else {
        return "(of a user's type)";
    }
}

}  // namespace detail
}  // namespace shardring
