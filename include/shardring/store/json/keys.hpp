#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

#include "shardring/placement/range/splits.hpp"
#include "shardring/store/json/view.hpp"

namespace shardring {

/// How a key, or one field of it, is saved. Specialise it for a type of your own.
template <class Key>
struct KeyCodec {};

template <class Key>
concept SavableKey = requires(const Key& key, JsonView view) {
    { KeyCodec<Key>::type() } -> std::same_as<Json>;
    { KeyCodec<Key>::write(key) } -> std::same_as<Json>;
    { KeyCodec<Key>::read(view) } -> std::same_as<Key>;
};

template <detail::ByteRange Key>
struct KeyCodec<Key> {
    static Json type() { return "text"; }
    static Json write(const Key& key) { return json_text(detail::text_of(key)); }

    static Key read(JsonView view) {
        const std::string bytes = view.text();
        Key key{};
        if constexpr (requires { key.resize(0); }) key.resize(bytes.size());
        if (key.size() != bytes.size()) view.refuse(detail::concat(key.size(), " bytes"));
        bytes.copy(reinterpret_cast<char*>(key.data()), bytes.size());
        return key;
    }
};

template <detail::Countable Key>
struct KeyCodec<Key> {
    static Json type() {
        if constexpr (detail::is_time_point<Key>) {
            return detail::concat("time in ", Key::period::num, "/", Key::period::den, " s");
        } else if constexpr (detail::is_hashed<Key>) {
            return detail::concat("hashed by ", Key::hasher_type::name);
        } else {
            return "integer";
        }
    }
    static Json write(const Key& key) { return detail::concat(detail::number_of(key)); }
    static Key read(JsonView view) {
        return detail::from_number<Key>(view.integer<detail::NumberOf<Key>>());
    }
};

template <class Key>
    requires(std::is_enum_v<Key> && detail::Integer<std::underlying_type_t<Key>>)
struct KeyCodec<Key> {
    using Number = std::underlying_type_t<Key>;
    static Json type() { return KeyCodec<Number>::type(); }
    static Json write(const Key& key) { return KeyCodec<Number>::write(static_cast<Number>(key)); }
    static Key read(JsonView view) { return static_cast<Key>(KeyCodec<Number>::read(view)); }
};

template <class Key>
    requires detail::is_compound<Key>
struct KeyCodec<Key> {
    static Json type() {
        Json list = Json::array();
        detail::for_each_field<Key>(
            [&](auto i) { list.push_back(KeyCodec<detail::FieldType<i, Key>>::type()); });
        return list;
    }

    static Json write(const Key& key) {
        Json list = Json::array();
        detail::for_each_field<Key>([&](auto i) {
            list.push_back(KeyCodec<detail::FieldType<i, Key>>::write(std::get<i>(key)));
        });
        return list;
    }

    static Key read(JsonView view) {
        if (view.size() != detail::field_count<Key>)
            view.refuse(detail::concat("an array of ", detail::field_count<Key>, " fields"));
        return [&]<std::size_t... I>(std::index_sequence<I...>) {
            return Key{KeyCodec<detail::FieldType<I, Key>>::read(view.at(I))...};
        }(detail::FieldIndexes<Key>{});
    }
};

namespace detail {

template <class Key>
[[nodiscard]] Json write_bound(const Bound<Key>& bound) {
    Json list = Json::array();
    for_each_field<Key>([&](auto i) {
        const auto& part = std::get<i>(bound.fields());
        list.push_back(part.value() != nullptr
                           ? KeyCodec<FieldType<i, Key>>::write(*part.value())
                           : Json::object({{"bound", part.side() < 0 ? "lowest" : "highest"}}));
    });
    return is_compound<Key> ? list : list.front();
}

template <class Key>
[[nodiscard]] Bound<Key> read_bound(JsonView view) {
    if (is_compound<Key> && view.size() != field_count<Key>)
        view.refuse(concat("an array of ", field_count<Key>, " fields"));
    typename Bound<Key>::Fields fields;
    for_each_field<Key>([&](auto i) {
        const JsonView part = is_compound<Key> ? view.at(i) : view;
        if (!part.json().contains("bound")) {
            std::get<i>(fields) = KeyCodec<FieldType<i, Key>>::read(part);
            return;
        }
        part.allow_only({"bound"});
        if (part["bound"].choice({"lowest", "highest"}) == 1) std::get<i>(fields) = highest;
    });
    return Bound<Key>::from_fields(std::move(fields));
}

/// How the keys of one map are saved. `DynamicKey` specialises it.
template <class Key>
struct SavedKeys {
    static Json type(const KeyShape<Key>& /*shape*/) { return KeyCodec<Key>::type(); }

    static KeyShape<Key> read_shape(JsonView map) {
        if (map["key"].json() != KeyCodec<Key>::type()) {
            fail(ErrorCode::bad_format, "the map's keys are ",
                 map["key"].json().dump().substr(0, 100), ", but this program's are ",
                 KeyCodec<Key>::type().dump());
        }
        return {};
    }

    static Key read_key(const KeyShape<Key>& /*shape*/, JsonView view) {
        return KeyCodec<Key>::read(view);
    }
    static Bound<Key> read_bound(const KeyShape<Key>& /*shape*/, JsonView view) {
        return detail::read_bound<Key>(view);
    }
    static Json write_bound(const KeyShape<Key>& /*shape*/, const Bound<Key>& bound) {
        return detail::write_bound(bound);
    }
};

}  // namespace detail
}  // namespace shardring
