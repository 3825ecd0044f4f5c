#include <map>
#include <shardring/planning/moved_replicas.hpp>

#include "charts/load_chart.hpp"
#include "commands.hpp"
#include "hash_tags.hpp"
#include "keys/key_reader.hpp"
#include "shares.hpp"

namespace tool {
namespace {

using namespace shardring;
using text::percent;
using AnyPart = MapPart<DynamicKey>;

/// What moves, in a form that prints as a table or as JSON.
struct Diff {
    struct Move {
        std::string from;
        std::string to;
        Json amount;
        std::optional<double> size{};
    };

    std::string summary;
    /// What each move's amount is.
    std::string unit;
    std::vector<Move> moves{};
    Json figures{};
    /// Only for a diff on keys.
    std::vector<LoadChange<std::string>> loads{};
};

/// The table of loads, which it also adds to `json`.
std::string describe_loads(const Diff& diff, bool with_sizes, Json& json) {
    std::vector<Strings> rows{{"node", diff.unit + " before", "after"}};
    if (with_sizes) rows[0].insert(rows[0].end(), {"size before", "after"});
    for (const LoadChange<std::string>& load : diff.loads) {
        Json node{{"id", json_text(load.node)}, {"before", load.before}, {"after", load.after}};
        rows.push_back({load.node, concat(load.before), concat(load.after)});
        if (with_sizes) {
            node["size_before"] = json_amount(load.size_before);
            node["size_after"] = json_amount(load.size_after);
            rows.back().insert(rows.back().end(),
                               {amount_text(load.size_before), amount_text(load.size_after)});
        }
        json["nodes"].push_back(node);
    }
    return diff.loads.empty() ? "" : "\n" + text::text_table(rows);
}

/// Two large maps have a flow for nearly each pair of nodes, so of many flows it has the largest.
std::string describe_moves(const Diff& diff, bool with_sizes) {
    constexpr std::size_t most_flows = 100;
    if (diff.moves.empty()) return "";
    std::vector<const Diff::Move*> moves;
    for (const Diff::Move& move : diff.moves) moves.push_back(&move);
    if (diff.unit != "range" && diff.unit != "key" && moves.size() > most_flows) {
        std::ranges::stable_sort(moves, std::greater{}, [](const Diff::Move* move) {
            return move->size.value_or(move->amount.get<double>());
        });
        moves.resize(most_flows);
    }
    std::vector<Strings> rows{{"from", "to", diff.unit, with_sizes ? "size" : ""}};
    for (const Diff::Move* move : moves) {
        const Json& amount = move->amount;
        rows.push_back({move->from, move->to,
                        amount.is_number_float()
                            ? percent(amount.get<double>(), 3)
                            : (amount.is_string() ? amount.get<std::string>() : amount.dump())});
        if (with_sizes) rows.back().push_back(amount_text(*move->size));
    }
    const std::size_t left_out = diff.moves.size() - moves.size();
    return concat("\n", text::text_table(rows),
                  left_out > 0
                      ? concat("and ", left_out, " smaller flows are left out; --json has all\n")
                      : "");
}

void print_moves(const Diff& diff, double ideal, const Arguments& given) {
    const bool with_sizes = given.keys.size_column.has_value();
    Json json = diff.figures;
    json["ideal_fraction"] = ideal;
    Json& moves = json["moves"] = Json::array();
    for (std::size_t i = 0; given.json && i < diff.moves.size(); ++i) {
        const Diff::Move& move = diff.moves[i];
        moves.push_back(
            {{"from", json_text(move.from)}, {"to", json_text(move.to)}, {diff.unit, move.amount}});
        if (with_sizes) moves.back()["size"] = json_amount(*move.size);
    }
    const std::string loads = describe_loads(diff, with_sizes, json);
    print_result(given.json, json,
                 concat(diff.summary, "; the ideal for these weights is ", percent(ideal, 2), "\n",
                        describe_moves(diff, with_sizes), loads));
}

/// A part with the node that loses a copy of it, and the one that gains it. Either may be empty.
struct CopyMove : AnyPart {
    std::string from;
    std::string to;
};

template <class Visit>
void pair_up(const Strings& losses, const Strings& gains, const Visit& visit) {
    for (std::size_t i = 0; i < std::max(losses.size(), gains.size()); ++i)
        visit(i < losses.size() ? losses[i] : "", i < gains.size() ? gains[i] : "");
}

/// Nothing for two maps that can only be compared on keys.
std::optional<std::vector<CopyMove>> exact_moves(const Map& before, const Map& after,
                                                 const Arguments& given) {
    std::vector<CopyMove> moves;
    if (overlay(before, after, Owners{}, [](const auto&...) {}) != Overlay::exact)
        return std::nullopt;
    if (given.replicas <= 1) {
        for (const auto& part : moved_parts(before, after))
            moves.push_back({part, part.from, part.to});
        return moves;
    }
    for (const auto& part : moved_replicas(before, after, given.replicas, given.spread()))
        pair_up(part.losses, part.gains, [&](const std::string& from, const std::string& to) {
            moves.push_back({part, from, to});
        });
    return moves;
}

Json shown(const AnyPart& part) {
    if (part.kind == PartKind::entry) return part.key->to_json();
    return json_text(part.kind == PartKind::keys
                         ? KeyRange<DynamicKey>{part.start, part.end}.to_string()
                         : concat("[", part.first, ", ", part.last, "]"));
}

Diff exact_diff(const std::vector<CopyMove>& moves, const Map& before, const Map& after,
                const Arguments& given) {
    const auto count = [&moves](PartKind kind) {
        return std::ranges::count(moves, kind, &AnyPart::kind);
    };
    const bool listed = before.kind() == "directory" || after.kind() == "directory";
    if (count(PartKind::hashes) == 0 && (listed || key_type_of(before))) {
        const bool entries = listed && count(PartKind::keys) == 0;
        Diff diff{concat(entries ? "entries" : (listed ? "key ranges and entries" : "key ranges"),
                         " that move: ", moves.size()),
                  entries ? "key" : "range"};
        for (const CopyMove& move : moves) diff.moves.push_back({move.from, move.to, shown(move)});
        return diff;
    }
    std::map<std::pair<std::string, std::string>, double> flows;
    double fraction = 0;
    const auto copies = static_cast<double>(std::max<std::size_t>(given.replicas, 1));
    Diff diff{"", given.ranges ? "range" : "fraction"};
    for (const CopyMove& move : moves) {
        fraction += move.to.empty() ? 0 : move.share / copies;
        if (given.ranges) diff.moves.push_back({move.from, move.to, shown(move)});
        if (!given.ranges && move.kind == PartKind::hashes)
            flows[{move.from, move.to}] += move.share / copies;
    }
    for (const auto& [nodes, share] : flows)
        diff.moves.push_back({nodes.first, nodes.second, share});
    diff.summary = concat(percent(fraction, 2),
                          copies > 1 ? " of all copies move" : " of the hash space moves", ", in ",
                          count(PartKind::hashes), " ranges");
    diff.figures = {{"moved_fraction", fraction}, {"ranges", count(PartKind::hashes)}};
    if (!listed) return diff;
    diff.summary += concat(", and ", count(PartKind::entry), " entries");
    diff.figures["entries"] = count(PartKind::entry);
    return diff;
}

/// Calls `visit(from, to)` for each copy that moves between these holders.
template <class Visit>
void for_each_moved_copy(Strings losses, Strings gains, const Visit& visit) {
    std::erase_if(losses,
                  [&gains](const std::string& node) { return std::erase(gains, node) > 0; });
    pair_up(losses, gains, visit);
}

/// `total` counts keys, and all else counts copies.
Movement<std::string> movement_of_copies(const Map& before, const Map& after, KeyReader& keys,
                                         const Arguments& given) {
    Movement<std::string> result;
    std::map<std::pair<std::string, std::string>, Flow<std::string>> flows;
    std::map<std::string, LoadChange<std::string>> loads;
    for (const Map* map : {&before, &after}) {
        for (const std::string& node : map->nodes()) loads[node].node = node;
    }
    for (const KeyRecord& record : keys) {
        ++result.total;
        const Strings old_holders = before.replicas(record.key, given.replicas, given.spread());
        const Strings new_holders = after.replicas(record.key, given.replicas, given.spread());
        for (const std::string& node : old_holders) {
            ++loads[node].before;
            loads[node].size_before += record.size;
        }
        for (const std::string& node : new_holders) {
            ++loads[node].after;
            loads[node].size_after += record.size;
            result.total_size += record.size;
        }
        for_each_moved_copy(old_holders, new_holders,
                            [&](const std::string& from, const std::string& to) {
                                Flow<std::string>& flow = flows[{from, to}];
                                flow = {from, to, flow.count + 1, flow.size + record.size};
                                result.moved += to.empty() ? 0U : 1U;
                                result.moved_size += to.empty() ? 0 : record.size;
                            });
    }
    for (const auto& entry : flows) result.flows.push_back(entry.second);
    for (const auto& entry : loads) result.loads.push_back(entry.second);
    return result;
}

Diff diff_on_keys(const Map& before, const Map& after, KeyReader& keys, const Arguments& given) {
    const bool of_copies = given.replicas > 1;
    const Movement<std::string> moves =
        of_copies ? movement_of_copies(before, after, keys, given)
                  : movement(before, after, keys, &KeyRecord::key, &KeyRecord::size);
    Diff diff{concat(moves.moved, " copies of ", moves.total, " keys move"),
              of_copies ? "copies" : "keys",
              {},
              {{"keys", moves.total}, {"moved", moves.moved}},
              moves.loads};
    if (!of_copies) {
        diff.summary =
            concat(moves.moved, " of ", moves.total, " keys move (", percent(moves.fraction(), 2),
                   "), ", moves.between_unchanged, " of them between unchanged nodes");
        diff.figures.update({{"moved_fraction", moves.fraction()},
                             {"between_unchanged", moves.between_unchanged},
                             {"unowned_before", moves.unowned_before},
                             {"unowned_after", moves.unowned_after}});
    }
    if (moves.unowned_before + moves.unowned_after > 0)
        diff.summary += concat("; ", moves.unowned_before, " have no owner before and ",
                               moves.unowned_after, " after");
    if (given.keys.size_column)
        diff.summary +=
            concat("; by size, ", amount_text(moves.moved_size), " of ",
                   amount_text(moves.total_size), " (", percent(moves.size_fraction(), 2), ")");
    diff.figures["moved_size"] = json_amount(moves.moved_size);
    diff.figures["total_size"] = json_amount(moves.total_size);
    for (const Flow<std::string>& flow : moves.flows)
        diff.moves.push_back({flow.from, flow.to, flow.count, flow.size});
    return diff;
}

void list_moves(const Map& before, const Map& after, const KeyRecord& record,
                const Arguments& given, Lines& lines) {
    const auto list = [&](const std::string& from, const std::string& to) {
        if (given.json) {
            Json json{
                {"key", record.key.to_json()}, {"from", json_text(from)}, {"to", json_text(to)}};
            if (given.keys.size_column) json["size"] = json_amount(record.size);
            lines.buffer += json_line(json);
        } else {
            append_key(lines.buffer, record.key);
            append_field(lines.buffer += '\t', from);
            append_field(lines.buffer += '\t', to);
            if (given.keys.size_column) lines.buffer += concat("\t", record.size);
            lines.buffer += '\n';
        }
        lines.end_line();
    };
    if (given.replicas > 1)
        return for_each_moved_copy(before.replicas(record.key, given.replicas, given.spread()),
                                   after.replicas(record.key, given.replicas, given.spread()),
                                   list);
    const std::string* from = before.try_locate(record.key);
    const std::string* to = after.try_locate(record.key);
    if (from != nullptr && to != nullptr && *from != *to) list(*from, *to);
}

Diff diff_without_keys(const Map& before, const Map& after, const Arguments& given) {
    if (const auto moves = exact_moves(before, after, given))
        return exact_diff(*moves, before, after, given);
    // Hashes spread any keys alike, but ranges and entries tell them apart.
    if (given.ranges || key_type_of(before) || key_type_of(after))
        fail(ErrorCode::unsupported,
             "these two maps have no exact diff; add --keys FILE to compare them on keys");
    if (before.kind() == "modulo" && after.kind() == "modulo" && given.replicas <= 1) {
        try {
            const double fraction = moved_fraction(before, after);
            return {concat(percent(fraction, 2), " of the hash space moves"),
                    "fraction",
                    {},
                    {{"moved_fraction", fraction}}};
        } catch (const Error& error) {
            if (error.code() != ErrorCode::different_hashers) throw;
        }
    }
    KeyReader keys({}, key_type_for(before, after, given));
    Diff diff = diff_on_keys(before, after, keys, given);
    diff.summary = "there is no exact diff, so on generated keys: " + diff.summary;
    return diff;
}

void chart_diff(const Diff& diff, const Map& before, const Map& after, const Arguments& given) {
    LoadChart chart{.summary = diff.summary};
    std::map<std::string, double> old_loads;
    std::map<std::string, double> new_loads;
    for (const LoadChange<std::string>& load : diff.loads) {
        if (before.contains(load.node)) old_loads[load.node] = load.size_before;
        if (after.contains(load.node)) new_loads[load.node] = load.size_after;
    }
    const std::string basis = given.keys.size_column ? "the size" : "the " + diff.unit;
    chart.before = diff.loads.empty() ? measure_shares(before, given)
                                      : Shares{measured_load_report(before, old_loads), basis};
    chart.after = diff.loads.empty() ? measure_shares(after, given)
                                     : Shares{measured_load_report(after, new_loads), basis};
    chart.flows_are_fractions = diff.unit == "fraction";
    chart.flow_unit = diff.loads.empty() ? diff.unit : basis;
    for (const Diff::Move& move : diff.moves)
        chart.flows[{move.from, move.to}] +=
            move.size.value_or(move.amount.is_number() ? move.amount.get<double>() : 1);
    write_load_chart(*given.chart, chart, ring_picture(before, &after));
}

}  // namespace

void print_diff(const Map& before, const Map& after, const Arguments& given) {
    const KeyType type = key_type_for(before, after, given);
    if (given.keys.path && type.is_compound())
        fail(ErrorCode::unsupported,
             "a key file holds text or integers, but the keys of these maps are ",
             type.to_json().dump(), "; leave out --keys");
    const auto finish = [&](const Diff& diff) {
        if (given.chart) chart_diff(diff, before, after, given);
        if (!given.list) print_moves(diff, ideal_fraction(before, after), given);
    };
    if (!given.keys.path) return finish(diff_without_keys(before, after, given));
    const Map old_routes = routing(before, given);
    const Map new_routes = routing(after, given);
    KeyReader keys(given.keys, type);
    Lines lines;
    const auto list = [&](const KeyRecord& record) {
        list_moves(old_routes, new_routes, record, given, lines);
    };
    if (given.list && !given.chart) {
        for (const KeyRecord& record : keys) list(record);
    } else {
        if (given.list) keys.watch(list);
        finish(diff_on_keys(old_routes, new_routes, keys, given));
    }
    lines.flush();
}

void diff_command(const Arguments& given) {
    const NamedMap before = open_map(given.subject);
    const NamedMap after = open_map(given.other);
    print_diff(before.map, after.map, with_keys_of(before, with_keys_of(after, given)));
}

}  // namespace tool
