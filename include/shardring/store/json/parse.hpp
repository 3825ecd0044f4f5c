#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "shardring/core/error.hpp"

static_assert(NLOHMANN_JSON_VERSION_MAJOR * 10000 + NLOHMANN_JSON_VERSION_MINOR * 100 +
                      NLOHMANN_JSON_VERSION_PATCH >=
                  30901,
              "shardring needs nlohmann/json 3.9.1 or later");

namespace shardring {

using Json = nlohmann::ordered_json;

namespace detail {

/// A first pass that builds nothing. It refuses what would exhaust the stack, and repeated
/// fields, of which the parser would silently keep one.
class JsonShape final : public nlohmann::json_sax<Json> {
public:
    bool null() override { return true; }
    bool boolean(bool /*value*/) override { return true; }
    bool number_integer(std::int64_t /*value*/) override { return true; }
    bool number_unsigned(std::uint64_t /*value*/) override { return true; }
    bool number_float(double /*value*/, const std::string& /*text*/) override { return true; }
    bool string(std::string& /*value*/) override { return true; }
    bool binary(binary_t& /*value*/) override { return true; }
    bool start_object(std::size_t /*size*/) override { return enter(); }
    bool start_array(std::size_t /*size*/) override { return enter(); }
    bool end_object() override { return leave(); }
    bool end_array() override { return leave(); }

    bool key(std::string& name) override {
        std::vector<std::string>& names = open_.back();
        if (std::find(names.begin(), names.end(), name) != names.end())
            fail(ErrorCode::bad_format, "the field ", quote(name), " is given twice");
        if (names.size() == most)
            fail(ErrorCode::limit_exceeded, "a JSON object has more than ", most, " fields");
        names.push_back(name);
        return true;
    }

    bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                     const Json::exception& error) override {
        const std::string_view message = error.what();
        fail(ErrorCode::bad_format,
             "truncated or not JSON: ", printable(message.substr(message.find(' ') + 1, 300)));
    }

private:
    static constexpr std::size_t most = 32;

    bool enter() {
        if (open_.size() == most)
            fail(ErrorCode::limit_exceeded, "the JSON is nested deeper than ", most, " levels");
        open_.emplace_back();
        return true;
    }

    bool leave() {
        open_.pop_back();
        return true;
    }

    std::vector<std::vector<std::string>> open_;
};

[[nodiscard]] inline Json parse_json(std::string_view text) {
    // The parser would stop at one, and ignore the rest.
    if (text.find('\0') != std::string_view::npos)
        fail(ErrorCode::bad_format, "the text has NUL bytes; it must be UTF-8, not UTF-16");
    JsonShape shape;
    Json::sax_parse(text, &shape);
    return Json::parse(text);
}

}  // namespace detail
}  // namespace shardring
