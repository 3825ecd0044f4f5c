#pragma once

// Replays one case of a vector file; vectors/README.md has the format.
#include <functional>
#include <shardring/store/json/parse.hpp>
#include <shardring/store/json/view.hpp>

#include "../support/samples.hpp"

namespace test {

using namespace shardring;

class Replay {
public:
    explicit Replay(JsonView data) : data_(data), options_(data["options"]) {}

    /// Refuses any other option, and any other field that could hold an answer.
    void allow(std::initializer_list<std::string_view> options,
               std::initializer_list<std::string_view> fields) const {
        options_.allow_only(options);
        data_.allow_only({"name", "options", "nodes", "keys"}, fields);
    }

    [[nodiscard]] JsonView operator[](const char* field) const { return data_[field]; }
    [[nodiscard]] bool has(const char* field) const { return data_.find(field).has_value(); }
    [[nodiscard]] JsonView options() const { return options_; }

    /// The place of an option's value among `words`; `absent` without it.
    [[nodiscard]] std::size_t choice(const char* option,
                                     std::initializer_list<std::string_view> words,
                                     std::size_t absent = 0) const {
        return options_.find(option) ? options_[option].choice(words) : absent;
    }

    /// Holds the list `field`, if the case has it, against `answer` to each of `inputs`.
    void expect(const char* field, const char* inputs,
                const std::function<Json(JsonView)>& answer) {
        if (!has(field)) return;
        Json found = Json::array();
        data_[inputs].for_each([&](JsonView input) { found.push_back(answer(input)); });
        expect(field, found);
    }

    void expect(const char* field, const Json& found) {
        if (!has(field)) return;
        const Json& wanted = data_[field].json();
        ++compared;
        for (const auto& difference : Json::diff(wanted, found))
            wrong.push_back(concat(field, ": ", difference.dump()));
    }

    /// The place of `id` in `ids`; -1 for none.
    static Json index_in(const Names& ids, const std::string* id) {
        return id == nullptr ? -1 : std::find(ids.begin(), ids.end(), *id) - ids.begin();
    }

    static Json indexes_in(const Names& ids, const Names& chosen) {
        Json list = Json::array();
        for (const std::string& id : chosen) list.push_back(index_in(ids, &id));
        return list;
    }

    static Names texts(JsonView list) {
        Names found;
        list.for_each([&found](JsonView item) { found.push_back(item.text()); });
        return found;
    }

    /// Hex digits, with or without the dashes of a UUID.
    static std::string bytes(JsonView hex) {
        std::string digits = hex.text();
        std::erase(digits, '-');
        return detail::from_hex(digits).value();
    }

    std::size_t compared = 0;
    Names wrong;

private:
    JsonView data_;
    JsonView options_;
};

}  // namespace test
