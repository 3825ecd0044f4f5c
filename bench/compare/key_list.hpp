#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace bench {

inline constexpr std::size_t longest_line = 65536;
inline constexpr std::size_t most_keys = 100'000'000;
inline constexpr std::uint64_t most_key_bytes = std::uint64_t{4} << 30;

/// The keys to place, as the bytes that they hash as.
class KeyList {
public:
    /// "user:1" and so on, or the integers from 1.
    static KeyList generate(std::size_t count, bool integers);
    /// One key a line; "-" is standard input.
    static KeyList read(const std::string& path, bool integers);

    KeyList(KeyList&&) = default;
    KeyList(const KeyList&) = delete;  // the views would point into the original

    [[nodiscard]] const std::vector<std::string_view>& hashed() const { return hashed_; }
    /// The same keys as bytes that sort as the keys do.
    [[nodiscard]] const std::vector<std::string_view>& ordered() const {
        return integers_ ? ordered_ : hashed_;
    }
    /// Empty unless the keys are integers. Those from 2^63 on wrap, which keeps their hash.
    [[nodiscard]] std::vector<std::int64_t> integers() const;
    [[nodiscard]] const std::string& source() const { return source_; }

private:
    KeyList(std::string source, bool integers) : source_(std::move(source)), integers_(integers) {}

    void add_line(std::string_view line, std::size_t number);
    std::string_view keep(std::string_view bytes);
    [[noreturn]] void refuse(std::size_t line, const std::string& fault) const;

    std::string source_;
    bool integers_;
    std::uint64_t bytes_ = 0;
    std::size_t padded_ = 0;
    std::deque<std::string> blocks_;
    std::vector<std::string_view> hashed_;
    std::vector<std::string_view> ordered_;
};

}  // namespace bench
