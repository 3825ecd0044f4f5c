#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "shardring/migration/journal.hpp"
#include "shardring/util/function_ref.hpp"

// A layout and its store without their types, so that the engine is no template.
namespace shardring::detail {

using NodeIds = std::vector<std::string>;
using IdSet = std::set<std::string>;

[[nodiscard]] inline bool is_among(const std::string& id, std::span<const std::string> ids) {
    return std::ranges::find(ids, id) != ids.end();
}

/// A transfer in one direction.
struct Move {
    std::uint32_t id = 0;
    /// The first is the reference: the one that is copied, and that the others are compared with.
    NodeIds sources;
    NodeIds targets;
    NodeIds gains;
    NodeIds losses;
    /// Whether the operator trusts the reference over the other sources.
    bool trusted = false;

    [[nodiscard]] bool keeps(const std::string& source) const { return !is_among(source, losses); }
};

/// Where a layout puts one row. It points into the layout.
struct RowPlace {
    std::array<const std::string*, limits::copies> ids;
    std::size_t count = 0;
    std::uint32_t transfer = 0;

    [[nodiscard]] std::span<const std::string* const> holders() const {
        return {ids.data(), count};
    }
    [[nodiscard]] bool has(const std::string& id) const {
        return std::ranges::any_of(holders(), [&id](const std::string* it) { return *it == id; });
    }
};

/// It never changes. Keys are those of rows.
class AnyLayout {
public:
    using Ptr = std::shared_ptr<const AnyLayout>;

    /// What can change without the maps.
    struct Marks {
        IdSet lost;
        IdSet enrolled;
        std::string cluster;
        Checkpoint checkpoint;
    };

    virtual ~AnyLayout() = default;

    [[nodiscard]] virtual RowPlace place(std::string_view key) const = 0;
    [[nodiscard]] virtual std::uint32_t transfer_of(std::string_view key) const = 0;
    /// Forward, and with its lost nodes.
    [[nodiscard]] virtual Move transfer(std::uint32_t id) const = 0;
    /// Whether `id` serves some keys; if `alone`, keys that no other node that is alive serves.
    [[nodiscard]] virtual bool serves_keys(const std::string& id, bool alone) const = 0;
    [[nodiscard]] virtual std::uint64_t fingerprint() const = 0;

    [[nodiscard]] virtual Ptr with(const Marks& next) const = 0;
    /// One of its maps, without a migration.
    [[nodiscard]] virtual Ptr idle(bool on_next_map, bool with_one_copy) const = 0;
    /// Its migration, cut into other transfers.
    [[nodiscard]] virtual Ptr replanned(std::size_t count, std::optional<Numbering> rule) const = 0;

    [[nodiscard]] Ptr edited(FunctionRef<void(Marks&)> edit) const {
        Marks next = marks;
        edit(next);
        return with(next);
    }

    [[nodiscard]] Ptr at(Checkpoint checkpoint) const {
        return edited([checkpoint](Marks& next) { next.checkpoint = checkpoint; });
    }

    [[nodiscard]] bool is_lost(const std::string& id) const { return marks.lost.contains(id); }
    [[nodiscard]] bool has(const std::string& id) const {
        return is_among(id, before) || is_among(id, after);
    }

    /// The nodes of both maps and the `others`, less the lost ones.
    [[nodiscard]] IdSet live_nodes(std::span<const std::string> others = {}) const {
        IdSet nodes(others.begin(), others.end());
        for (const NodeIds* ids : {&before, &after}) nodes.insert(ids->begin(), ids->end());
        for (const std::string& id : marks.lost) nodes.erase(id);
        return nodes;
    }

    /// Without the lost nodes. `trusted` has the most trusted node first.
    [[nodiscard]] Move move(std::uint32_t id, bool back, const NodeIds& trusted) const {
        Move found = transfer(id);
        if (back) found = {id, found.targets, found.sources, found.losses, found.gains};
        for (NodeIds* ids : {&found.sources, &found.targets, &found.gains, &found.losses})
            std::erase_if(*ids, [this](const std::string& node) { return is_lost(node); });
        const auto first = std::ranges::find_first_of(trusted, found.sources);
        found.trusted = first != trusted.end();
        if (found.trusted)
            std::iter_swap(found.sources.begin(), std::ranges::find(found.sources, *first));
        return found;
    }

    /// The epoch that a node must remember, or 0 if the store does not know of any.
    [[nodiscard]] std::uint64_t given_epoch(const MigrationJournal& journal,
                                            const std::string& id) const {
        if (journal.gated_epoch == 0 || !is_among(id, involved))
            return marks.enrolled.contains(id) ? 1 : 0;
        const bool is_sealed = journal.receipt && is_among(id, journal.receipt->targets);
        return std::max(journal.gated_epoch, is_sealed ? journal.receipt->epoch : 0);
    }

    Marks marks;
    std::size_t copies = 1;
    /// The nodes of each map, in its order. Without a migration, `after` is empty.
    NodeIds before;
    NodeIds after;
    /// The nodes that take part in the migration and are not lost, sorted.
    NodeIds involved;
    bool migrating = false;
    std::uint32_t transfers = 0;
    std::size_t slices = 1;
    /// Nothing without a migration, or while it is in doubt.
    std::optional<Numbering> numbering;
    /// Whether `assign_new` can list keys in it.
    bool takes_new_keys = false;
};

struct LayoutVersion {
    std::uint64_t version = 0;
    AnyLayout::Ptr layout;
};

/// The calls of `SharedMap` that need its type.
class AnyLayoutStore {
public:
    virtual ~AnyLayoutStore() = default;

    [[nodiscard]] virtual LayoutVersion read() const = 0;
    [[nodiscard]] virtual std::optional<LayoutVersion> read_after(
        const LayoutVersion& held) const = 0;
    [[nodiscard]] virtual MigrationJournal journal(const LayoutVersion& held) const = 0;
    [[nodiscard]] virtual Json note(std::uint64_t version) const = 0;
    [[nodiscard]] virtual bool create(const AnyLayout& first, const Note& note) const = 0;
    [[nodiscard]] virtual bool try_publish(const LayoutVersion& base, const AnyLayout& next,
                                           const Note& note, const Json& details) const = 0;
    [[nodiscard]] virtual std::uint64_t restore(const AnyLayout& layout, const Note& note,
                                                std::uint64_t above) const = 0;
};

}  // namespace shardring::detail
