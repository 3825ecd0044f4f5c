#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "shardring/core/hasher.hpp"
#include "shardring/util/function_ref.hpp"

// Which values a hasher really gives. Its type does not say: many return 32 bits in a `size_t`.
namespace shardring::detail {

/// A hasher, and nothing for a text that it refuses.
using Probe = FunctionRef<std::optional<std::uint64_t>(std::string_view)>;

/// A hasher may parse its keys, so it is tried on each of these until it tells one kind apart.
enum class ProbeKind { bytes, decimal, hex };

[[nodiscard]] inline std::string probe_text(ProbeKind kind, std::uint64_t draw,
                                            std::uint64_t type_max) {
    if (kind == ProbeKind::decimal) return concat(draw & type_max);
    const std::string bytes(view_of(little_endian(draw)));
    return kind == ProbeKind::bytes ? bytes : to_hex(bytes) + to_hex(bytes);
}

/// The least 2^n - 1 that no hash passes, if the hashes reach every 64th of the way up to it.
[[nodiscard]] inline std::uint64_t evenly_filled(std::span<const std::uint64_t> sorted) {
    const int bits = static_cast<int>(std::bit_width(sorted.back()));
    std::uint64_t reached = 0;
    for (const std::uint64_t hash : sorted) reached |= std::uint64_t{1} << (hash >> (bits - 6));
    return ~reached == 0 ? ~std::uint64_t{0} >> (64 - bits) : 0;
}

[[nodiscard]] inline std::uint64_t probe_highest_hash(Probe probe, std::uint64_t type_max) {
    // With this many, a sound hasher misses a 64th less than once in 10^11 hashers.
    constexpr std::size_t probes = 2048;
    bool answered = false;
    for (const ProbeKind kind : {ProbeKind::bytes, ProbeKind::decimal, ProbeKind::hex}) {
        std::vector<std::uint64_t> hashes;
        for (std::uint64_t i = 1; i <= probes; ++i) {
            if (const auto hash = probe(probe_text(kind, mix(i), type_max)))
                hashes.push_back(*hash);
        }
        answered = answered || !hashes.empty();
        std::sort(hashes.begin(), hashes.end());
        hashes.erase(std::unique(hashes.begin(), hashes.end()), hashes.end());
        if (hashes.size() > probes / 4) return evenly_filled(hashes);
    }
    return answered ? 0 : type_max;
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

/// For a table, which takes a key's slot from the top bits of its hash.
template <KeyHasher Hasher>
[[nodiscard]] Refusal refuse_narrow(const Hasher& hasher, std::string_view kind) {
    const std::uint64_t highest = highest_hash(hasher);
    if (highest == ~HashOf<Hasher>{0}) return {};
    const auto bits = static_cast<int>(std::bit_width(highest));
    return refusal(
        ErrorCode::bad_argument, "the hasher ",
        bits == 0 ? "does not spread short keys over" : concat("fills only ", bits, " of"), " the ",
        8 * sizeof(HashOf<Hasher>), " bits of its type, so a map of kind ", quote(kind),
        " would leave nodes without keys; ",
        bits == 32 ? "make it return std::uint32_t"
                   : "use a hasher that fills them, such as Xxh3, or a Ring");
}

}  // namespace shardring::detail
