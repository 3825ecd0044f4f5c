#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "shardring/migration/parts/workplace.hpp"

namespace shardring::detail {

/// The store's side of a migrator. Each step is published on top of a version that it has read,
/// and it has looked at the note of every version that others published in between.
class LayoutRecord {
public:
    explicit LayoutRecord(const Workplace& work) : work_(work), state_(work.layouts->read()) {}

    /// It changes with each step, and with each key that `assign_new` lists.
    [[nodiscard]] const AnyLayout& layout() const { return *ours_; }
    [[nodiscard]] std::uint64_t version() const { return state_.version; }
    [[nodiscard]] Checkpoint checkpoint() const { return ours_->marks.checkpoint; }

    /// In the direction that it now runs.
    [[nodiscard]] Move move(std::uint32_t id) const {
        return ours_->move(id, checkpoint().aborting, journal.trusted);
    }

    /// The nodes that clients' rows are on.
    [[nodiscard]] IdSet serving() const {
        IdSet nodes(ours_->before.begin(), ours_->before.end());
        for (std::uint32_t id = 1; id <= checkpoint().done; ++id) {
            for (const std::string& node : ours_->transfer(id).gains) nodes.insert(node);
        }
        return nodes;
    }

    /// Whether the node is in the map that this run leads to.
    [[nodiscard]] bool stays(const std::string& node) const {
        return is_among(node, checkpoint().aborting ? ours_->before : ours_->after);
    }

    /// The version of a takeover is an epoch. False if no migration is running. After an
    /// interruption it yields to a migrator that has taken over meanwhile.
    bool take_over(bool abort) {
        for (int attempt = 0; attempt < 1000; ++attempt) {
            if (auto newer = work_.layouts->read_after(state_)) adopt(std::move(*newer));
            if (taken_ && superseded_) refuse();
            if (!state_.layout->migrating) return false;
            if (!state_.layout->numbering) refuse_to_pick_numbering();
            journal = work_.layouts->journal(state_);
            Checkpoint at = state_.layout->marks.checkpoint;
            if (abort && journal.one_way && at.done > 0)
                fail(ErrorCode::one_way,
                     "this migration was accepted as one that cannot be undone, and some rows have "
                     "been cut over; resume it");
            // What a copy left on the new holders is what the way back has to clean, and the
            // reverse.
            if (abort && !at.aborting)
                at = {at.done, at.stage == Stage::copying ? Stage::cleaning : Stage::copying, true};
            ours_ = state_.layout->at(at);
            check_targets_are_alive();
            interrupted_ = superseded_ = false;
            if (try_publish(ours_, abort ? "abort" : "take over", write_journal(journal)))
                return taken_ = true;
        }
        fail(ErrorCode::version_conflict, "could not take over after version ", version());
    }

    /// Publishes the checkpoint and the journal. `ErrorCode::fenced` if another came first.
    void publish(Checkpoint checkpoint, const std::string& reason) {
        while (!try_publish(ours_->at(checkpoint), reason, write_journal(journal)))
            catch_up_or_fail();
        ours_ = state_.layout;
    }

    void finish() {
        Json details = write_journal(journal);
        details["ended"] = true;
        const char* reason =
            checkpoint().aborting ? "the migration is aborted" : "the migration is finished";
        while (!try_publish(ended(), reason, details)) catch_up_or_fail();
    }

    /// Reads what others have published. False if that is nothing.
    bool catch_up() {
        auto newer = work_.layouts->read_after(state_);
        if (newer) adopt(std::move(*newer));
        if (superseded_ || interrupted_) refuse();
        return newer.has_value();
    }

    /// After `ErrorCode::fenced`: whether an operator's call was the cause, and no other migrator.
    [[nodiscard]] bool was_interrupted() {
        static_cast<void>(attempt(ErrorCode::store_unavailable, [this] { catch_up(); }));
        return interrupted_ && !superseded_;
    }

    MigrationJournal journal;

private:
    /// The nodes that took part were enrolled by their gates. One that has left may be wiped.
    [[nodiscard]] AnyLayout::Ptr ended() const {
        return ours_->idle(!checkpoint().aborting, false)->edited([this](AnyLayout::Marks& marks) {
            marks.enrolled.insert(ours_->involved.begin(), ours_->involved.end());
            std::erase_if(marks.enrolled,
                          [this](const std::string& id) { return ours_->has(id) && !stays(id); });
        });
    }

    void check_targets_are_alive() const {
        const bool back = checkpoint().aborting;
        const std::uint32_t done = checkpoint().done;
        const char* other_way = back ? "resume instead, or " : "abort instead, or ";
        for (std::uint32_t id = back ? 1 : done + 1; id <= (back ? done : ours_->transfers); ++id) {
            if (const Move next = move(id); next.sources.empty() || !next.targets.empty()) continue;
            const Move whole = ours_->transfer(id);
            fail(ErrorCode::node_lost, "transfer ", id, " would move rows to the lost node ",
                 quote((back ? whole.sources : whole.targets).front()), "; ",
                 state_.layout->marks.checkpoint.aborting ? "" : other_way,
                 "start an empty node under that id and call rejoin");
        }
    }

    bool try_publish(const AnyLayout::Ptr& next, const std::string& reason, const Json& details) {
        if (superseded_ || interrupted_) refuse();
        if (!work_.layouts->try_publish(state_, *next, {work_.options.name, reason}, details))
            return false;
        state_ = {state_.version + 1, next};
        return true;
    }

    void catch_up_or_fail() {
        if (!catch_up())
            fail(ErrorCode::version_conflict, "the store refuses version ", version() + 1,
                 " but does not have it");
    }

    void adopt(LayoutVersion newer) {
        bool signed_up = false;
        for (std::uint64_t at = state_.version + 1; taken_ && at <= newer.version; ++at) {
            const Json note = work_.layouts->note(at);
            signed_up = signed_up || note.contains("new_key");
            if (note.contains("interrupts")) {
                interrupted_ = true;
            } else if (note.contains("migration") || note.contains("restored") || note.empty()) {
                superseded_ = true;
            }
        }
        state_ = std::move(newer);
        if (!taken_ || superseded_ || interrupted_) return;
        const AnyLayout& theirs = *state_.layout;
        superseded_ = !theirs.migrating || theirs.marks.checkpoint != checkpoint() ||
                      (!signed_up && theirs.fingerprint() != ours_->fingerprint());
        if (!superseded_) ours_ = state_.layout;
    }

    [[noreturn]] void refuse() const {
        fail(ErrorCode::fenced,
             superseded_ ? "another migrator has taken over"
                         : "an operator's call interrupted this migrator",
             " by version ", version(), "; a newer migrator carries on");
    }

    const Workplace& work_;
    /// The last version that we read or published.
    LayoutVersion state_;
    AnyLayout::Ptr ours_;
    bool taken_ = false;
    bool superseded_ = false;
    bool interrupted_ = false;
};

}  // namespace shardring::detail
