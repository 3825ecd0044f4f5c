#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "shardring/migration/layout_codec.hpp"
#include "shardring/store/shared_map.hpp"

namespace shardring {

/// What migrators tell their successors and watchers. It travels in the notes of their versions,
/// which routers do not read.
struct MigrationJournal {
    /// Copied so far, by all runs.
    std::uint64_t rows = 0;
    std::uint64_t bytes = 0;
    /// About how many rows that will be in the end; 0 if they were not counted.
    std::uint64_t total_rows = 0;
    /// The transfers in hand, or 0. Their rows on the nodes that do not serve them are ours to
    /// delete, and no others are.
    std::uint32_t first_claimed = 0;
    std::uint32_t last_claimed = 0;
    /// An epoch that every node involved was given. A node that admits a lower one has forgotten.
    std::uint64_t gated_epoch = 0;
    /// The most recently trusted comes first.
    std::vector<std::string> trusted{};
    /// Nodes that lost state, and wait for the operator's decision.
    std::vector<std::string> forgetful{};
};

struct MigrationStatus {
    bool running = false;
    std::uint64_t version = 0;
    std::size_t transfers = 0;
    Checkpoint checkpoint{};
    /// Of the running migration, or else of the last one.
    MigrationJournal journal{};
    /// When a migrator last recorded anything. One that is alive does so every `heartbeat`.
    WallTime last_step{};
    std::vector<std::string> lost{};
};

namespace detail {

[[nodiscard]] inline Json write_journal(const MigrationJournal& journal) {
    Json json = Json::object({{"rows", concat(journal.rows)},
                              {"bytes", concat(journal.bytes)},
                              {"total_rows", concat(journal.total_rows)},
                              {"first_claimed", journal.first_claimed},
                              {"last_claimed", journal.last_claimed},
                              {"gated_epoch", concat(journal.gated_epoch)},
                              {"trusted", Json::array()},
                              {"forgetful", Json::array()}});
    for (const std::string& id : journal.trusted) json["trusted"].push_back(json_text(id));
    for (const std::string& id : journal.forgetful) json["forgetful"].push_back(json_text(id));
    return Json::object({{"migration", std::move(json)}});
}

[[nodiscard]] inline MigrationJournal read_journal(JsonView view) {
    MigrationJournal journal{view["rows"].integer<std::uint64_t>(),
                             view["bytes"].integer<std::uint64_t>(),
                             view["total_rows"].integer<std::uint64_t>(),
                             view["first_claimed"].integer<std::uint32_t>(),
                             view["last_claimed"].integer<std::uint32_t>(),
                             view["gated_epoch"].integer<std::uint64_t>()};
    view["trusted"].for_each([&](JsonView id) { journal.trusted.push_back(id.text()); });
    view["forgetful"].for_each([&](JsonView id) { journal.forgetful.push_back(id.text()); });
    return journal;
}

/// A migrator of version 0.1 keeps no journal, but always gives these reasons.
[[nodiscard]] inline bool is_unjournaled_step(std::string_view reason) {
    return reason == "take over" || reason == "abort" ||
           (reason.starts_with("transfer ") &&
            (reason.ends_with(" is cleaned") || reason.ends_with(" is cut over")));
}

}  // namespace detail

/// How far the migration of `held` has come. Any process that can read the store may ask.
template <Savable D>
[[nodiscard]] MigrationStatus migration_status(const SharedMap<Layout<D>>& shared,
                                               const Versioned<Layout<D>>& held) {
    const Layout<D>& layout = held.map;
    MigrationStatus status{layout.plan() != nullptr, held.version,
                           layout.plan() != nullptr ? layout.plan()->transfers().size() : 0,
                           layout.checkpoint()};
    status.lost.assign(layout.lost().begin(), layout.lost().end());
    for (std::uint64_t version = held.version, oldest = shared.oldest(); version >= oldest;
         --version) {
        const Json json = shared.note(version);
        // Without a journal nothing is claimed, so nothing is deleted unchecked.
        if (!json.contains("reason") || json.contains("restored")) break;
        const JsonView note(json);
        const std::string reason = note["reason"].text();
        const auto journal = note.find("migration");
        const bool ended =
            json.contains("ended") || (!journal && reason.starts_with("the migration is "));
        if (!journal && !ended && !detail::is_unjournaled_step(reason)) continue;
        if (ended && status.running) break;  // that was an earlier migration
        status.last_step =
            WallTime(std::chrono::milliseconds(note["time"].integer<std::int64_t>()));
        if (journal) {
            status.journal = detail::read_journal(*journal);
        } else if (status.checkpoint.transfer() <= status.transfers) {
            status.journal.first_claimed = status.journal.last_claimed =
                status.checkpoint.transfer();
        }
        break;
    }
    return status;
}

template <Savable D>
[[nodiscard]] MigrationStatus migration_status(const SharedMap<Layout<D>>& shared) {
    return shardring::migration_status(shared, shared.read());
}

}  // namespace shardring
