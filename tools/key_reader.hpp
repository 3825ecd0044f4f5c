#pragma once

#include <cstddef>
#include <cstdio>
#include <iterator>
#include <memory>
#include <optional>
#include <shardring/store/dynamic_key.hpp>
#include <string>
#include <string_view>

namespace tool {

inline constexpr std::size_t longest_line = 65536;

[[nodiscard]] shardring::KeyType integer_keys();

/// A key as a person writes it: text, a number, or a JSON array for a compound key.
[[nodiscard]] shardring::DynamicKey parse_key(const shardring::KeyType& type,
                                              std::string_view written);

/// The keys of a file, one a line, as a range that can be read once, in constant memory.
class KeyReader {
public:
    /// "-" is standard input.
    KeyReader(const std::string& path, shardring::KeyType type);

    class Iterator {
    public:
        using value_type = shardring::DynamicKey;
        using difference_type = std::ptrdiff_t;

        const value_type& operator*() const { return reader->key_; }
        Iterator& operator++() {
            if (!reader->next()) reader = nullptr;
            return *this;
        }
        void operator++(int) { ++*this; }
        bool operator==(std::default_sentinel_t /*end*/) const { return reader == nullptr; }

        KeyReader* reader = nullptr;
    };

    [[nodiscard]] Iterator begin() { return ++Iterator{this}; }
    [[nodiscard]] static std::default_sentinel_t end() { return {}; }
    [[nodiscard]] const std::string& source() const { return source_; }

private:
    bool next();
    std::optional<std::string_view> next_line();
    [[noreturn]] void refuse(const std::string& fault) const;

    std::string source_;
    shardring::KeyType type_;
    bool is_text_;
    std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
    std::string buffer_;
    std::size_t position_ = 0;
    bool after_return_ = false;
    std::size_t line_ = 0;
    std::size_t count_ = 0;
    std::size_t padded_ = 0;
    shardring::DynamicKey key_;
};

}  // namespace tool
