#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardring/core/editable.hpp"
#include "shardring/core/limits.hpp"
#include "shardring/placement/parts/partition_race.hpp"
#include "shardring/placement/parts/slotted.hpp"
#include "shardring/placement/parts/stored_replicas.hpp"

namespace shardring {

struct PartitionsOptions {
    /// Shares deviate by about sqrt(nodes / (2 * count)). Another count is another mapping.
    std::size_t count = 65536;
    /// The most replicas that `replicas()` will be asked for, up to 16. Each costs a table.
    std::size_t replicas = 1;
    /// How they are chosen, which must be named where the nodes have several zones. Neither this
    /// nor `replicas` changes `locate`.
    std::optional<Spread> spread{};
};

/// A ring's guarantees with far more even load: the table follows from the member set alone, and
/// a change moves keys only to or from the node that changed. Every change rebuilds the table.
///
/// These members work as ring.hpp describes them:
/// - Lookups: `locate`, `try_locate`, `locate_many`, `locate_if`, `hash`, `locate_hash`,
///   `try_locate_hash`, `locate_hash_if`, `replicas`, `replicas_of_hash`.
/// - Questions: `nodes`, `members`, `member_at`, `size`, `empty`, `find`, `contains`, `index_of`,
///   `weight`, `zone`, `share`, `shares`, `ranges`, `fingerprint`, `hasher`, `memory_bytes`.
/// - Changes: `add`, `remove`, `set_weight`, `replace`, `set_members`, `check_members`, `clear`.
///
/// `partition_count()` is the size of the table, and `partition_of(key)` is a key's place in it.
/// `owner_of(partition)` gives a reference to its node, or an error if it has none.
/// `try_owner_of(partition)` gives a pointer or nullptr. A node whose share is less than one
/// partition may get none. Asking for more replicas than the options provide, or for another
/// spread, is an error.
template <ShardNode Node, KeyHasher Hasher = Xxh3>
class Partitions : public Slotted<Node, Hasher>,
                   public FailoverQueries<Partitions<Node, Hasher>, Node, Hasher>,
                   public StoredReplicas<Partitions<Node, Hasher>, Node, Hasher>,
                   public Editable<Partitions<Node, Hasher>, Node, NodeOrder::by_id> {
public:
    using hash_type = HashOf<Hasher>;
    using Slotted<Node, Hasher>::walk;
    static constexpr std::string_view kind = "partitions";

    Partitions() : Partitions(PartitionsOptions{}) {}
    explicit Partitions(PartitionsOptions options, const Hasher& hasher = {})
        : Partitions(std::span<const Member<Node>>(), options, hasher) {}

    Partitions(std::initializer_list<Member<Node>> members, PartitionsOptions options = {},
               const Hasher& hasher = {})
        : Partitions(std::span(members), options, hasher) {}

    template <MemberRange<Node> Range>
    explicit Partitions(Range&& members, PartitionsOptions options = {}, const Hasher& hasher = {})
        : Slotted<Node, Hasher>(hasher), options_(options) {
        detail::check_table_size(options.count, options.replicas);
        this->commit(members);
    }

    [[nodiscard]] PartitionsOptions options() const noexcept { return options_; }

    [[nodiscard]] std::uint64_t fingerprint() const {
        detail::Fingerprint result;
        result.add(Slotted<Node, Hasher>::fingerprint());
        for (const auto& table : this->backups()) table.add_to(result);
        return result.value();
    }

private:
    friend Editable<Partitions, Node, NodeOrder::by_id>;

    [[nodiscard]] detail::Refusal refuse(const Roster& next, bool checked) const {
        auto refused = this->refuse_for_table(next, checked, kind);
        if (!refused && checked) refused = detail::refuse_alike_ids(this->hasher(), next);
        return refused ? refused : this->refuse_zones(next);
    }

    void adopt(const Membership<Node>& members) {
        const Roster runners = members.roster().weighted();
        std::vector<hash_type> seeds;
        seeds.reserve(runners.size());
        for (const Roster::Entry& entry : runners) seeds.push_back(this->hash(entry.id));
        const std::size_t count = options_.count;
        const auto depth = std::min(static_cast<std::uint32_t>(options_.replicas), runners.size());
        std::vector<NodeIndex> holders =
            depth == 0 ? std::vector<NodeIndex>(count, no_node)
                       : detail::PartitionRace<hash_type>::run(
                             runners, seeds, static_cast<std::uint32_t>(count), depth,
                             options_.spread.value_or(Spread::nodes));
        detail::renumber(holders, runners, members.roster());
        this->set_slots(members, holders, std::max(depth, 1U));
    }

    PartitionsOptions options_;
};

/// `Partitions map{"a", "b"}` has strings for nodes.
template <KeyHasher Hasher = Xxh3>
Partitions(std::initializer_list<Member<std::string>>, PartitionsOptions = {}, const Hasher& = {})
    -> Partitions<std::string, Hasher>;
template <ShardNode Node>
Partitions(std::initializer_list<Node>) -> Partitions<Node>;
template <std::ranges::input_range Nodes, KeyHasher Hasher = Xxh3>
Partitions(Nodes&&, PartitionsOptions = {}, const Hasher& = {})
    -> Partitions<std::ranges::range_value_t<Nodes>, Hasher>;

}  // namespace shardring
