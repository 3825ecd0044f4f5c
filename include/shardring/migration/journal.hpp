#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "shardring/migration/activity.hpp"
#include "shardring/migration/layout_codec.hpp"
#include "shardring/store/shared_map.hpp"

namespace shardring {

/// Sums over some rows. Those that expire have their own, since they go by themselves.
struct RowDigest {
    std::uint64_t lasting = 0;
    std::uint64_t expiring = 0;
};

/// What a cutover carried over, which is all that cleaning may delete.
struct Receipt {
    /// The nodes that gained rows. One that remembers `epoch` has all of them.
    std::vector<std::string> targets{};
    std::uint64_t epoch = 0;
    /// For each old holder: its rows have one of these digests, unless something wrote past the
    /// guard. Rows that expire by the second `horizon` do not count.
    std::map<std::string, std::vector<RowDigest>> digests{};
    std::uint32_t horizon = 0;
    /// Targets that lost their rows, and that the operator wants filled again.
    std::vector<std::string> refill{};
    /// Whether the old holders may have deleted some rows.
    bool deleting = false;
    /// In seconds: when the first row that counts in a digest expires, and when the last of all
    /// does.
    std::uint32_t first_expiry = 0;
    std::uint32_t last_expiry = std::numeric_limits<std::uint32_t>::max();
    /// Whether the digests cover the times of expiry too.
    bool timed = false;
};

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
    /// The most transfers whose rows fit in memory together; 0 for all.
    std::uint32_t wave_limit = 0;
    /// The most replicas that each node was seen to have.
    std::map<std::string, std::uint32_t> replicas{};
    /// Once the transfers in hand are cut over.
    std::optional<Receipt> receipt{};
    /// The operator has accepted that the old nodes cannot take their rows back.
    bool one_way = false;
    /// The operator has accepted that readers of the sources are told of deletes.
    bool false_deletes = false;
    /// About how many bytes the `total_rows` have.
    std::uint64_t total_bytes = 0;
    /// The version that recorded the migration, if that is known.
    std::uint64_t began = 0;

    /// From now on, nothing of the transfers in hand may be deleted.
    void release() {
        first_claimed = last_claimed = 0;
        receipt.reset();
    }
};

struct MigrationStatus {
    bool running = false;
    std::uint64_t version = 0;
    std::size_t transfers = 0;
    Checkpoint checkpoint{};
    /// Of the running migration, or else of the last one.
    MigrationJournal journal{};
    /// When a migrator last gave a sign of life. One that is alive does so every second, or every
    /// `heartbeat` in a store without a bulletin.
    WallTime last_step{};
    std::vector<std::string> lost{};
    /// As of `last_step`. Nothing until a migrator has taken over, or without a bulletin.
    std::optional<MigrationActivity> activity{};
};

namespace detail {

[[nodiscard]] inline Json write_receipt(const Receipt& receipt) {
    Json digests = Json::array();
    for (const auto& [node, list] : receipt.digests) {
        Json sums = Json::array();
        for (const RowDigest& digest : list)
            sums.push_back(Json::array({concat(digest.lasting), concat(digest.expiring)}));
        digests.push_back(Json::object({{"node", json_text(node)}, {"sums", std::move(sums)}}));
    }
    return Json::object({{"targets", write_ids(receipt.targets)},
                         {"epoch", concat(receipt.epoch)},
                         {"digests", std::move(digests)},
                         {"horizon", receipt.horizon},
                         {"refill", write_ids(receipt.refill)},
                         {"deleting", receipt.deleting},
                         {"first_expiry", receipt.first_expiry},
                         {"last_expiry", receipt.last_expiry},
                         {"timed", receipt.timed}});
}

[[nodiscard]] inline Receipt read_receipt(JsonView view) {
    Receipt receipt{read_ids(view["targets"]),
                    view["epoch"].integer<std::uint64_t>(),
                    {},
                    view["horizon"].integer<std::uint32_t>(),
                    read_ids(view["refill"]),
                    view["deleting"].json() == true,
                    view.integer_or<std::uint32_t>("first_expiry", 0),
                    view.integer_or<std::uint32_t>("last_expiry", Receipt().last_expiry),
                    view.find("timed") && view["timed"].json() == true};
    view["digests"].for_each([&receipt](JsonView entry) {
        std::vector<RowDigest>& list = receipt.digests[entry["node"].text()];
        entry["sums"].for_each([&list](JsonView sums) {
            if (sums.size() != 2) sums.refuse("pairs of numbers");
            list.push_back(
                {sums.at(0).integer<std::uint64_t>(), sums.at(1).integer<std::uint64_t>()});
        });
        if (list.empty()) receipt.last_expiry = 0;  // it vouches for no row
    });
    return receipt;
}

[[nodiscard]] inline Json write_journal(const MigrationJournal& journal) {
    Json json = Json::object({{"rows", concat(journal.rows)},
                              {"bytes", concat(journal.bytes)},
                              {"total_rows", concat(journal.total_rows)},
                              {"first_claimed", journal.first_claimed},
                              {"last_claimed", journal.last_claimed},
                              {"gated_epoch", concat(journal.gated_epoch)},
                              {"trusted", write_ids(journal.trusted)},
                              {"forgetful", write_ids(journal.forgetful)},
                              {"wave_limit", journal.wave_limit},
                              {"total_bytes", concat(journal.total_bytes)},
                              {"began", concat(journal.began)}});
    for (const auto& [node, count] : journal.replicas)
        json["replicas"].push_back(Json::object({{"node", json_text(node)}, {"count", count}}));
    if (journal.one_way) json["one_way"] = true;
    if (journal.false_deletes) json["false_deletes"] = true;
    if (journal.receipt) json["receipt"] = write_receipt(*journal.receipt);
    return Json::object({{"migration", std::move(json)}});
}

[[nodiscard]] inline MigrationJournal read_journal(JsonView view) {
    const auto receipt = view.find("receipt");
    std::map<std::string, std::uint32_t> replicas;
    if (const auto counts = view.find("replicas"))
        counts->for_each([&replicas](JsonView entry) {
            replicas[entry["node"].text()] = entry["count"].integer<std::uint32_t>();
        });
    return {view["rows"].integer<std::uint64_t>(),
            view["bytes"].integer<std::uint64_t>(),
            view["total_rows"].integer<std::uint64_t>(),
            view["first_claimed"].integer<std::uint32_t>(),
            view["last_claimed"].integer<std::uint32_t>(),
            view["gated_epoch"].integer<std::uint64_t>(),
            read_ids(view["trusted"]),
            read_ids(view["forgetful"]),
            view.integer_or<std::uint32_t>("wave_limit", 0),
            replicas,
            receipt ? std::optional(read_receipt(*receipt)) : std::nullopt,
            view.find("one_way").has_value(),
            view.find("false_deletes").has_value(),
            view.integer_or<std::uint64_t>("total_bytes", 0),
            view.integer_or<std::uint64_t>("began", 0)};
}

/// What the versions say, without the bulletin.
template <Savable D>
[[nodiscard]] MigrationStatus recorded_status(const SharedMap<Layout<D>>& shared,
                                              const Versioned<Layout<D>>& held) {
    const Layout<D>& layout = held.map;
    MigrationStatus status{layout.plan() != nullptr, held.version,
                           layout.plan() != nullptr ? layout.plan()->transfers().size() : 0,
                           layout.checkpoint()};
    status.lost.assign(layout.lost().begin(), layout.lost().end());
    using Older = OlderDocuments<D>;
    // A migrator that kept no journal had the transfer at the checkpoint in hand.
    bool unjournaled = false;
    for (std::uint64_t version = held.version, oldest = shared.oldest(); version >= oldest;
         --version) {
        const Json json = shared.note(version);
        // Without a journal nothing is claimed, so nothing is deleted unchecked.
        if (!json.contains("time") || json.contains("restored")) return status;
        if (json.contains("ended") && status.running) break;  // that was an earlier migration
        const JsonView note(json);
        const WallTime time(std::chrono::milliseconds(note["time"].integer<std::int64_t>()));
        if (const auto journal = note.find("migration")) {
            status.last_step = time;
            status.journal = read_journal(*journal);
            if (json.contains("ended")) status.journal.trusted.clear();
            unjournaled = false;
            break;
        }
        if (!Older::lacks_journals(json)) continue;
        const auto step = status.running ? Older::step_of(shared, version) : Older::Step::began;
        if (step == Older::Step::began) break;
        status.last_step = std::max(status.last_step, time);
        unjournaled = true;
        if (step == Older::Step::moved_on) break;
    }
    if (unjournaled && status.checkpoint.transfer() <= status.transfers)
        status.journal.first_claimed = status.journal.last_claimed = status.checkpoint.transfer();
    if (Older::is_cut_over(status.checkpoint) && status.journal.first_claimed != 0 &&
        !status.journal.receipt)
        status.journal.receipt.emplace();
    return status;
}

/// One of no run where the store has none, or none that can be read. Nothing depends on it.
[[nodiscard]] inline Bulletin read_bulletin(Store& store) {
    Bulletin found;
    static_cast<void>(attempt(ErrorCode::store_unavailable, [&] {
        if (const std::string text = store.bulletin(); !text.empty())
            found = Bulletin::read(JsonView(parse_json(text)));
    }));
    return found;
}

}  // namespace detail

/// How far the migration of `held` has come. Any process that can read the store may ask.
template <Savable D>
[[nodiscard]] MigrationStatus migration_status(const SharedMap<Layout<D>>& shared,
                                               const Versioned<Layout<D>>& held) {
    MigrationStatus status = detail::recorded_status(shared, held);
    MigrationJournal& journal = status.journal;
    const detail::Bulletin posted = detail::read_bulletin(shared.store());
    if (!status.running || posted.run <= journal.began || posted.run < journal.gated_epoch)
        return status;
    status.activity = posted.activity;
    status.last_step = std::max(status.last_step, posted.time);
    journal.rows = std::max(journal.rows, posted.activity.rows.done);
    journal.bytes = std::max(journal.bytes, posted.activity.bytes.done);
    return status;
}

template <Savable D>
[[nodiscard]] MigrationStatus migration_status(const SharedMap<Layout<D>>& shared) {
    return shardring::migration_status(shared, shared.read());
}

}  // namespace shardring
