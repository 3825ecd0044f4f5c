#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "shardring/migration/parts/paging.hpp"
#include "shardring/migration/parts/row_marks.hpp"

// Comparisons of the rows on several nodes, which change nothing.
namespace shardring::detail {

using RowCounts = std::map<std::string, RowCount>;

inline void count_row(RowCount& count, const Row& row, const MigrationStorage& storage) {
    if (count.rows++ < 3) count.examples.push_back(storage.name_of(row));
}

/// Emits each of a node's rows that passes the test, by its key and its content.
inline void emit_rows(const Workplace& work, const std::string& node, const KeyTest& test,
                      Emit emit) {
    NodeScan(work, node, Wanted::checksums, test).for_each([&](const Row& row) {
        emit(mark_of(row).likeness(), node, row);
    });
}

/// Throws if a target holds arriving rows that none of the `sources` has like this, since they may
/// be last copies. Otherwise it returns whether the target has any. `renew` may tell the test of
/// new tenants.
inline bool check_leftovers(const Workplace& work, const std::string& target, const IdSet& sources,
                            const KeyTest& arrives, FunctionRef<void()> renew) {
    if (work.options.clear_leftovers) return true;
    bool any = false;
    RowCount found;
    compare_feeds(
        work.options.max_memory, [&](Emit emit) { emit_rows(work, target, arrives, emit); },
        [&](Emit emit) {
            any = true;
            renew();
            for (const std::string& source : sources) emit_rows(work, source, arrives, emit);
        },
        [&](const std::string& /*node*/, const Row& row) { count_row(found, row, work.storage); });
    if (found.rows > 0)
        fail(ErrorCode::leftover_rows, "node ", quote(target),
             " already holds rows that their source lacks or has otherwise (", found.rows,
             " in all, such as ", quote(found.examples.front()),
             "), which may be last copies; save what you need, and go on with clear_leftovers "
             "(--clear-leftovers)");
    return any;
}

/// For each of the `nodes`: the rows that pass the test, and that another of their holders has
/// while this one lacks them or has them otherwise.
[[nodiscard]] inline RowCounts find_missing_copies(const Workplace& work, const AnyLayout& layout,
                                                   const IdSet& nodes, const KeyTest& test) {
    const auto copy_on = [](const Row& row, const std::string& id) {
        return Xxh3{mark_of(row).key_and_content()}(id);
    };
    const auto wanted = [&](Emit emit) {
        // Two nodes may see rows that are about to expire differently.
        const std::uint32_t horizon = horizon_of(work.clock, work.options);
        for (const std::string& node : nodes) {
            const auto held = [&](auto key) { return layout.place(key).has(node) && test(key); };
            NodeScan(work, node, Wanted::checksums, held).for_each([&](const Row& row) {
                if (mark_of(row).expires_by(horizon)) return;
                const RowPlace place = layout.place(row.key);
                for (const std::string* other : place.holders()) {
                    if (*other != node && nodes.contains(*other))
                        emit(copy_on(row, *other), *other, row);
                }
            });
        }
    };
    const auto present = [&](Emit emit) {
        for (const std::string& node : nodes)
            NodeScan(work, node, Wanted::checksums, test).for_each([&](const Row& row) {
                emit(copy_on(row, node), node, row);
            });
    };
    RowCounts found;
    compare_feeds(
        work.options.max_memory, wanted, present,
        [&](const std::string& id, const Row& row) { count_row(found[id], row, work.storage); });
    return found;
}

}  // namespace shardring::detail
