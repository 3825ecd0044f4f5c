#pragma once

#include <compare>
#include <concepts>
#include <cstddef>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

#include "shardring/core/error.hpp"
#include "shardring/placement/range/key_order.hpp"

namespace shardring {

struct Lowest {};
struct Highest {};
/// Below every value of a field.
inline constexpr Lowest lowest{};
/// Above every value of a field.
inline constexpr Highest highest{};

namespace detail {

/// In this order: comparing an unrelated type could ask whether that converts to a bound.
template <class T, class Field>
concept MakesField = std::constructible_from<Field, const T&> && FieldValue<T, Field>;

template <class Field, MakesField<Field> T>
[[nodiscard]] Field make_field(const T& value) {
    if constexpr (Integer<Field>) {
        if (!std::in_range<Field>(value))
            fail(ErrorCode::bad_range, value, " does not fit the key's type");
    } else if constexpr (std::floating_point<Field>) {
        if (is_nan(static_cast<double>(value)))
            fail(ErrorCode::bad_range, "NaN has no place among keys");
    }
    if constexpr (CString<T> && std::same_as<Field, std::string>) {
        return Field(text_of(value));
    } else {
        return static_cast<Field>(value);
    }
}

}  // namespace detail

/// One field of a bound: `lowest`, a value or `highest`.
template <class Field>
class FieldBound {
public:
    FieldBound() = default;
    FieldBound(Lowest /*tag*/) {}
    FieldBound(Highest /*tag*/) : is_highest_(true) {}

    template <class T>
        requires(!detail::OneOf<T, FieldBound, Lowest, Highest> && detail::MakesField<T, Field>)
    FieldBound(const T& value) : value_(detail::make_field<Field>(value)) {}

    /// nullptr for `lowest` and `highest`.
    [[nodiscard]] const Field* value() const noexcept { return value_ ? &*value_ : nullptr; }
    /// -1 for `lowest`, 0 for a value, 1 for `highest`.
    [[nodiscard]] int side() const noexcept { return value_ ? 0 : (is_highest_ ? 1 : -1); }

    /// Below 0, 0 or above 0 as this lies below, at or above the argument.
    [[nodiscard]] int compare(const FieldBound& other) const {
        return other.value() != nullptr ? compare_value(*other.value()) : side() - other.side();
    }

    template <detail::FieldValue<Field> T>
    [[nodiscard]] int compare_value(const T& other) const {
        return value() != nullptr ? detail::compare_values(*value(), other) : side();
    }

private:
    // Not a std::variant: in libstdc++ 12, one whose copy throws is undefined behaviour.
    std::optional<Field> value_;
    bool is_highest_ = false;
};

/// A place among keys: a key, `lowest` or `highest`; in a compound key, that goes for each field.
/// `{"EU", lowest}` and `{"EU", highest}` enclose every key that starts with "EU". Fields that
/// are left out are `lowest`.
template <RangeKey Key>
class Bound {
    template <std::size_t... I>
    static auto fields_of(std::index_sequence<I...>)
        -> std::tuple<FieldBound<detail::FieldType<I, Key>>...>;

    template <class... T, std::size_t... I>
    static constexpr bool starts_fields(std::index_sequence<I...> /*indexes*/) {
        if constexpr (sizeof...(T) > detail::field_count<Key>) {
            return false;
        } else {
            return (std::convertible_to<const T&, FieldBound<detail::FieldType<I, Key>>> && ...);
        }
    }

public:
    using Fields = decltype(fields_of(detail::FieldIndexes<Key>{}));

    /// The lowest bound.
    Bound() = default;

    template <class... T>
        requires(sizeof...(T) > 0 && (!std::same_as<T, Bound> && ...) &&
                 starts_fields<T...>(std::index_sequence_for<T...>{}))
    Bound(const T&... leading) {
        [&]<std::size_t... I>(std::index_sequence<I...>) {
            ((std::get<I>(fields_) = leading), ...);
        }(std::index_sequence_for<T...>{});
        normalise();
    }

    template <class T>
        requires(detail::is_compound<T> && ComparesWith<T, Key>)
    Bound(const T& key) {
        detail::for_each_field<Key>([&](auto i) { std::get<i>(fields_) = std::get<i>(key); });
    }

    [[nodiscard]] static Bound from_fields(Fields fields) {
        Bound bound;
        bound.fields_ = std::move(fields);
        bound.normalise();
        return bound;
    }

    [[nodiscard]] const Fields& fields() const noexcept { return fields_; }
    [[nodiscard]] bool is_lowest() const noexcept { return std::get<0>(fields_).side() < 0; }
    [[nodiscard]] bool is_highest() const noexcept { return std::get<0>(fields_).side() > 0; }

    /// Below 0, 0 or above 0 as this lies below, at or above `key`. Does not allocate.
    template <ComparesWith<Key> T>
    [[nodiscard]] int compare_key(const T& key) const {
        int order = 0;
        detail::any_field<Key>([&](auto i) {
            order = std::get<i>(fields_).compare_value(detail::field<i>(key));
            return order != 0;
        });
        return order;
    }

    [[nodiscard]] std::string to_string() const {
        std::string text;
        detail::for_each_field<Key>([&](auto i) {
            const auto& part = std::get<i>(fields_);
            text += text.empty() ? "" : ", ";
            text += part.value() != nullptr ? detail::describe(*part.value())
                                            : (part.side() < 0 ? "lowest" : "highest");
        });
        return detail::is_compound<Key> ? detail::concat("(", text, ")") : text;
    }

    std::weak_ordering operator<=>(const Bound& other) const { return compare(other) <=> 0; }
    bool operator==(const Bound& other) const { return compare(other) == 0; }

private:
    [[nodiscard]] int compare(const Bound& other) const {
        int order = 0;
        detail::any_field<Key>([&](auto i) {
            order = std::get<i>(fields_).compare(std::get<i>(other.fields_));
            return order != 0;
        });
        return order;
    }

    /// No key reaches the fields after a `lowest` or `highest`, so they repeat it: one spelling.
    void normalise() {
        int side = 0;
        detail::for_each_field<Key>([&](auto i) {
            auto& part = std::get<i>(fields_);
            if (side < 0) part = lowest;
            if (side > 0) part = highest;
            side = part.side();
        });
    }

    Fields fields_;
};

/// The keys from `start`, included, to `end`, excluded.
template <RangeKey Key>
struct KeyRange {
    Bound<Key> start{};
    Bound<Key> end = highest;

    template <ComparesWith<Key> T>
    [[nodiscard]] bool contains(const T& key) const {
        return start.compare_key(key) <= 0 && end.compare_key(key) > 0;
    }

    [[nodiscard]] std::string to_string() const {
        return detail::concat("[", start.to_string(), ", ", end.to_string(), ")");
    }

    friend bool operator==(const KeyRange&, const KeyRange&) = default;
};

}  // namespace shardring
