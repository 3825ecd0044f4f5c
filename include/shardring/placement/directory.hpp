#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "shardring/core/edit_function.hpp"
#include "shardring/core/editable.hpp"
#include "shardring/core/forwarding.hpp"
#include "shardring/core/owned_key.hpp"
#include "shardring/placement/parts/entry_batches.hpp"
#include "shardring/placement/range/key_order.hpp"
#include "shardring/util/remembered.hpp"

namespace shardring {

/// For a directory whose unlisted keys have no owner.
struct NoFallback {};

template <class Key>
concept DirectoryKey =
    ShardKey<Key> &&
    detail::rule(
        std::copyable<Key> && std::same_as<Key, OwnedKey<Key>>,
        "a directory keeps its keys, so their type must own its value: std::string, not a view");

template <class D, class Key, class Node>
concept FallbackFor = std::same_as<D, NoFallback> ||
                      (Distributor<D, Key> && std::same_as<typename D::node_type, Node>);

/// What a directory of `Key` can look up: a key of that kind, or a wrapper such as `tagged`.
template <class T, class Key>
concept LooksUp =
    ShardKey<T> && (std::same_as<T, Key> || detail::UserKey<T> || ComparesWith<T, Key>);

/// An explicit owner for each listed key; the others go to the fallback, whose nodes are members
/// too. Copies share their entries, so copying costs the same at any size.
///
/// These members work as ring.hpp describes them:
/// - Questions: `nodes`, `members`, `member_at`, `size`, `empty`, `find`, `contains`, `index_of`,
///   `weight`, `zone`.
/// - Changes: `add`, `remove`, `set_weight`, `replace`, `set_members`, `check_members`, `clear`.
///
/// A node that still has an entry cannot be removed. `add` makes a node for listed keys only. The
/// fallback's nodes join, leave and change their options only through `set_fallback` and
/// `update_fallback`.
template <DirectoryKey Key, ShardNode Node, FallbackFor<Key, Node> Fallback = NoFallback>
class Directory : public Membership<Node>,
                  public Editable<Directory<Key, Node, Fallback>, Node, NodeOrder::by_id> {
public:
    using key_type = Key;
    using fallback_type = Fallback;
    using inner_type = Fallback;
    static constexpr std::string_view kind = "directory";
    static constexpr bool has_fallback = !std::same_as<Fallback, NoFallback>;

    Directory()
        requires std::default_initializable<Fallback>
        : Directory(Fallback()) {}
    explicit Directory(Fallback fallback) { set_fallback(std::move(fallback)); }

    Directory(std::initializer_list<Member<Node>> members)
        requires(!has_fallback)
        : Directory(std::span(members)) {}

    template <MemberRange<Node> Range>
        requires(!has_fallback)
    explicit Directory(Range&& members) : Directory() {
        this->commit(members);
    }

    template <LooksUp<Key> T = Key>
    [[nodiscard]] const Node& locate(const T& key) const SHARDRING_LIFETIMEBOUND {
        const Node* node = try_locate(key);
        if (node == nullptr)
            detail::fail_unowned(this->empty(), "key", key, ": it is not in the directory");
        return *node;
    }

    template <LooksUp<Key> T = Key>
    [[nodiscard]] const Node* try_locate(const T& key) const SHARDRING_LIFETIMEBOUND {
        return owner_of(key, entry_for(key));
    }

    /// A listed key's own node if that is healthy; else the fallback's choice among the others.
    template <LooksUp<Key> T = Key, HealthCheck<Node> Healthy>
    [[nodiscard]] const Node* locate_if(const T& key,
                                        Healthy&& healthy) const SHARDRING_LIFETIMEBOUND {
        if constexpr (has_fallback) {
            const Node* first = listed(key);
            if (first != nullptr && detail::is_healthy(*this, healthy, *first)) return first;
            return ours(detail::locate_if(*fallback_, key, [&](const Node& theirs) {
                const Node* node = ours(&theirs);
                return node != first && detail::is_healthy(*this, healthy, *node);
            }));
        } else {
            detail::refuse_call(kind, "locate_if without a fallback");
        }
    }

    /// `try_locate` for a batch. It is much faster on a large directory.
    template <std::ranges::sized_range Keys>
        requires LooksUp<std::ranges::range_value_t<Keys>, Key>
    void locate_many(Keys&& keys, std::span<const Node*> owners) const {
        detail::check_batch(static_cast<std::size_t>(std::ranges::size(keys)), owners.size());
        auto out = owners.begin();
        if constexpr (std::ranges::forward_range<Keys>) {
            detail::find_many(entries_, keys, [&](const auto& key, const Entry* entry) {
                *out++ = owner_of(key, entry);
            });
        } else {
            for (const auto& key : keys) *out++ = try_locate(key);
        }
    }

    /// The fallback's replicas. A listed key's own node comes first, and takes the place of
    /// itself, else (when spreading over zones) of the last one in its zone, else of the last.
    template <LooksUp<Key> T = Key>
    [[nodiscard]] std::vector<Node> replicas(const T& key, std::size_t count,
                                             std::optional<Spread> spread = {}) const {
        return detail::copy_picked<Node>(
            std::min(count, this->size()),
            [&](std::span<const Node*> out) { return replicas(key, out, spread); });
    }

    /// The same without allocating. Returns the part of `out` that it filled.
    template <LooksUp<Key> T = Key>
    std::span<const Node*> replicas(const T& key, std::span<const Node*> out,
                                    std::optional<Spread> spread = {}) const {
        if constexpr (has_fallback) {
            const std::span<const Node*> picked = detail::replicas(*fallback_, key, out, spread);
            const bool by_zone = detail::spread_for(*this, out.size(), spread) == Spread::zones;
            for (const Node*& node : picked) node = ours(node);
            const Node* first = listed(key);
            if (first == nullptr || out.empty()) return picked;
            return put_first(first, out, picked.size(), by_zone);
        } else {
            detail::refuse_call(kind, "replicas without a fallback");
        }
    }

    /// The node that `key` is assigned to, or nullptr. The fallback is not asked.
    template <LooksUp<Key> T = Key>
    [[nodiscard]] const Node* listed(const T& key) const {
        const Entry* entry = entry_for(key);
        return entry != nullptr ? &this->nodes()[owner(*entry)] : nullptr;
    }

    /// The node must be a member, so that a typo makes no shard. An entry overrides the fallback,
    /// including any zone that the fallback pins the key to.
    template <NodeName<Node> Name>
    void assign(const Key& key, const Name& name) {
        const NodeIndex node = this->index_of(name);
        shardring::with_key_bytes(key, [&](std::string_view bytes) {
            const Entry* old = entries_.find(bytes);
            const std::uint64_t removed = old != nullptr ? checksum(bytes, owner(*old)) : 0;
            const std::size_t added = old != nullptr ? 0 : 1;
            entries_.set(bytes, key, label_of_node_[node]);
            count_ += added;
            checksum_ += checksum(bytes, node) - removed;
        });
    }

    /// False if the key was not listed.
    template <LooksUp<Key> T = Key>
    bool erase(const T& key) {
        return shardring::with_key_bytes(key, [&](std::string_view bytes) {
            const Entry* old = entries_.find(bytes);
            if (old == nullptr) return false;
            const std::uint64_t removed = checksum(bytes, owner(*old));
            entries_.erase(bytes);
            --count_;
            checksum_ -= removed;
            return true;
        });
    }

    [[nodiscard]] std::size_t entry_count() const noexcept { return count_; }

    /// In no stated order, and without copying.
    template <std::invocable<const Key&, const Node&> Visit>
    void for_each_entry(Visit&& visit) const {
        entries_.for_each(
            [&](const Entry& entry) { visit(entry.key, this->nodes()[owner(entry)]); });
    }

    /// Sorted by key, if keys have an order; so is `keys_of`.
    [[nodiscard]] std::vector<std::pair<Key, Node>> entries() const {
        std::vector<std::pair<Key, Node>> list;
        for (const Entry* entry : sorted_entries(no_node))
            list.emplace_back(entry->key, this->nodes()[owner(*entry)]);
        return list;
    }

    template <NodeName<Node> Name>
    [[nodiscard]] std::vector<Key> keys_of(const Name& name) const {
        std::vector<Key> keys;
        for (const Entry* entry : sorted_entries(this->index_of(name))) keys.push_back(entry->key);
        return keys;
    }

    /// The keys whose entry differs in `other`. Quick when one is an edited copy of the other.
    [[nodiscard]] std::vector<Key> differing_keys(const Directory& other) const {
        std::vector<const Entry*> found;
        entries_.for_each(
            [&](const Entry& ours) {
                const Entry* theirs = other.entry_for(ours.key);
                if (theirs == nullptr ||
                    other.roster()[other.owner(*theirs)].id != this->roster()[owner(ours)].id)
                    found.push_back(&ours);
            },
            other.entries_);
        other.entries_.for_each(
            [&](const Entry& theirs) {
                if (entry_for(theirs.key) == nullptr) found.push_back(&theirs);
            },
            entries_);
        sort_by_key(found);
        std::vector<Key> keys;
        for (const Entry* entry : found) keys.push_back(entry->key);
        return keys;
    }

    [[nodiscard]] const Fallback& fallback() const noexcept { return *fallback_; }

    /// The fallback, or nullptr for none.
    [[nodiscard]] const Fallback* inner() const noexcept {
        return has_fallback ? fallback_.get() : nullptr;
    }

    /// The old fallback's nodes leave with it: an error if a listed key is on one that does.
    void set_fallback(Fallback fallback) {
        auto next = std::make_shared<const Fallback>(std::move(fallback));
        const Membership<Node> borrowed(members_of(*next), NodeOrder::by_id);
        std::vector<Member<Node>> members = borrowed.members();
        for (Member<Node>& member : this->members()) {
            if (!borrowed_.contains(member.node) && !borrowed.contains(member.node))
                members.push_back(std::move(member));
        }
        const Membership<Node> all(std::move(members), NodeOrder::by_id);
        detail::raise_any(refuse_stranding(all.roster()));
        install(all, std::move(next));
        borrowed_ = borrowed;
    }

    /// `change` edits a copy of the fallback, which then replaces it.
    template <EditOf<Fallback> Change>
    void update_fallback(Change&& change) {
        Fallback next = *fallback_;
        change(next);
        set_fallback(std::move(next));
    }

    void replace(Node node) {
        if (borrowed_.contains(node)) detail::raise_any(refuse_borrowed(shardring::node_id(node)));
        Editable<Directory, Node, NodeOrder::by_id>::replace(std::move(node));
    }

    /// Of ids, zones, entries and the fallback. After a change of entries alone, it takes
    /// constant time.
    [[nodiscard]] std::uint64_t fingerprint() const
        requires(!has_fallback || Fingerprinted<Fallback>)
    {
        detail::Fingerprint result(members_fingerprint_.get([this] {
            detail::Fingerprint start;
            this->roster().add_ids_and_zones(start.add(kind));
            return start.value();
        }));
        result.add(count_).add(checksum_);
        if constexpr (has_fallback)
            result.add(fallback_fingerprint_.get([this] { return fallback_->fingerprint(); }));
        return result.value();
    }

    /// Leaves out the fallback, and what keys keep on the heap.
    [[nodiscard]] std::size_t memory_bytes() const noexcept {
        return sizeof(*this) + this->membership_bytes() + entries_.memory_bytes();
    }

    [[nodiscard]] bool same_fallback(const Directory& other) const {
        if constexpr (std::equality_comparable<Fallback>) {
            return fallback_ == other.fallback_ || *fallback_ == *other.fallback_;
        } else {
            return !has_fallback || fallback_ == other.fallback_;
        }
    }

    friend bool operator==(const Directory& a, const Directory& b) {
        return a.checksum_ == b.checksum_ && a.roster().same_ids_and_zones(b.roster()) &&
               a.same_fallback(b) && a.differing_keys(b).empty();
    }

    // No move, so that a moved-from directory keeps its fallback.
    Directory(const Directory&) = default;
    Directory& operator=(const Directory&) = default;
    ~Directory() = default;

    [[no_unique_address]] KeyShape<Key> key_shape;

private:
    friend Editable<Directory, Node, NodeOrder::by_id>;
    using Entry = typename detail::EntryPages<Key>::Entry;

    [[nodiscard]] NodeIndex owner(const Entry& entry) const noexcept {
        return node_of_label_[entry.value];
    }

    template <class T>
    [[nodiscard]] const Node* owner_of([[maybe_unused]] const T& key, const Entry* entry) const {
        if constexpr (has_fallback) {
            if (entry == nullptr) return ours(fallback_->try_locate(key));
        }
        return entry != nullptr ? &this->nodes()[owner(*entry)] : nullptr;
    }

    template <class T>
    [[nodiscard]] const Entry* entry_for(const T& key) const {
        return shardring::with_key_bytes(
            key, [this](std::string_view bytes) { return entries_.find(bytes); });
    }

    [[nodiscard]] std::uint64_t checksum(std::string_view bytes, NodeIndex node) const {
        return detail::Fingerprint().add(bytes).add(this->roster()[node].id).value();
    }

    /// Our own copy of one of the fallback's nodes, so that each id has one address.
    [[nodiscard]] const Node* ours(const Node* theirs) const {
        if (theirs == nullptr) return nullptr;
        const NodeIndex place = detail::place_in(detail::node_array(*fallback_), theirs);
        if (place != no_node) return &this->nodes()[place_of_borrowed_[place]];
        const Node* found = this->find(*theirs);
        return found != nullptr ? found : theirs;
    }

    std::span<const Node*> put_first(const Node* first, std::span<const Node*> out,
                                     std::size_t filled, bool by_zone) const {
        auto replaced = static_cast<std::size_t>(std::find(out.data(), out.data() + filled, first) -
                                                 out.data());
        if (replaced == out.size()) {
            replaced = filled - 1;
            for (std::size_t i = 0; by_zone && i < filled; ++i) {
                if (detail::zone_at(*this, *out[i]) == detail::zone_at(*this, *first)) replaced = i;
            }
        }
        for (std::size_t i = replaced; i > 0; --i) out[i] = out[i - 1];
        out[0] = first;
        return out.first(std::max(filled, replaced + 1));
    }

    static void sort_by_key([[maybe_unused]] std::vector<const Entry*>& list) {
        if constexpr (RangeKey<Key>) {
            std::sort(list.begin(), list.end(), [](const Entry* a, const Entry* b) {
                return detail::compare_keys(a->key, b->key) < 0;
            });
        }
    }

    /// Those of one node, or all for `no_node`.
    [[nodiscard]] std::vector<const Entry*> sorted_entries(NodeIndex node) const {
        std::vector<const Entry*> list;
        entries_.for_each([&](const Entry& entry) {
            if (node == no_node || owner(entry) == node) list.push_back(&entry);
        });
        sort_by_key(list);
        return list;
    }

    static std::vector<Member<Node>> members_of([[maybe_unused]] const Fallback& fallback) {
        std::vector<Member<Node>> members;
        if constexpr (has_fallback) {
            for (const Node& node : fallback.nodes())
                members.emplace_back(node, MemberOptions{detail::weight_of(fallback, node),
                                                         detail::zone_of(fallback, node)});
        }
        return members;
    }

    [[nodiscard]] static detail::Refusal refuse_borrowed(std::string_view id) {
        return detail::refusal(ErrorCode::node_in_use, "node ", detail::quote(id),
                               " belongs to the fallback; change it through update_fallback");
    }

    [[nodiscard]] detail::Refusal refuse_stranding(const Roster& next) const {
        const std::vector<NodeIndex> renamed = this->roster().indexes_in(next);
        detail::Refusal refused;
        if (std::find(renamed.begin(), renamed.end(), no_node) == renamed.end()) return refused;
        entries_.for_each([&](const Entry& entry) {
            if (refused || renamed[owner(entry)] != no_node) return;
            refused =
                detail::refusal(ErrorCode::node_in_use, "node ",
                                detail::quote(this->roster()[owner(entry)].id), " still holds key ",
                                detail::describe(entry.key), "; assign its keys elsewhere first");
        });
        return refused;
    }

    [[nodiscard]] detail::Refusal refuse(const Roster& next, bool /*checked*/) const {
        if (auto refused = detail::refuse_positions(next, kind)) return refused;
        for (const Roster::Entry& entry : borrowed_.roster()) {
            const NodeIndex node = next.find(entry.id);
            if (node == no_node || next[node] != entry) return refuse_borrowed(entry.id);
        }
        return refuse_stranding(next);
    }

    void adopt(const Membership<Node>& members) { install(members, with_values_from(members)); }

    /// The fallback with its nodes as `members` has them, such as with a new address.
    [[nodiscard]] std::shared_ptr<const Fallback> with_values_from(
        [[maybe_unused]] const Membership<Node>& members) const {
        if constexpr (HasMembers<Fallback>) {
            if constexpr (requires { fallback_->erased().editable; }) {
                if (!fallback_->erased().editable) return fallback_;
            }
            std::vector<Member<Node>> list;
            bool same = std::equality_comparable<Node>;
            for (Member<Node>& member : fallback_->members()) {
                list.emplace_back(*members.find(member.node), std::move(member.options));
                if constexpr (std::equality_comparable<Node>)
                    same = same && list.back().node == member.node;
            }
            if (same) return fallback_;
            auto next = std::make_shared<Fallback>(*fallback_);
            next->set_members(list);
            return next;
        } else {
            return fallback_;
        }
    }

    void install(const Membership<Node>& members, std::shared_ptr<const Fallback> fallback) {
        std::vector<NodeIndex> places;
        if constexpr (has_fallback) {
            for (const Node& node : detail::node_array(*fallback))
                places.push_back(members.index_of(node));
        }
        const detail::SharedArray<NodeIndex> shared(std::move(places));
        relabel(members);
        place_of_borrowed_ = shared;
        members_fingerprint_ = {};
        if (fallback != fallback_) fallback_fingerprint_ = {};
        fallback_ = std::move(fallback);
    }

    /// Entries name their node by a label that outlasts joins and leaves, so those rewrite no
    /// entry.
    void relabel(const Membership<Node>& members) {
        const std::vector<NodeIndex> renamed = this->roster().indexes_in(members.roster());
        std::vector<NodeIndex> node_of_label(std::max(node_of_label_.size(), members.size()),
                                             no_node);
        std::vector<std::uint32_t> label_of_node(members.size(), no_node);
        for (NodeIndex old = 0; old < renamed.size(); ++old) {
            if (renamed[old] == no_node) continue;
            label_of_node[renamed[old]] = label_of_node_[old];
            node_of_label[label_of_node_[old]] = renamed[old];
        }
        std::uint32_t unused = 0;
        for (NodeIndex node = 0; node < label_of_node.size(); ++node) {
            if (label_of_node[node] != no_node) continue;
            while (node_of_label[unused] != no_node) ++unused;
            label_of_node[node] = unused;
            node_of_label[unused] = node;
        }
        const detail::SharedArray<NodeIndex> shared(std::move(node_of_label));
        label_of_node_ = detail::SharedArray<std::uint32_t>(std::move(label_of_node));
        node_of_label_ = shared;
        this->set_membership(members);
    }

    detail::EntryPages<Key> entries_;
    detail::SharedArray<NodeIndex> node_of_label_;
    detail::SharedArray<std::uint32_t> label_of_node_;
    std::size_t count_ = 0;
    /// A sum over the entries, so that it follows each change at once.
    std::uint64_t checksum_ = 0;
    std::shared_ptr<const Fallback> fallback_;
    /// The fallback's nodes.
    Membership<Node> borrowed_;
    /// For each of the fallback's `nodes()`, its place in ours.
    detail::SharedArray<NodeIndex> place_of_borrowed_;
    detail::Remembered members_fingerprint_;
    detail::Remembered fallback_fingerprint_;
};

namespace detail {

template <class D>
inline constexpr bool is_directory = false;
template <class Key, class Node, class Fallback>
inline constexpr bool is_directory<Directory<Key, Node, Fallback>> = true;

}  // namespace detail
}  // namespace shardring
