#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <vector>

#include "shardring/core/hash_space.hpp"
#include "shardring/core/limits.hpp"
#include "shardring/placement/range/bound.hpp"
#include "shardring/placement/range/hashed.hpp"

namespace shardring {
namespace detail {

/// A field whose values can be counted off.
template <class Field>
concept Countable = Integer<Field> || is_time_point<Field> || is_hashed<Field>;

template <Countable Field>
[[nodiscard]] constexpr auto number_of(const Field& value) {
    if constexpr (is_time_point<Field>) {
        return value.time_since_epoch().count();
    } else if constexpr (is_hashed<Field>) {
        return value.hash;
    } else {
        return value;
    }
}

template <Countable Field>
using NumberOf = decltype(number_of(Field{}));

template <Countable Field>
[[nodiscard]] constexpr Field from_number(NumberOf<Field> number) {
    if constexpr (is_time_point<Field>) {
        return Field(typename Field::duration(number));
    } else {
        return Field{number};
    }
}

template <Countable Field>
inline constexpr Field least_value =
    from_number<Field>(std::numeric_limits<NumberOf<Field>>::min());
template <Countable Field>
inline constexpr Field greatest_value =
    from_number<Field>(std::numeric_limits<NumberOf<Field>>::max());

}  // namespace detail

/// Splits that cut the first field's values from `first` to `last`, both included, into `parts`
/// whose sizes differ by at most 1.
template <RangeKey Key, detail::Countable Field = detail::FieldType<0, Key>>
[[nodiscard]] std::vector<Bound<Key>> even_splits(
    std::size_t parts, std::type_identity_t<Field> first = detail::least_value<Field>,
    std::type_identity_t<Field> last = detail::greatest_value<Field>) {
    const std::uint64_t count = detail::checked_count(parts, limits::chunks, "chunks");
    if constexpr (detail::is_hashed<Field>) {
        if (last == detail::greatest_value<Field>) {
            const std::uint64_t reach =
                detail::measurable(detail::highest_hash(typename Field::hasher_type{}));
            if (reach != last.hash)
                detail::fail(ErrorCode::bad_range, "this field's hashes end at ", reach,
                             ", so pass {0} and {", reach, "} as its first and last value");
        }
    }
    const std::uint64_t origin = detail::word_of(detail::number_of(first));
    const std::uint64_t values_less_one = detail::word_of(detail::number_of(last)) - origin;
    if (last < first || values_less_one < count - 1) {
        detail::fail(ErrorCode::bad_range, detail::describe(first), " to ", detail::describe(last),
                     " holds fewer than ", parts, " values");
    }
    std::vector<Bound<Key>> splits;
    splits.reserve(parts - 1);
    for (std::uint64_t part = 1; part < count; ++part) {
        const std::uint64_t offset =
            part * (values_less_one / count) + part * (values_less_one % count + 1) / count;
        splits.emplace_back(
            detail::from_number<Field>(static_cast<detail::NumberOf<Field>>(origin + offset)));
    }
    return splits;
}

/// Splits that cut `sample` into `parts` of equal size. Fewer where one value fills several parts.
template <RangeKey Key, std::ranges::input_range Sample>
    requires std::constructible_from<Key, std::ranges::range_reference_t<const Sample>>
[[nodiscard]] std::vector<Bound<Key>> quantile_splits(const Sample& sample, std::size_t parts) {
    const std::uint64_t count = detail::checked_count(parts, limits::chunks, "chunks");
    std::vector<Key> keys;
    for (const auto& key : sample) keys.emplace_back(key);
    if (keys.empty()) detail::fail(ErrorCode::bad_argument, "an empty sample has no quantiles");
    std::sort(keys.begin(), keys.end(),
              [](const Key& a, const Key& b) { return detail::compare_keys(a, b) < 0; });

    std::vector<Bound<Key>> splits;
    const Key* previous = &keys.front();
    for (std::uint64_t part = 1; part < count; ++part) {
        const Key& key = keys[static_cast<std::size_t>(part * keys.size() / count)];
        if (detail::compare_keys(*previous, key) < 0) splits.emplace_back(key);
        previous = &key;
    }
    return splits;
}

}  // namespace shardring
