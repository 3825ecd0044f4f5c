#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardring/migration/parts/workplace.hpp"

namespace shardring::detail {

/// How many rows to ask for, so that a storage that counts only rows keeps near `batch_bytes`.
class BatchSize {
public:
    BatchSize(std::size_t most_rows, std::uint64_t most_bytes)
        : most_rows_(most_rows),
          most_bytes_(most_bytes),
          rows_(std::min<std::size_t>(most_rows, 16)) {}

    [[nodiscard]] std::size_t rows() const { return rows_; }

    void learn(std::span<const Row> batch) {
        if (batch.empty()) return;
        const std::uint64_t fitting = most_bytes_ / (size_of(batch) / batch.size() + 1);
        rows_ = static_cast<std::size_t>(
            std::clamp<std::uint64_t>(std::min<std::uint64_t>(fitting, 8 * rows_), 1, most_rows_));
    }

private:
    std::size_t most_rows_;
    std::uint64_t most_bytes_;
    std::size_t rows_;
};

using KeyTest = std::function<bool(std::string_view)>;

/// One pass over some rows of one node.
class NodeScan {
public:
    NodeScan(const Workplace& work, std::string id, Selection selection)
        : node(std::move(id)),
          work_(&work),
          selection_(std::move(selection)),
          size_(work.page_rows(), page_bytes(work.options, selection_.wanted)) {
        selection_.largest = work.max_row_bytes();
    }

    NodeScan(const Workplace& work, std::string id, Wanted wanted, KeyTest test,
             Order order = Order::for_writing)
        : NodeScan(work, std::move(id),
                   {[test = std::move(test)](std::string_view key) {
                        return test(key) ? RowRole::stays : RowRole::unselected;
                    },
                    wanted, order}) {}

    [[nodiscard]] std::vector<Row> next_page(const ShardCall& call) {
        RowPage page = work_->storage.scan(call, selection_, cursor_, size_.rows());
        size_.learn(page.rows);
        cursor_ = std::move(page.cursor);
        ended = cursor_.empty();
        return std::move(page.rows);
    }

    /// The next page, without disturbing a migrator.
    [[nodiscard]] std::vector<Row> look() {
        stop_if_asked(work_->options);
        std::vector<Row> rows;
        on_node(node, [&] { rows = next_page({node}); });
        return rows;
    }

    void for_each(FunctionRef<void(const Row&)> use) {
        while (!ended) {
            for (const Row& row : look()) use(row);
        }
    }

    std::string node;
    bool ended = false;

private:
    /// A copy that is held to a rate sends no more than a second's worth at once.
    static std::uint64_t page_bytes(const MigratorOptions& options, Wanted wanted) {
        const bool is_paced = wanted == Wanted::values && options.bytes_per_second != 0;
        return is_paced ? std::min(options.batch_bytes, options.bytes_per_second)
                        : options.batch_bytes;
    }

    const Workplace* work_;
    Selection selection_;
    BatchSize size_;
    std::string cursor_;
};

/// Has `step` take a page of each scan in turn, so that a server can prepare its next page while
/// we deal with another's. More than a few at once would only hold snapshots for longer.
inline void take_turns(std::span<NodeScan> scans, FunctionRef<void(NodeScan&)> step) {
    for (std::size_t open = 1; open > 0;) {
        open = 0;
        for (NodeScan& scan : scans) {
            if (!scan.ended && ++open <= 4) step(scan);
        }
    }
}

}  // namespace shardring::detail
