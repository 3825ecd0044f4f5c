#include <filesystem>
#include <shardring/placement/make_distributor.hpp>
#include <shardring/store/json.hpp>

#include "commands.hpp"
#include "keys/key_reader.hpp"

namespace tool {
namespace {

using namespace shardring;
using Listed = Directory<DynamicKey, std::string, Map>;

/// NAME=VALUE, at the last "=".
std::pair<std::string, std::string> split_setting(const std::string& written, const char* form) {
    const std::size_t equals = written.rfind('=');
    if (equals == std::string::npos)
        fail(ErrorCode::bad_argument, quote(written), " is not ", form);
    return {written.substr(0, equals), written.substr(equals + 1)};
}

/// All in one step, since a table moves keys at each.
void edit_members(const Edits& edits, Map& map) {
    std::vector<Member<std::string>> members = map.members();
    const auto member = [&members](const std::string& id) {
        const auto found = std::ranges::find(members, id, &Member<std::string>::node);
        if (found == members.end())
            fail(ErrorCode::unknown_node, "node ", quote(id), " is not a member");
        return found;
    };
    for (const std::string& id : edits.remove) members.erase(member(id));
    for (const std::string& id : edits.add) {
        if (map.contains(id) && std::ranges::count(edits.remove, id) == 0)
            fail(ErrorCode::duplicate_node, "node ", quote(id), " is already a member");
        members.emplace_back(id);
    }
    for (const std::string& written : edits.weight) {
        const auto setting = split_setting(written, "NODE=WEIGHT");
        const Json weight = Json::parse(setting.second, nullptr, false);
        if (!weight.is_number())
            fail(ErrorCode::bad_weight, quote(setting.second), " is not a weight");
        MemberOptions& options = member(setting.first)->options;
        if (!options.positions.empty() && weight != 0 && options.weight != 0)
            fail(ErrorCode::unsupported, "node ", quote(setting.first),
                 " has explicit positions, so a weight cannot change what it owns");
        options.weight = weight.get<double>();
    }
    for (const std::string& written : edits.zone) {
        const auto setting = split_setting(written, "NODE=ZONE");
        member(setting.first)->options.zone = setting.second;
    }
    map.set_members(members);
}

/// Nodes join first and leave last, so that keys can be assigned to the one and away from the
/// other.
template <class D>
Map edit_directory(const Edits& edits, D directory) {
    const auto edit_nodes = [&directory](const Edits& some) {
        if constexpr (D::has_fallback) {
            directory.update_fallback([&some](Map& fallback) { apply_edits(some, fallback); });
        } else {
            Map whole = directory;
            edit_members(some, whole);
            directory = *whole.target<D>();
        }
    };
    edit_nodes({.add = edits.add,
                .add_dedicated = {},
                .remove = {},
                .weight = edits.weight,
                .zone = edits.zone,
                .assign = {},
                .replace_with = {}});
    for (const std::string& id : edits.add_dedicated) directory.add(id);
    for (const std::string& written : edits.assign) {
        const auto setting = split_setting(written, "KEY=NODE");
        if (std::ranges::count(directory.nodes(), setting.second) == 0)
            fail(ErrorCode::unknown_node, "node ", quote(setting.second),
                 " is not in the map; add it with --add-dedicated, or with --add if it is to take "
                 "other keys too");
        directory.assign(parse_key(directory.key_shape, setting.first), setting.second);
    }
    Edits leaving;
    for (const std::string& id : edits.remove) {
        if constexpr (D::has_fallback) {
            if (directory.fallback().contains(id)) {
                leaving.remove.push_back(id);
                continue;
            }
        }
        directory.remove(id);
    }
    if (!leaving.remove.empty()) edit_nodes(leaving);
    return directory;
}

Map empty_map(const Arguments& given) {
    const bool is_table = given.kind == "partitions" || given.kind == "partition_table";
    if ((given.vnodes != 0 && given.kind != "ring") ||
        ((given.replicas != 0 || given.by_zone) && !is_table))
        fail(ErrorCode::bad_argument,
             "--vnodes is for a ring, and --replicas and --by-zone for partitions or a "
             "partition_table");
    const auto seed = text::parse_integer<std::uint64_t>(given.seed);
    if (!seed)
        fail(ErrorCode::bad_argument, quote(given.seed),
             " is not a seed, which is a whole number from 0 to 2^64 - 1");
    const Xxh3 hasher{*seed};
    if (given.vnodes != 0) return Ring<std::string>(RingOptions{.vnodes = given.vnodes}, hasher);
    if (given.replicas != 0 && given.kind == "partitions")
        return Partitions<std::string>(
            PartitionsOptions{.replicas = given.replicas, .spread = given.spread()}, hasher);
    if (given.replicas != 0)
        return PartitionTable<std::string>(
            PartitionTableOptions{.replicas = given.replicas, .spread = given.spread()}, hasher);
    return make_distributor<DynamicKey, std::string>(given.kind, {}, hasher);
}

}  // namespace

void apply_edits(const Edits& edits, Map& map) {
    if (edits.replace_with) map = open_map(*edits.replace_with).map;
    if (const auto* directory = map.target<Listed>()) {
        map = edit_directory(edits, *directory);
    } else if (const auto* alone = map.target<Directory<DynamicKey, std::string>>()) {
        map = edit_directory(edits, *alone);
    } else if (!edits.assign.empty() || !edits.add_dedicated.empty()) {
        fail(ErrorCode::unsupported,
             "--assign and --add-dedicated are for a directory, not a map of kind ",
             quote(map.kind()));
    } else {
        edit_members(edits, map);
    }
}

void new_command(const Arguments& given) {
    Edits edits = given.edits;
    edits.add = given.items;
    Map map = empty_map(given);
    edit_members(edits, map);
    if (given.list) {
        Listed directory(map);
        if (given.integer_keys) directory.key_shape = {integer_keys()};
        map = directory;
    }
    if (given.subject == "-") return print(to_json_text(map));
    if (!given.force && std::filesystem::exists(given.subject))
        fail(ErrorCode::bad_argument, quote(given.subject),
             " exists; use edit to change it, or --force to replace it");
    save(map, given.subject);
    print_result(given.json,
                 {{"file", json_text(given.subject)}, {"kind", map.kind()}, {"nodes", map.size()}},
                 concat("wrote a ", map.kind(), " of ", map.size(), " nodes to ",
                        quote(given.subject), "\n"));
}

void edit_command(const Arguments& given) {
    const NamedMap before = open_map(given.subject);
    const std::string output = given.output.value_or(given.subject);
    const bool is_plain_file =
        output == "-" || (std::filesystem::is_regular_file(given.subject) && !before.layout);
    if (!given.dry_run && !given.output && !is_plain_file)
        fail(ErrorCode::unsupported,
             "edit changes only a map's own file; use migrate for a cluster, or --dry-run or "
             "--output to try a change");
    Map after = before.map;
    apply_edits(given.edits, after);
    if (!given.dry_run && output == "-") return print(to_json_text(after));
    print_diff(before.map, after, with_keys_of(before, given));
    if (!given.dry_run) save(after, output);
}

}  // namespace tool
