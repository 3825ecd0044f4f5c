#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <random>
#include <shardring/core/key.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "../key_reader.hpp"
#include "../terminal.hpp"

namespace tool {

/// The keys to compare the schemes on. A directory must store them all, so of more than a million
/// it keeps an even sample.
class KeySample {
public:
    static constexpr std::size_t most = 1'000'000;

    /// Without a file, "user:1" and so on, or the integers from 1.
    KeySample(const std::optional<std::string>& path, bool integers)
        : source(integers ? "the integers from 1" : "user:1, user:2, ...") {
        if (path) {
            KeyReader reader(*path, integers ? integer_keys() : shardring::KeyType());
            source = reader.source();
            for (const shardring::DynamicKey& key : reader) add(key);
        }
        for (std::size_t i = 1; !path && i <= most; ++i)
            add(integers ? shardring::DynamicKey(i) : concat("user:", i));
        hashed.assign(bytes_.begin(), bytes_.end());
        ordered.assign(integers ? sortable_.begin() : bytes_.begin(),
                       integers ? sortable_.end() : bytes_.end());
    }
    KeySample(const KeySample&) = delete;  // the views would point into the original
    KeySample& operator=(const KeySample&) = delete;
    ~KeySample() = default;

    std::string source;
    std::uint64_t total = 0;
    /// The bytes that the keys hash as, and bytes that sort as they do.
    std::vector<std::string_view> hashed;
    std::vector<std::string_view> ordered;

private:
    void add(const shardring::DynamicKey& key) {
        const auto place =
            static_cast<std::size_t>(++total <= most ? total - 1 : random_() % total);
        if (place >= most) return;
        bytes_.resize(std::max(bytes_.size(), place + 1));
        bytes_[place] = key.bytes();
        if (key.is_text()) return;
        sortable_.resize(bytes_.size());
        sortable_[place] = (key < shardring::DynamicKey(0) ? "-" : "0") +
                           std::string(key.bytes().rbegin(), key.bytes().rend());
    }

    std::mt19937_64 random_{1};
    std::vector<std::string> bytes_;
    std::vector<std::string> sortable_;
};

}  // namespace tool
