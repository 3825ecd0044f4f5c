#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "shardring/compat/parts/builder.hpp"
#include "shardring/compat/parts/des.hpp"
#include "shardring/compat/parts/key_encoding.hpp"
#include "shardring/util/parse.hpp"

namespace shardring {
namespace compat {

/// The `hash` vindex, whose keys are integers. A hash is the keyspace id, read big-endian.
struct VitessHash {
    static constexpr bool encodes_keys = true;

    /// Of an integer's little-endian bytes.
    [[nodiscard]] std::uint64_t operator()(std::string_view bytes) const {
        return hash_key(detail::read_tail(bytes.substr(0, 8)));
    }

    template <detail::Integer Key>
    [[nodiscard]] static std::uint64_t hash_key(Key key) {
        return detail::des_with_zero_key(detail::word_of(key));
    }
};

/// The `xxhash` vindex, whose keys are text, bytes or integers.
struct VitessXxhash : detail::TextKeys<VitessXxhash> {
    using TextKeys::hash_key;

    [[nodiscard]] std::uint64_t operator()(std::string_view bytes) const {
        return detail::reverse_bytes(Xxh64{}(bytes));
    }

    template <detail::Integer Key>
    [[nodiscard]] std::uint64_t hash_key(Key key) const {
        return (*this)(detail::Decimal(key).view());
    }
};

}  // namespace compat

namespace detail {

/// The start and end of a shard, without trailing zero bytes. An empty end is unbounded.
[[nodiscard]] inline std::pair<std::string, std::string> vitess_range(std::string_view name) {
    const std::string_view range = name == "0" ? "-" : name;
    const std::size_t dash = range.find('-');
    const auto side = [name](std::string_view digits) {
        auto bytes = from_hex(digits);
        if (!bytes)
            fail(ErrorCode::bad_range, "shard ", quote(name),
                 " is not two even runs of hex digits around one dash");
        return bytes->substr(0, bytes->find_last_not_of('\0') + 1);
    };
    std::pair bounds{side(dash == std::string_view::npos ? "?" : range.substr(0, dash)),
                     side(range.substr(dash + 1))};
    if (!bounds.second.empty() && bounds.first >= bounds.second)
        fail(ErrorCode::bad_range, "shard ", quote(name), " ends before it starts");
    return bounds;
}

/// The highest 8-byte id below `end`. A longer bound lies above the id that it starts with.
[[nodiscard]] inline std::uint64_t last_id_below(std::string_view end) {
    return reverse_bytes(read_tail(end.substr(0, 8))) - (end.size() > 8 ? 0 : 1);
}

}  // namespace detail

namespace compat {

/// A keyspace's serving shards, by names such as "-80" and "80-c0", in any order. They must cover
/// every id once.
template <detail::OneOf<VitessHash, VitessXxhash> Vindex>
[[nodiscard]] Continuum<std::string, Vindex> vitess(const std::vector<std::string>& shards) {
    detail::ContinuumBuilder<std::string, Vindex> builder;
    std::vector<std::pair<std::pair<std::string, std::string>, NodeIndex>> ranges;
    ranges.reserve(shards.size());
    for (const std::string& shard : shards)
        ranges.emplace_back(detail::vitess_range(shard), builder.add_distinct_node(shard));
    std::sort(ranges.begin(), ranges.end());
    std::string covered;
    bool complete = false;
    for (const auto& [range, node] : ranges) {
        if (complete || range.first != covered) {
            detail::fail(ErrorCode::bad_range, "shard ", detail::quote(shards[node]),
                         complete || range.first < covered ? " overlaps" : " leaves a gap after",
                         " the shards before it");
        }
        covered = range.second;
        complete = covered.empty();
        builder.add_range(node, detail::last_id_below(covered));
    }
    if (!complete)
        detail::fail(ErrorCode::bad_range, "no shard holds the ids from ",
                     detail::quote(detail::to_hex(covered)), " on");
    return builder.build();
}

}  // namespace compat
}  // namespace shardring
