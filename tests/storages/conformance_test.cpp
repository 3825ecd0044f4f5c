#include <functional>
#include <shardring/migration/conformance.hpp>
#include <shardring/placement/ring.hpp>

#include "../support/check.hpp"
#include "planted_shards.hpp"

namespace test {

/// It has all else, but for a slip of the pen.
struct MisspeltShards : MigrationStorage {
    static std::string routing_key(std::string_view key) { return std::string(key); }
    ShardGuard guard(const std::string& /*node*/) override;
    void fence(const std::string& /*node*/, std::uint64_t /*min_version*/) override;
    void set_gate(const ShardCall& /*call*/, const Gate& /*gate*/) override;
    RowPage scan(const ShardCall& /*call*/, const Selection& /*selection*/,
                 const std::string& /*cursor*/, std::size_t /*limit*/) override;
    std::vector<Row> drain(const ShardCall& /*call*/, const Selection& /*selection*/,
                           std::size_t /*limit*/) override;
    void write(const ShardCall& /*call*/, std::span<const Row> /*rows*/) override;
    void erase(const ShardCall& /*call*/, std::span<const Row> /*rows*/) override;
    // NOLINTNEXTLINE(bugprone-virtual-near-miss)
    ServerState secur(const std::string& /*node*/, Durability /*durability*/,
                      const std::function<void()>& /*wait*/);
};
static_assert(std::is_abstract_v<MisspeltShards>);
static_assert(StorageFor<PlantedShards, Ring<std::string>>);
static_assert(!StorageFor<MigrationStorage, Ring<std::string>>);  // it has no routing_key

TEST_CASE("the conformance check names the rule that a storage breaks", "[conformance]") {
    PlantedShards storage;
    storage.mistake = GENERATE("", "enrolment", "version", "gate", "epoch", "scan", "noting",
                               "fence", "atomicity", "durability", "erase");
    storage.shards.checks_versions = storage.mistake != "version";
    storage.shards.checks_epochs = storage.mistake != "epoch";
    const StorageClient<std::string> client{std::bind_front(&PlantedShards::put, &storage),
                                            std::bind_front(&PlantedShards::get, &storage),
                                            [&](const std::string& node) {
                                                if (storage.mistake == "durability")
                                                    storage.shards.shards[node].guard = {};
                                            }};
    const BrokenRule broken =
        check_storage(storage, Ring<std::string>{"a"}, Ring<std::string>{"a", "b"}, client)
            .value_or(BrokenRule{});
    CAPTURE(broken.seen);
    CHECK(broken.rule == storage.mistake);
}

}  // namespace test
