#pragma once

#include <optional>
#include <string>
#include <type_traits>

#include "shardring/core/any_distributor.hpp"
#include "shardring/store/json/directory_codec.hpp"
#include "shardring/store/json/hash_codecs.hpp"
#include "shardring/store/json/range_codec.hpp"

namespace shardring {

/// Whichever of our kinds the file holds; `load` gives them the default hasher. A directory's
/// fallback loads as an `AnyDistributor` too.
template <DirectoryKey Key, ShardNode Node>
    requires(SavableKey<Key> && RangeKey<Key>)
struct Codec<AnyDistributor<Key, Node>> {
    using D = AnyDistributor<Key, Node>;

    static void write(const D& map, Json& json) {
        const auto write_as = [&]<class Kind>(std::type_identity<Kind>) {
            const Kind* held = map.template target<Kind>();
            if (held != nullptr) Codec<Kind>::write(*held, json);
            return held != nullptr;
        };
        if (!any_kind<Xxh3>(write_as) &&
            !write_as(std::type_identity<Directory<Key, Node, Ring<Node>>>{})) {
            detail::fail(ErrorCode::unsupported,
                         "this AnyDistributor holds a type that it cannot load again; save that "
                         "type itself");
        }
    }

    template <KeyHasher Hasher>
    static D read(JsonView view, const BasicLoadOptions<Node, Hasher>& options) {
        std::optional<D> map;
        any_kind<Hasher>([&]<class Kind>(std::type_identity<Kind>) {
            bool matches = detail::kind_of(view) == Kind::kind;
            if constexpr (detail::is_directory<Kind>)
                matches = matches && Kind::has_fallback == view.find("fallback").has_value();
            if (matches) map.emplace(Codec<Kind>::read(view, options));
            return matches;
        });
        if (!map) view["kind"].refuse("a kind of distributor");
        return *map;
    }

private:
    /// Offers each kind to `visit`, until it returns true. True if it did.
    template <class Hasher, class Visit>
    static bool any_kind(const Visit& visit) {
        using std::type_identity;
        return visit(type_identity<Ring<Node, Hasher>>{}) ||
               visit(type_identity<Modulo<Node, Hasher>>{}) ||
               visit(type_identity<Jump<Node, Hasher>>{}) ||
               visit(type_identity<Rendezvous<Node, Hasher>>{}) ||
               visit(type_identity<Maglev<Node, Hasher>>{}) ||
               visit(type_identity<Partitions<Node, Hasher>>{}) ||
               visit(type_identity<PartitionTable<Node, Hasher>>{}) ||
               visit(type_identity<RangeMap<Key, Node>>{}) ||
               visit(type_identity<Directory<Key, Node>>{}) ||
               visit(type_identity<Directory<Key, Node, D>>{});
    }
};

}  // namespace shardring
