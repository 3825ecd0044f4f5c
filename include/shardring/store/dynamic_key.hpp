#pragma once

#include <algorithm>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "shardring/store/json/keys.hpp"
#include "shardring/util/parse.hpp"

namespace shardring {

/// A key of whatever type a saved map names: text, an integer, a time, a hash, or several of
/// those. It hashes and sorts as the key that it stands for, so
/// `AnyDistributor<DynamicKey, std::string>` loads any saved map. `KeyType` makes such keys.
class DynamicKey {
public:
    static constexpr bool describes_itself = true;

    DynamicKey() = default;
    DynamicKey(std::string text) : bytes_(std::move(text)) {}
    DynamicKey(const char* text) : bytes_(detail::text_of(text)) {}
    template <detail::Integer Number>
    DynamicKey(Number number)
        : DynamicKey({Field{0, std::cmp_less(number, 0) ? Form::negative : Form::number,
                            detail::word_of(number), key_bytes(number)}},
                     false) {}

    /// Becomes this text, in the memory that it has.
    void assign(std::string_view text) {
        bytes_.assign(text);
        fields_.clear();
    }

    [[nodiscard]] bool is_text() const noexcept { return fields_.empty(); }
    /// What it hashes as. For text, that is the text.
    [[nodiscard]] const std::string& bytes() const noexcept { return bytes_; }

    /// As a saved map writes it.
    [[nodiscard]] Json to_json() const {
        if (is_text()) return json_text(bytes_);
        Json list = Json::array();
        for (const Field& field : fields_) {
            list.push_back(field.side != 0 ? Json::object({{"bound", field.shown()}})
                                           : (field.form == Form::text ? json_text(field.bytes)
                                                                       : Json(field.shown())));
        }
        return compound_ ? list : list.front();
    }

    [[nodiscard]] std::string to_string() const {
        if (is_text()) return detail::quote(bytes_);
        std::string text;
        for (const Field& field : fields_)
            text += detail::concat(text.empty() ? "" : ", ", field.shown());
        return compound_ ? detail::concat("(", text, ")") : text;
    }

    friend const std::string& shard_key(const DynamicKey& key) { return key.bytes_; }
    friend bool operator==(const DynamicKey&, const DynamicKey&) = default;
    friend bool operator<(const DynamicKey& a, const DynamicKey& b) {
        return a.is_text() && b.is_text() ? a.bytes_ < b.bytes_ : a.fields_ < b.fields_;
    }

private:
    friend class KeyType;

    enum class Form { negative, number, text };

    /// Its members are in the order that sorts fields.
    struct Field {
        /// -1 for the lowest bound, 0 for a value, 1 for the highest.
        int side = 0;
        Form form = Form::text;
        std::uint64_t word = 0;
        std::string bytes{};

        [[nodiscard]] std::string shown() const {
            if (side != 0) return side < 0 ? "lowest" : "highest";
            if (form == Form::text) return detail::quote(bytes);
            return form == Form::negative ? detail::concat(static_cast<std::int64_t>(word))
                                          : detail::concat(word);
        }

        friend bool operator==(const Field&, const Field&) = default;
        friend bool operator<(const Field& a, const Field& b) {
            return std::tie(a.side, a.form, a.word, a.bytes) <
                   std::tie(b.side, b.form, b.word, b.bytes);
        }
    };

    DynamicKey(std::vector<Field> fields, bool compound)
        : fields_(std::move(fields)), compound_(compound) {
        detail::CompoundBytes joined;
        for (std::size_t i = 0; compound && i < fields_.size(); ++i)
            joined.add_field(fields_[i].bytes);
        bytes_ = compound ? joined.view() : fields_[0].bytes;
        if (!compound && fields_[0].form == Form::text) fields_.clear();
    }

    std::string bytes_;
    /// Empty for plain text.
    std::vector<Field> fields_;
    bool compound_ = false;
};

/// The `key` field of a saved map: "text", "integer", a time, a hash, or an array of those.
/// A loaded range map or directory has one as its `key_shape`.
class KeyType {
public:
    KeyType() = default;

    explicit KeyType(JsonView type) : compound_(type.json().is_array()) {
        if (compound_ && type.size() == 0) type.refuse("one or more fields");
        fields_.clear();
        for (std::size_t i = 0; i < (compound_ ? type.size() : 1); ++i)
            fields_.push_back(read_field(compound_ ? type.at(i) : type));
    }

    [[nodiscard]] Json to_json() const {
        Json list = Json::array();
        for (const FieldType& field : fields_) list.push_back(field.name);
        return compound_ ? list : list.front();
    }

    [[nodiscard]] bool is_text() const { return !compound_ && fields_[0].name == "text"; }
    [[nodiscard]] bool is_compound() const { return compound_; }

    /// From the form that a saved map has. A hashed field is given as its hash.
    [[nodiscard]] DynamicKey read_key(JsonView view) const {
        return {read_fields(view, false), compound_};
    }

    [[nodiscard]] Bound<DynamicKey> read_bound(JsonView view) const {
        std::vector<Field> fields = read_fields(view, true);
        if (fields[0].side != 0) return fields[0].side < 0 ? Bound<DynamicKey>(lowest) : highest;
        return DynamicKey(std::move(fields), compound_);
    }

    [[nodiscard]] Json write_bound(const Bound<DynamicKey>& bound) const {
        const DynamicKey* key = std::get<0>(bound.fields()).value();
        if (key != nullptr) return key->to_json();
        const Json end = Json::object({{"bound", bound.is_lowest() ? "lowest" : "highest"}});
        return compound_ ? Json(fields_.size(), end) : end;
    }

    /// Calls `add(side, bytes)` for each field, as a fingerprint needs them.
    template <std::invocable<int, std::string_view> Add>
    void for_each_field(const Bound<DynamicKey>& bound, Add add) const {
        const auto& whole = std::get<0>(bound.fields());
        for (std::size_t i = 0; i < fields_.size(); ++i) {
            if (whole.value() == nullptr) {
                add(whole.side(), "");
            } else if (compound_) {
                add(whole.value()->fields_.at(i).side, whole.value()->fields_.at(i).bytes);
            } else {
                add(0, whole.value()->bytes_);
            }
        }
    }

    friend bool operator==(const KeyType&, const KeyType&) = default;

private:
    using Field = DynamicKey::Field;

    struct FieldType {
        std::string name = "text";
        /// A time's tick is this fraction of a nanosecond.
        std::uint64_t numerator = 1;
        std::uint64_t denominator = 1;

        friend bool operator==(const FieldType&, const FieldType&) = default;
    };

    static FieldType read_field(JsonView view) {
        const std::string name = view.text();
        if (name == "text" || name == "integer" || name.starts_with("hashed by ")) return {name};
        const std::size_t slash = name.find('/');
        if (name.starts_with("time in ") && name.ends_with(" s") && slash != std::string::npos) {
            const auto seconds = detail::parse_integer<std::uint32_t>(name.substr(8, slash - 8));
            const auto parts = detail::parse_integer<std::uint64_t>(
                name.substr(slash + 1, name.size() - slash - 3));
            if (seconds > 0U && parts > 0U) {
                const std::uint64_t common =
                    std::gcd(*seconds * std::uint64_t{1'000'000'000}, *parts);
                return {name, *seconds * std::uint64_t{1'000'000'000} / common, *parts / common};
            }
        }
        view.refuse("text, an integer, a time, a hash or an array of those");
    }

    static Field read_value(const FieldType& type, JsonView value) {
        if (type.name == "text") return {0, DynamicKey::Form::text, 0, value.text()};
        const bool minus =
            value.json().is_string() ? value.text().starts_with('-') : value.number() < 0;
        const std::uint64_t word =
            minus ? detail::word_of(value.integer<std::int64_t>()) : value.integer<std::uint64_t>();
        const bool negative = minus && word != 0;
        // Rounded down, as a time point is hashed.
        const std::uint64_t scaled = word * type.numerator;
        const std::uint64_t hashed_as =
            negative ? ~(~scaled / type.denominator) : scaled / type.denominator;
        return {0, negative ? DynamicKey::Form::negative : DynamicKey::Form::number, word,
                key_bytes(hashed_as)};
    }

    [[nodiscard]] std::vector<Field> read_fields(JsonView key, bool is_bound) const {
        if (compound_ && key.size() != fields_.size())
            key.refuse(detail::concat("an array of ", fields_.size(), " fields"));
        std::vector<Field> fields;
        for (std::size_t i = 0; i < fields_.size(); ++i) {
            const JsonView part = compound_ ? key.at(i) : key;
            if (i > 0 && fields.back().side != 0) {
                fields.push_back({fields.back().side});
            } else if (is_bound && part.json().contains("bound")) {
                part.allow_only({"bound"});
                fields.push_back({part["bound"].choice({"lowest", "highest"}) == 0 ? -1 : 1});
            } else {
                fields.push_back(read_value(fields_[i], part));
            }
        }
        return fields;
    }

    bool compound_ = false;
    std::vector<FieldType> fields_{FieldType{}};
};

template <>
struct KeyShape<DynamicKey> : KeyType {};

/// Without a map to name its type, a key is text.
template <>
struct KeyCodec<DynamicKey> {
    static Json type() { return KeyType().to_json(); }
    static Json write(const DynamicKey& key) { return key.to_json(); }
    static DynamicKey read(JsonView view) { return KeyType().read_key(view); }
};

template <>
struct detail::SavedKeys<DynamicKey> {
    static Json type(const KeyType& type) { return type.to_json(); }
    static KeyShape<DynamicKey> read_shape(JsonView map) { return {KeyType(map["key"])}; }
    static DynamicKey read_key(const KeyType& type, JsonView view) { return type.read_key(view); }
    static Bound<DynamicKey> read_bound(const KeyType& type, JsonView view) {
        return type.read_bound(view);
    }
    static Json write_bound(const KeyType& type, const Bound<DynamicKey>& bound) {
        return type.write_bound(bound);
    }
};

}  // namespace shardring
