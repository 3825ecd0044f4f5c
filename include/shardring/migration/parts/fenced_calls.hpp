#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "shardring/migration/parts/layout_record.hpp"
#include "shardring/migration/parts/vetting.hpp"

namespace shardring::detail {

/// Makes a run's calls under its epoch. Each also carries the epoch that its shard was last given,
/// so that one which was wiped, or fell back to an older state, refuses it.
class FencedCalls {
public:
    FencedCalls(const Workplace& work, const LayoutRecord& record)
        : epoch(record.version()), work_(work), record_(record) {}

    [[nodiscard]] ShardCall to(const std::string& node) { return {node, epoch, given[node]}; }

    /// `work` makes one call that takes the epoch.
    void call(const std::string& node, FunctionRef<void(const ShardCall&)> work) {
        const auto error =
            attempt(ErrorCode::io_failure, [&] { on_node(node, [&] { work(to(node)); }); });
        if (!error) {
            given[node] = epoch;
            return;
        }
        // A storage may have forgotten something else, such as its noted keys.
        bool remembers = error->code() != ErrorCode::shard_forgot || given[node] == 0;
        if (!remembers)
            static_cast<void>(attempt(ErrorCode::io_failure, [&] {
                remembers = Vetting(work_).remembers(node, given[node]);
            }));
        if (!remembers) refuse(node);
        raise(*error);
    }

    void set_gate(const std::string& node, const Gate& gate) {
        call(node, [&](const ShardCall& it) { work_.storage.set_gate(it, gate); });
    }

    /// Throws if the node has forgotten the last epoch that we gave it.
    void check(const std::string& node) {
        if (!Vetting(work_).remembers(node, given[node])) refuse(node);
    }

    std::uint64_t epoch;
    std::map<std::string, std::uint64_t> given;
    /// The serving nodes that were found to have forgotten.
    IdSet forgetful;

private:
    [[noreturn]] void refuse(const std::string& node) {
        const bool serves = record_.serving().contains(node);
        if (serves) forgetful.insert(node);
        refuse_forgetful(node, serves);
    }

    const Workplace& work_;
    const LayoutRecord& record_;
};

}  // namespace shardring::detail
