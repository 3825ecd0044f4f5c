#pragma once

#include <cstddef>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tool {

inline constexpr std::size_t longest_line = 65536;

/// The lines of a file, whatever ends them, in constant memory.
class LineReader {
public:
    /// "-" is standard input.
    explicit LineReader(const std::string& path);

    /// Without its end or a byte order mark. The view lasts until the next call.
    [[nodiscard]] std::optional<std::string_view> next();
    /// Up to `most` of the first lines that are not empty. Call it before `next`.
    [[nodiscard]] std::vector<std::string_view> first_lines(std::size_t most) const;

    [[nodiscard]] const std::string& source() const { return source_; }
    [[nodiscard]] std::size_t line() const { return line_; }
    [[noreturn]] void refuse(std::size_t line, const std::string& fault) const;

private:
    void read_more();

    std::string source_;
    std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
    std::string buffer_;
    std::size_t position_ = 0;
    bool after_return_ = false;
    std::size_t line_ = 0;
};

}  // namespace tool
