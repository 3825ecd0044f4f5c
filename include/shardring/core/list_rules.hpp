#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <string_view>
#include <utility>
#include <vector>

#include "shardring/core/membership.hpp"

// What every scheme asks of a list of members. Nothing here throws.
namespace shardring {

/// A bare node is one that is listed without options. This says what `set_members` does if such a
/// node has a zone today, or a weight other than 1: refuse the list, or let the node keep them.
enum class Bare { refuse, keep };

/// Skips the checks that only new lists must pass, as loading a stored map does. They refuse, for
/// example, ids with white space at an end, and weights too small for a ring to share evenly.
template <ShardNode Node>
[[nodiscard]] std::vector<Member<Node>> unchecked(std::vector<Member<Node>> members) {
    for (Member<Node>& member : members) member.options.origin = MemberOrigin::unchecked;
    return members;
}

namespace detail {

/// A stray one makes another node, which owns other keys.
[[nodiscard]] inline bool has_unseen_characters(std::string_view id) {
    // In UTF-8, but for those from U+2000 to U+200B.
    constexpr std::array<std::string_view, 10> spaces{" ",
                                                      "\xc2\xa0",
                                                      "\xe1\x9a\x80",
                                                      "\xe2\x80\xa8",
                                                      "\xe2\x80\xa9",
                                                      "\xe2\x80\xaf",
                                                      "\xe2\x81\x9f",
                                                      "\xe2\x81\xa0",
                                                      "\xe3\x80\x80",
                                                      "\xef\xbb\xbf"};
    for (const std::string_view space : spaces) {
        if (id.starts_with(space) || id.ends_with(space)) return true;
    }
    const auto byte = [id](std::size_t at) {
        return at < id.size() ? static_cast<unsigned char>(id[at]) : 0xffU;
    };
    for (std::size_t at = 0; at < id.size(); ++at) {
        const bool at_an_end = at == 0 || at + 3 == id.size();
        if (byte(at) < 0x20 || byte(at) == 0x7f || (byte(at) == 0xc2 && byte(at + 1) / 32 == 4) ||
            (at_an_end && byte(at) == 0xe2 && byte(at + 1) == 0x80 && byte(at + 2) <= 0x8b))
            return true;
    }
    return false;
}

/// An id or a zone that the map has already stays, so that a stored map can be edited.
[[nodiscard]] inline Refusal refuse_new_ids(const Roster& before, const Roster& after) {
    for (const Roster::Entry& entry : after) {
        if (has_unseen_characters(entry.id) && before.find(entry.id) == no_node)
            return refusal(
                ErrorCode::bad_argument, "the id ", quote(entry.id),
                " has white space at an end, or a control character, and would own other "
                "keys than the id without it; trim it");
        if (has_unseen_characters(entry.zone) &&
            std::ranges::count(before, entry.zone, &Roster::Entry::zone) == 0)
            return refusal(ErrorCode::bad_argument, "the zone ", quote(entry.zone),
                           " has white space at an end, or a control character; trim it");
    }
    return {};
}

[[nodiscard]] inline bool is_bare(const MemberOptions& options) {
    return options.origin == MemberOrigin::bare && options.zone.empty() &&
           to_millionths(options.weight) == million;
}

/// Completes a listed node's options from those that it has today.
[[nodiscard]] inline Refusal inherit(const Roster& today, std::string_view id, Bare bare,
                                     MemberOptions& options) {
    const NodeIndex index = today.find(id);
    if (index == no_node) return {};
    const Roster::Entry& entry = today[index];
    // Service discovery knows nothing of tokens.
    if (options.positions.empty()) options.positions = entry.positions;
    if (!is_bare(options) || (entry.weight == million && entry.zone.empty())) return {};
    if (bare == Bare::refuse)
        return refusal(ErrorCode::bad_argument, "node ", quote(id), " has the weight ",
                       from_millionths(entry.weight), " and the zone ", quote(entry.zone),
                       ", and would lose them as a bare node; pass Bare::keep to keep them, or "
                       "list it with its options");
    options.weight = from_millionths(entry.weight);
    options.zone = entry.zone;
    return {};
}

[[nodiscard]] inline Refusal refuse_emptying(std::size_t listed, std::size_t present) {
    if (listed > 0 || present == 0) return {};
    return refusal(
        ErrorCode::no_nodes,
        "the list is empty, and would leave no node to own a key; call clear() if you mean that");
}

[[nodiscard]] inline Refusal refuse_list(const Roster& today, const Roster& next, bool checked) {
    if (next.size() > 0 && next.total_weight() == 0)
        return refusal(ErrorCode::bad_weight, "every node has weight 0, so none would own a key");
    return checked ? refuse_new_ids(today, next) : Refusal();
}

/// Gives a node's options another weight.
inline void reweigh(std::string_view id, MemberOptions& options, double weight) {
    if (!options.positions.empty() && weight != 0 && options.weight != 0)
        fail(ErrorCode::unsupported, "node ", quote(id),
             " has explicit positions, so a weight cannot change what it owns");
    options.weight = weight;
}

}  // namespace detail
}  // namespace shardring
