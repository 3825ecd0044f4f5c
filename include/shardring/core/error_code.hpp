#pragma once

#include "shardring/util/standard.hpp"

namespace shardring {

/// One list for the whole library, so that one `catch` can tell any two errors apart.
enum class ErrorCode {
    // Of maps.
    no_nodes,  ///< A lookup on a distributor without nodes.
    no_owner,  ///< There are nodes, but none owns this key.
    empty_id,
    duplicate_node,
    unknown_node,
    node_in_use,  ///< The node still holds chunks, entries or a zone.
    bad_weight,
    bad_argument,
    bad_range,
    bad_zone,
    limit_exceeded,
    unsupported,  ///< This distributor cannot do that.
    different_hashers,
    bad_format,  ///< A saved map or other text is malformed or contradicts itself.

    // Of saved and shared maps.
    newer_format,
    io_failure,
    store_unavailable,
    unknown_version,
    version_conflict,  ///< Another process published first.
    stale_map,

    // Of migrations.
    migration_running,
    fenced,  ///< Another migrator has taken over.
    verification_failed,
    replicas_disagree,  ///< The holders of some keys have different rows.
    leftover_rows,      ///< A node that is to gain keys holds rows that their source lacks.
    shard_forgot,       ///< A shard was wiped, fell back to an older state, or was never enrolled.
    node_lost,  ///< The call needs a node that is marked lost, or would give up a last copy.
    timed_out,
    outcome_unknown,  ///< A write may or may not have been applied.
    schema_mismatch,
    key_clash,           ///< A row would overwrite another tenant's.
    store_damaged,       ///< A version is missing or unreadable, or the store was reset.
    numbering_in_doubt,  ///< A stored migration fits two rules; see `Migrator::choose_numbering`.
    wrong_cluster,       ///< A shard's guard is that of another cluster.
    misplaced_rows,      ///< A map does not say where the rows are, or see `BadReport`.
    not_durable,         ///< A server does not let the migrator make a copy durable.
    interrupted,         ///< `MigratorOptions::should_stop` said so.
    one_way,             ///< The old nodes could not take their rows back.
};

}  // namespace shardring
