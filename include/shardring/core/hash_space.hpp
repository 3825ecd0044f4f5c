#pragma once

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "shardring/core/hasher.hpp"
#include "shardring/core/roster.hpp"
#include "shardring/util/function_ref.hpp"

// Which values a hasher really gives. Its type does not say: many return 32 bits in a `size_t`.
namespace shardring::detail {

/// A hasher, and nothing for a text that it refuses.
using Probe = FunctionRef<std::optional<std::uint64_t>(std::string_view)>;

/// With this many, a sound hasher misses a 64th of its values less than once in 10^11 hashers.
inline constexpr std::size_t probe_count = 2048;

/// The distinct hashes of many texts of one kind, sorted.
template <std::invocable<std::uint64_t> TextOf>
[[nodiscard]] std::vector<std::uint64_t> hashes_of(Probe probe, const TextOf& text_of) {
    std::vector<std::uint64_t> hashes;
    for (std::uint64_t i = 1; i <= probe_count; ++i) {
        if (const auto hash = probe(text_of(mix(i)))) hashes.push_back(*hash);
    }
    std::sort(hashes.begin(), hashes.end());
    hashes.erase(std::unique(hashes.begin(), hashes.end()), hashes.end());
    return hashes;
}

/// The least 2^n - 1 that no hash passes, if the hashes reach every 64th of the way up to it.
[[nodiscard]] inline std::uint64_t evenly_filled(std::span<const std::uint64_t> sorted) {
    const int bits = static_cast<int>(std::bit_width(sorted.back()));
    std::uint64_t reached = 0;
    for (const std::uint64_t hash : sorted) reached |= std::uint64_t{1} << (hash >> (bits - 6));
    return ~reached == 0 ? ~std::uint64_t{0} >> (64 - bits) : 0;
}

[[nodiscard]] inline std::uint64_t probe_highest_hash(Probe probe, std::uint64_t type_max) {
    const auto bytes = [](std::uint64_t draw) { return std::string(view_of(little_endian(draw))); };
    const auto tells_apart = [](const auto& hashes) { return hashes.size() > probe_count / 4; };
    const auto of_bytes = hashes_of(probe, bytes);
    if (tells_apart(of_bytes)) {
        // Java's hashCode and its kin spread random bytes, and heap numbered keys up.
        const auto of_ids =
            hashes_of(probe, [](std::uint64_t draw) { return concat("session:", draw % 100'000); });
        const std::uint64_t highest = evenly_filled(of_bytes);
        return !tells_apart(of_ids) || evenly_filled(of_ids) == highest ? highest : 0;
    }
    // It parses its keys.
    const auto of_decimals =
        hashes_of(probe, [&](std::uint64_t draw) { return concat(draw & type_max); });
    if (tells_apart(of_decimals)) return evenly_filled(of_decimals);
    const auto of_hex = hashes_of(
        probe, [&](std::uint64_t draw) { return to_hex(bytes(draw) + bytes(mix(draw))); });
    if (tells_apart(of_hex)) return evenly_filled(of_hex);
    return of_bytes.empty() && of_decimals.empty() && of_hex.empty() ? type_max : 0;
}

/// The hasher spreads keys evenly from 0 to this value; 0 if there is no such value.
template <KeyHasher Hasher>
[[nodiscard]] std::uint64_t highest_hash([[maybe_unused]] const Hasher& hasher) {
    constexpr std::uint64_t type_max = ~HashOf<Hasher>{0};
    if constexpr (FillsItsType<Hasher> || EncodesKeys<Hasher>) {
        return type_max;
    } else {
        const auto probe = [&hasher](std::string_view text) {
            return answer_of([&] { return hasher(text); });
        };
        return probe_highest_hash(probe, type_max);
    }
}

/// For whatever takes a length in the hash space for a share of the keys.
inline std::uint64_t measurable(std::uint64_t highest_hash) {
    if (highest_hash != 0) return highest_hash;
    fail(ErrorCode::unsupported,
         "this hasher does not spread keys evenly over its values, so the hash space says nothing "
         "of their shares; count your keys with load_report or movement");
}

/// For a scheme that ranks nodes by the hashes of their ids, where a tie leaves one without keys.
template <KeyHasher Hasher>
[[nodiscard]] Refusal refuse_alike_ids(const Hasher& hasher, const Roster& roster) {
    const auto hash_of = [&hasher](const Roster::Entry& entry) {
        return hasher(std::string_view(entry.id));
    };
    const auto like_first = [&](const Roster::Entry& entry) {
        return hash_of(entry) == hash_of(roster[0]);
    };
    if (roster.size() < 2 || !std::all_of(roster.begin(), roster.end(), like_first)) return {};
    return refusal(ErrorCode::bad_argument, "the hasher gives ", quote(roster[0].id),
                   " and all other ids one hash, so one node would own every key; it must hash "
                   "any text, so pick the part of a key before the lookup");
}

/// For a table, which takes a key's slot from the top bits of its hash.
template <KeyHasher Hasher>
[[nodiscard]] Refusal refuse_narrow(const Hasher& hasher, std::string_view kind) {
    const std::uint64_t highest = highest_hash(hasher);
    if (highest == ~HashOf<Hasher>{0}) return {};
    const auto bits = static_cast<int>(std::bit_width(highest));
    return refusal(ErrorCode::bad_argument, "the hasher ",
                   bits == 0 ? "does not spread short or numbered keys over"
                             : concat("fills only ", bits, " of"),
                   " the ", 8 * sizeof(HashOf<Hasher>), " bits of its type, so a map of kind ",
                   quote(kind), " would leave nodes without keys; ",
                   bits == 32 ? "make it return std::uint32_t"
                              : "use a hasher that fills them, such as Xxh3, or a Ring");
}

}  // namespace shardring::detail
