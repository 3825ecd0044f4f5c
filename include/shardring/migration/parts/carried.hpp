#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <unordered_map>

#include "shardring/migration/journal.hpp"
#include "shardring/migration/parts/row_marks.hpp"

namespace shardring::detail {

/// The rows that one node may delete, as they were when they were carried over.
class Carried {
public:
    /// What a client wrote. It outranks what a scan saw.
    void note(const RowMark& mark) {
        if (settled_) {
            if (const RowMark* old = find(mark.key)) count_in(*old, -1);
            add(mark);
        }
        noted_[mark.key] = mark;
    }

    /// Once the table is complete. From then on the digest is up to date.
    void settle(std::uint32_t horizon, bool timed = true) {
        table.sort();
        horizon_ = horizon;
        timed_ = timed;
        settled_ = true;
        digest_ = {};
        for (const RowMark& mark : table) {
            if (!noted_.contains(mark.key)) add(mark);
        }
        for (const auto& entry : noted_) add(entry.second);
    }

    /// Before the first `take`.
    void count_unseen() {
        const auto lasts = [](const RowMark& mark) {
            return mark.content != RowMark::absent && mark.expires == 0 ? 1 : 0;
        };
        for (const RowMark& mark : table) unseen_ += noted_.contains(mark.key) ? 0 : lasts(mark);
        for (const auto& entry : noted_) unseen_ += lasts(entry.second);
    }

    /// How many of the rows that do not expire `take` was not shown.
    [[nodiscard]] std::uint64_t unseen() const {
        return static_cast<std::uint64_t>(std::max<std::int64_t>(unseen_, 0));
    }

    /// Whether `mark` is of a carried row. That is true only once for each.
    bool take(const RowMark& mark) {
        RowMark* known = find(mark.key);
        if (known != nullptr && known->content != RowMark::absent && known->expires == 0) --unseen_;
        if (known == nullptr || known->expires != mark.expires || known->content != mark.content)
            return false;
        count_in(*known, -1);
        known->content = RowMark::absent;
        return true;
    }

    /// Widens the receipt's times of expiry to take these rows in.
    void note_expiry(Receipt& receipt) const {
        receipt.first_expiry = std::min(receipt.first_expiry, first_expiry_);
        receipt.last_expiry = std::max(receipt.last_expiry, last_expiry_);
    }

    /// Of those that were not taken.
    [[nodiscard]] RowDigest digest() const { return digest_; }

    MarkTable table;

private:
    /// Adds a row to the digest, or with a `sign` of -1 takes it out.
    void count_in(const RowMark& mark, int sign) {
        if (mark.content == RowMark::absent || mark.expires_by(horizon_)) return;
        (mark.expires == 0 ? digest_.lasting : digest_.expiring) +=
            static_cast<std::uint64_t>(std::int64_t{sign}) *
            (mark.key_and_content() ^ (timed_ ? mark.expires : 0));
    }

    void add(const RowMark& mark) {
        count_in(mark, 1);
        if (mark.expires > horizon_) first_expiry_ = std::min(first_expiry_, mark.expires);
        last_expiry_ = std::max(last_expiry_, mark.expires);
    }

    RowMark* find(std::uint64_t key) {
        const auto noted = noted_.find(key);
        return noted != noted_.end() ? &noted->second : table.find(key);
    }

    std::unordered_map<std::uint64_t, RowMark> noted_;
    RowDigest digest_;
    std::uint32_t horizon_ = 0;
    std::uint32_t first_expiry_ = std::numeric_limits<std::uint32_t>::max();
    std::uint32_t last_expiry_ = 0;
    std::int64_t unseen_ = 0;
    bool timed_ = true;
    bool settled_ = false;
};

}  // namespace shardring::detail
