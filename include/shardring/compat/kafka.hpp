#pragma once

#include <cstdint>
#include <numeric>
#include <string_view>
#include <vector>

#include "shardring/compat/parts/key_encoding.hpp"
#include "shardring/core/crc32.hpp"
#include "shardring/core/limits.hpp"
#include "shardring/placement/modulo.hpp"

// The partition that a producer picks for a key. Keys are the bytes that its serializer wrote.
namespace shardring {
namespace detail {

/// Appleby's MurmurHash2 of 32 bits.
[[nodiscard]] inline std::uint32_t murmur_2(std::string_view bytes, std::uint32_t seed) {
    constexpr std::uint32_t factor = 0x5bd1e995;
    const auto fold = [](std::uint32_t word, int shift) { return word ^ (word >> shift); };
    const std::uint64_t length = bytes.size();
    std::uint32_t hash = seed ^ static_cast<std::uint32_t>(length);
    for (; bytes.size() >= 4; bytes.remove_prefix(4)) {
        const auto word = read_little_endian<std::uint32_t>(bytes.data());
        hash = (hash * factor) ^ (fold(word * factor, 24) * factor);
    }
    if (!bytes.empty()) hash = (hash ^ static_cast<std::uint32_t>(read_tail(bytes))) * factor;
    return fold(fold(hash, 13) * factor, 15);
}

[[nodiscard]] inline std::vector<std::int32_t> partition_numbers(std::int64_t partitions) {
    if (partitions <= 0)
        fail(ErrorCode::bad_argument, "a topic has 1 or more partitions, not ", partitions);
    std::vector<std::int32_t> numbers(
        checked_count(static_cast<std::uint64_t>(partitions), limits::nodes, "partitions"));
    std::iota(numbers.begin(), numbers.end(), 0);
    return numbers;
}

}  // namespace detail

namespace compat {

/// Murmur2 without its sign bit. An empty key is hashed as any other.
struct KafkaHasher : detail::TextKeys<KafkaHasher> {
    [[nodiscard]] std::uint32_t operator()(std::string_view key) const {
        return detail::murmur_2(key, 0x9747b28c) & 0x7fffffff;
    }
};

struct LibrdkafkaHasher : detail::TextKeys<LibrdkafkaHasher> {
    [[nodiscard]] std::uint32_t operator()(std::string_view key) const {
        if (key.empty())
            detail::fail(ErrorCode::unsupported,
                         "librdkafka sends an empty key to a random partition, so it has no owner");
        return Crc32{}(key);
    }
};

using Kafka = Modulo<std::int32_t, KafkaHasher>;
using Librdkafka = Modulo<std::int32_t, LibrdkafkaHasher>;

/// The Java client's default partitioner. The nodes are the partition numbers, from 0.
[[nodiscard]] inline Kafka kafka(std::int64_t partitions) {
    return Kafka(detail::partition_numbers(partitions));
}

/// The same for librdkafka's default partitioner, `consistent_random`.
[[nodiscard]] inline Librdkafka librdkafka(std::int64_t partitions) {
    return Librdkafka(detail::partition_numbers(partitions));
}

}  // namespace compat
}  // namespace shardring
