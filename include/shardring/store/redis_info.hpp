#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "shardring/store/redis_connection.hpp"
#include "shardring/util/parse.hpp"

namespace shardring::detail {

/// One section of INFO.
class RedisInfo {
public:
    RedisInfo(RedisConnection& connection, std::string_view section)
        : text_(connection.command({"INFO", section}).text.value_or("")) {}

    /// Empty for a field that is absent.
    [[nodiscard]] std::string_view operator[](std::string_view name) const {
        return between(text_, concat("\n", name, ":"), "\r");
    }
    [[nodiscard]] std::uint64_t number(std::string_view name) const {
        return parse_integer<std::uint64_t>((*this)[name]).value_or(0);
    }

    /// Of a field such as "slave0:ip=...,offset=7".
    [[nodiscard]] std::uint64_t number(std::string_view name, std::string_view part) const {
        return parse_integer<std::uint64_t>(between((*this)[name], concat(part, "="), ","))
            .value_or(0);
    }

    /// In the section "keyspace": whether a count such as "expires" is above 0 for any database.
    [[nodiscard]] bool any(std::string_view count) const {
        return std::ranges::any_of(databases(), [&](std::uint32_t database) {
            return number(concat("db", database), concat(",", count)) > 0;
        });
    }

    /// In the section "keyspace": those that hold keys.
    [[nodiscard]] std::vector<std::uint32_t> databases() const {
        std::vector<std::uint32_t> numbers;
        for (auto at = text_.find("\ndb"); at != std::string::npos; at = text_.find("\ndb", at + 1))
            numbers.push_back(
                parse_integer<std::uint32_t>(between(std::string_view(text_).substr(at), "db", ":"))
                    .value_or(0));
        return numbers;
    }

private:
    static std::string_view between(std::string_view text, std::string_view start,
                                    std::string_view end) {
        const std::size_t at = text.find(start);
        if (at == std::string_view::npos) return {};
        text.remove_prefix(at + start.size());
        return text.substr(0, text.find(end));
    }

    std::string text_;
};

}  // namespace shardring::detail
