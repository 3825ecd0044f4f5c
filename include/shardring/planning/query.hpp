#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "shardring/placement/range/bound.hpp"
#include "shardring/placement/range/splits.hpp"

namespace shardring {
namespace detail {

template <class T, class Field>
concept HashesInto =
    is_hashed<Field> && !is_hashed<T> && requires(const T& value) { Field::of(value); };

/// A place among the values of one field: at a bound, or just past it. For a type whose next
/// value is known, "just past" becomes that value, so `x > 4 && x < 5` matches no integer.
template <class Field>
struct Place {
    FieldBound<Field> bound;
    bool past = false;

    [[nodiscard]] static Place at(const FieldBound<Field>& bound) {
        if constexpr (Countable<Field>) {
            if (bound.side() < 0) return {least_value<Field>};
        } else if constexpr (std::same_as<Field, std::string>) {
            if (bound.side() < 0) return {std::string()};
        }
        return {bound, bound.side() < 0};
    }

    [[nodiscard]] static Place just_past(const Field& value) {
        if constexpr (Countable<Field>) {
            if (value == greatest_value<Field>) return {highest};
            return {from_number<Field>(static_cast<NumberOf<Field>>(number_of(value) + 1))};
        } else if constexpr (std::same_as<Field, std::string>) {
            return {value + '\0'};
        } else {
            return {value, true};
        }
    }

    friend bool operator<(const Place& a, const Place& b) {
        const int order = a.bound.compare(b.bound);
        return order != 0 ? order < 0 : !a.past && b.past;
    }
};

/// The values that one field may have: sorted, disjoint, half-open intervals.
template <class Field>
class Condition {
public:
    using Interval = std::pair<Place<Field>, Place<Field>>;

    /// Keeps only what also lies in `allowed`, which is sorted and disjoint.
    void narrow(const std::vector<Interval>& allowed) {
        std::vector<Interval> both;
        auto theirs = allowed.begin();
        for (auto ours = intervals_.begin(); ours != intervals_.end() && theirs != allowed.end();) {
            Interval common{std::max(ours->first, theirs->first),
                            std::min(ours->second, theirs->second)};
            if (common.first < common.second) both.push_back(std::move(common));
            if (ours->second < theirs->second) {
                ++ours;
            } else {
                ++theirs;
            }
        }
        intervals_ = std::move(both);
    }

    /// The first allowed place at or after `from`.
    [[nodiscard]] std::optional<Place<Field>> first_from(const Place<Field>& from) const {
        const auto next = std::partition_point(
            intervals_.begin(), intervals_.end(),
            [&](const Interval& interval) { return !(from < interval.second); });
        if (next == intervals_.end()) return std::nullopt;
        return std::max(from, next->first);
    }

private:
    std::vector<Interval> intervals_{{Place<Field>::at(lowest), Place<Field>::at(highest)}};
};

}  // namespace detail

/// Conditions on the fields of a key, all of which must hold; `I` is the field, from 0. A hashed
/// field takes plain values (or `Hashed` ones), and an interval on it narrows nothing.
template <RangeKey Key>
class Query {
    template <std::size_t I>
    using Field = detail::FieldType<I, Key>;
    template <std::size_t I>
    using Place = detail::Place<Field<I>>;
    template <std::size_t I>
    static constexpr bool is_hashed = detail::is_hashed<Field<I>>;
    template <class T, std::size_t I>
    static constexpr bool fits = detail::MakesField<T, Field<I>> || detail::HashesInto<T, Field<I>>;

public:
    template <std::size_t I = 0, class T>
        requires fits<T, I>
    Query& equals(const T& value) {
        return one_of<I>(std::span(&value, 1));
    }

    template <std::size_t I = 0, std::ranges::input_range Values>
        requires fits<std::ranges::range_value_t<Values>, I>
    Query& one_of(const Values& values) {
        std::vector<std::pair<Place<I>, Place<I>>> points;
        for (const auto& value : values) {
            const Field<I> stored = make<I>(value);
            points.emplace_back(Place<I>::at(stored), Place<I>::just_past(stored));
        }
        std::sort(points.begin(), points.end(),
                  [](const auto& a, const auto& b) { return a.first < b.first; });
        points.erase(std::unique(points.begin(), points.end(),
                                 [](const auto& a, const auto& b) { return !(a.first < b.first); }),
                     points.end());
        std::get<I>(conditions_).narrow(points);
        return *this;
    }

    template <std::size_t I = 0, class T>
        requires fits<T, I>
    Query& one_of(std::initializer_list<T> values) {
        return one_of<I>(std::span(values));
    }

    template <std::size_t I = 0, class T>
        requires fits<T, I>
    Query& at_least(const T& value) {
        return within<I>(Place<I>::at(make<I>(value)), Place<I>::at(highest));
    }

    template <std::size_t I = 0, class T>
        requires fits<T, I>
    Query& above(const T& value) {
        return within<I>(Place<I>::just_past(make<I>(value)), Place<I>::at(highest));
    }

    template <std::size_t I = 0, class T>
        requires fits<T, I>
    Query& below(const T& value) {
        return within<I>(Place<I>::at(lowest), Place<I>::at(make<I>(value)));
    }

    template <std::size_t I = 0, class T>
        requires fits<T, I>
    Query& at_most(const T& value) {
        return within<I>(Place<I>::at(lowest), Place<I>::just_past(make<I>(value)));
    }

    /// From `start`, included, to `end`, excluded.
    template <std::size_t I = 0, class Start, class End>
        requires(fits<Start, I> && fits<End, I>)
    Query& between(const Start& start, const End& end) {
        return at_least<I>(start).template below<I>(end);
    }

    /// A bound in the chunk of the first matching key at or after `from`; nothing if none matches.
    [[nodiscard]] std::optional<Bound<Key>> first_match_from(const Bound<Key>& from) const {
        typename Bound<Key>::Fields fields = from.fields();
        if (!advance<0>(fields)) return std::nullopt;
        return Bound<Key>::from_fields(std::move(fields));
    }

private:
    template <std::size_t I, class T>
    static Field<I> make(const T& value) {
        if constexpr (is_hashed<I> && !std::same_as<T, Field<I>>) {
            return Field<I>::of(value);
        } else {
            return detail::make_field<Field<I>>(value);
        }
    }

    template <std::size_t I>
    Query& within([[maybe_unused]] const Place<I>& start, [[maybe_unused]] const Place<I>& end) {
        if constexpr (!is_hashed<I>) std::get<I>(conditions_).narrow({{start, end}});
        return *this;
    }

    /// Raises fields I and later to the first match, like a counter with carries. False if there
    /// is none under the earlier fields.
    template <std::size_t I>
    bool advance([[maybe_unused]] typename Bound<Key>::Fields& fields) const {
        if constexpr (I == detail::field_count<Key>) {
            return true;
        } else {
            const auto& condition = std::get<I>(conditions_);
            FieldBound<Field<I>>& part = std::get<I>(fields);
            auto place = condition.first_from(Place<I>::at(part));
            if (place && !place->past && place->bound.compare(part) == 0) {
                if (advance<I + 1>(fields)) return true;
                place = condition.first_from(Place<I>::just_past(*part.value()));
            }
            if (!place) return false;
            part = place->bound;
            fill_after<I>(fields, lowest);
            if (!advance<I + 1>(fields)) return false;
            // Just past a value is where that value's keys end.
            if (place->past) fill_after<I>(fields, highest);
            return true;
        }
    }

    template <std::size_t I, class Side>
    static void fill_after(typename Bound<Key>::Fields& fields, Side side) {
        detail::for_each_field<Key>([&](auto i) {
            if (i > I) std::get<i>(fields) = side;
        });
    }

    template <std::size_t... I>
    static auto conditions_of(std::index_sequence<I...>)
        -> std::tuple<detail::Condition<Field<I>>...>;

    decltype(conditions_of(detail::FieldIndexes<Key>{})) conditions_;
};

}  // namespace shardring
