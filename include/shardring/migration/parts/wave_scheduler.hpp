#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "shardring/migration/parts/handover.hpp"

namespace shardring::detail {

/// From a takeover to the last transfer: cuts the transfers into waves, and hands each over.
class WaveScheduler {
public:
    explicit WaveScheduler(Takeover& run)
        : run_(run), record_(run.record), journal_(run.record.journal) {}

    /// A `refusal` is raised once the gates are open.
    void to_the_end(const std::optional<Error>& refusal) {
        const auto error = attempt(ErrorCode::io_failure, [&] {
            take_over_shards();
            if (refusal) raise(*refusal);
            for (const std::string& node : involved_) set_retired(node, false);
            finish_claimed();
            count_rows();
            for (run_.report(); left() > 0; run_.report()) hand_over_next();
            wind_up();
        });
        if (!error) return;
        if (const IdSet& nodes = run_.calls.forgetful; !nodes.empty()) {
            journal_.forgetful.insert(journal_.forgetful.end(), nodes.begin(), nodes.end());
            static_cast<void>(attempt(ErrorCode::store_unavailable,
                                      [this] { run_.publish("a shard has forgotten its gate"); }));
        }
        if (error->code() == ErrorCode::shard_forgot) explain_lost_copy();
        raise(*error);
    }

private:
    void set_retired(const std::string& node, bool retired) const {
        on_node(node, [&] { run_.work.storage.set_retired(node, record_.version(), retired); });
    }

    void explain_lost_copy() const {
        if (!journal_.receipt) return;
        const auto node = std::ranges::find_first_of(journal_.forgetful, journal_.receipt->targets);
        if (node == journal_.forgetful.end()) return;
        for (const auto& old_holder : journal_.receipt->digests) {
            if (old_holder.first != *node)
                fail(ErrorCode::shard_forgot, "node ", quote(*node),
                     " has forgotten its gate, and with it rows that were just cut over to it: it "
                     "was wiped, or fell back to an older state. Their old holder still has those "
                     "that were not cleaned; trust node ",
                     quote(old_holder.first), " and resume to copy them again");
        }
    }

    [[nodiscard]] std::uint32_t left() const {
        const Checkpoint at = record_.checkpoint();
        return at.aborting ? at.done : record_.layout().transfers - at.done;
    }

    [[nodiscard]] Wave next_wave(std::uint32_t count) const {
        const Checkpoint at = record_.checkpoint();
        return at.aborting ? Wave(run_, at.done - count + 1, at.done)
                           : Wave(run_, at.done + 1, at.done + count);
    }

    /// A node that has no rows to lose is expected to remember nothing.
    void take_over_shards() {
        for (const std::string& node : record_.serving())
            run_.calls.given[node] = record_.layout().given_epoch(journal_, node);
        NodeIds believed = involved_;
        std::erase_if(believed,
                      [this](const auto& node) { return is_among(node, journal_.forgetful); });
        if (const auto error = run_.open_gates(believed, run_.min_version)) raise(*error);
        if (!journal_.forgetful.empty()) refuse_forgetful(journal_.forgetful.front(), true);
        journal_.gated_epoch = run_.min_version;
    }

    /// Deletes what an earlier run left on the nodes that do not serve the transfers in hand.
    void finish_claimed() {
        const bool cleaning = record_.checkpoint().stage == Stage::cleaning;
        if (journal_.first_claimed == 0 && !cleaning) return;
        if (journal_.last_claimed > record_.layout().transfers)
            fail(ErrorCode::bad_format, "the newest note claims transfer ", journal_.last_claimed,
                 " of ", record_.layout().transfers);
        if (journal_.first_claimed != 0) {
            const Wave wave(run_, journal_.first_claimed, journal_.last_claimed);
            journal_.receipt ? Cleaner(run_, wave).run({})
                             : wave.erase_all(cleaning ? wave.losses : wave.gains);
        }
        release("leftovers cleaned");
    }

    void release(const std::string& reason) {
        journal_.release();
        const Checkpoint at = record_.checkpoint();
        run_.publish(reason, Checkpoint{at.done, Stage::copying, at.aborting});
    }

    void count_rows() {
        const bool counted = journal_.total_rows != 0 && journal_.rows == 0;
        if (left() > 0 && !counted && run_.work.options.count_rows) {
            run_.begin_step(MigrationStep::checking);
            const Wave all = next_wave(left());
            std::uint64_t rows = journal_.rows;
            std::uint64_t bytes = journal_.bytes;
            all.scan(all.references, Wanted::sizes,
                     [&](const auto& /*node*/, std::vector<Row>& page) {
                         for (const Row& row : page) {
                             const std::size_t gains = all.move_of(row)->gains.size();
                             rows += gains * row.count;
                             bytes += gains * size_of(row);
                         }
                     });
            journal_.total_rows = rows;
            journal_.total_bytes = bytes;
        }
        run_.progress.rows_to_copy = run_.progress.rows_copied + journal_.total_rows -
                                     std::min(journal_.total_rows, journal_.rows);
    }

    void hand_over_next() {
        std::size_t most = std::min<std::size_t>(run_.work.options.transfers_at_once, left());
        if (journal_.wave_limit != 0) most = std::min<std::size_t>(most, journal_.wave_limit);
        const Wave wave = next_wave(static_cast<std::uint32_t>(most));
        Handover(run_, wave).run();
        release(concat(wave.name(), " cleaned"));
    }

    void wind_up() {
        run_.begin_step(MigrationStep::checking);
        // This also mends a shard that lost only its last gate.
        if (const auto error = run_.open_gates(involved_, record_.version(), GateOpening::ended))
            raise(*error);
        const AnyLayout& layout = record_.layout();
        for (const std::string& node : involved_) {
            if (!record_.stays(node)) set_retired(node, true);
            // A lost node's keys arrive without a copy.
            if (!layout.marks.lost.empty()) run_.work.take_back(node, layout);
        }
        // For a deploy since the last wave. What this cannot mend, the report shows.
        static_cast<void>(attempt(ErrorCode::io_failure, [&] { run_.work.prepare(layout, true); }));
        record_.finish();
    }

    Takeover& run_;
    LayoutRecord& record_;
    MigrationJournal& journal_;
    NodeIds involved_ = record_.layout().involved;
};

}  // namespace shardring::detail
