#include <cstdint>
#include <shardring/compat/kafka.hpp>
#include <string_view>
#include <utility>

#include "foreign.hpp"

namespace tool {
namespace {

/// A partitioner with its numbers as ids. A key has one partition, and no stand-in.
template <class Partitioner>
class Topic {
public:
    using node_type = std::string;

    Topic(Partitioner partitioner, const char* client)
        : partitioner_(std::move(partitioner)), client_(client) {
        for (const std::int32_t number : partitioner_.nodes()) ids_.push_back(concat(number));
    }

    [[nodiscard]] std::string_view kind() const { return client_; }
    [[nodiscard]] std::span<const std::string> nodes() const { return ids_; }
    [[nodiscard]] std::uint64_t fingerprint() const { return partitioner_.fingerprint(); }
    [[nodiscard]] const std::string& locate(const shardring::DynamicKey& key) const {
        return ids_[static_cast<std::size_t>(partitioner_.locate(key.bytes()))];
    }
    [[nodiscard]] const std::string* try_locate(const shardring::DynamicKey& key) const {
        return &locate(key);
    }

private:
    Partitioner partitioner_;
    const char* client_;
    Strings ids_;
};

}  // namespace

std::optional<Map> open_kafka(const std::string& name) {
    const bool is_java = name.starts_with("kafka:");
    if (!is_java && !name.starts_with("librdkafka:")) return std::nullopt;
    const auto partitions =
        shardring::text::parse_integer<std::int64_t>(name.substr(name.find(':') + 1));
    if (!partitions)
        fail(ErrorCode::bad_argument, quote(name),
             " does not end in the number of partitions, as kafka:12 does");
    if (is_java) return Map(Topic(shardring::compat::kafka(*partitions), "kafka"));
    return Map(Topic(shardring::compat::librdkafka(*partitions), "librdkafka"));
}

bool is_kafka(const Map& map) { return map.kind() == "kafka" || map.kind() == "librdkafka"; }

}  // namespace tool
