#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "shardring/migration/gate.hpp"
#include "shardring/migration/row.hpp"
#include "shardring/store/attempt.hpp"

namespace shardring::detail {

using TransferIds = std::vector<std::uint32_t>;

/// The user's storage without its types: nodes are ids, and a selection is a list of transfers.
class StorageCalls {
public:
    virtual ~StorageCalls() = default;

    virtual void set_gate(const std::string& node, std::uint64_t epoch, const Gate& gate) = 0;
    virtual RowPage scan(const std::string& node, std::uint64_t epoch, const TransferIds& ids,
                         Wanted wanted, const std::string& cursor) = 0;
    virtual std::vector<Row> drain(const std::string& node, std::uint64_t epoch,
                                   std::size_t limit) = 0;
    virtual void write(const std::string& node, std::uint64_t epoch, std::span<const Row> rows) = 0;

    // Each of these only where `offers` says so.
    virtual std::string erase(const std::string& node, std::uint64_t epoch, const TransferIds& ids,
                              const std::string& cursor) = 0;
    virtual Digest digest(const std::string& node, std::uint64_t epoch, std::uint32_t id,
                          std::int64_t horizon) = 0;
    virtual std::uint32_t transfer_of(const Row& row) = 0;

    struct Offers {
        bool erase;
        bool digest;
        bool routing_keys;
    };
    [[nodiscard]] virtual Offers offers() const = 0;
};

/// Notices shards that forget. A shard refuses an epoch below the one it was given, unless it was
/// wiped or fell back to an older state. Any call would teach it ours again, so each call is
/// preceded by one with an old epoch, which must fail.
class Shards {
public:
    explicit Shards(StorageCalls& storage) : storage_(storage) {}

    /// Checks `node`, and then gives the storage for one call on it with `epoch()`.
    [[nodiscard]] StorageCalls& at(const std::string& node) {
        if (const auto given = given_.find(node);
            probing_ && given != given_.end() && has_forgotten(node, given->second)) {
            forgetful_ = node;
            refuse_forgetful(node);
        }
        return storage_;
    }

    [[nodiscard]] StorageCalls& storage() const { return storage_; }
    [[nodiscard]] std::uint64_t epoch() const { return epoch_; }
    void use_epoch(std::uint64_t epoch) { epoch_ = epoch; }
    [[nodiscard]] bool probing() const { return probing_; }
    /// The last node that was found to have forgotten, if any.
    [[nodiscard]] const std::string& forgetful() const { return forgetful_; }

    void set_gate(const std::string& node, const Gate& gate) {
        at(node).set_gate(node, epoch_, gate);
        given_[node] = epoch_;
    }

    [[nodiscard]] bool has_forgotten(const std::string& node, std::uint64_t given_epoch) {
        const auto error = probe(node, given_epoch);
        if (error && error->code() != ErrorCode::fenced) raise(*error);
        return !error;
    }

    /// Probes only a storage that refuses as the contract says. The node's gate must be open.
    void learn_to_probe([[maybe_unused]] const std::string& node) {
#if defined(__cpp_exceptions)
        const auto error = probe(node, epoch_);
        probing_ = error && error->code() == ErrorCode::fenced;
#endif
    }

    [[noreturn]] static void refuse_forgetful(const std::string& node) {
        fail(ErrorCode::shard_forgot, "node ", quote(node),
             " has forgotten its gate: it was wiped, or fell back to a replica that was behind. If "
             "its rows are sound, trust it; if not, mark it lost");
    }

private:
    [[nodiscard]] std::optional<Error> probe(const std::string& node, std::uint64_t given_epoch) {
        return attempt(ErrorCode::io_failure,
                       [&] { static_cast<void>(storage_.drain(node, given_epoch - 1, 1)); });
    }

    StorageCalls& storage_;
    std::uint64_t epoch_ = 0;
    std::map<std::string, std::uint64_t> given_;
    bool probing_ = false;
    std::string forgetful_;
};

}  // namespace shardring::detail
