#pragma once

#include <concepts>
#include <cstdint>
#include <numeric>
#include <optional>
#include <type_traits>

#include "shardring/placement/modulo.hpp"
#include "shardring/planning/overlay.hpp"
#include "shardring/util/ratio.hpp"

namespace shardring {
namespace detail {

/// Exact but for the last, partial cycle of remainders at the top of the hash space.
template <class Before, class After>
[[nodiscard]] double moved_by_modulo(const Before& before, const After& after) {
    if (signature_of(before) != signature_of(after))
        refuse_inexact(Overlay::different_hashers, {}, {}, {});
    if (before.empty() || after.empty()) return 0;
    // Remainders i and j occur together once a cycle if they agree modulo the gcd, else never.
    const std::uint64_t common = std::gcd(before.size(), after.size());
    const std::uint64_t cycle = before.size() / common * after.size();
    std::uint64_t staying = 0;
    for (NodeIndex i = 0; i < before.size(); ++i) {
        const NodeIndex j = place_in(after.nodes(), after.find(before.nodes()[i]));
        staying += j != no_node && i % common == j % common ? 1U : 0U;
    }
    return ratio(cycle - staying, cycle);
}

template <class D>
concept MayBeModulo =
    is_any<D> || std::same_as<D, Modulo<typename D::node_type, typename D::hasher_type>>;

}  // namespace detail

/// The fraction of the hash space that changes owner. Listed keys take up none of it. An error
/// for a hasher whose values fill no range evenly.
template <HasNodes Before, SameNodes<Before> After>
    requires(ComparableArcs<Before, After> ||
             (detail::MayBeModulo<Before> && detail::MayBeModulo<After>) ||
             detail::Wrapper<Before> || detail::Wrapper<After>)
[[nodiscard]] double moved_fraction(const Before& before, const After& after) {
    const auto* old_base = detail::base_of(&before);
    const auto* new_base = detail::base_of(&after);
    if (!detail::hashes(old_base) || !detail::hashes(new_base))
        detail::refuse_inexact(Overlay::unrelated, "moved_fraction", detail::base_kind(before),
                               detail::base_kind(after));
    if constexpr (detail::MayBeModulo<std::remove_cvref_t<decltype(*old_base)>> &&
                  detail::MayBeModulo<std::remove_cvref_t<decltype(*new_base)>>) {
        if (detail::kind_name(*old_base) == detail::ModuloRule::kind &&
            detail::kind_name(*new_base) == detail::ModuloRule::kind)
            return detail::moved_by_modulo(*old_base, *new_base);
    }
    std::optional<detail::HashCount> moved;
    detail::for_each_move("moved_fraction", before, after, Owners{},
                          [&]<class Part>(const Part& part, auto /*from*/, auto /*to*/) {
                              if constexpr (std::same_as<Part, HashArc>) {
                                  if (!moved) moved.emplace(detail::measurable(part.highest_hash));
                                  moved->add(part.first, part.last);
                              }
                          });
    return moved ? moved->fraction() : 0;
}

}  // namespace shardring
