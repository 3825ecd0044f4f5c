#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardring/migration/parts/takeover.hpp"

namespace shardring::detail {

using TransferIds = std::vector<std::uint32_t>;

/// Neighbouring transfers that go through each step together, so that a node is scanned once for
/// all of them.
class Wave {
public:
    /// For each node, the transfers in which it has some part.
    using Roles = std::map<std::string, TransferIds>;
    using UsePage = FunctionRef<void(const std::string&, std::vector<Row>&)>;

    Wave(Takeover& run, std::uint32_t first, std::uint32_t last)
        : run_(run), first_(first), last_(last) {
        for (std::uint32_t id = first; id <= last; ++id) {
            const Move& move = moves_.emplace_back(run.record.move(id));
            // Where a whole side is lost, what the other holds is the last there is. It stays.
            if (move.sources.empty() || move.targets.empty()) continue;
            references[move.sources.front()].push_back(id);
            for (const std::string& node : move.sources) sources[node].push_back(id);
            for (const std::string& node : move.gains) gains[node].push_back(id);
            for (const std::string& node : move.losses) losses[node].push_back(id);
            for (const auto* nodes : {&move.sources, &move.gains}) {
                for (const std::string& node : *nodes) holders[node].push_back(id);
            }
        }
    }

    [[nodiscard]] std::uint32_t first() const { return first_; }
    [[nodiscard]] std::uint32_t last() const { return last_; }
    [[nodiscard]] std::span<const Move> moves() const { return moves_; }

    [[nodiscard]] std::string name() const {
        return first_ == last_ ? concat("transfer ", first_)
                               : concat("transfers ", first_, " to ", last_);
    }

    [[nodiscard]] Gate gate(GateMode mode) const {
        return {run_.min_version, first_, mode, first_ == last_ ? 0 : last_};
    }

    /// nullptr for a row of no transfer here.
    [[nodiscard]] const Move* move_of(const Row& row) const {
        const std::uint32_t id = run_.record.layout().transfer_of(row.key);
        return id >= first_ && id <= last_ && !moves_[id - first_].sources.empty()
                   ? &moves_[id - first_]
                   : nullptr;
    }

    /// It borrows `ids`.
    [[nodiscard]] Selection select(const std::string& node, const TransferIds& ids,
                                   Wanted wanted = Wanted::values,
                                   Order order = Order::for_writing) const {
        std::vector<RowRole> roles(moves_.size(), RowRole::unselected);
        for (const std::uint32_t id : ids) {
            const Move& move = moves_[id - first_];
            const RowRole as_source = move.keeps(node) ? RowRole::stays : RowRole::leaves;
            roles[id - first_] = is_among(node, move.gains) ? RowRole::arrives : as_source;
        }
        const auto role = [this, roles](std::string_view key) {
            const std::uint32_t id = run_.record.layout().transfer_of(key);
            return id >= first_ && id <= last_ ? roles[id - first_] : RowRole::unselected;
        };
        return {role, wanted, order, ids, [this] { renew(); }};
    }

    void scan(const Roles& roles, Wanted wanted, UsePage use,
              Order order = Order::for_writing) const {
        std::vector<NodeScan> scans;
        for (const auto& [node, ids] : roles)
            scans.emplace_back(run_.work, node, select(node, ids, wanted, order));
        take_turns(scans, [&](NodeScan& scan) {
            std::vector<Row> rows;
            run_.calls.call(scan.node, [&](const ShardCall& call) { rows = scan.next_page(call); });
            // A new tenant has rows only once it is listed, so a look at the store after the page
            // is read tells whether the page can have any of them.
            if (!rows.empty()) renew();
            if (run_.record.layout().takes_new_keys)
                std::erase_if(rows, [this](const Row& row) { return move_of(row) == nullptr; });
            if (!rows.empty()) use(scan.node, rows);
            run_.pause();
        });
    }

    void write(const std::string& node, std::span<const Row> rows, bool are_new = false) const {
        MigrationStorage& storage = run_.work.storage;
        run_.calls.call(node, [&](const ShardCall& call) {
            are_new ? storage.insert(call, rows) : storage.write(call, rows);
        });
    }

    [[nodiscard]] std::vector<Row> drain(const std::string& node) const {
        std::vector<Row> rows;
        run_.calls.call(node, [&](const ShardCall& call) {
            rows = run_.work.storage.drain(call, select(node, holders.at(node)), run_.batch.rows());
        });
        return rows;
    }

    void erase(const std::string& node, std::span<const Row> rows) const {
        run_.calls.call(node, [&](const ShardCall& call) { run_.work.storage.erase(call, rows); });
        run_.count_rows(rows.size());
    }

    /// For rows that must be copies that never served.
    void erase_all(const Roles& roles) const {
        run_.begin_step(MigrationStep::discarding);
        const auto erase_page = [this](const std::string& node, std::vector<Row>& rows) {
            strip_to_checksums(rows);
            erase(node, rows);
        };
        scan(roles, Wanted::checksums, erase_page, Order::for_deleting);
    }

    void renew() const {
        if (run_.record.layout().takes_new_keys) run_.record.catch_up();
    }

    Roles references;
    Roles sources;
    Roles gains;
    Roles losses;
    /// Sources and gains.
    Roles holders;

private:
    Takeover& run_;
    std::uint32_t first_;
    std::uint32_t last_;
    std::vector<Move> moves_;
};

[[nodiscard]] inline NodeIds nodes_in(const Wave::Roles& roles) {
    NodeIds nodes;
    for (const auto& role : roles) nodes.push_back(role.first);
    return nodes;
}

}  // namespace shardring::detail
