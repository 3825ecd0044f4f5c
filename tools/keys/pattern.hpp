#pragma once

#include <regex.h>

#include <array>
#include <cstddef>
#include <optional>
#include <stdexcept>
#include <string>

namespace tool {

/// A POSIX extended regular expression. std::regex compiles slowly, and recurses for each byte.
class Pattern {
public:
    /// The first group of a match, and the text on each side of the whole match.
    struct Match {
        std::string before;
        std::string group;
        std::string after;
    };

    explicit Pattern(const std::string& expression) {
        if (regcomp(&compiled_, expression.c_str(), REG_EXTENDED) != 0)
            throw std::runtime_error("cannot compile the pattern " + expression);
    }
    Pattern(const Pattern&) = delete;
    Pattern& operator=(const Pattern&) = delete;
    ~Pattern() { regfree(&compiled_); }

    [[nodiscard]] bool is_in(const std::string& text) const {
        return regexec(&compiled_, text.c_str(), 0, nullptr, 0) == 0;
    }

    [[nodiscard]] std::optional<Match> find(const std::string& text) const {
        std::array<regmatch_t, 2> at{};
        if (regexec(&compiled_, text.c_str(), at.size(), at.data(), 0) != 0) return std::nullopt;
        const auto part = [&text](regoff_t start, regoff_t end) {
            return start < 0 ? std::string()
                             : std::string(text.begin() + start, text.begin() + end);
        };
        return Match{part(0, at[0].rm_so), part(at[1].rm_so, at[1].rm_eo),
                     text.substr(static_cast<std::size_t>(at[0].rm_eo))};
    }

private:
    regex_t compiled_{};
};

}  // namespace tool
