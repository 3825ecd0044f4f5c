#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "shardring/util/standard.hpp"

namespace shardring {

struct RowCount {
    std::uint64_t rows = 0;
    /// The keys of the first few.
    std::vector<std::string> examples{};
};

/// What one shard holds, against what the layout says.
struct NodeReport {
    std::string id;
    /// False for a spare, and for a node that was removed.
    bool in_map = true;
    std::uint64_t in_place = 0;
    /// Rows that the layout places elsewhere, and those of them that no holder has like this.
    RowCount misplaced{};
    RowCount only_here{};
    /// Rows that another of their holders has, and that this one lacks or has otherwise.
    RowCount missing{};
    /// For a node outside the map: what no migration moves and no node in the map has, such as the
    /// rows of a table that is not listed, counted by where it lies.
    std::map<std::string, std::uint64_t> unmanaged{};
    /// At the end of a migration: rows that were deleted here past the guard after they had been
    /// copied, and that their new holder therefore still has.
    std::uint64_t undeleted = 0;
    /// Why it could not be read; empty if it was.
    std::string problem{};

    [[nodiscard]] bool safe_to_wipe() const {
        return !in_map && problem.empty() && only_here.rows == 0 && unmanaged.empty();
    }
    [[nodiscard]] bool ok() const {
        return undeleted == 0 &&
               (in_map ? problem.empty() && misplaced.rows == 0 && missing.rows == 0
                       : safe_to_wipe());
    }
};

struct ClusterReport {
    /// Ordered by id.
    std::vector<NodeReport> nodes{};
    /// What is wrong among the nodes, such as schemas that differ, a sentence each.
    std::vector<std::string> problems{};

    [[nodiscard]] bool ok() const {
        return problems.empty() && std::ranges::all_of(nodes, &NodeReport::ok);
    }
};

}  // namespace shardring
