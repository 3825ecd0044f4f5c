#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "shardring/store/json/parse.hpp"
#include "shardring/util/bits.hpp"
#include "shardring/util/parse.hpp"
#include "shardring/util/utf8.hpp"

namespace shardring {

/// A JSON string if `bytes` are UTF-8, else `{"hex": "..."}`.
[[nodiscard]] inline Json json_text(std::string_view bytes) {
    if (detail::decode_utf8(bytes, [](std::uint32_t) {})) return std::string(bytes);
    return Json::object({{"hex", detail::to_hex(bytes)}});
}

/// Reads a part of a document, with errors that name the field and the value at fault.
class JsonView {
public:
    explicit JsonView(const Json& json, const char* name = "the document")
        : json_(&json), name_(name) {}

    [[nodiscard]] const Json& json() const noexcept { return *json_; }

    [[noreturn]] void refuse(std::string_view wanted) const {
        const std::string found = json_->is_structured()
                                      ? detail::concat("this ", json_->type_name())
                                      : json_->dump().substr(0, 100);
        detail::fail(ErrorCode::bad_format, name_, " must be ", wanted, ", not ", found);
    }

    [[nodiscard]] std::optional<JsonView> find(const char* field) const {
        if (!json_->is_object()) refuse("an object");
        const auto found = json_->find(field);
        return found != json_->end() ? std::optional(JsonView(*found, field)) : std::nullopt;
    }

    [[nodiscard]] JsonView operator[](const char* field) const {
        const auto found = find(field);
        if (!found) detail::fail(ErrorCode::bad_format, name_, " lacks the field \"", field, "\"");
        return *found;
    }

    /// So that a misspelt "wieght" is an error, not a different map.
    void allow_only(std::initializer_list<std::string_view> fields,
                    std::initializer_list<std::string_view> more = {}) const {
        if (!json_->is_object()) refuse("an object");
        for (const auto& item : json_->items()) {
            if (std::count(fields.begin(), fields.end(), item.key()) +
                    std::count(more.begin(), more.end(), item.key()) ==
                0) {
                detail::fail(ErrorCode::bad_format, name_, " has the unknown field ",
                             detail::quote(item.key()));
            }
        }
    }

    [[nodiscard]] std::size_t size() const {
        if (!json_->is_array()) refuse("an array");
        return json_->size();
    }

    /// `index` must be below `size()`.
    [[nodiscard]] JsonView at(std::size_t index) const { return JsonView((*json_)[index], name_); }

    template <std::invocable<JsonView> Visit>
    void for_each(Visit&& visit) const {
        for (std::size_t i = 0; i < size(); ++i) visit(at(i));
    }

    [[nodiscard]] std::string text() const {
        if (json_->is_string()) return json_->get<std::string>();
        std::optional<std::string> bytes;
        if (json_->is_object() && json_->size() == 1 && json_->contains("hex") &&
            json_->front().is_string()) {
            bytes = detail::from_hex(json_->front().get_ref<const std::string&>());
        }
        if (!bytes) refuse(R"(a string or {"hex": "..."})");
        return *bytes;
    }

    /// The place of the text among `words`.
    [[nodiscard]] std::size_t choice(std::initializer_list<std::string_view> words) const {
        const auto* found = std::find(words.begin(), words.end(), text());
        std::string listed;
        for (const std::string_view word : words)
            listed += detail::concat(listed.empty() ? "" : " or ", "\"", word, "\"");
        if (found == words.end()) refuse(listed);
        return static_cast<std::size_t>(found - words.begin());
    }

    [[nodiscard]] double number() const {
        if (!json_->is_number()) refuse("a number");
        return json_->get<double>();
    }

    /// A decimal string, or a number small enough that no tool can have rounded it.
    template <std::integral Integer>
    [[nodiscard]] Integer integer() const {
        std::optional<Integer> value;
        if (json_->is_string()) {
            value = detail::parse_integer<Integer>(json_->get_ref<const std::string&>());
        } else if (json_->is_number() && std::abs(number()) < 0x1p53 &&
                   number() == std::floor(number())) {
            value =
                detail::parse_integer<Integer>(detail::concat(static_cast<std::int64_t>(number())));
        }
        if (!value) {
            refuse(detail::concat("a whole number from ", std::numeric_limits<Integer>::min(),
                                  " to ", std::numeric_limits<Integer>::max(),
                                  sizeof(Integer) == 8 ? " (in quotes from 2^53 on)" : ""));
        }
        return *value;
    }

    template <std::integral Integer>
    [[nodiscard]] Integer integer_or(const char* field, Integer absent) const {
        const auto found = find(field);
        return found ? found->template integer<Integer>() : absent;
    }

private:
    const Json* json_;
    const char* name_;
};

}  // namespace shardring
