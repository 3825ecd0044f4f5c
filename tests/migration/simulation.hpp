#pragma once

#include "../support/samples.hpp"
#include "memory_shards.hpp"

namespace test {

/// One seeded history of migrations, on one thread. Between any two of a migrator's calls, routers
/// with old maps send and retry requests, time passes, a shard or the store fails before or after
/// doing its work, or the migrator pauses while another takes over. With `incidents`, all that the
/// runbook lists happens too, and an operator follows it. After every step, each acknowledged row
/// must be on a node that is alive.
template <class D, class Shards>
class Simulation {
public:
    Simulation(std::uint64_t seed, Shards& shards, bool incidents)
        : random_(seed), shards_(shards), incidents_(incidents) {}

    /// Migrates through `maps` in turn, aborting some. Returns the first fault; empty for none.
    std::string run(const std::vector<D>& maps, Replication replication = {}) {
        migrator().init(Layout<D>(maps.front(), replication));
        versions_.push_back(shared_.read());
        for (const std::string& key : keys_) {
            acknowledged_[key] = new_row(key);
            for (const std::string& node : versions_[0].map.place(key).nodes)
                shards_.store(node, acknowledged_[key]);
        }
        shards_.on_write = [this](const Row& row) {
            const auto* plan = newest().map.plan();
            if (plan == nullptr ||
                (plan->transfer_of(row.key) == 0 && !signed_up_.contains(row.key)))
                note_fault("the migrator touched ", row.key);
        };
        shards_.on_call = store_->on_call = [this] { interleave(); };
        for (std::size_t i = 1; i < maps.size() && fault_.empty(); ++i) {
            quiet_ = true;
            const auto begin = [&] {
                migrator().begin(
                    [&](D& map) {
                        map = with_signups(maps[i]);
                        if (!victim_.empty()) detail::remove_everywhere(map, victim_);
                    },
                    "simulated");
            };
            if (const auto error = detail::attempt(ErrorCode::io_failure, begin)) {
                follow_runbook(*error);
                begin();
            }
            if (incidents_) damage_before_starting();
            quiet_ = false;
            faults_left_ = random_.below(6);
            incidents_left_ = 4;
            leftovers_saved_ = false;
            for (int attempt = 0; newest().map.plan() != nullptr && fault_.empty(); ++attempt) {
                if (attempt == 40) note_fault("the migration does not end");
                act_as_migrator();
            }
            check_every_shard();
        }
        return fault_;
    }

private:
    struct Router {
        std::size_t version_index = 0;
        /// The request in flight: it may reach its holders much later than it was routed.
        std::optional<Row> row;
        Access access = Access::read;
        Placement<std::string> placement;
        std::size_t reached = 0;
    };

    template <class... Parts>
    void note_fault(const Parts&... parts) {
        if (fault_.empty()) fault_ = concat(parts...);
    }

    Migrator<D, Shards> migrator() {
        return {shared_,
                shards_,
                {.slices = 2,
                 .batch_rows = 3,
                 .catch_up_batches = 2,
                 .clear_leftovers = leftovers_saved_,
                 .transfers_at_once = 3}};
    }

    void act_as_migrator() {
        try {
            auto acting = migrator();
            random_.one_in(5) ? acting.abort() : acting.resume();
        } catch (const BadReport& error) {
            // A shard may fail while it is read, and a router may be between two holders.
            for (const NodeReport& node : error.report().nodes) {
                if (!incidents_ && node.misplaced.rows > 0) note_fault(error.what());
            }
        } catch (const Error& error) {
            const bool was_quiet = std::exchange(quiet_, true);
            follow_runbook(error);
            quiet_ = was_quiet;
        }
    }

    void follow_runbook(const Error& error) {
        const ErrorCode code = error.code();
        const bool blames_a_node =
            code == ErrorCode::shard_forgot || code == ErrorCode::replicas_disagree ||
            code == ErrorCode::verification_failed || code == ErrorCode::io_failure;
        if (code == ErrorCode::leftover_rows && incidents_) {
            leftovers_saved_ = true;
            orphan_.clear();
        } else if (blames_a_node && !victim_.empty()) {
            lose_victim();
        } else if (code != ErrorCode::io_failure && code != ErrorCode::fenced &&
                   code != ErrorCode::timed_out &&
                   (!incidents_ || code != ErrorCode::version_conflict)) {
            note_fault(error.what());
        }
    }

    void lose_victim() {
        shards_.shards[victim_].dead = true;
        if (newest().map.all_nodes().contains(victim_)) migrator().mark_lost(victim_);
    }

    /// A replica has come back empty, or a target holds a row that nothing else has.
    void damage_before_starting() {
        const Layout<D> layout = newest().map;
        if (layout.replication().copies > 2 && victim_.empty() && random_.one_in(3)) {
            victim_ = "a";
            shards_.shards[victim_].rows.clear();
        }
        for (int i = 0; i < 20 && orphan_.empty() && layout.replication().copies == 1; ++i) {
            const std::string key = concat("orphan", random_.next());
            const std::uint32_t id = layout.plan()->transfer_of(key);
            if (id == 0 || !random_.one_in(8)) continue;
            orphan_ = key;
            shards_.store(layout.plan()->transfers()[id - 1].gains[0], {key, "the last copy"});
        }
    }

    void incident() {
        const bool was_quiet = std::exchange(quiet_, true);
        const Layout<D> layout = newest().map;
        const std::size_t kind = random_.below(7);
        if (kind == 6) static_cast<void>(migrator().verify());
        if (kind == 6) {
            for (const auto& [node, error] : migrator().unfit_nodes({})) {
                if (node != victim_ && layout.is_enrolled(node)) note_fault(error.what());
            }
        }
        if (kind == 0) shared_.update([](Layout<D>&) {}, {});
        if (kind == 1 && layout.plan() != nullptr &&
            !detail::attempt(ErrorCode::io_failure, [&] { shared_.roll_back(1, {}); }))
            note_fault("a roll back crossed a migration");
        if (kind == 2) sign_up();
        if (kind == 5) enrol_again(random_.one_in(2) ? "a" : "x");
        if ((kind == 3 || kind == 4) && layout.replication().copies > 2 && victim_.empty()) {
            victim_ = random_.one_in(2) ? "a" : "b";
            shards_.shards[victim_] = {{}, {}, {}, kind == 3};  // dead, or wiped
            wiped_ = kind == 4;
            if (kind == 3 && random_.one_in(2)) lose_victim();
        }
        quiet_ = was_quiet;
    }

    void enrol_again(const std::string& node) {
        const auto error = detail::attempt(ErrorCode::io_failure, [&] { migrator().enrol(node); });
        if (error && node != victim_) note_fault(error->what());
        if (node == victim_ && wiped_ && shards_.shards[node].guard.gate.min_version != 0)
            note_fault("a wiped node was enrolled");
    }

    void sign_up() {
        if constexpr (detail::is_directory<D>) {
            const std::string key = concat("tenant", signed_up_.size());
            migrator().assign_new(key, "a",
                                  random_.one_in(2) ? "take over" : "the migration is on");
            signed_up_.insert(key);
            shards_.store("a", acknowledged_[key] = {key, "first row"});
        }
    }

    D with_signups(D map) const {
        if constexpr (detail::is_directory<D>) {
            for (const std::string& key : signed_up_) map.assign(key, "a");
        }
        return map;
    }

    void check_last_copies() {
        const auto is_anywhere = [this](const std::string& key, const auto& is_good) {
            return std::ranges::any_of(shards_.shards, [&](const auto& shard) {
                return !shard.second.dead && is_good(shards_.row_of(shard.first, key));
            });
        };
        for (const auto& entry : acknowledged_) {
            const std::string& key = entry.first;
            const auto writes_it = [&key](const Router& router) {
                return router.row && router.row->key == key && router.access == Access::write;
            };
            if (std::ranges::none_of(routers_, writes_it) &&
                !is_anywhere(key, [this](const Row& row) { return is_acknowledged(row); }))
                note_fault("the last copy of ", key, " is gone");
        }
        if (!orphan_.empty() &&
            !is_anywhere(orphan_, [](const Row& row) { return row.value.has_value(); }))
            note_fault("the last copy of ", orphan_, " is gone");
    }

    /// A failover at this moment may cost a node the writes that it took itself, and no others.
    void check_failover() {
        if constexpr (requires { shards_.replica_rows; }) {
            const Layout<D> layout = newest().map;
            for (const std::string& key : keys_) {
                const std::string holder = layout.place(key).nodes[0];
                if (written_on_.try_emplace(key, holder).first->second == holder) continue;
                const auto& rows = shards_.replica_rows[holder];
                if (!is_acknowledged(rows.contains(key) ? rows.at(key) : Row{key}))
                    note_fault("a failover of ", holder, " would lose ", key);
            }
        }
    }

    const Versioned<Layout<D>>& newest() {
        const bool was_quiet = std::exchange(quiet_, true);
        if (auto newer = shared_.read_after(versions_.back()))
            versions_.push_back(std::move(*newer));
        quiet_ = was_quiet;
        return versions_.back();
    }

    void interleave() {
        if (quiet_) return;
        check_last_copies();
        check_failover();
        if (incidents_ && incidents_left_ > 0 && random_.one_in(60)) {
            --incidents_left_;
            incident();
        }
        shards_.clock->sleep_for(std::chrono::milliseconds(random_.below(5)));
        for (std::size_t steps = random_.below(4); steps > 0; --steps)
            step(random_.below(routers_.size()));
        if (faults_left_ == 0 || !random_.one_in(40)) return;
        --faults_left_;
        if (random_.one_in(2)) throw Error(ErrorCode::io_failure, "killed");
        act_as_migrator();
    }

    Row new_row(const std::string& key) {
        if (random_.one_in(4)) return {key};
        const std::int64_t now = shards_.clock->wall().time_since_epoch().count();
        return {key, concat(random_.next()),
                random_.pick(std::array<std::int64_t, 4>{0, 0, now + random_.between(1, 200),
                                                         now + 3'600'000})};
    }

    void route_again(Router& router) {
        router.placement = versions_[router.version_index].map.place(router.row->key);
        router.reached = 0;
    }

    /// Each router has its own keys, so what it last wrote is what it must read.
    void step(std::size_t own) {
        Router& router = routers_[own];
        if (!router.row) {
            const std::string& key =
                keys_[random_.below(keys_.size() / routers_.size()) * routers_.size() + own];
            router.access = random_.one_in(2) ? Access::read : Access::write;
            router.row = new_row(key);
            return route_again(router);
        }
        Row& row = *router.row;
        const Names& holders = router.placement.nodes;
        const std::string node =
            router.access == Access::read ? random_.pick(holders) : holders[router.reached];
        // What a damaged node answers is the storage's fault, so routers treat it as dead.
        if (node == victim_ ||
            shards_.serve(node,
                          {versions_[router.version_index].version, router.placement.transfer},
                          router.access, row) != Verdict::ok) {
            static_cast<void>(newest());
            router.version_index +=
                random_.below(versions_.size() - router.version_index);  // the store may be behind
            return route_again(router);
        }
        if (router.access == Access::write && ++router.reached < holders.size()) return;
        if (router.access == Access::write) {
            acknowledged_[row.key] = row;
            written_on_[row.key] = node;
        }
        if (!is_acknowledged(row)) note_fault("a wrong read of ", row.key);
        router.row.reset();
    }

    bool is_acknowledged(const Row& found) {
        const Row expected = shards_.unless_expired(acknowledged_[found.key]);
        const Row row = shards_.unless_expired(found);
        return row.value == expected.value && row.expires_at == expected.expires_at;
    }

    void check_every_shard() {
        quiet_ = true;
        if (!victim_.empty()) lose_victim();
        for (std::size_t own = 0; own < routers_.size(); ++own) {
            for (int attempt = 0;
                 routers_[own].row && routers_[own].access == Access::write && fault_.empty();
                 ++attempt) {
                if (attempt == 1000) note_fault("a write is refused for ever");
                step(own);
            }
        }
        for (const auto& entry : acknowledged_) {
            const std::string& key = entry.first;
            const Names holders = newest().map.place(key).nodes;
            for (const std::string& node : holders) {
                if (!is_acknowledged(shards_.row_of(node, key)))
                    note_fault(key, " is wrong on ", node);
            }
            for (const auto& shard : shards_.shards) {
                if (!shard.second.dead && victim_.empty() &&
                    std::count(holders.begin(), holders.end(), shard.first) == 0 &&
                    shards_.row_of(shard.first, key).value)
                    note_fault(key, " is left on ", shard.first);
            }
        }
    }

    Random random_;
    Shards& shards_;
    bool incidents_;
    std::size_t incidents_left_ = 0;
    /// The one node that dies, is wiped or comes back empty.
    std::string victim_;
    bool wiped_ = false;
    /// A row that only a target holds, until the operator has saved it.
    std::string orphan_;
    bool leftovers_saved_ = false;
    std::set<std::string> signed_up_;
    std::shared_ptr<MemoryStore> store_ = std::make_shared<MemoryStore>();
    SharedMap<Layout<D>> shared_{store_, {.clock = shards_.clock, .whole_every = 16}};
    /// Those that some router has fetched.
    std::vector<Versioned<Layout<D>>> versions_;
    Names keys_ = numbered("k", 24);
    std::map<std::string, Row> acknowledged_;
    std::map<std::string, std::string> written_on_;
    std::array<Router, 4> routers_;
    std::size_t faults_left_ = 0;
    bool quiet_ = false;
    std::string fault_;
};

/// The first seed that goes wrong, with its fault; empty if none does.
template <class D, class Shards = MemoryShards>
std::string simulate(std::uint64_t first_seed, std::uint64_t count, const std::vector<D>& maps,
                     Replication replication = {}, const Shards& model = {},
                     bool incidents = false) {
    for (std::uint64_t seed = first_seed; seed < first_seed + count; ++seed) {
        Shards shards = model;
        const std::string fault =
            Simulation<D, Shards>(seed, shards, incidents).run(maps, replication);
        if (!fault.empty()) return concat("seed ", seed, ": ", fault);
    }
    return "";
}

/// A join, a replacement of the new node by a third one, and the way back.
inline std::vector<Ring<std::string>> rings_around(const Names& nodes) {
    std::vector<Ring<std::string>> rings(4, Ring<std::string>(nodes, {3}));
    rings[1].add("x");
    rings[2].add("y");
    return rings;
}

}  // namespace test
