#pragma once

#include <concepts>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include "shardring/core/key.hpp"

namespace shardring {

/// What lies between the first opener and the first closer after it; the whole key when either
/// is missing or nothing lies between. This is the rule of Redis Cluster and twemproxy.
[[nodiscard]] constexpr std::string_view hash_tag(std::string_view key, char opener = '{',
                                                  char closer = '}') {
    const std::size_t open = key.find(opener);
    if (open == std::string_view::npos) return key;
    const std::size_t close = key.find(closer, open + 1);
    return close == std::string_view::npos || close == open + 1
               ? key
               : key.substr(open + 1, close - open - 1);
}

/// A key of which only the hash tag is hashed.
template <detail::OneOf<std::string, std::string_view> Text>
struct Tagged {
    using owned_key_type = Tagged<std::string>;

    explicit Tagged(Text whole) : key(std::move(whole)) {}
    template <class Other>
    explicit Tagged(const Tagged<Other>& other) : key(other.key) {}

    friend std::string_view shard_key(const Tagged& tagged) { return hash_tag(tagged.key); }
    friend bool operator==(const Tagged&, const Tagged&) = default;

    Text key;
};

/// `{user:42}:cart` and `{user:42}:name` share a node. Refers to `key`, unless it is a temporary
/// string, which it keeps.
template <detail::Text Key>
[[nodiscard]] Tagged<std::string_view> tagged(const Key& key) {
    return Tagged<std::string_view>(detail::text_of(key));
}

[[nodiscard]] inline Tagged<std::string> tagged(std::string&& key) {
    return Tagged<std::string>(std::move(key));
}

}  // namespace shardring
