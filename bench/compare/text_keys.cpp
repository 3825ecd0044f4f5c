#include "text_keys.hpp"

#include <cinttypes>
#include <cstdio>
#include <shardring/store/json.hpp>
#include <vector>

namespace bench {
namespace {

using namespace shardring;

struct Field {
    /// -1 for the lowest bound, 0 for a value, 1 for the highest.
    int side = 0;
    /// Text that sorts as the value does, whatever follows it.
    std::string ordered{};
    std::string bytes{};
    std::string shown = side < 0 ? "lowest" : "highest";
};

Field read_value(JsonView type, JsonView value) {
    const std::string name = type.text();
    if (name == "text")
        return {0, detail::to_hex(value.text()) + " ", value.text(), detail::quote(value.text())};

    std::uint64_t tick = 1;
    std::uint32_t seconds = 0;
    std::uint32_t parts = 0;
    if (std::sscanf(name.c_str(), "time in %9" SCNu32 "/%10" SCNu32, &seconds, &parts) == 2 &&
        parts > 0) {
        tick = std::uint64_t{seconds} * 1'000'000'000 / parts;
    } else if (name != "integer" && !name.starts_with("hashed by ")) {
        type.refuse("text, an integer, a time, a hash or an array of those");
    }
    const bool negative = value.json().dump().find('-') <= 1;
    const std::uint64_t word =
        negative ? detail::word_of(value.integer<std::int64_t>()) : value.integer<std::uint64_t>();
    return {0, detail::concat(negative ? "-" : "0", detail::hex_word(word)), key_bytes(word * tick),
            negative ? detail::concat(static_cast<std::int64_t>(word)) : detail::concat(word)};
}

std::vector<Field> read_fields(JsonView type, JsonView key, bool is_bound) {
    const bool compound = type.json().is_array();
    const std::size_t count = compound ? type.size() : 1;
    if (count == 0) type.refuse("one or more fields");
    if (compound && key.size() != count)
        key.refuse(detail::concat("an array of ", count, " fields"));
    std::vector<Field> fields;
    for (std::size_t i = 0; i < count; ++i) {
        const JsonView part = compound ? key.at(i) : key;
        if (i > 0 && fields.back().side != 0) {
            fields.push_back({fields.back().side});
        } else if (is_bound && part.json().contains("bound")) {
            fields.push_back({part["bound"].choice({"lowest", "highest"}) == 0 ? -1 : 1});
        } else {
            fields.push_back(read_value(compound ? type.at(i) : type, part));
        }
    }
    return fields;
}

}  // namespace

Json TextKeys::rewrite(Json map) {
    detail::check_format(JsonView(map));
    if (!map.contains("key") || map["key"] == "text") return map;
    const std::string kind = detail::kind_of(JsonView(map));
    if (kind == "range_map") rewrite_ranges(map);
    if (kind == "directory") rewrite_entries(map);
    return map;
}

std::string TextKeys::original_bound(const Bound<std::string>& bound) const {
    const std::string* text = std::get<0>(bound.fields()).value();
    return text != nullptr && bounds_.contains(*text) ? bounds_.at(*text) : bound.to_string();
}

Json TextKeys::original_key(const std::string& text) const {
    return keys_.contains(text) ? keys_.at(text) : json_text(text);
}

void TextKeys::rewrite_ranges(Json& map) {
    const Json saved = map;
    const JsonView view(saved);
    std::map<Bound<std::string>, std::vector<Field>> fields_of;
    const auto rewrite_bound = [&](JsonView bound) {
        const std::vector<Field> fields = read_fields(view["key"], bound, true);
        std::string text;
        std::string shown;
        for (const Field& field : fields) {
            text += detail::concat(field.side + 1, field.ordered);
            shown += detail::concat(shown.empty() ? "" : ", ", field.shown);
        }
        Bound<std::string> rewritten = text;
        if (fields[0].side < 0) rewritten = lowest;
        if (fields[0].side > 0) rewritten = highest;
        bounds_.emplace(text, fields.size() > 1 ? detail::concat("(", shown, ")") : shown);
        fields_of.emplace(rewritten, fields);
        return detail::write_bound(rewritten);
    };
    for (std::size_t i = 0; i < view["chunks"].size(); ++i)
        map["chunks"][i]["start"] = rewrite_bound(view["chunks"].at(i)["start"]);
    for (std::size_t i = 0; view.find("zones") && i < view["zones"].size(); ++i) {
        for (const char* end : {"start", "end"})
            map["zones"][i][end] = rewrite_bound(view["zones"].at(i)[end]);
    }
    map["key"] = "text";
    map.erase("fingerprint");

    // The fingerprint is that of the original bounds.
    const auto loaded = detail::read_map<RangeMap<std::string, std::string>>(
        JsonView(map), LoadOptions<Ring<std::string>>{});
    detail::check_fingerprint(
        view, detail::range_fingerprint(loaded, [&](const Bound<std::string>& bound, auto add) {
            for (const Field& field : fields_of.at(bound)) add(field.side, field.bytes);
        }));
}

/// A directory tells keys apart by their bytes, so its fingerprint stays the same.
void TextKeys::rewrite_entries(Json& map) {
    if (map.contains("fallback") && map["fallback"].contains("key"))
        detail::fail(ErrorCode::unsupported,
                     "a directory over a range map or a directory needs --keys FILE, unless its "
                     "keys are text");
    const Json saved = map;
    const JsonView view(saved);
    for (std::size_t group = 0; group < view["entries"].size(); ++group) {
        const JsonView keys = view["entries"].at(group)["keys"];
        for (std::size_t i = 0; i < keys.size(); ++i) {
            const std::vector<Field> fields = read_fields(view["key"], keys.at(i), false);
            detail::CompoundBytes compound;
            for (const Field& field : fields) compound.add_field(field.bytes);
            const std::string text(view["key"].json().is_array() ? compound.view()
                                                                 : fields[0].bytes);
            keys_.emplace(text, keys.at(i).json());
            map["entries"][group]["keys"][i] = json_text(text);
        }
    }
    map["key"] = "text";
}

}  // namespace bench
