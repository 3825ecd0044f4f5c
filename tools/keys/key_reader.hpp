#pragma once

#include <cstddef>
#include <functional>
#include <iterator>
#include <optional>
#include <shardring/store/dynamic_key.hpp>
#include <string>
#include <string_view>
#include <utility>

#include "table_reader.hpp"

namespace tool {

[[nodiscard]] shardring::KeyType integer_keys();

/// A key as a person writes it: text, a number, or a JSON array for a compound key.
[[nodiscard]] shardring::DynamicKey parse_key(const shardring::KeyType& type,
                                              std::string_view written);

struct KeyRecord {
    shardring::DynamicKey key;
    double size = 1;
};

/// The keys of a list or a table, as a range that can be read once, in constant memory.
class KeyReader {
public:
    /// Without a path, it makes up `generated` keys: "user:1" and so on, or the integers from 1.
    KeyReader(const KeyFile& file, shardring::KeyType type, std::size_t generated = 1'000'000);
    KeyReader(const KeyReader&) = delete;  // the table points to the lines
    KeyReader& operator=(const KeyReader&) = delete;
    ~KeyReader() = default;

    class Iterator {
    public:
        using value_type = KeyRecord;
        using difference_type = std::ptrdiff_t;

        const value_type& operator*() const { return reader->record_; }
        Iterator& operator++() {
            if (!reader->next()) {
                reader = nullptr;
            } else if (reader->watcher_) {
                reader->watcher_(reader->record_);
            }
            return *this;
        }
        void operator++(int) { ++*this; }
        bool operator==(std::default_sentinel_t /*end*/) const { return reader == nullptr; }

        KeyReader* reader = nullptr;
    };

    [[nodiscard]] Iterator begin() { return ++Iterator{this}; }
    [[nodiscard]] static std::default_sentinel_t end() { return {}; }
    [[nodiscard]] std::string source() const;
    /// Shows each record to `watcher` as it is read, since standard input cannot be read twice.
    void watch(std::function<void(const KeyRecord&)> watcher) { watcher_ = std::move(watcher); }

private:
    bool next();
    bool generate();
    std::optional<std::string_view> next_listed();

    shardring::KeyType type_;
    bool is_text_;
    bool uuids_;
    std::size_t generated_;
    std::optional<LineReader> lines_;
    std::optional<TableReader> table_;
    std::size_t count_ = 0;
    std::size_t padded_ = 0;
    std::size_t empty_ = 0;
    KeyRecord record_;
    std::function<void(const KeyRecord&)> watcher_;
};

}  // namespace tool
