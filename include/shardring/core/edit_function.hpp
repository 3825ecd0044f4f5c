#pragma once

#include <concepts>
#include <type_traits>

#include "shardring/core/error.hpp"

namespace shardring {
namespace detail {

template <class Result, class Parameter>
Parameter parameter_of(Result (*)(Parameter));
template <class Result, class Callable, class Parameter>
Parameter parameter_of(Result (Callable::*)(Parameter));
template <class Result, class Callable, class Parameter>
Parameter parameter_of(Result (Callable::*)(Parameter) const);

template <class Change, class D>
concept TakesCopy = requires(Change change) {
    { detail::parameter_of(change) } -> std::same_as<D>;
} || requires {
    { detail::parameter_of(&Change::operator()) } -> std::same_as<D>;
} || requires {
    { detail::parameter_of(&Change::template operator()<D>) } -> std::same_as<D>;
};

}  // namespace detail

/// A function that edits a map in place.
template <class Change, class D>
concept EditOf =
    std::invocable<Change, D&> &&
    detail::rule(!detail::TakesCopy<std::decay_t<Change>, D>,
                 "the function takes the map by value, so its edit would be lost; add the &");

}  // namespace shardring
