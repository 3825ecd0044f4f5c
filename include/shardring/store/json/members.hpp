#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shardring/core/distributor.hpp"
#include "shardring/core/list_rules.hpp"
#include "shardring/store/json/document.hpp"
#include "shardring/util/parse.hpp"

// Nodes, their options and their spread, as saved maps write them.
namespace shardring::detail {

/// One that was never named is left out, so that it must still be named when zones come.
inline void write_spread(std::optional<Spread> spread, Json& json) {
    if (spread) json["spread"] = spread == Spread::zones ? "zones" : "nodes";
}

[[nodiscard]] inline std::optional<Spread> read_spread(JsonView map, bool several_zones) {
    if (const auto spread = map.find("spread"))
        return spread->choice({"nodes", "zones"}) == 1 ? Spread::zones : Spread::nodes;
    return several_zones ? std::optional(Spread::nodes) : std::nullopt;
}

template <class Node>
[[nodiscard]] bool in_several_zones(const std::vector<Member<Node>>& members) {
    return std::ranges::any_of(members, [&members](const Member<Node>& member) {
        return member.options.zone != members.front().options.zone;
    });
}

[[nodiscard]] inline Json write_nodes(const Roster& roster) {
    Json nodes = Json::array();
    for (const Roster::Entry& entry : roster) {
        Json node = Json::object({{"id", json_text(entry.id)}});
        if (entry.weight != million) node["weight"] = from_millionths(entry.weight);
        if (!entry.zone.empty()) node["zone"] = json_text(entry.zone);
        for (const std::uint64_t position : entry.positions)
            node["positions"].push_back(concat(position));
        nodes.push_back(std::move(node));
    }
    return nodes;
}

[[nodiscard]] inline std::string read_id(JsonView view) {
    return view.json().is_number() ? concat(view.integer<std::int64_t>()) : view.text();
}

template <class Node>
[[nodiscard]] std::optional<Node> default_node(const std::string& id) {
    if constexpr (std::same_as<Node, std::string>) {
        return id;
    } else if constexpr (Integer<Node>) {
        return parse_integer<Node>(id);
    } else {
        fail(ErrorCode::bad_argument,
             "a file holds only the ids of nodes; set LoadOptions::make_node to make node ",
             quote(id));
    }
}

template <class Node, class Hasher>
[[nodiscard]] Node node_from_id(const std::string& id,
                                const BasicLoadOptions<Node, Hasher>& options) {
    const std::optional<Node> node =
        options.make_node ? std::optional<Node>(options.make_node(id)) : default_node<Node>(id);
    if (!node || shardring::node_id(*node) != id)
        fail(ErrorCode::bad_format, "the id ", quote(id), " does not make a node with that id");
    return *node;
}

template <class Node, class Hasher>
[[nodiscard]] std::vector<Member<Node>> read_nodes(JsonView map,
                                                   const BasicLoadOptions<Node, Hasher>& options) {
    check_limit(map["nodes"].size(), limits::nodes, "nodes");
    std::vector<Member<Node>> members;
    map["nodes"].for_each([&](JsonView view) {
        const bool bare_id = !view.json().is_object() || view.json().contains("hex");
        MemberOptions member;
        if (!bare_id) {
            view.allow_only({"id", "weight", "zone", "positions"});
            if (const auto weight = view.find("weight")) member.weight = weight->number();
            if (const auto zone = view.find("zone")) member.zone = zone->text();
            if (const auto positions = view.find("positions")) {
                if (positions->size() == 0) positions->refuse("one or more positions");
                positions->for_each([&](JsonView position) {
                    member.positions.push_back(position.integer<std::uint64_t>());
                });
            }
        }
        members.emplace_back(node_from_id(read_id(bare_id ? view : view["id"]), options),
                             std::move(member));
    });
    return unchecked(std::move(members));
}

}  // namespace shardring::detail
