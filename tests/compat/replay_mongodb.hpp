#pragma once

#include <shardring/compat/mongodb.hpp>
#include <shardring/planning/targeting.hpp>
#include <shardring/store/dynamic_key.hpp>

#include "replay.hpp"

namespace test {

inline std::int64_t mongodb_hash_of(JsonView type, JsonView key) {
    using compat::mongodb_hash;
    switch (type.choice({"int32", "int64", "double", "string", "null", "bool", "date", "uuid",
                         "binary", "objectid"})) {
        case 0:
            return mongodb_hash(key.integer<std::int32_t>());
        case 1:
            return mongodb_hash(key.integer<std::int64_t>());
        case 2:
            return mongodb_hash(std::strtod(key.text().c_str(), nullptr));
        case 3:
            return mongodb_hash(key.text());
        case 4:
            return mongodb_hash(nullptr);
        case 5:
            return mongodb_hash(key.json().get<bool>());
        case 6:
            return mongodb_hash(std::chrono::sys_time<std::chrono::milliseconds>(
                std::chrono::milliseconds(key.integer<std::int64_t>())));
        case 7:
            return mongodb_hash(compat::MongoBinary{Replay::bytes(key), 4});
        case 8:
            return mongodb_hash(compat::MongoBinary{Replay::bytes(key)});
        default:
            compat::MongoObjectId id{};
            Replay::bytes(key).copy(reinterpret_cast<char*>(id.bytes.data()), id.bytes.size());
            return mongodb_hash(id);
    }
}

inline void replay_mongodb_hashed(Replay& replay) {
    replay.allow({"type", "splits", "chunk_owners"}, {"hashes", "owners"});
    const JsonView options = replay.options();
    std::vector<std::int64_t> splits;
    options["splits"].for_each(
        [&](JsonView split) { splits.push_back(split.integer<std::int64_t>()); });
    if (splits != compat::mongodb_initial_splits(splits.size() + 1))
        replay.wrong.emplace_back("the initial splits");
    const auto collection = compat::mongodb_hashed(Replay::texts(options["chunk_owners"]), splits);
    replay.expect("hashes", "keys",
                  [&](JsonView key) { return concat(mongodb_hash_of(options["type"], key)); });
    replay.expect("owners", "keys", [&](JsonView key) {
        return collection.locate_hash(
            compat::mongodb_bound(mongodb_hash_of(options["type"], key)).hash);
    });
}

inline bool is_hashed(JsonView field) { return field.json().value("hashed", false); }

/// Dates are their milliseconds. In a split, a hashed field is the hash; in a query, the value.
inline DynamicKey mongodb_field(JsonView field, JsonView value, bool in_split) {
    if (is_hashed(field))
        return in_split ? value.integer<std::int64_t>() : mongodb_hash_of(field["type"], value);
    if (field["type"].choice({"int32", "int64", "date", "string"}) == 3) return value.text();
    return value.integer<std::int64_t>();
}

template <std::size_t I, class Key>
void add_condition(Query<Key>& query, JsonView field, JsonView condition) {
    const auto value = [&](JsonView saved) { return mongodb_field(field, saved, false); };
    // A range of values says nothing of their hashes. Between integers, "above" is "at least the
    // next".
    const auto in_range = [&](const char* name) {
        return !is_hashed(field) && condition.find(name);
    };
    const bool counts = field["type"].text() != "string";
    condition.allow_only({"eq", "in", "gte", "gt", "lte", "lt"});
    if (condition.find("eq")) query.template equals<I>(value(condition["eq"]));
    if (in_range("gte")) query.template at_least<I>(value(condition["gte"]));
    if (in_range("gt") && counts)
        query.template at_least<I>(DynamicKey(condition["gt"].integer<std::int64_t>() + 1));
    if (in_range("gt") && !counts) query.template above<I>(value(condition["gt"]));
    if (in_range("lte")) query.template at_most<I>(value(condition["lte"]));
    if (in_range("lt") && counts)
        query.template at_most<I>(DynamicKey(condition["lt"].integer<std::int64_t>() - 1));
    if (in_range("lt") && !counts) query.template below<I>(value(condition["lt"]));
    if (!condition.find("in")) return;
    std::vector<DynamicKey> values;
    condition["in"].for_each([&](JsonView saved) { values.push_back(value(saved)); });
    query.template one_of<I>(values);
}

/// A key with fewer fields leaves the last ones at `lowest`, and without conditions.
template <class Key>
void replay_targeting(Replay& replay) {
    const JsonView fields = replay.options()["fields"];
    const Names owners = Replay::texts(replay.options()["chunk_owners"]);
    RangeMap<Key, std::string> map(owners.at(0));
    replay.options()["splits"].for_each([&](JsonView split) {
        typename Bound<Key>::Fields parts;
        detail::for_each_field<Key>([&](auto i) {
            if (i >= split.size()) return;
            if (!split.at(i).json().is_object()) {
                std::get<i>(parts) = mongodb_field(fields.at(i), split.at(i), true);
            } else if (split.at(i)["bound"].choice({"min", "max"}) == 1) {
                std::get<i>(parts) = highest;
            }
        });
        map.open(Bound<Key>::from_fields(parts), owners.at(map.chunk_count()));
    });
    replay.expect("holders", "queries", [&](JsonView saved) {
        Query<Key> query;
        detail::for_each_field<Key>([&](auto i) {
            if (i >= fields.size()) return;
            const std::string name = fields.at(i)["name"].text();
            if (const auto condition = saved.find(name.c_str()))
                add_condition<i>(query, fields.at(i), *condition);
        });
        return targets(map, query).nodes;
    });
}

inline void replay_mongodb(Replay& replay) {
    if (!replay.has("queries")) return replay_mongodb_hashed(replay);
    replay.allow({"fields", "splits", "chunk_owners"}, {"queries", "targets", "holders"});
    replay.options()["fields"].for_each([](JsonView field) {
        field.allow_only({"name", "type", "hashed"});
    });
    if (replay.options()["fields"].size() > 5)
        replay.options()["fields"].refuse("at most five fields");
    replay_targeting<std::tuple<DynamicKey, DynamicKey, DynamicKey, DynamicKey, DynamicKey>>(
        replay);
}

}  // namespace test
