#pragma once

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardring/core/node.hpp"
#include "shardring/core/roster.hpp"
#include "shardring/util/function_ref.hpp"

// Every change of membership, whatever the type of the nodes. Nothing here throws.
namespace shardring::detail {

/// The next roster has the entries that are kept, and those that are listed. The first of these
/// takes the place of one that is dropped, and the others come last.
struct RosterChange {
    struct Listed {
        std::string id;
        MemberOptions options;
    };

    /// Whether today's nodes stay, but for the one that is `dropped`.
    bool keeps = false;
    NodeIndex dropped = no_node;
    std::vector<Listed> listed{};
};

struct NextRoster {
    Roster roster;
    /// Where each entry comes from: a place in today's roster, or its size plus one in `listed`.
    std::vector<NodeIndex> sources;
    /// False if all its members are `unchecked`.
    bool checked = false;
};

/// Whether the nodes at two places in `listed` are known to be equal.
using SameNode = FunctionRef<bool(std::size_t, std::size_t)>;

[[nodiscard]] inline Refusal make_entry(RosterChange::Listed& listed, Roster::Entry& entry) {
    MemberOptions& options = listed.options;
    const auto weight = to_millionths(options.weight);
    if (listed.id.empty()) return refusal(ErrorCode::empty_id, "a node's id is empty");
    if (!weight)
        return refusal(ErrorCode::bad_weight, "node ", quote(listed.id), " has weight ",
                       options.weight, "; a weight must be from 0 to ", limits::weight);
    std::sort(options.positions.begin(), options.positions.end());
    entry = {std::move(listed.id), *weight, std::move(options.zone), std::move(options.positions)};
    return {};
}

[[nodiscard]] inline Refusal refuse_repeat(std::string_view id, NodeOrder order) {
    return refusal(ErrorCode::duplicate_node, "node ", quote(id), " is listed twice, and ",
                   order == NodeOrder::as_given
                       ? "this scheme numbers its nodes; if a repeat stands for weight, make the "
                         "places in the list the nodes"
                       : "not known to be the same both times");
}

/// An entry that is listed again counts once, unless the nodes are numbered in their order.
[[nodiscard]] inline Refusal next_roster(const Roster& today, RosterChange change, NodeOrder order,
                                         SameNode same_node, NextRoster& next) {
    const NodeIndex first_listed = today.size();
    std::vector<NodeIndex> sources((change.keeps ? today.size() : 0) + change.listed.size());
    std::iota(sources.begin(), sources.end(), change.keeps ? 0 : first_listed);
    if (change.dropped != no_node) {
        const NodeIndex gap = change.listed.empty() ? change.dropped : first_listed;
        sources[change.dropped] = first_listed;
        sources.erase(sources.begin() + static_cast<std::ptrdiff_t>(gap));
    }
    if (sources.size() > limits::nodes) return refuse_node_count(sources.size());

    const auto is_checked = [&](NodeIndex source) {
        return source < first_listed ||
               change.listed[source - first_listed].options.origin != MemberOrigin::unchecked;
    };
    std::vector<Roster::Entry> entries(sources.size());
    for (std::size_t i = 0; i < sources.size(); ++i) {
        next.checked = next.checked || is_checked(sources[i]);
        if (sources[i] < first_listed) {
            entries[i] = today[sources[i]];
        } else if (Refusal refused =
                       make_entry(change.listed[sources[i] - first_listed], entries[i])) {
            return refused;
        }
    }

    std::vector<NodeIndex> by_id = Roster::sorted_by(entries, &Roster::Entry::id);
    std::size_t distinct = 0;
    for (const NodeIndex place : by_id) {
        const NodeIndex first = distinct > 0 ? by_id[distinct - 1] : place;
        if (distinct == 0 || entries[first].id != entries[place].id) {
            by_id[distinct++] = place;
        } else if (sources[first] < first_listed || sources[place] < first_listed) {
            return known_node(entries[place].id);
        } else if (order == NodeOrder::as_given || !is_checked(sources[place]) ||
                   entries[first] != entries[place] ||
                   !same_node(sources[first] - first_listed, sources[place] - first_listed)) {
            return refuse_repeat(entries[place].id, order);
        }
    }

    std::vector<Roster::Entry> ordered(distinct);
    std::vector<NodeIndex> ordered_by_id(distinct);
    next.sources = ordered_by_id;
    for (NodeIndex rank = 0; rank < distinct; ++rank) {
        const NodeIndex node = order == NodeOrder::by_id ? rank : by_id[rank];
        ordered[node] = std::move(entries[by_id[rank]]);
        next.sources[node] = sources[by_id[rank]];
        ordered_by_id[rank] = node;
    }
    next.roster = Roster(std::move(ordered), std::move(ordered_by_id));
    return {};
}

}  // namespace shardring::detail
