#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "shardring/core/node_numbers.hpp"
#include "shardring/migration/parts/any_layout.hpp"
#include "shardring/migration/parts/layout_edits.hpp"

namespace shardring::detail {

template <class Nodes>
[[nodiscard]] NodeIds ids_of(const Nodes& nodes) {
    NodeIds ids;
    for (const auto& node : nodes) ids.push_back(shardring::node_id(node));
    return ids;
}

/// The only two calls that need the type of a storage's routing keys.
template <HasNodes D>
struct RowRouting {
    using Node = typename D::node_type;
    std::function<PlacementView<Node>(const Layout<D>&, std::string_view, HolderBuffer<Node>&)>
        place;
    std::function<std::uint32_t(const MigrationPlan<D>&, std::string_view)> transfer_of;
};

template <HasNodes D>
class TypedLayout final : public AnyLayout {
public:
    TypedLayout(Layout<D> layout, RowRouting<D> routing)
        : layout_(std::move(layout)), routing_(std::move(routing)) {
        marks = {{layout_.lost().begin(), layout_.lost().end()},
                 {layout_.enrolled().begin(), layout_.enrolled().end()},
                 layout_.cluster(),
                 layout_.checkpoint()};
        copies = layout_.replication().copies;
        takes_new_keys = Wrapper<D>;
        before = add_nodes(*layout_.map());
        const MigrationPlan<D>* plan = layout_.plan();
        if (plan == nullptr) return;
        migrating = true;
        after = add_nodes(*plan->after());
        transfers = static_cast<std::uint32_t>(plan->transfers().size());
        slices = plan->slices();
        if (!layout_.numbering_in_doubt()) numbering = plan->numbering();
        for (const auto& entry : plan->involved()) {
            if (!is_lost(entry.first)) involved.push_back(entry.first);
        }
    }

    [[nodiscard]] static const Layout<D>& typed(const AnyLayout& any) {
        return static_cast<const TypedLayout&>(any).layout_;
    }

    [[nodiscard]] RowPlace place(std::string_view key) const override {
        HolderBuffer<typename D::node_type> buffer;
        const auto view = routing_.place(layout_, key, buffer);
        RowPlace found;
        found.transfer = view.transfer;
        for (const auto* node : view.nodes) found.ids[found.count++] = &ids_[number_(node)];
        return found;
    }

    [[nodiscard]] std::uint32_t transfer_of(std::string_view key) const override {
        return routing_.transfer_of(*layout_.plan(), key);
    }

    [[nodiscard]] Move transfer(std::uint32_t id) const override {
        const Transfer<D>& it = layout_.plan()->transfers()[id - 1];
        return {id, ids_of(it.sources), ids_of(it.targets), ids_of(it.gains), ids_of(it.losses)};
    }

    [[nodiscard]] bool serves_keys(const std::string& id, bool alone) const override {
        return detail::serves_keys(layout_, id, alone);
    }

    [[nodiscard]] std::uint64_t fingerprint() const override { return layout_.fingerprint(); }

    [[nodiscard]] Ptr with(const Marks& next) const override { return marked(layout_, next); }

    [[nodiscard]] Ptr idle(bool on_next_map, bool with_one_copy) const override {
        return marked(Layout<D>(on_next_map ? layout_.plan()->after() : layout_.map(),
                                with_one_copy ? Replication{} : layout_.replication()),
                      marks);
    }

    [[nodiscard]] Ptr replanned(std::size_t count, std::optional<Numbering> rule) const override {
        return marked(Layout<D>(layout_.map(), layout_.replication())
                          .migrating_to(layout_.plan()->after(), count, rule),
                      marks);
    }

private:
    NodeIds add_nodes(const D& map) {
        number_.add(map);
        ids_.resize(number_.size());
        for (const auto& node : map.nodes()) ids_[number_(&node)] = shardring::node_id(node);
        return ids_of(map.nodes());
    }

    [[nodiscard]] Ptr marked(const Layout<D>& layout, const Marks& next) const {
        return std::make_shared<const TypedLayout>(
            (layout.plan() != nullptr ? layout.at(next.checkpoint) : layout)
                .with_lost(NodeIds(next.lost.begin(), next.lost.end()))
                .with_enrolled({next.enrolled.begin(), next.enrolled.end()})
                .with_cluster(next.cluster),
            routing_);
    }

    Layout<D> layout_;
    RowRouting<D> routing_;
    NodeNumbers<typename D::node_type> number_;
    NodeIds ids_;
};

template <Savable D>
class TypedLayoutStore final : public AnyLayoutStore {
public:
    TypedLayoutStore(SharedMap<Layout<D>> shared, RowRouting<D> routing)
        : shared_(std::move(shared)), routing_(std::move(routing)) {}

    [[nodiscard]] AnyLayout::Ptr untyped(Layout<D> layout) const {
        return std::make_shared<const TypedLayout<D>>(std::move(layout), routing_);
    }

    [[nodiscard]] LayoutVersion read() const override {
        Versioned<Layout<D>> found = shared_.read();
        return {found.version, untyped(std::move(found.map))};
    }

    [[nodiscard]] std::optional<LayoutVersion> read_after(
        const LayoutVersion& held) const override {
        auto found = shared_.read_after(typed(held));
        if (!found) return std::nullopt;
        return LayoutVersion{found->version, untyped(std::move(found->map))};
    }

    [[nodiscard]] MigrationJournal journal(const LayoutVersion& held) const override {
        return recorded_status(shared_, typed(held)).journal;
    }

    [[nodiscard]] Json note(std::uint64_t version) const override { return shared_.note(version); }

    [[nodiscard]] bool create(const AnyLayout& first, const Note& note) const override {
        return shared_.create(TypedLayout<D>::typed(first), note);
    }

    [[nodiscard]] bool try_publish(const LayoutVersion& base, const AnyLayout& next,
                                   const Note& note, const Json& details) const override {
        return shared_
            .try_publish(Unchecked{}, typed(base), TypedLayout<D>::typed(next), note, details)
            .has_value();
    }

    [[nodiscard]] std::uint64_t restore(const AnyLayout& layout, const Note& note,
                                        std::uint64_t above) const override {
        return shared_.restore(TypedLayout<D>::typed(layout), note, above).version;
    }

private:
    static Versioned<Layout<D>> typed(const LayoutVersion& held) {
        return {held.version, TypedLayout<D>::typed(*held.layout)};
    }

    SharedMap<Layout<D>> shared_;
    RowRouting<D> routing_;
};

}  // namespace shardring::detail
