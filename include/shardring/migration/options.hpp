#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "shardring/core/limits.hpp"
#include "shardring/migration/activity.hpp"
#include "shardring/migration/checkpoint.hpp"
#include "shardring/migration/report.hpp"
#include "shardring/store/attempt.hpp"

namespace shardring {

/// Whether a call may give up rows that no other node has.
enum class DataLoss { refuse, accept };

/// The counts are those of this run. `migration_status` adds up all runs.
struct MigrationProgress {
    Checkpoint checkpoint{};
    std::size_t transfers = 0;
    std::uint64_t rows_copied = 0;
    std::uint64_t bytes_copied = 0;
    /// The longest time for which a transfer's writes were held.
    std::chrono::nanoseconds longest_freeze{};
    /// About how many rows this run has to copy.
    std::uint64_t rows_to_copy = 0;
    /// At the end: what the cluster and the nodes that left it hold now.
    ClusterReport report{};
    MigrationActivity activity{};
};

struct MigratorOptions {
    /// The author of its versions in the history.
    std::string name = "migrator";
    /// Transfers for each pair of holders; 0 means 1. The migrator takes more if `max_memory` needs
    /// them. More take more scans, unless the storage seeks by hash.
    std::size_t slices = 0;
    /// The most rows in one call to the storage. 0 takes the storage's own for scans, and 1,000 for
    /// the keys that clients write meanwhile.
    std::size_t batch_rows = 0;
    /// Of keys and values copied; 0 for no limit. It never makes a freeze longer.
    std::uint64_t bytes_per_second = 0;
    /// Catching up may take this many batches, and five for each batch copied. Past that, the
    /// writers are taken to outrun the migrator, which is `ErrorCode::timed_out`.
    std::size_t catch_up_batches = 100;
    /// Rows that expire sooner are copied but not verified. It must exceed the skew between the
    /// clocks.
    std::chrono::milliseconds expiry_margin = std::chrono::minutes(1);
    /// Called after each batch and each recorded step, never during a freeze.
    std::function<void(const MigrationProgress&)> on_progress{};
    /// Gives a freeze up after this long, and tries again later.
    std::chrono::milliseconds max_freeze = std::chrono::seconds(5);
    /// How often to try for one freeze before that is `ErrorCode::timed_out`.
    std::size_t freeze_attempts = 10;
    /// Deletes a target's selected rows even where their source lacks them or has them otherwise.
    bool clear_leftovers = false;
    /// How many transfers share their scans and their freeze. Fewer take less memory.
    std::size_t transfers_at_once = 256;
    /// In a store without a bulletin, a long step publishes its counts this often, for watchers.
    std::chrono::milliseconds heartbeat = std::chrono::seconds(30);
    /// Counts the rows that are left to copy when a run resumes, by one more pass over their keys.
    bool count_rows = false;
    /// A batch ends at `batch_rows`, or once it has this many bytes.
    std::uint64_t batch_bytes = std::uint64_t{8} << 20;
    /// For what the migrator remembers of the rows in hand.
    std::uint64_t max_memory = std::uint64_t{128} << 20;
    /// How long to wait for a server to save, or for its replicas to catch up.
    std::chrono::milliseconds max_wait = std::chrono::minutes(10);
    /// Cleans even where a server does not let the migrator make the copy durable.
    bool accept_unsaved = false;
    /// Asked often. Once it is true, the migrator opens its gates and throws
    /// `ErrorCode::interrupted`.
    std::function<bool()> should_stop{};
    /// A migration that would move a larger row does not begin. 0 takes the storage's own limit,
    /// which is 8 MiB on Redis, and none elsewhere.
    std::uint64_t max_row_bytes = 0;
    /// Begins even where the old nodes could not take their rows back.
    bool accept_one_way = false;
    /// Goes on even where readers of a node's changes would take the rows that leave it for
    /// deleted. It applies to `begin`, `resume` and `abort`.
    bool accept_false_deletes = false;
};

namespace detail {

inline void check_options(const MigratorOptions& options) {
    check_limit(options.batch_rows, limits::slots, "rows a batch");
    checked_count(options.transfers_at_once, limits::slots, "transfers at once");
    checked_count(options.freeze_attempts, limits::slots, "attempts to freeze");
    if (options.batch_bytes == 0 || options.max_memory < 1024)
        fail(ErrorCode::bad_argument, "batch_bytes must be above 0, and max_memory at least 1024");
    if (options.max_freeze.count() <= 0)
        fail(ErrorCode::bad_argument, "max_freeze is ", options.max_freeze.count(),
             " ms; it must be above 0");
}

inline void stop_if_asked(const MigratorOptions& options) {
    if (options.should_stop && options.should_stop()) fail(ErrorCode::interrupted, "interrupted");
}

/// What an error becomes, given what the operator has accepted; nothing if it is excused.
[[nodiscard]] inline std::optional<Error> unless_accepted(const MigratorOptions& options,
                                                          const Error& error) {
    const ErrorCode code = error.code();
    if (code != ErrorCode::not_durable && code != ErrorCode::one_way) return error;
    if (code == ErrorCode::one_way ? options.accept_one_way : options.accept_unsaved) return {};
    return Error(code, code == ErrorCode::one_way
                           ? concat("this move could not be undone, since ", error.cause(),
                                    "; set accept_one_way (--accept-one-way) to go ahead")
                           : concat(error.cause(),
                                    ", or set accept_unsaved (--accept-unsaved) to delete the old "
                                    "rows without that"));
}

}  // namespace detail

}  // namespace shardring
