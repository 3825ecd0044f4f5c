#pragma once

#include <algorithm>
#include <memory>
#include <shardring/migration/migrator.hpp>
#include <string>

#include "../support/samples.hpp"
#include "memory_shards.hpp"

namespace test {

/// Rows on shards in memory, under a layout in memory.
template <class D, class Shards = MemoryShards>
struct Cluster {
    explicit Cluster(const D& map, Replication replication = {}, std::size_t rows = 600)
        : keys(numbered("key:", rows)) {
        const Layout<D> layout(map, replication);
        migrator().init(layout);
        for (const std::string& key : keys) {
            for (const std::string& node : layout.place(key).nodes)
                shards.store(node, {key, "value of " + key});
        }
    }

    Migrator<D, Shards> migrator(const MigratorOptions& options = {.batch_rows = 50}) {
        return {shared, shards, options};
    }

    [[nodiscard]] Layout<D> layout() const { return shared.read().map; }

    [[nodiscard]] std::size_t stored() const {
        std::size_t rows = 0;
        for (const auto& shard : shards.shards)
            rows += shard.second.dead ? 0 : shard.second.rows.size();
        return rows;
    }

    /// Keys that no live node has.
    [[nodiscard]] std::size_t destroyed() const {
        return static_cast<std::size_t>(std::ranges::count_if(keys, [&](const std::string& key) {
            return std::ranges::none_of(shards.shards, [&](const auto& shard) {
                return !shard.second.dead && shard.second.rows.contains(key);
            });
        }));
    }

    /// The first row that is wrong on one of its holders, or left elsewhere; empty for none.
    [[nodiscard]] std::string misplaced() {
        const Layout<D> now = layout();
        std::size_t copies = 0;
        for (const std::string& key : keys) {
            for (const std::string& node : now.place(key).nodes) {
                if (shards.row_of(node, key).value != "value of " + key)
                    return concat(key, " on ", node);
                ++copies;
            }
        }
        return copies == stored() ? "" : concat(stored() - copies, " rows too many");
    }

    /// Runs the migration until `stop` says so, as if its process were killed then.
    template <class Stop>
    void resume_until(Stop stop, std::size_t transfers_at_once = 256) {
        const auto watch = [&stop](const MigrationProgress& progress) {
            if (stop(progress)) throw Error(ErrorCode::io_failure, "killed");
        };
        if (!detail::attempt(ErrorCode::io_failure, [&] {
                migrator({.batch_rows = 50,
                          .on_progress = watch,
                          .transfers_at_once = transfers_at_once})
                    .resume();
            }))
            throw std::logic_error("the migration ended first");
    }

    Names keys;
    Shards shards;
    std::shared_ptr<MemoryStore> store = std::make_shared<MemoryStore>();
    SharedMap<Layout<D>> shared{store, {.clock = shards.clock}};
};

}  // namespace test
