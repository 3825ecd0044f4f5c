#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "shardring/migration/layout.hpp"
#include "shardring/migration/layout_rules.hpp"
#include "shardring/store/json.hpp"

namespace shardring {

/// A delta has the same form as the whole, but names the maps that the version before it had.
template <Savable D>
struct Codec<Layout<D>> {
    using Map = std::shared_ptr<const D>;

    static void write(const Layout<D>& layout, Json& json, const Layout<D>* previous = nullptr,
                      bool compact = false) {
        json["kind"] = "layout";
        json["copies"] = layout.replication().copies;
        json["spread"] = detail::write_spread(layout.replication().spread);
        json["map"] = write_map(layout.map(), previous, compact);
        for (const std::string& id : layout.lost()) json["lost"].push_back(json_text(id));
        if (needs_format_2(layout)) json["format"] = 2;
        if (layout.plan() == nullptr) return;
        const Checkpoint checkpoint = layout.checkpoint();
        json["migration"] =
            Json::object({{"map", write_map(layout.plan()->after(), previous, compact)},
                          {"slices", layout.plan()->slices()},
                          {"done", checkpoint.done},
                          {"stage", checkpoint.stage == Stage::copying ? "copying" : "cleaning"},
                          {"direction", checkpoint.aborting ? "back" : "forward"}});
        if (layout.plan()->numbering() == Numbering::exact) json["migration"]["exact"] = true;
    }

    static Layout<D> read(JsonView view, const LoadOptions<D>& options,
                          const Layout<D>* previous = nullptr) {
        detail::expect_kind(view, "layout", {"copies", "spread", "map", "migration", "lost"});
        std::vector<std::string> lost;
        if (const auto ids = view.find("lost"))
            ids->for_each([&lost](JsonView id) { lost.push_back(detail::read_id(id)); });
        Layout<D> layout = read_maps(view, options, previous).with_lost(lost);
        if (layout.lost().size() != lost.size()) view["lost"].refuse("distinct nodes of the maps");
        // A layout does not say which type wrote it, but its fingerprint counts the transfers.
        if constexpr (detail::is_any<D>) {
            const auto saved = view.find("fingerprint");
            const MigrationPlan<D>* plan = layout.plan();
            if (plan != nullptr && saved &&
                saved->text() != detail::hex_word(layout.fingerprint()) &&
                (plan->slices() == 1 || plan->before()->erased().arcs)) {
                return Layout<D>(layout.map(), layout.replication())
                    .migrating_to(plan->after(), plan->slices(), Numbering::as_held_type)
                    .at(layout.checkpoint())
                    .with_lost(lost);
            }
        }
        return layout;
    }

private:
    static bool needs_format_2(const Layout<D>& layout) {
        return !layout.lost().empty() ||
               (layout.plan() != nullptr && layout.plan()->numbering() == Numbering::exact) ||
               (layout.replication().copies > 1 && detail::Wrapper<D>);
    }

    static Layout<D> read_maps(JsonView view, const LoadOptions<D>& options,
                               const Layout<D>* previous) {
        Layout<D> layout(read_map(view["map"], options, previous),
                         {view["copies"].integer<std::size_t>(), detail::read_spread(view)});
        const auto found = view.find("migration");
        if (!found) return layout;

        const JsonView migration = *found;
        migration.allow_only({"map", "slices", "done", "stage", "direction", "exact"});
        const auto exact = migration.find("exact");
        if (exact && exact->json() != true) exact->refuse("true, or left out");
        const Checkpoint checkpoint{migration["done"].integer<std::uint32_t>(),
                                    migration["stage"].choice({"copying", "cleaning"}) == 0
                                        ? Stage::copying
                                        : Stage::cleaning,
                                    migration["direction"].choice({"forward", "back"}) == 1};
        const Map next = read_map(migration["map"], options, previous);
        const auto slices = migration["slices"].integer<std::size_t>();
        const MigrationPlan<D>* known = previous != nullptr ? previous->plan() : nullptr;
        const bool same_plan = known != nullptr && known->before() == layout.map() &&
                               known->after() == next && known->slices() == slices &&
                               (known->numbering() == Numbering::exact) == exact.has_value();
        return (same_plan ? *previous
                          : layout.migrating_to(next, slices,
                                                exact ? Numbering::exact : Numbering::by_type))
            .at(checkpoint);
    }
    static Json write_map(const Map& map, const Layout<D>* previous, bool compact) {
        if (previous == nullptr) return detail::write_map(*map);
        if (map == previous->map()) return "current";
        if (previous->plan() != nullptr && map == previous->plan()->after()) return "next";
        std::optional<Json> delta = detail::write_delta(*previous->map(), *map, compact);
        return delta ? Json::object({{"delta", std::move(*delta)}}) : detail::write_map(*map);
    }

    static Map read_map(JsonView view, const LoadOptions<D>& options, const Layout<D>* previous) {
        if (previous != nullptr && view.json() == "current") return previous->map();
        if (previous != nullptr && view.json() == "next" && previous->plan() != nullptr)
            return previous->plan()->after();
        const auto delta = previous != nullptr ? view.find("delta") : std::nullopt;
        return std::make_shared<const D>(
            delta ? DeltaCodec<D>::read(*previous->map(), *delta, options)
                  : detail::read_map<D>(view, options));
    }
};

template <Savable D>
struct DeltaCodec<Layout<D>> {
    static std::optional<Json> write(const Layout<D>& before, const Layout<D>& after,
                                     bool compact = false) {
        Json json = Json::object({{"format", format_version}});
        Codec<Layout<D>>::write(after, json, &before, compact);
        json["fingerprint"] = detail::hex_word(after.fingerprint());
        return json;
    }

    static Layout<D> read(const Layout<D>& before, JsonView delta, const LoadOptions<D>& options) {
        detail::check_format(delta);
        Layout<D> layout = Codec<Layout<D>>::read(delta, options, &before);
        detail::check_fingerprint(delta, layout.fingerprint());
        return layout;
    }
};

}  // namespace shardring
