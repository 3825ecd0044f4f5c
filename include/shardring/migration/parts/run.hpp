#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "shardring/migration/parts/handover.hpp"

namespace shardring::detail {

/// From a takeover to the last transfer.
class Run {
public:
    explicit Run(RunContext& context)
        : run_(context), journal_(context.record.journal), involved_(context.record.involved()) {}

    /// A `refusal` is raised once the gates are open.
    void to_the_end(const std::optional<Error>& refusal) {
        auto error = attempt(ErrorCode::io_failure, [&] {
            take_over_shards();
            if (refusal) raise(*refusal);
            for (const std::string& node : involved_) set_retired(node, false);
            finish_claimed();
            count_rows();
            for (run_.report(); left() > 0; run_.report()) hand_over_next();
            // This also mends a shard that lost only its last gate.
            if (const auto failure = run_.open_gates(involved_, run_.record.version()))
                raise(*failure);
            const std::set<std::string> staying = run_.record.staying();
            for (const std::string& node : involved_) {
                if (!staying.contains(node)) set_retired(node, true);
            }
        });
        if (!error) return;
        if (error->code() == ErrorCode::fenced)
            error = attempt(ErrorCode::io_failure, [this] {
                        run_.shards.check_all();
                    }).value_or(*error);
        if (const std::string& node = run_.shards.forgetful(); !node.empty()) {
            journal_.forgetful.push_back(node);
            static_cast<void>(attempt(ErrorCode::store_unavailable, [&] {
                run_.publish(run_.record.checkpoint(), "a shard has forgotten its gate");
            }));
        }
        if (error->code() == ErrorCode::shard_forgot) explain_lost_copy();
        raise(*error);
    }

private:
    void set_retired(const std::string& node, bool retired) const {
        on_node(node,
                [&] { run_.shards.storage().set_retired(node, run_.record.version(), retired); });
    }

    void explain_lost_copy() const {
        if (!journal_.receipt) return;
        const auto node = std::ranges::find_first_of(journal_.forgetful, journal_.receipt->targets);
        if (node == journal_.forgetful.end()) return;
        const auto& old_holders = journal_.receipt->digests;
        const auto old_holder = std::ranges::find_if(
            old_holders, [&](const auto& entry) { return entry.first != *node; });
        if (old_holder == old_holders.end()) return;
        fail(ErrorCode::shard_forgot, "node ", quote(*node),
             " has forgotten its gate, and with it rows that were just cut over to it: it was "
             "wiped, "
             "or fell back to an older state. Their old holder still has those that were not "
             "cleaned; "
             "trust node ",
             quote(old_holder->first), " and resume to copy them again");
    }

    [[nodiscard]] std::uint32_t left() const {
        const Checkpoint at = run_.record.checkpoint();
        return at.aborting ? at.done : run_.record.transfers() - at.done;
    }

    [[nodiscard]] Wave next_wave(std::uint32_t count) const {
        const Checkpoint at = run_.record.checkpoint();
        return at.aborting ? Wave(run_, at.done - count + 1, at.done)
                           : Wave(run_, at.done + 1, at.done + count);
    }

    void take_over_shards() {
        Move::Nodes reached;
        std::optional<Error> unreachable;
        const std::size_t known = journal_.forgetful.size();
        const std::set<std::string> serving = run_.record.serving();
        run_.shards.use_epoch(run_.min_version);
        for (const std::string& node : involved_) {
            if (std::ranges::count(journal_.forgetful, node) > 0) continue;
            auto error = attempt(ErrorCode::io_failure, [&] {
                const std::uint64_t given =
                    serving.contains(node) ? run_.record.given_epoch(node) : 0;
                if (given == 0) run_.shards.enrol(node);
                const bool forgot = given != 0 && run_.shards.has_forgotten(node, given);
                (forgot ? journal_.forgetful : reached).push_back(node);
            });
            if (!unreachable) unreachable = std::move(error);
        }
        if (journal_.forgetful.size() > known)
            run_.publish(run_.record.checkpoint(), "a shard has forgotten its gate");
        const auto error = run_.open_gates(reached, run_.min_version);
        if (unreachable || error) raise(unreachable ? *unreachable : *error);
        if (!journal_.forgetful.empty()) refuse_forgetful(journal_.forgetful.front(), true);
        journal_.gated_epoch = run_.min_version;
    }

    /// Deletes what an earlier run left on the nodes that do not serve the transfers in hand.
    void finish_claimed() {
        const bool cleaning = run_.record.checkpoint().stage == Stage::cleaning;
        if (journal_.first_claimed == 0 && !cleaning) return;
        if (journal_.last_claimed > run_.record.transfers())
            fail(ErrorCode::bad_format, "the newest note claims transfer ", journal_.last_claimed,
                 " of ", run_.record.transfers());
        if (journal_.first_claimed != 0) {
            const Wave wave(run_, journal_.first_claimed, journal_.last_claimed);
            if (journal_.receipt) {
                Cleaner(run_, wave).run({});
            } else {
                wave.erase(cleaning ? wave.losses : wave.gains);
            }
        }
        release("leftovers cleaned");
    }

    void release(const std::string& reason) {
        journal_.release();
        const Checkpoint at = run_.record.checkpoint();
        run_.publish({at.done, Stage::copying, at.aborting}, reason);
    }

    void count_rows() {
        run_.progress.rows_to_copy =
            journal_.total_rows - std::min(journal_.total_rows, journal_.rows);
        const bool counted = journal_.total_rows != 0 && journal_.rows == 0;
        if (left() == 0 || counted || !run_.options.count_rows) return;
        const Wave all = next_wave(left());
        std::uint64_t rows = 0;
        all.scan(
            all.references, Wanted::keys, [&](const std::string& /*node*/, std::vector<Row>& page) {
                for (const Row& row : page) {
                    const Move* move =
                        run_.shards.storage().offers().routing_keys ? all.move_of(row) : nullptr;
                    rows += move != nullptr ? move->gains.size() : 1;
                }
            });
        run_.progress.rows_to_copy = run_.progress.rows_copied + rows;
        journal_.total_rows = journal_.rows + rows;
    }

    void hand_over_next() {
        std::size_t most =
            run_.shards.storage().offers().routing_keys ? run_.options.transfers_at_once : 1;
        if (journal_.wave_limit != 0) most = std::min<std::size_t>(most, journal_.wave_limit);
        const Wave wave =
            next_wave(static_cast<std::uint32_t>(std::min<std::size_t>(most, left())));
        Handover(run_, wave).run();
        release(concat(wave.name(), " cleaned"));
    }

    RunContext& run_;
    MigrationJournal& journal_;
    Move::Nodes involved_;
};

}  // namespace shardring::detail
