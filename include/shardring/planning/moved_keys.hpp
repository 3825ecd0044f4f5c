#pragma once

#include <concepts>
#include <functional>
#include <vector>

#include "shardring/core/node_numbers.hpp"
#include "shardring/core/owned_key.hpp"
#include "shardring/planning/movement.hpp"

// Which keys move: those that have an owner on both sides, and not the same.
namespace shardring {

template <class Key, ShardNode Node>
struct MovedKey {
    Key key;
    Node from;
    Node to;
};

template <class Key, ShardNode Node>
struct MovedRecord : MovedKey<Key, Node> {
    double size;
};

/// Takes a record, the node that it leaves and the one that it goes to.
template <class Visit, class Records, class D>
concept MoveVisitor = std::invocable<Visit, const std::ranges::range_value_t<Records>&,
                                     const typename D::node_type&, const typename D::node_type&>;

/// Calls `visit(record, from, to)` for each record whose key changes owner. It works for any two
/// maps. A key that has no owner in one of them is not a move.
template <HasNodes Before, SameNodes<Before> After, class Records, RecordKey<Records, Before> KeyOf,
          MoveVisitor<Records, Before> Visit>
    requires RecordKey<KeyOf, Records, After>
void for_each_moved_key(const Before& before, const After& after, Records&& records, KeyOf key_of,
                        Visit&& visit) {
    detail::NodeNumbers<typename Before::node_type> number;
    number.add(before);
    number.add(after);
    detail::for_each_record(
        records, key_of,
        [&](const auto& record, const auto& /*key*/, const auto* from, const auto* to) {
            if (from != nullptr && to != nullptr && number(from) != number(to))
                visit(record, *from, *to);
        },
        before, after);
}

template <HasNodes Before, SameNodes<Before> After, KeysOf<Before> Keys,
          MoveVisitor<Keys, Before> Visit>
    requires KeysOf<Keys, After>
void for_each_moved_key(const Before& before, const After& after, Keys&& keys, Visit&& visit) {
    shardring::for_each_moved_key(before, after, keys, std::identity{}, visit);
}

/// The same as a list, which owns its keys and nodes.
template <HasNodes Before, SameNodes<Before> After, KeysOf<Before> Keys>
    requires KeysOf<Keys, After>
[[nodiscard]] auto moved_keys(const Before& before, const After& after, Keys&& keys) {
    std::vector<MovedKey<OwnedKey<std::ranges::range_value_t<Keys>>, typename Before::node_type>>
        moves;
    shardring::for_each_moved_key(before, after, keys,
                                  [&moves](const auto& key, const auto& from, const auto& to) {
                                      moves.push_back({detail::own(key), from, to});
                                  });
    return moves;
}

template <HasNodes Before, SameNodes<Before> After, class Records, RecordKey<Records, Before> KeyOf,
          RecordSize<Records> SizeOf = UnitSize>
    requires RecordKey<KeyOf, Records, After>
[[nodiscard]] auto moved_keys(const Before& before, const After& after, Records&& records,
                              KeyOf key_of, SizeOf size_of = {}) {
    std::vector<
        MovedRecord<OwnedKey<detail::ResultFor<KeyOf, Records>>, typename Before::node_type>>
        moves;
    shardring::for_each_moved_key(
        before, after, records, key_of, [&](const auto& record, const auto& from, const auto& to) {
            moves.push_back({{detail::own(std::invoke(key_of, record)), from, to},
                             detail::checked_size(size_of, record)});
        });
    return moves;
}

}  // namespace shardring
