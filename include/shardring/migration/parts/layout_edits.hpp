#pragma once

#include <algorithm>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "shardring/migration/layout.hpp"
#include "shardring/store/attempt.hpp"

// What the operator's calls ask of a layout, and make of it.
namespace shardring::detail {

/// Whether `id` serves some keys; if `alone`, keys that no other node that is alive serves.
template <HasNodes D>
[[nodiscard]] bool serves_keys(const Layout<D>& layout, const std::string& id, bool alone) {
    using Node = typename D::node_type;
    const auto counts = [&](const auto& holders, const auto& id_of) {
        bool has_it = false;
        for (const auto& holder : holders) {
            const std::string other = id_of(holder);
            if (alone && other != id && !layout.is_lost(other)) return false;
            has_it = has_it || other == id;
        }
        return has_it;
    };
    const MigrationPlan<D>* plan = layout.plan();
    for (std::size_t i = 0; plan != nullptr && i < plan->transfers().size(); ++i) {
        const Transfer<D>& transfer = plan->transfers()[i];
        if (counts(transfer.id <= layout.checkpoint().done ? transfer.targets : transfer.sources,
                   [](const Node& node) { return shardring::node_id(node); }))
            return true;
    }

    const D& before = *layout.map();
    const D& after = plan != nullptr ? *plan->after() : before;
    bool found = false;
    const Overlay result = shardring::overlay(
        before, after, Copies{layout.replication().copies, layout.replication().spread, true},
        [&](const auto& /*part*/, Holders<Node> from, Holders<Node> to) {
            const bool stays = same_holders(
                from, to, [](const Node* a, const Node* b) { return same_id(*a, *b); });
            found =
                found ||
                (stays && counts(from, [](const Node* node) { return shardring::node_id(*node); }));
        });
    const auto is_in = [&id](const D& map) {
        return std::ranges::any_of(
            map.nodes(), [&id](const Node& node) { return shardring::node_id(node) == id; });
    };
    return result == Overlay::exact ? found : is_in(before) && is_in(after);
}

/// Calls `edit` on the directory that `map` is or holds. False if there is none.
template <class D, class Edit>
bool edit_directory([[maybe_unused]] D& map, [[maybe_unused]] const Edit& edit) {
    if constexpr (is_directory<D>) {
        edit(map);
        return true;
    } else if constexpr (is_any<D>) {
        const auto edit_as = [&](const auto* held) {
            if (held == nullptr) return false;
            auto directory = *held;
            edit(directory);
            map = directory;
            return true;
        };
        using Key = typename D::key_type;
        using Node = typename D::node_type;
        return edit_as(map.template target<Directory<Key, Node, D>>()) ||
               edit_as(map.template target<Directory<Key, Node>>());
    } else {
        return false;
    }
}

/// Removes a node from a map and from the fallbacks under it, if it is there.
template <class D>
void remove_everywhere(D& map, const std::string& id) {
    const auto has_it = [&id](const auto& nodes_of) {
        return std::ranges::any_of(
            nodes_of.nodes(), [&id](const auto& node) { return shardring::node_id(node) == id; });
    };
    edit_directory(map, [&]<class Listing>(Listing& directory) {
        if constexpr (Listing::has_fallback) {
            if (has_it(directory.fallback()))
                directory.update_fallback([&id](typename Listing::fallback_type& inner) {
                    remove_everywhere(inner, id);
                });
        }
    });
    if (!has_it(map)) return;
    if constexpr (requires { map.remove(id); }) {
        map.remove(id);
    } else {
        refuse_call(kind_name(map), "remove");
    }
}

/// The migration to the map that `change` makes of the layout's, less the lost nodes.
template <HasNodes D, class Change>
[[nodiscard]] Layout<D> migrating(const Layout<D>& layout, Change& change, std::size_t slices) {
    auto next = std::make_shared<D>(*layout.map());
    if (layout.plan() != nullptr) return layout.migrating_to(next, slices);  // which refuses
    change(*next);
    for (const std::string& id : layout.lost()) {
        if (const auto error = attempt(ErrorCode::node_lost, [&] { remove_everywhere(*next, id); }))
            fail(ErrorCode::node_lost, "the next map must do without the lost node ", quote(id),
                 ", but ", error->cause());
    }
    return layout.migrating_to(next, slices);
}

/// Where routers that do not know of a key's entry would send it.
template <HasNodes D, class Key>
[[nodiscard]] std::set<std::string> holders_if_unlisted(const Layout<D>& layout, const Key& key) {
    std::set<std::string> ids;
    const Replication replication = layout.replication();
    for (D map :
         {*layout.map(), layout.plan() != nullptr ? *layout.plan()->after() : *layout.map()}) {
        edit_directory(map, [&key](auto& directory) { directory.erase(key); });
        HolderBuffer<typename D::node_type> buffer;
        for (const auto* node :
             holders(map, key, std::span(buffer).first(replication.copies), replication.spread))
            ids.insert(shardring::node_id(*node));
    }
    return ids;
}

/// The layout with `key` listed on node `id` in both of its maps.
template <HasNodes D, class Key>
[[nodiscard]] Layout<D> with_new_key(const Layout<D>& layout, const Key& key,
                                     const std::string& id) {
    if (layout.is_lost(id))
        fail(ErrorCode::node_lost, "node ", quote(id), " is lost, so it can take no new key");
    const auto listing = [&](const D& map) {
        auto next = std::make_shared<D>(map);
        const bool done = edit_directory(*next, [&](auto& directory) {
            if (const auto* node = directory.listed(key);
                node != nullptr && shardring::node_id(*node) != id)
                fail(ErrorCode::bad_argument, "key ", describe(key), " is listed already, on node ",
                     quote(shardring::node_id(*node)), "; use migrate to move it");
            directory.assign(key, id);
        });
        if (!done) refuse_call(kind_name(map), "assign_new");
        return std::shared_ptr<const D>(std::move(next));
    };
    Layout<D> next =
        Layout<D>(listing(*layout.map()), layout.replication()).with_enrolled_of(layout);
    const MigrationPlan<D>* plan = layout.plan();
    if (plan == nullptr) return next.with_lost(layout.lost());
    next = next.migrating_to(listing(*plan->after()), plan->slices(), plan->numbering());
    if (next.plan()->transfer_of(key) != 0 ||
        next.plan()->transfers().size() != plan->transfers().size()) {
        fail(ErrorCode::migration_running, "the other copies of key ", describe(key),
             " would be part of the running migration; list it when that has ended");
    }
    return next.at(layout.checkpoint()).with_lost(layout.lost());
}

}  // namespace shardring::detail
