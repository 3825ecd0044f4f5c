#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "shardring/migration/parts/paging.hpp"

namespace shardring::detail {

[[noreturn]] inline void refuse_forgetful(const std::string& node, bool holds_keys) {
    fail(ErrorCode::shard_forgot, "node ", quote(node),
         " has forgotten its gate: it was wiped, or fell back to an older state. ",
         holds_keys ? "If its rows are sound, trust it; if not, mark it lost"
                    : "It serves no key yet, so enrol it again (the tool's init), and resume");
}

/// Whether a shard is ours, and whether its guard agrees with the store.
class Vetting {
public:
    explicit Vetting(const Workplace& work) : work_(work) {}

    /// Nothing where one would have to be installed.
    [[nodiscard]] std::optional<ShardGuard> find_guard(const std::string& node) const {
        std::optional<ShardGuard> guard;
        const auto error = attempt(ErrorCode::io_failure, [&] {
            on_node(node, [&] { guard = work_.storage.guard(node); });
        });
        if (error && error->code() != ErrorCode::shard_forgot) raise(*error);
        return guard;
    }

    [[nodiscard]] bool remembers(const std::string& node, std::uint64_t epoch) const {
        return find_guard(node).value_or(ShardGuard()).remembers(epoch);
    }

    [[nodiscard]] bool has_guard(const std::string& node) const {
        return find_guard(node).value_or(ShardGuard()).gate.min_version != 0;
    }

    /// The highest version that the shard knows of.
    [[nodiscard]] std::uint64_t highest_seen(const std::string& node) const {
        const ShardGuard guard = find_guard(node).value_or(ShardGuard());
        return std::max(guard.epoch, guard.gate.min_version);
    }

    void refuse_stranger(const AnyLayout& layout, const std::string& node) const {
        const std::string theirs = work_.storage.cluster(node).value_or("");
        const std::string& ours = layout.marks.cluster;
        if (theirs.empty() || theirs == ours) return;
        fail(ErrorCode::wrong_cluster, "node ", quote(node), " belongs to the cluster ",
             quote(theirs), ", which is not this store's; check its address",
             ours.empty() ? ", or if the store was lost or reset, use restore" : "");
    }

    /// Lets a shard that has a guard learn its cluster.
    void join(const AnyLayout& layout, const std::string& node) const {
        on_node(node, [&] { work_.storage.join(node, layout.marks.cluster); });
        refuse_stranger(layout, node);
    }

    /// Whether the node has lost a guard that it is known to have had.
    [[nodiscard]] bool was_wiped(const ClusterState& state, const std::string& node) const {
        refuse_stranger(*state.layout, node);
        if (is_among(node, state.journal.forgetful)) return true;
        if (const std::uint64_t epoch = state.layout->given_epoch(state.journal, node); epoch != 0)
            return !remembers(node, epoch);
        // Where guards are installed, a cluster that has been in use had one on every node.
        return !find_guard(node) && !is_being_set_up(state.version);
    }

    /// The same, but it throws for a wiped node that should hold rows.
    bool is_wiped_spare(const ClusterState& state, const std::string& node) const {
        if (!was_wiped(state, node)) return false;
        if (state.layout->serves_keys(node, false)) refuse_forgetful(node, true);
        return true;
    }

    /// A store that came back from a backup would have us repeat steps that delete rows.
    void refuse_if_ahead(const std::string& node) const {
        const std::uint64_t seen = highest_seen(node);
        if (const std::uint64_t newest = work_.store.newest(); seen > newest)
            fail(ErrorCode::store_damaged, "node ", quote(node),
                 " has seen a later version than the store's newest, ", newest,
                 ": it serves another cluster, or the store is behind or was reset; check its "
                 "address, wait for the store, or restore a layout that says where the rows are");
    }

    /// Throws unless the shard is ours, and has what the store says it should have.
    void vet(const ClusterState& state, const std::string& node) const {
        on_node(node, [&] {
            if (is_wiped_spare(state, node)) return;
            refuse_if_ahead(node);
            if (!state.layout->marks.enrolled.contains(node) && !state.layout->has(node) &&
                has_guard(node) && work_.storage.cluster(node) == "" && holds_rows(node))
                fail(ErrorCode::wrong_cluster, "node ", quote(node),
                     " has a guard and rows, but this store does not know it, so it may serve "
                     "another cluster; check its address, or if it is yours, empty it or delete "
                     "its guard");
        });
    }

    [[nodiscard]] std::map<std::string, Error> unfit_nodes() const {
        const ClusterState state = work_.read();
        std::map<std::string, Error> found;
        for (const std::string& node : state.layout->live_nodes()) {
            const auto look = [&] {
                if (was_wiped(state, node))
                    refuse_forgetful(node, state.layout->serves_keys(node, false));
            };
            if (const auto error = attempt(ErrorCode::io_failure, [&] { on_node(node, look); }))
                found.emplace(node, *error);
        }
        return found;
    }

    [[nodiscard]] bool holds_rows(const std::string& node) const {
        bool any = false;
        NodeScan(work_, node, Wanted::keys, [&any](std::string_view /*key*/) {
            return !any;
        }).for_each([&any](const Row& /*row*/) { any = true; });
        return any;
    }

    /// Lets the shard serve routers of `version` or later. Where a migrator of a later epoch has
    /// been, the gate stays as that one set it.
    void install(const std::string& node, std::uint64_t epoch, std::uint64_t version) const {
        const auto error = attempt(ErrorCode::io_failure, [&] {
            on_node(node, [&] {
                work_.storage.enrol(node, version);
                work_.storage.set_gate({node, epoch}, Gate{version});
            });
        });
        if (error && error->code() != ErrorCode::fenced) raise(*error);
    }

    /// Makes the nodes refuse routers that are older than `published`. It tries them all.
    void fence(const LayoutVersion& published, const IdSet& nodes) const {
        const ClusterState state = work_.state_of(published);
        Findings findings;
        for (const std::string& node : nodes) {
            if (state.layout->is_lost(node)) continue;
            findings.check(node, [&] {
                // A minimum version would let a wiped shard serve again.
                if (!is_wiped_spare(state, node)) work_.storage.fence(node, state.version);
            });
        }
        findings.raise_any();
    }

private:
    [[nodiscard]] bool is_being_set_up(std::uint64_t version) const {
        while (version > 1 && work_.layouts->note(version).contains("enrols")) --version;
        return version == 1 && records_enrolment(work_.layouts->note(1));
    }

    const Workplace& work_;
};

}  // namespace shardring::detail
