#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shardring/migration/layout.hpp"
#include "shardring/migration/layout_rules.hpp"
#include "shardring/migration/older_documents.hpp"
#include "shardring/store/json.hpp"

namespace shardring {
namespace detail {

template <std::ranges::input_range Ids>
[[nodiscard]] Json write_ids(const Ids& ids) {
    Json list = Json::array();
    for (const std::string& id : ids) list.push_back(json_text(id));
    return list;
}

[[nodiscard]] inline std::vector<std::string> read_ids(std::optional<JsonView> list) {
    std::vector<std::string> ids;
    if (list) list->for_each([&ids](JsonView id) { ids.push_back(read_id(id)); });
    return ids;
}

}  // namespace detail

/// A delta has the same form as the whole, but refers to what the version before it had.
template <Savable D>
struct Codec<Layout<D>> {
    using Map = std::shared_ptr<const D>;

    static void write(const Layout<D>& layout, Json& json, const Layout<D>* previous = nullptr) {
        json["kind"] = "layout";
        json["copies"] = layout.replication().copies;
        detail::write_spread(layout.replication().spread, json);
        json["map"] = write_map(layout.map(), previous, previous ? previous->map() : Map());
        if (!layout.lost().empty()) json["lost"] = detail::write_ids(layout.lost());
        if (previous == nullptr || !std::ranges::equal(previous->enrolled(), layout.enrolled()))
            json["enrolled"] = detail::write_ids(layout.enrolled());
        if (layout.cluster() != (previous != nullptr ? previous->cluster() : ""))
            json["cluster"] = layout.cluster();
        const MigrationPlan<D>* plan = layout.plan();
        if (plan == nullptr) return;
        const Checkpoint checkpoint = layout.checkpoint();
        json["migration"] =
            Json::object({{"map", write_map(plan->after(), previous, latest_map(previous))},
                          {"slices", plan->slices()},
                          {"done", checkpoint.done},
                          {"stage", checkpoint.stage == Stage::copying ? "copying" : "cleaning"},
                          {"direction", checkpoint.aborting ? "back" : "forward"}});
        if (!layout.numbering_in_doubt())
            json["migration"]["numbering"] = std::string(numbering_name(plan->numbering()));
    }

    static Layout<D> read(JsonView view, const LoadOptions<D>& options,
                          const Layout<D>* previous = nullptr) {
        detail::expect_kind(
            view, "layout",
            {"copies", "spread", "map", "migration", "lost", "enrolled", "cluster"});
        const std::vector<std::string> lost = detail::read_ids(view.find("lost"));
        const Map map = read_map(view["map"], options, previous);
        const Layout<D> idle(map, {view["copies"].integer<std::size_t>(),
                                   detail::read_spread(view, detail::has_several_zones(*map))});
        Layout<D> layout = view.find("migration")
                               ? read_migration(view, idle, lost, options, previous)
                               : idle.with_lost(lost);
        if (layout.lost().size() != lost.size()) view["lost"].refuse("distinct nodes of the maps");
        if (previous != nullptr) layout = layout.with_enrolled_of(*previous);
        if (const auto ids = view.find("enrolled"))
            layout = layout.with_enrolled(detail::read_ids(ids));
        if (const auto id = view.find("cluster")) layout = layout.with_cluster(id->text());
        return layout;
    }

    static std::uint64_t older_fingerprint(const Layout<D>& layout) {
        return detail::OlderDocuments<D>::fingerprint(layout);
    }

private:
    static Layout<D> read_migration(JsonView view, const Layout<D>& idle,
                                    const std::vector<std::string>& lost,
                                    const LoadOptions<D>& options, const Layout<D>* previous) {
        const JsonView migration = view["migration"];
        const auto named = migration.find("numbering");
        migration.allow_only({"map", "slices", "done", "stage", "direction"},
                             {named ? "numbering" : "exact"});
        const Checkpoint checkpoint{migration["done"].integer<std::uint32_t>(),
                                    migration["stage"].choice({"copying", "cleaning"}) == 0
                                        ? Stage::copying
                                        : Stage::cleaning,
                                    migration["direction"].choice({"forward", "back"}) == 1};
        const Map next = read_map(migration["map"], options, previous);
        const auto slices = migration["slices"].integer<std::size_t>();
        std::optional<Numbering> numbering;
        if (named)
            numbering =
                static_cast<Numbering>(named->choice({"runs", "entries", "routes", "pairs"}));

        // A step keeps its plan, which is slow to derive.
        const MigrationPlan<D>* known = previous != nullptr ? previous->plan() : nullptr;
        if (known != nullptr && known->before() == idle.map() && known->after() == next &&
            known->slices() == slices &&
            (!named || (numbering == known->numbering() && !previous->numbering_in_doubt())))
            return previous->at(checkpoint).with_lost(lost);
        const auto migrating = [&](std::optional<Numbering> rule) {
            return idle.migrating_to(next, slices, rule).with_lost(lost);
        };
        return named ? migrating(numbering).at(checkpoint)
                     : detail::OlderDocuments<D>::read_migration(view, checkpoint, migrating);
    }

    static Map latest_map(const Layout<D>* layout) {
        if (layout == nullptr) return {};
        return layout->plan() != nullptr ? layout->plan()->after() : layout->map();
    }

    /// `like` is the one of the previous version's maps that it is likely to differ little from.
    static Json write_map(const Map& map, const Layout<D>* previous, const Map& like) {
        if (previous == nullptr) return detail::write_map(*map);
        if (map == previous->map()) return "current";
        if (map == latest_map(previous)) return "next";
        std::optional<Json> delta = DeltaCodec<D>::write(*like, *map);
        if (!delta) return detail::write_map(*map);
        return Json::object({{like == previous->map() ? "delta" : "delta_of_next", *delta}});
    }

    static Map read_map(JsonView view, const LoadOptions<D>& options, const Layout<D>* previous) {
        if (previous == nullptr)
            return std::make_shared<const D>(detail::read_map<D>(view, options));
        if (view.json() == "current") return previous->map();
        if (view.json() == "next" && previous->plan() != nullptr) return latest_map(previous);
        if (const auto delta = view.find("delta"))
            return std::make_shared<const D>(
                DeltaCodec<D>::read(*previous->map(), *delta, options));
        if (const auto delta = view.find("delta_of_next"))
            return std::make_shared<const D>(
                DeltaCodec<D>::read(*latest_map(previous), *delta, options));
        return read_map(view, options, nullptr);
    }
};

template <Savable D>
struct DeltaCodec<Layout<D>> {
    static std::optional<Json> write(const Layout<D>& before, const Layout<D>& after) {
        Json json = Json::object({{"format", format_version}});
        Codec<Layout<D>>::write(after, json, &before);
        json["fingerprint"] = detail::hex_word(after.fingerprint());
        return json;
    }

    static Layout<D> read(const Layout<D>& before, JsonView delta, const LoadOptions<D>& options) {
        detail::check_format(delta);
        Layout<D> layout = Codec<Layout<D>>::read(delta, options, &before);
        detail::check_fingerprint(delta, layout);
        return layout;
    }
};

}  // namespace shardring
