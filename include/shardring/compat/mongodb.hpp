#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "shardring/compat/parts/builder.hpp"
#include "shardring/compat/parts/key_encoding.hpp"
#include "shardring/core/md5.hpp"
#include "shardring/placement/range/hashed.hpp"

// For a ranged or compound shard key, put the chunks into a `RangeMap`, with `MongoHashed` for a
// hashed field; `targets` then names the shards that hold a query's rows.
namespace shardring::compat {

struct MongoBinary {
    std::string bytes;
    /// 4 for a UUID.
    std::uint8_t subtype = 0;
};

struct MongoObjectId {
    std::array<std::uint8_t, 12> bytes;
};

/// A key is nullptr (null or missing), bool, an integer, a double, text, a time point (a date),
/// `MongoBinary` or `MongoObjectId`.
class MongoHasher {
public:
    static constexpr bool encodes_keys = true;
    static constexpr std::string_view name = "mongodb";

    [[nodiscard]] std::uint64_t operator()(std::string_view text) const {
        return digest(15, {detail::view_of(length(text.size() + 1)), text, {"\0", 1}});
    }

    // Not byte ranges: a binary value needs its subtype.
    template <detail::Text Key>
        requires std::convertible_to<const Key&, std::string_view>
    [[nodiscard]] std::uint64_t hash_key(const Key& key) const {
        return (*this)(detail::text_of(key));
    }

    template <detail::Integer Key>
    [[nodiscard]] static std::uint64_t hash_key(Key key) {
        return digest_word(10, detail::signed_64(key));
    }

    template <std::same_as<double> Key>
    [[nodiscard]] static std::uint64_t hash_key(Key key) {
        return digest_word(10, truncated(key));
    }

    template <std::same_as<bool> Key>
    [[nodiscard]] static std::uint64_t hash_key(Key key) {
        return digest(40, {{key ? "\1" : "\0", 1}});
    }

    template <std::same_as<std::nullptr_t> Key>
    [[nodiscard]] static std::uint64_t hash_key(Key /*null*/) {
        return digest(5, {});
    }

    template <class Duration>
    [[nodiscard]] static std::uint64_t hash_key(std::chrono::sys_time<Duration> key) {
        return digest_word(
            45, std::chrono::floor<std::chrono::milliseconds>(key.time_since_epoch()).count());
    }

    [[nodiscard]] static std::uint64_t hash_key(const MongoBinary& key) {
        return digest(30, {detail::view_of(length(key.bytes.size())),
                           detail::view_of(detail::little_endian(key.subtype)), key.bytes});
    }

    [[nodiscard]] static std::uint64_t hash_key(const MongoObjectId& key) {
        return digest(35, {detail::text_of(key.bytes)});
    }

private:
    static std::array<char, 4> length(std::size_t size) {
        return detail::little_endian(static_cast<std::uint32_t>(size));
    }

    static std::uint64_t digest(std::uint64_t tag,
                                std::initializer_list<std::string_view> payload) {
        detail::Md5State md5;
        md5.add(detail::view_of(detail::little_endian(tag << 32)));  // a seed of 0, then the tag
        for (const std::string_view piece : payload) md5.add(piece);
        const detail::Md5State::Words words = md5.finish();
        return detail::flip_sign(std::uint64_t{words[1]} << 32 | words[0]);
    }

    static std::uint64_t digest_word(std::uint64_t tag, std::int64_t value) {
        return digest(tag, {detail::view_of(detail::little_endian(detail::word_of(value)))});
    }

    static std::int64_t truncated(double value) {
        if (detail::is_nan(value)) return 0;
        const std::uint64_t bits = detail::bits_of(value);
        const std::uint64_t edge = detail::bits_of(0x1p63);
        if (bits << 1 < edge << 1) return static_cast<std::int64_t>(value);
        // Exactly 2^63 wraps to the lowest value.
        return bits >> 63 == 1 || bits == edge ? std::numeric_limits<std::int64_t>::min()
                                               : std::numeric_limits<std::int64_t>::max();
    }
};

/// A hashed field of a `RangeMap` key: `MongoHashed::of(value)`.
using MongoHashed = HashedBy<MongoHasher>;

/// A hash, as `config.chunks` shows it, as a bound of a hashed field.
[[nodiscard]] inline MongoHashed mongodb_bound(std::int64_t hash) {
    return {detail::flip_sign(hash)};
}

/// What `$toHashedIndexKey` gives.
template <KeyFor<MongoHasher> Key>
[[nodiscard]] std::int64_t mongodb_hash(const Key& key) {
    return static_cast<std::int64_t>(detail::flip_sign(MongoHashed::of(key).hash));
}

/// Where an empty collection with a hashed key is split, one chunk for each shard, as from
/// MongoDB 7.2 on. Earlier versions make two for each: pass twice the number of shards.
[[nodiscard]] inline std::vector<std::int64_t> mongodb_initial_splits(std::size_t shards) {
    const std::int64_t count = detail::checked_count(shards, limits::nodes, "shards");
    std::vector<std::int64_t> splits;
    for (std::int64_t i = 1; i < count; ++i)
        splits.push_back((2 * i - count) * (std::numeric_limits<std::int64_t>::max() / count));
    return splits;
}

/// A collection sharded on one hashed field: the shard of each chunk, and the rising hashes at
/// which all chunks but the first start.
[[nodiscard]] inline Continuum<std::string, MongoHasher> mongodb_hashed(
    const std::vector<std::string>& chunk_shards, const std::vector<std::int64_t>& splits) {
    if (chunk_shards.size() != splits.size() + 1)
        detail::fail(ErrorCode::bad_argument, splits.size() + 1, " chunks cannot have ",
                     chunk_shards.size(), " shards");
    detail::ContinuumBuilder<std::string, MongoHasher> builder;
    for (std::size_t chunk = 0; chunk < chunk_shards.size(); ++chunk) {
        const bool last = chunk == splits.size();
        if (!last && splits[chunk] <= (chunk == 0 ? std::numeric_limits<std::int64_t>::min()
                                                  : splits[chunk - 1])) {
            detail::fail(ErrorCode::bad_range, "the split at ", splits[chunk],
                         " leaves an empty chunk; splits must rise");
        }
        const bool known = builder.has_node(chunk_shards[chunk]);  // more chunks add no weight
        builder.add_range(builder.add_node(chunk_shards[chunk], known ? 0 : 1),
                          last ? std::numeric_limits<std::uint64_t>::max()
                               : mongodb_bound(splits[chunk]).hash - 1);
    }
    return builder.build();
}

}  // namespace shardring::compat
