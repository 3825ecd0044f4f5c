#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "shardring/migration/plan.hpp"
#include "shardring/migration/storage.hpp"
#include "shardring/store/attempt.hpp"

namespace shardring {

/// How your application's requests reach a shard, for `check_storage`. `write` is also called from
/// a second thread while the storage is in use, so give it connections of its own.
template <ShardNode Node, class Key = std::string>
struct StorageClient {
    /// Stores one row for the key through the guard, or deletes it.
    std::function<Verdict(const Node&, Ticket, const Key&, const std::optional<std::string>& value)>
        write;
    /// Sets `value` to what was stored, or to nothing.
    std::function<Verdict(const Node&, Ticket, const Key&, std::optional<std::string>& value)> read;
    /// Kills the node and starts it again. Without it, durability is not checked.
    std::function<void(const Node&)> restart{};
};

/// A rule of docs/databases/storage.md that a storage broke, and what was seen.
struct BrokenRule {
    /// Its name there, such as "epoch".
    std::string rule;
    std::string seen;
};

namespace detail {

template <class D, class Storage, class Key>
class StorageCheck {
    using Node = typename D::node_type;
    using Value = std::optional<std::string>;

public:
    StorageCheck(Storage& storage, const D& before, const D& after,
                 const StorageClient<Node, Key>& client)
        : storage_(storage),
          client_(client),
          plan_(std::make_shared<const D>(before), std::make_shared<const D>(after), {}, 1) {
        for (int i = 0; i < 5000 && (moving_.size() < 60 || staying_.size() < 60) &&
                        !plan_.transfers().empty();
             ++i) {
            const Key key = make_key(i);
            const Node* owner = before.try_locate(key);
            std::vector<Key>& keys = plan_.transfer_of(key) == 1 ? moving_ : staying_;
            if (owner != nullptr && same_id(*owner, source()) && keys.size() < 60)
                keys.push_back(key);
        }
        if (moving_.size() < 20 || staying_.empty())
            fail(ErrorCode::bad_argument,
                 "to check a storage, the second map must give some of a node's keys, and not all, "
                 "to another");
    }

    std::optional<BrokenRule> run() {
        using Step = void (StorageCheck::*)();
        for (const auto& [rule, step] : std::initializer_list<std::pair<const char*, Step>>{
                 {"enrolment", &StorageCheck::enrolment},
                 {"version", &StorageCheck::versions},
                 {"gate", &StorageCheck::gates},
                 {"epoch", &StorageCheck::epochs},
                 {"scan", &StorageCheck::scans},
                 {"noting", &StorageCheck::noting},
                 {"fence", &StorageCheck::fences},
                 {"atomicity", &StorageCheck::atomicity},
                 {"durability", &StorageCheck::durability},
                 {"erase", &StorageCheck::erasing}}) {
            if (const auto error =
                    attempt(ErrorCode::io_failure, [this, step = step] { (this->*step)(); }))
                return BrokenRule{rule, error->cause()};
        }
        return std::nullopt;
    }

private:
    static Key make_key(int number) {
        if constexpr (Integer<Key>) {
            return static_cast<Key>(number);
        } else {
            return Key(concat("key-", number));
        }
    }

    template <class... Parts>
    static void expect(bool holds, const Parts&... otherwise) {
        if (!holds) fail(ErrorCode::verification_failed, otherwise...);
    }

    [[nodiscard]] const Node& source() const { return plan_.transfers()[0].sources[0]; }
    [[nodiscard]] const Node& target() const { return plan_.transfers()[0].targets[0]; }
    [[nodiscard]] Ticket ticket(const Key& key) const { return {version_, plan_.transfer_of(key)}; }
    [[nodiscard]] ShardCall to(const Node& node) const {
        return {shardring::node_id(node), epoch_};
    }

    [[nodiscard]] Selection selection(Wanted wanted = Wanted::values) const {
        const auto role = [this](std::string_view key) {
            return plan_.transfer_of(storage_.routing_key(key)) == 1 ? RowRole::stays
                                                                     : RowRole::unselected;
        };
        return {role, wanted};
    }

    void gate(GateMode mode) {
        storage_.set_gate(to(source()), Gate{version_, mode == GateMode::open ? 0U : 1U, mode, 0,
                                             std::chrono::minutes(10)});
    }

    Verdict write(const Key& key, const Value& value) {
        return client_.write(source(), ticket(key), key, value);
    }
    void put(const Key& key, const Value& value) {
        expect(write(key, value) == Verdict::ok, "a write of ", describe(key),
               " was refused although its gate lets it through");
    }

    Value get(const Node& node, const Key& key) {
        Value value;
        expect(client_.read(node, ticket(key), key, value) == Verdict::ok, "a read of ",
               describe(key), " was refused although its gate lets it through");
        return value;
    }

    Verdict try_read(Ticket with) {
        Value value;
        return client_.read(source(), with, moving_[0], value);
    }

    std::vector<Row> scan(const Node& node, Wanted wanted) {
        std::vector<Row> rows;
        std::string cursor;
        do {
            const RowPage page = storage_.scan(to(node), selection(wanted), cursor, 7);
            rows.insert(rows.end(), page.rows.begin(), page.rows.end());
            cursor = page.cursor;
        } while (!cursor.empty());
        return rows;
    }

    std::map<std::string, std::string> checksums(const Node& node) {
        std::map<std::string, std::string> found;
        for (const Row& row : deletions(node)) found[row.key] = row.checksum;
        return found;
    }

    std::vector<Row> deletions(const Node& node) {
        std::vector<Row> rows = scan(node, Wanted::checksums);
        strip_to_checksums(rows);
        return rows;
    }

    /// Copies the noted rows to the target, and returns how many there were.
    std::size_t drain() {
        std::size_t count = 0;
        for (std::vector<Row> rows; !(rows = storage_.drain(to(source()), selection(), 7)).empty();
             count += rows.size()) {
            expect(count < 10'000, "drain returns the same keys for ever");
            storage_.write(to(target()), rows);
            const auto scanned = checksums(source());
            for (const Row& row : rows)
                expect(!row.value ||
                           (scanned.contains(row.key) && scanned.at(row.key) == checksum_of(row)),
                       "a drained row has another checksum than a scan gives");
        }
        return count;
    }

    void expect_copied(const Key& key, const char* after_what) {
        const Value theirs = get(target(), key);
        const Value ours = get(source(), key);
        expect(ours == theirs, "after ", after_what, ", key ", describe(key), " is ",
               ours ? quote(*ours) : "absent", " on the source, but ",
               theirs ? quote(*theirs) : "absent", " on the target");
    }

    void enrolment() {
        // One that installs its guards may have been enrolled for this check.
        bool enrolled = false;
        bool serves = false;
        const auto error = attempt(ErrorCode::io_failure, [&] {
            enrolled = storage_.guard(shardring::node_id(source())).gate.min_version != 0;
            storage_.fence(shardring::node_id(source()), 1);  // which must not enrol it
            serves = try_read(ticket(moving_[0])) == Verdict::ok;
        });
        if (error && error->code() != ErrorCode::shard_forgot) raise(*error);
        expect(enrolled || !serves, "a node that was never enrolled served a read");
        for (const Node* node : {&source(), &target()}) {
            storage_.enrol(shardring::node_id(*node), 1);
            storage_.set_gate({shardring::node_id(*node), 1}, Gate{1});
        }
    }

    void versions() {
        gate(GateMode::open);
        storage_.set_gate(to(source()), Gate{version_ - 5});
        expect(try_read({version_ - 1, 0}) == Verdict::stale,
               "a read with a version below the highest minimum was not called stale");
        expect(client_.write(source(), {version_ - 1, 0}, moving_[0], "stale") == Verdict::stale,
               "a write with a version below the minimum was not called stale");
        expect(!get(source(), moving_[0]), "a stale write was stored, or the node was not empty");
    }

    void gates() {
        for (const GateMode mode : {GateMode::frozen, GateMode::closed}) {
            gate(mode);
            expect(write(moving_[0], "held") == Verdict::wait,
                   "a frozen or closed gate did not hold a write");
            expect(try_read(ticket(moving_[0])) ==
                       (mode == GateMode::frozen ? Verdict::ok : Verdict::wait),
                   "a frozen gate must serve reads, and a closed one hold them");
            put(staying_[0], "other");
        }
        storage_.set_gate(to(source()),
                          Gate{version_, 2, GateMode::frozen, 4, std::chrono::minutes(10)});
        for (std::uint32_t id = 1; id <= 5; ++id)
            expect((client_.write(source(), {version_, id}, moving_[0], {}) == Verdict::wait) ==
                       (id >= 2 && id <= 4),
                   "a gate does not honour Gate::last_transfer");
        gate(GateMode::open);
        expect(!get(source(), moving_[0]), "a write that was held was stored");
    }

    /// Each call must fail, and do nothing.
    void expect_refused(const ShardCall& call, ErrorCode code, const char* which) {
        const std::vector<Row> rows = deletions(source());
        for (const auto& [name, work] : std::map<std::string, std::function<void()>>{
                 {"set_gate",
                  [&] {
                      storage_.set_gate(call, Gate{version_, 1, GateMode::closed});
                  }},
                 {"scan", [&] { storage_.scan(call, selection(), {}, 7); }},
                 {"drain", [&] { storage_.drain(call, selection(), 7); }},
                 {"write", [&] { storage_.write(call, rows); }},
                 {"erase", [&] { storage_.erase(call, rows); }}}) {
            const auto error = attempt(ErrorCode::io_failure, work);
            expect(error && error->code() == code, name, " did not refuse ", which);
        }
        expect(get(source(), moving_[0]).has_value(), which, " took effect");
    }

    void epochs() {
        put(moving_[0], "kept");
        const std::string node = shardring::node_id(source());
        expect_refused({node, epoch_ - 1}, ErrorCode::fenced, "a call with an old epoch");
        expect_refused({node, epoch_ + 2, epoch_ + 1}, ErrorCode::shard_forgot,
                       "a call that expects a later epoch");
        storage_.scan({node}, selection(), {}, 7);
        expect(storage_.guard(node).epoch == epoch_,
               "guard does not give the last epoch that was admitted");
    }

    void scans() {
        for (const auto* keys : {&moving_, &staying_}) {
            for (const Key& key : *keys) put(key, concat("value ", describe(key)));
        }
        put(moving_[2], "");
        storage_.insert(to(target()), scan(source(), Wanted::values));
        for (const Key& key : moving_) expect_copied(key, "a scan");
        for (const Key& key : staying_)
            expect(!get(target(), key), "a scan gave the key ", describe(key),
                   ", which is not selected");
        expect(checksums(source()) == checksums(target()),
               "equal rows have different checksums on two nodes");
        put(moving_[1], "changed");
        expect(checksums(source()) != checksums(target()), "different rows have the same checksum");
        expect_steady_cursor();
    }

    /// Cleaning deletes the rows of one page before it asks for the next.
    void expect_steady_cursor() {
        std::string cursor;
        do {
            RowPage page = storage_.scan(to(target()), selection(), cursor, 7);
            for (Row& row : page.rows) row.value.reset();
            storage_.write(to(target()), page.rows);
            cursor = page.cursor;
        } while (!cursor.empty());
        expect(checksums(target()).empty(),
               "a scan skips rows when earlier ones are deleted, as with OFFSET");
        storage_.insert(to(target()), scan(source(), Wanted::values));
    }

    void noting() {
        gate(GateMode::tracking);
        for (std::size_t i = 0; i < 20; ++i) put(moving_[i], i % 4 == 3 ? Value() : "noted");
        put(staying_[0], "not noted");
        gate(GateMode::frozen);
        drain();
        for (const Key& key : moving_) expect_copied(key, "a drain");
        expect(!get(target(), staying_[0]), "a write outside the gate's transfer was noted");
        gate(GateMode::open);
        for (const GateMode mode : {GateMode::open, GateMode::tracking}) {
            gate(GateMode::tracking);
            put(moving_[0], "noted");
            gate(mode);
            expect(drain() == 0, "an open or tracking gate did not forget the noted keys");
        }
    }

    void fences() {
        put(moving_[0], "fenced");
        storage_.fence(shardring::node_id(source()), ++version_);
        expect(try_read({version_ - 1, 0}) == Verdict::stale,
               "fence did not raise the minimum version");
        put(moving_[1], "fenced");
        drain();
        for (std::size_t i = 0; i < 2; ++i) expect_copied(moving_[i], "a fence and a drain");
    }

    /// Freezes under a writer, time and again. Whatever it was told is stored must be in the drain.
    void atomicity() {
        for (int round = 0; round < 40; ++round) {
            gate(GateMode::tracking);
            std::atomic<int> written = 0;
            std::atomic<bool> stop = false;
            std::optional<Error> theirs;
            std::thread writer([&] {
                theirs = attempt(ErrorCode::io_failure, [&] {
                    while (!stop &&
                           write(moving_[0], concat(round, "/", written.load())) == Verdict::ok)
                        ++written;
                });
                stop = true;
            });
            const auto ours = attempt(ErrorCode::io_failure, [&] {
                while (written <= round % 3 && !stop) std::this_thread::yield();
                gate(GateMode::frozen);
                drain();
            });
            stop = true;
            writer.join();
            if (ours || theirs) raise(ours ? *ours : *theirs);
            expect_copied(moving_[0], "a freeze under a writer and a drain");
        }
    }

    void durability() {
        if (!client_.restart) return;
        gate(GateMode::tracking);
        put(moving_[0], "durable");
        gate(GateMode::frozen);
        client_.restart(source());
        expect(try_read({version_ - 1, 0}) == Verdict::stale,
               "the minimum version was lost in a restart");
        expect(write(moving_[0], "held") == Verdict::wait, "the gate was lost in a restart");
        expect(storage_.guard(shardring::node_id(source())).epoch == epoch_,
               "the epoch was lost in a restart");
        drain();
        expect_copied(moving_[0], "a restart and a drain");
    }

    void erasing() {
        gate(GateMode::open);
        const std::vector<Row> rows = deletions(source());
        put(moving_[0], "changed since the scan");
        storage_.erase(to(source()), rows);
        expect(get(source(), moving_[0]).has_value(), "a row was erased although it had changed");
        for (const Key& key : std::span(moving_).subspan(1))
            expect(!get(source(), key), "the selected key ", describe(key), " was not deleted");
        for (const Key& key : staying_)
            expect(get(source(), key).has_value(), "the key ", describe(key),
                   " was deleted although it is not selected");
    }

    Storage& storage_;
    const StorageClient<Node, Key>& client_;
    MigrationPlan<D> plan_;
    std::vector<Key> moving_;
    std::vector<Key> staying_;
    std::uint64_t version_ = 10;
    std::uint64_t epoch_ = 10;
};

}  // namespace detail

/// Tries a storage against the contract, and returns the first rule that it breaks. `after` must
/// give some keys of a node of `before` to another. Both nodes must be new and empty, and are left
/// with rows and gates, so never use ones that serve. It needs no test framework.
template <HasNodes D, StorageFor<D> Storage, class Key>
    requires Distributor<D, Key>
[[nodiscard]] std::optional<BrokenRule> check_storage(
    Storage& storage, const D& before, const D& after,
    const StorageClient<typename D::node_type, Key>& client) {
    return detail::StorageCheck<D, Storage, Key>(storage, before, after, client).run();
}

}  // namespace shardring
