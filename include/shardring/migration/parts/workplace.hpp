#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "shardring/migration/options.hpp"
#include "shardring/migration/parts/any_layout.hpp"
#include "shardring/migration/storage.hpp"

namespace shardring::detail {

/// A version, with what its migrators have recorded.
struct ClusterState : LayoutVersion {
    MigrationJournal journal{};
};

/// What every call of a migrator works with: the store, the storage and the options.
struct Workplace {
    [[nodiscard]] ClusterState state_of(const LayoutVersion& held) const {
        MigrationJournal journal = layouts->journal(held);
        if (!held.layout->migrating) journal = {.trusted = std::move(journal.trusted)};
        return {held, std::move(journal)};
    }

    [[nodiscard]] ClusterState read() const { return state_of(layouts->read()); }

    /// `edit(base, details)` gives the next layout, and may add fields to its note.
    LayoutVersion publish(const std::string& reason,
                          FunctionRef<AnyLayout::Ptr(const LayoutVersion&, Json&)> edit) const {
        LayoutVersion base = layouts->read();
        for (int attempt = 0; attempt < 1000; ++attempt) {
            Json details = Json::object();
            const AnyLayout::Ptr next = named(edit(base, details));
            if (layouts->try_publish(base, *next, {options.name, reason}, details))
                return {base.version + 1, next};
            if (auto newer = layouts->read_after(base)) base = std::move(*newer);
        }
        fail(ErrorCode::version_conflict, "could not publish after version ", base.version);
    }

    /// With an id for its cluster.
    [[nodiscard]] static AnyLayout::Ptr named(const AnyLayout::Ptr& layout) {
        if (!layout->marks.cluster.empty()) return layout;
        return layout->edited([](AnyLayout::Marks& marks) {
            std::random_device random;
            marks.cluster = hex_word(std::uint64_t{random()} << 32U | random());
        });
    }

    /// Returns what the storage does, or would do, to the layout's nodes.
    std::vector<std::string> prepare(const AnyLayout& layout, bool apply) const {
        IdSet others = layout.live_nodes();
        NodeIds nodes;
        for (const std::string& id : layout.before) {
            if (others.erase(id) > 0) nodes.push_back(id);
        }
        nodes.insert(nodes.end(), others.begin(), others.end());
        return nodes.empty() ? nodes : storage.prepare(nodes, apply);
    }

    /// Has the node accept all keys that the layout places on it.
    void take_back(const std::string& node, const AnyLayout& layout) const {
        const Selection placed{[&](std::string_view key) {
            return layout.place(key).has(node) ? RowRole::arrives : RowRole::unselected;
        }};
        on_node(node, [&] { storage.take_back({node}, placed); });
    }

    /// 0 gives the storage its own timeout back.
    void set_deadline(std::chrono::milliseconds deadline) const {
        storage.set_limits({options.batch_bytes, deadline, store.own_key()});
    }

    [[nodiscard]] std::size_t page_rows() const {
        return options.batch_rows != 0 ? options.batch_rows : storage.traits().page_rows;
    }

    [[nodiscard]] std::uint64_t max_row_bytes() const {
        return options.max_row_bytes != 0 ? options.max_row_bytes : storage.traits().row_bytes;
    }

    /// It keeps `store` and `clock` alive.
    std::shared_ptr<const AnyLayoutStore> layouts;
    Store& store;
    Clock& clock;
    MigrationStorage& storage;
    MigratorOptions options;
};

}  // namespace shardring::detail
