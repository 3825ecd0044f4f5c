#include "saved_maps.hpp"

#include <map>
#include <shardring/planning/moved_ranges.hpp>
#include <shardring/planning/text_table.hpp>
#include <shardring/store/attempt.hpp>
#include <shardring/store/json.hpp>
#include <utility>

#include "key_list.hpp"
#include "text_keys.hpp"

namespace bench {
namespace {

using namespace shardring;
using Node = std::string;

/// What moves, in a form that prints as a table or as JSON.
struct Diff {
    struct Move {
        std::string from;
        std::string to;
        Json amount;
    };

    std::string summary;
    /// What each move's amount is.
    std::string unit;
    std::vector<Move> moves{};
    Json figures = Json::object();
};

template <class Work>
void naming_file(const std::string& path, Work work) {
    if (const auto error = detail::attempt(ErrorCode::bad_format, work))
        detail::fail(error->code(), detail::printable(path), ": ", error->cause());
}

template <class Key>
class MapPair {
public:
    using Map = AnyDistributor<Key, Node>;

    MapPair(const SavedMaps& request, const Json& before, const Json& after)
        : before_(read(request.before, before)), after_(read(request.after, after)) {}

    template <class Keys>
    [[nodiscard]] Diff on_keys(const Keys& keys) const {
        const Movement<Node> moves = movement(before_, after_, keys);
        Diff diff{detail::concat(moves.moved, " of ", moves.total, " keys move (",
                                 detail::percent(moves.fraction(), 2), "), ",
                                 moves.between_unchanged, " of them between unchanged nodes"),
                  "keys"};
        if (moves.unowned_before + moves.unowned_after > 0) {
            diff.summary += detail::concat("; ", moves.unowned_before, " have no owner before and ",
                                           moves.unowned_after, " after");
        }
        diff.figures = Json::object({{"keys", moves.total},
                                     {"moved", moves.moved},
                                     {"moved_fraction", moves.fraction()},
                                     {"between_unchanged", moves.between_unchanged},
                                     {"unowned_before", moves.unowned_before},
                                     {"unowned_after", moves.unowned_after}});
        for (const Flow<Node>& flow : moves.flows)
            diff.moves.push_back({flow.from, flow.to, flow.count});
        return diff;
    }

    /// Nothing for two maps that can only be compared on keys.
    [[nodiscard]] std::optional<Diff> exactly(const TextKeys& keys) const {
        std::vector<MovedPart<Key, Node>> parts;
        const bool has_parts =
            !detail::attempt(ErrorCode::unsupported, [&] { parts = moved_parts(before_, after_); });
        double fraction = 0;
        const bool has_fraction = !detail::attempt(
            ErrorCode::unsupported, [&] { fraction = moved_fraction(before_, after_); });
        const auto count = [&parts](PartKind kind) {
            return std::ranges::count(parts, kind, &MovedPart<Key, Node>::kind);
        };
        const bool listed = before_.kind() == "directory" || after_.kind() == "directory";
        if (has_fraction && !listed) {
            Diff diff{detail::concat(detail::percent(fraction, 2), " of the hash space moves"),
                      "fraction"};
            diff.figures["moved_fraction"] = fraction;
            if (!has_parts) return diff;
            diff.summary += detail::concat(", in ", parts.size(), " ranges");
            diff.figures["ranges"] = parts.size();
            std::map<std::pair<Node, Node>, double> flows;
            for (const auto& part : parts) flows[{part.from, part.to}] += part.share;
            for (const auto& [nodes, share] : flows)
                diff.moves.push_back({nodes.first, nodes.second, share});
            return diff;
        }
        if (!has_parts || count(PartKind::hashes) > 0) return std::nullopt;
        Diff diff{detail::concat(listed ? "entries" : "key ranges", " that move: ", parts.size()),
                  listed ? "key" : "range"};
        for (const auto& part : parts) {
            diff.moves.push_back(
                {part.from, part.to,
                 part.key ? keys.original_key(*part.key)
                          : json_text(detail::concat("[", keys.original_bound(part.start), ", ",
                                                     keys.original_bound(part.end), ")"))});
        }
        return diff;
    }

    [[nodiscard]] double ideal() const { return ideal_fraction(before_, after_); }

private:
    static Map read(const std::string& path, const Json& json) {
        std::optional<Map> map;
        naming_file(path, [&] {
            map = detail::read_map<Map>(JsonView(json), BasicLoadOptions<Node, BuiltinHasher>{});
        });
        return map.value();
    }

    Map before_;
    Map after_;
};

std::string print(const Diff& diff, double ideal, bool as_json) {
    Json json = diff.figures;
    json["ideal_fraction"] = ideal;
    json["moves"] = Json::array();
    std::vector<std::vector<std::string>> rows{{"from", "to", diff.unit}};
    for (const Diff::Move& move : diff.moves) {
        json["moves"].push_back(
            {{"from", json_text(move.from)}, {"to", json_text(move.to)}, {diff.unit, move.amount}});
        const Json& amount = move.amount;
        rows.push_back({move.from, move.to,
                        amount.is_number_float()
                            ? detail::percent(amount.get<double>(), 3)
                            : (amount.is_string() ? amount.get<std::string>() : amount.dump())});
    }
    if (as_json) return json.dump(2) + "\n";
    return detail::concat(diff.summary, "; the ideal for these weights is ",
                          detail::percent(ideal, 2), "\n",
                          diff.moves.empty() ? "" : "\n" + detail::text_table(rows));
}

std::vector<std::string> texts_of(const KeyList& keys) {
    return {keys.hashed().begin(), keys.hashed().end()};
}

Json parse_file(const std::string& path) {
    const std::string text = detail::read_file(path, LoadOptions<Ring<Node>>{}.max_bytes);
    Json json;
    naming_file(path, [&] { json = detail::parse_json(text); });
    return json;
}

/// Null for a kind of map that takes any key.
Json key_type(const Json& map) { return map.contains("key") ? map["key"] : Json(); }

Json key_type(const Json& before, const Json& after) {
    return key_type(before).is_null() ? key_type(after) : key_type(before);
}

std::string shown(const Json& type) { return type.dump().substr(0, 100); }

std::string compare_without_keys(const SavedMaps& request, Json before, Json after) {
    const Json type = key_type(before, after);
    if (!key_type(after).is_null() && key_type(after) != type) {
        detail::fail(ErrorCode::unsupported, "the maps have keys of different types, ", shown(type),
                     " and ", shown(key_type(after)));
    }
    TextKeys keys;
    naming_file(request.before, [&] { before = keys.rewrite(std::move(before)); });
    naming_file(request.after, [&] { after = keys.rewrite(std::move(after)); });
    const MapPair<std::string> maps(request, before, after);
    if (const auto diff = maps.exactly(keys)) return print(*diff, maps.ideal(), request.json);
    // Hashes spread any keys alike, but ranges and entries tell them apart.
    if (!type.is_null()) {
        detail::fail(ErrorCode::unsupported,
                     "these two maps have no exact diff; add --keys FILE to compare them on keys");
    }
    Diff diff = maps.on_keys(texts_of(KeyList::generate(1'000'000, false)));
    diff.summary = "there is no exact diff, so on generated keys: " + diff.summary;
    return print(diff, maps.ideal(), request.json);
}

std::string compare_on_key_file(const SavedMaps& request, const Json& before, const Json& after) {
    const Json type = key_type(before, after);
    if (request.integer_keys || type == "integer") {
        const MapPair<std::int64_t> maps(request, before, after);
        return print(maps.on_keys(KeyList::read(*request.keys, true).integers()), maps.ideal(),
                     request.json);
    }
    if (!type.is_null() && type != "text") {
        detail::fail(ErrorCode::unsupported,
                     "a key file holds text or integers, but the keys of these maps are ",
                     shown(type), "; leave out --keys");
    }
    const MapPair<std::string> maps(request, before, after);
    return print(maps.on_keys(texts_of(KeyList::read(*request.keys, false))), maps.ideal(),
                 request.json);
}

}  // namespace

std::string compare_saved_maps(const SavedMaps& request) {
    Json before = parse_file(request.before);
    Json after = parse_file(request.after);
    if (request.keys) return compare_on_key_file(request, before, after);
    return compare_without_keys(request, std::move(before), std::move(after));
}

}  // namespace bench
