#pragma once

#include <concepts>
#include <functional>
#include <limits>
#include <string_view>
#include <type_traits>

#include "shardring/core/forwarding.hpp"

// A record is anything that has a key, and perhaps a size: a row, a request, an entry of a map.
namespace shardring {
namespace detail {

template <class Function, class Records>
using ResultFor = std::remove_cvref_t<
    std::invoke_result_t<const Function&, const std::ranges::range_value_t<Records>&>>;

}  // namespace detail

/// A function or a member pointer that gives each record's key, which `D` can place. Reports that
/// take `keys` also take `records, key_of` and optionally `size_of`. The entries of a `std::map`
/// are records, and do not compile as keys.
template <class KeyOf, class Records, class D>
concept RecordKey =
    std::ranges::input_range<Records> && Distributor<D, detail::ResultFor<KeyOf, Records>>;

/// The same for its size, in any unit. Sizes add up as `double`s.
template <class SizeOf, class Records>
concept RecordSize = std::is_arithmetic_v<detail::ResultFor<SizeOf, Records>>;

/// Gives every record the size 1.
struct UnitSize {
    template <class Record>
    constexpr int operator()(const Record& /*record*/) const noexcept {
        return 1;
    }
};

namespace detail {

inline void check_amount(double amount, std::string_view what) {
    const bool finite =
        (bits_of(amount) << 1) <= (bits_of(std::numeric_limits<double>::max()) << 1);
    if (!finite || amount < 0)
        fail(ErrorCode::bad_argument, what, " is ", amount, "; it must be finite and not negative");
}

template <class SizeOf, class Record>
[[nodiscard]] double checked_size(const SizeOf& size_of, const Record& record) {
    const auto size = static_cast<double>(std::invoke(size_of, record));
    if constexpr (!std::same_as<SizeOf, UnitSize>) check_amount(size, "a record's size");
    return size;
}

/// Calls `visit(record, its key, its owner in each map)`.
template <class Records, class KeyOf, class Visit, HasNodes... D>
void for_each_record(Records& records, [[maybe_unused]] const KeyOf& key_of, const Visit& visit,
                     const D&... maps) {
    if constexpr (std::same_as<KeyOf, std::identity>) {
        for_each_owner(
            records, [&](const auto& key, const auto*... owners) { visit(key, key, owners...); },
            maps...);
    } else {
        for (const std::ranges::range_value_t<Records>& record : records) {
            const auto& key = std::invoke(key_of, record);
            visit(record, key, maps.try_locate(key)...);
        }
    }
}

}  // namespace detail
}  // namespace shardring
