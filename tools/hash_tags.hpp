#pragma once

#include <optional>
#include <shardring/core/hash_tag.hpp>
#include <span>
#include <string>
#include <string_view>

#include "commands.hpp"
#include "foreign/foreign.hpp"

namespace tool {

/// The part of a key by which a Redis client routes it.
inline shardring::DynamicKey tag_of(const shardring::DynamicKey& key) {
    return key.is_text() ? shardring::DynamicKey(std::string(shardring::hash_tag(key.bytes())))
                         : key;
}

/// A map that sees only each key's hash tag.
struct ByHashTag {
    using node_type = std::string;
    using Key = shardring::DynamicKey;

    [[nodiscard]] std::string_view kind() const { return map.kind(); }
    [[nodiscard]] std::span<const std::string> nodes() const { return map.nodes(); }
    [[nodiscard]] double weight(const std::string& node) const { return map.weight(node); }
    [[nodiscard]] std::string zone(const std::string& node) const { return map.zone(node); }
    [[nodiscard]] const std::string& locate(const Key& key) const {
        return map.locate(tag_of(key));
    }
    [[nodiscard]] const std::string* try_locate(const Key& key) const {
        return map.try_locate(tag_of(key));
    }
    template <class Healthy>
    [[nodiscard]] const std::string* locate_if(const Key& key, const Healthy& healthy) const {
        return map.locate_if(tag_of(key), healthy);
    }
    std::span<const std::string*> replicas(const Key& key, std::span<const std::string*> out,
                                           std::optional<shardring::Spread> spread) const {
        return map.replicas(tag_of(key), out, spread);
    }

    Map map;
};

/// The map to look the user's keys up in. Another system's map has its own rule for tags.
inline Map routing(const Map& map, const Arguments& given) {
    return given.hash_tags && !is_foreign(map) ? Map(ByHashTag{map}) : map;
}

}  // namespace tool
