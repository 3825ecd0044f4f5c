#pragma once

#include <memory>
#include <string>

#include "shardring/core/error.hpp"
#include "shardring/migration/options.hpp"

namespace shardring {

/// A migration has ended, and its report is not `ok()`. The code is `ErrorCode::misplaced_rows`.
class [[gnu::visibility("default")]] BadReport : public Error {
public:
    BadReport(const std::string& message, const MigrationProgress& progress)
        : Error(ErrorCode::misplaced_rows, message),
          progress_(std::make_shared<const MigrationProgress>(progress)) {}

    /// What the call would have returned.
    [[nodiscard]] const MigrationProgress& progress() const noexcept { return *progress_; }
    [[nodiscard]] const ClusterReport& report() const noexcept { return progress_->report; }

private:
    /// Shared, so that copying the error cannot throw.
    std::shared_ptr<const MigrationProgress> progress_;
};

namespace detail {

inline void refuse_unless_ok(const MigrationProgress& progress, std::string text) {
    if (progress.report.ok()) return;
    std::string nodes;
    for (const NodeReport& node : progress.report.nodes) {
        if (!node.ok()) nodes += concat(nodes.empty() ? " on " : ", ", quote(node.id));
    }
    text += concat("not all is well", nodes, "; wipe nothing until verify passes");
    for (const std::string& problem : progress.report.problems) text += concat("\n", problem);
#if defined(__cpp_exceptions)
    throw BadReport(text, progress);
#else
    raise(BadReport(text, progress));
#endif
}

}  // namespace detail
}  // namespace shardring
