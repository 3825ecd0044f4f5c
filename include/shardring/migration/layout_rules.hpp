#pragma once

#include <algorithm>
#include <string>

#include "shardring/migration/layout.hpp"
#include "shardring/store/change_rule.hpp"

namespace shardring {

/// A layout says where the rows are, and `update` and `roll_back` move none.
template <HasNodes D>
struct ChangeRule<Layout<D>> {
    /// Who is enrolled is a fact about the shards, which no edit of the layout changes.
    static void carry_over(const Layout<D>& before, Layout<D>& after) {
        after = after.with_enrolled_of(before);
    }

    static void check_update(const Layout<D>& before, const Layout<D>& after) {
        if (before.plan() != nullptr && !is_same(before, after)) {
            detail::fail(
                ErrorCode::migration_running,
                "this update would drop or alter the running migration, and strand its rows; use "
                "abort to undo it, assign_new to list a new key, or migrate once it has ended");
        }
        const Layout<D> marked = after.with_lost(before.lost());
        for (const std::string& id : marked.lost()) {
            if (!after.is_lost(id)) {
                detail::fail(ErrorCode::node_lost,
                             "this update would send requests to the lost node ", detail::quote(id),
                             " again; use migrate to rebuild its copies");
            }
        }
        if (!is_same(before, after) && !places_alike(before, after)) {
            detail::fail(ErrorCode::unsupported,
                         "this update would change where keys are placed, and move no rows; use "
                         "migrate, assign_new or mark_lost, or restore if the rows are there "
                         "already");
        }
    }

    static void check_roll_back(const Layout<D>& old, const Layout<D>* since,
                                const Layout<D>* newest) {
        if (newest != nullptr && is_same(old, *newest)) return;
        if (since == nullptr && newest == nullptr) {
            detail::fail(ErrorCode::store_damaged,
                         "a damaged version may have moved rows, so a layout cannot be rolled back "
                         "over it; work out where the rows are, and use restore");
        }
        if (since == nullptr || since->plan() == nullptr) return;
        detail::fail(ErrorCode::migration_running,
                     "a roll back moves no rows, so it cannot cross a migration; use abort for one "
                     "that is running, or migrate to the old map");
    }

private:
    static bool is_same(const Layout<D>& a, const Layout<D>& b) {
        return a.checkpoint() == b.checkpoint() && a.fingerprint() == b.fingerprint();
    }

    /// Splitting a chunk, or adding a node that has no keys, changes the map and no key's holders.
    static bool places_alike(const Layout<D>& a, const Layout<D>& b) {
        const Replication replication = a.replication();
        if (b.plan() != nullptr || !std::ranges::equal(a.lost(), b.lost()) ||
            b.replication().copies != replication.copies ||
            (b.replication().spread != replication.spread &&
             (detail::has_several_zones(*a.map()) || detail::has_several_zones(*b.map()))))
            return false;
        bool moves = false;
        const auto visit = [&moves](const auto&... /*part_and_holders*/) { moves = true; };
        return shardring::overlay(*a.map(), *b.map(),
                                  Copies{replication.copies, replication.spread},
                                  visit) == Overlay::exact &&
               !moves;
    }
};

}  // namespace shardring
