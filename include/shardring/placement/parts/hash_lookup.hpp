#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "shardring/core/batch_hash.hpp"
#include "shardring/core/fingerprint.hpp"
#include "shardring/core/forwarding.hpp"
#include "shardring/core/hash_argument.hpp"
#include "shardring/core/hasher.hpp"
#include "shardring/core/membership.hpp"

namespace shardring {

/// The lookups of every distributor that hashes its keys. `Derived::owner_index(hash)` gives the
/// owner's place in `nodes()`, or `no_node`. A lookup neither locks, writes nor allocates.
template <class Derived, ShardNode Node, KeyHasher Hasher>
class HashLookup : public Membership<Node> {
public:
    using hasher_type = Hasher;
    using hash_type = HashOf<Hasher>;

    [[nodiscard]] const Hasher& hasher() const noexcept { return hasher_.get(); }

    template <KeyFor<Hasher> Key>
    [[nodiscard]] hash_type hash(const Key& key) const {
        return shardring::hash_key(hasher(), key);
    }

    /// The node that owns `key`; an error when there is none.
    template <KeyFor<Hasher> Key>
    [[nodiscard]] const Node& locate(const Key& key) const SHARDRING_LIFETIMEBOUND {
        return locate_hash(hash(key));
    }

    /// The node that owns `key`, or nullptr.
    template <KeyFor<Hasher> Key>
    [[nodiscard]] const Node* try_locate(const Key& key) const SHARDRING_LIFETIMEBOUND {
        return try_locate_hash(hash(key));
    }

    [[nodiscard]] const Node& locate_hash(HashAsWideAs<hash_type> key_hash) const
        SHARDRING_LIFETIMEBOUND {
        const NodeIndex index = self().owner_index(key_hash);
        if (index == no_node) [[unlikely]]
            detail::fail_unowned(this->empty(), "hash", hash_type{key_hash});
        return this->nodes()[index];
    }

    [[nodiscard]] const Node* try_locate_hash(HashAsWideAs<hash_type> key_hash) const
        SHARDRING_LIFETIMEBOUND {
        return this->node_at(self().owner_index(key_hash));
    }

    /// `owners[i] = try_locate(keys[i])`. Integer keys are hashed in vector lanes, and cache
    /// misses overlap.
    template <std::ranges::sized_range Keys>
        requires KeyFor<std::ranges::range_value_t<Keys>, Hasher>
    [[gnu::flatten]] void locate_many(Keys&& keys, std::span<const Node*> owners) const {
        const auto count = static_cast<std::size_t>(std::ranges::size(keys));
        detail::check_batch(count, owners.size());
        constexpr std::size_t batch = 64;
        alignas(64) std::array<hash_type, batch> hashes{};
        const bool misses_cache = self().table_bytes() > (1U << 20);
        auto key = std::ranges::begin(keys);
        for (std::size_t done = 0; done < count; done += batch) {
            // A constant count lets the compiler unroll.
            if (count - done >= batch) {
                hash_batch(key, hashes.data(), batch);
            } else {
                hash_batch(key, hashes.data(), count - done);
            }
            const std::size_t taken = count - done < batch ? count - done : batch;
            for (std::size_t i = 0; misses_cache && i < taken; ++i) self().prefetch(hashes[i]);
            const Node* array = this->nodes().data();
            const Node** out = owners.data() + done;
            self().for_each_owner(hashes.data(), taken,
                                  [array, out](std::size_t i, NodeIndex node) {
                                      out[i] = node != no_node ? array + node : nullptr;
                                  });
        }
    }

    /// Calls `use(i, owner_index(hashes[i]))`. A scheme may do it faster.
    template <std::invocable<std::size_t, NodeIndex> Use>
    void for_each_owner(const hash_type* hashes, std::size_t count, Use use) const {
        for (std::size_t i = 0; i < count; ++i) use(i, self().owner_index(hashes[i]));
    }

    /// The size of what lookups read.
    [[nodiscard]] std::size_t table_bytes() const noexcept { return 0; }

    /// Starts to load what a lookup of this hash will read.
    void prefetch(hash_type /*key_hash*/) const noexcept {}

protected:
    explicit HashLookup(const Hasher& hasher) : hasher_(hasher) {}

    [[nodiscard]] bool same_hasher_and_nodes(const HashLookup& other) const {
        return this->roster().same_ids_and_zones(other.roster()) &&
               detail::same_hasher(*this, other);
    }

    [[nodiscard]] detail::Fingerprint start_fingerprint(std::string_view kind) const {
        detail::Fingerprint fingerprint;
        fingerprint.add(kind).add(detail::key_signature(hasher()));
        this->roster().add_ids_and_zones(fingerprint);
        return fingerprint;
    }

private:
    /// The next `count` keys as words: where they lie if they fill whole lanes, else in `buffer`.
    template <std::input_iterator Iterator>
    static const void* take_words(Iterator& key, hash_type* buffer, std::size_t count) {
        using Key = std::iter_value_t<Iterator>;
        if constexpr (std::contiguous_iterator<Iterator> && sizeof(Key) == 8) {
            if (count % 8 == 0) {
                const void* words = std::to_address(key);
                std::advance(key, count);
                return words;
            }
        }
        for (std::size_t i = 0; i < count; ++i, ++key) buffer[i] = detail::word_of<Key>(*key);
        return buffer;
    }

    template <class Iterator>
    void hash_batch(Iterator& key, hash_type* hashes, std::size_t count) const {
        using Key = std::iter_value_t<Iterator>;
        if constexpr (std::same_as<Hasher, Xxh3> && detail::Integer<Key> && !detail::UserKey<Key>) {
            const void* words = take_words(key, hashes, count);
            detail::batch_hash().hash(words, hashes, (count + 7) / 8 * 8, hasher().seed,
                                      detail::xxh3_prime);
        } else {
            for (std::size_t i = 0; i < count; ++i, ++key) hashes[i] = hash(*key);
        }
    }

    [[nodiscard]] const Derived& self() const noexcept {
        return static_cast<const Derived&>(*this);
    }

    detail::HeldHasher<Hasher> hasher_;
};

}  // namespace shardring
