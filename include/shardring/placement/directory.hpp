#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "shardring/core/distributor.hpp"
#include "shardring/core/editable.hpp"
#include "shardring/core/owned_key.hpp"
#include "shardring/placement/parts/entry_pages.hpp"
#include "shardring/placement/range/key_order.hpp"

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
template <DirectoryKey Key, ShardNode Node, FallbackFor<Key, Node> Fallback = NoFallback>
class Directory : public Membership<Node>,
                  public Editable<Directory<Key, Node, Fallback>, Node, NodeOrder::by_id> {
public:
    using key_type = Key;
    using fallback_type = Fallback;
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
        this->commit(detail::collect_members<Node>(members));
    }

    template <LooksUp<Key> T = Key>
    [[nodiscard]] const Node& locate(const T& key) const {
        const Node* node = try_locate(key);
        if (node == nullptr)
            detail::fail_unowned(this->empty(), "key", key, ": it is not in the directory");
        return *node;
    }

    template <LooksUp<Key> T = Key>
    [[nodiscard]] const Node* try_locate(const T& key) const {
        const Node* node = listed(key);
        if constexpr (has_fallback) {
            if (node == nullptr) return fallback_->try_locate(key);
        }
        return node;
    }

    /// The node that `key` is assigned to, or nullptr. The fallback is not asked.
    template <LooksUp<Key> T = Key>
    [[nodiscard]] const Node* listed(const T& key) const {
        const Entry* entry = entry_for(key);
        return entry != nullptr ? &this->nodes()[owner(*entry)] : nullptr;
    }

    /// The node must be a member, so that a typo makes no shard.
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

    /// The old fallback's nodes leave with it: an error if a listed key is on one that does.
    void set_fallback(Fallback fallback) {
        auto next = std::make_shared<const Fallback>(std::move(fallback));
        const Membership<Node> borrowed(members_of(*next), NodeOrder::by_id);
        std::vector<Member<Node>> members = borrowed.members();
        for (Member<Node>& member : this->members()) {
            if (!borrowed_.contains(member.node) && !borrowed.contains(member.node))
                members.push_back(std::move(member));
        }
        relabel(Membership<Node>(std::move(members), NodeOrder::by_id));
        borrowed_ = borrowed;
        fallback_ = std::move(next);
    }

    /// `change` edits a copy of the fallback, which then replaces it.
    template <std::invocable<Fallback&> Change>
    void update_fallback(Change&& change) {
        Fallback next = *fallback_;
        change(next);
        set_fallback(std::move(next));
    }

    void replace(Node node) {
        if (borrowed_.contains(node)) refuse_borrowed(shardring::node_id(node));
        Editable<Directory, Node, NodeOrder::by_id>::replace(std::move(node));
    }

    /// Of ids, zones, entries and the fallback. Its cost does not grow with the entries.
    [[nodiscard]] std::uint64_t fingerprint() const
        requires(!has_fallback || Fingerprinted<Fallback>)
    {
        detail::Fingerprint result;
        this->roster().add_ids_and_zones(result.add(kind));
        result.add(count_).add(checksum_);
        if constexpr (has_fallback) result.add(fallback_->fingerprint());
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

private:
    friend Editable<Directory, Node, NodeOrder::by_id>;
    using Entry = typename detail::EntryPages<Key>::Entry;

    [[nodiscard]] NodeIndex owner(const Entry& entry) const noexcept {
        return node_of_label_[entry.value];
    }

    template <class T>
    [[nodiscard]] const Entry* entry_for(const T& key) const {
        return shardring::with_key_bytes(
            key, [this](std::string_view bytes) { return entries_.find(bytes); });
    }

    [[nodiscard]] std::uint64_t checksum(std::string_view bytes, NodeIndex node) const {
        return detail::Fingerprint().add(bytes).add(this->roster()[node].id).value();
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

    [[noreturn]] static void refuse_borrowed(std::string_view id) {
        detail::fail(ErrorCode::node_in_use, "node ", detail::quote(id),
                     " belongs to the fallback; change it through update_fallback");
    }

    void adopt(const Membership<Node>& members) {
        detail::refuse_positions(members.roster(), kind);
        for (const Roster::Entry& entry : borrowed_.roster()) {
            const NodeIndex node = members.roster().find(entry.id);
            if (node == no_node || members.roster()[node] != entry) refuse_borrowed(entry.id);
        }
        relabel(members);
    }

    /// Entries name their node by a label that outlasts joins and leaves, so those rewrite no
    /// entry.
    void relabel(const Membership<Node>& members) {
        const std::vector<NodeIndex> renamed = this->roster().indexes_in(members.roster());
        if (std::find(renamed.begin(), renamed.end(), no_node) != renamed.end()) {
            entries_.for_each([&](const Entry& entry) {
                if (renamed[owner(entry)] != no_node) return;
                detail::fail(ErrorCode::node_in_use, "node ",
                             detail::quote(this->roster()[owner(entry)].id), " still holds key ",
                             detail::describe(entry.key), "; assign its keys elsewhere first");
            });
        }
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
};

namespace detail {

template <class D>
inline constexpr bool is_directory = false;
template <class Key, class Node, class Fallback>
inline constexpr bool is_directory<Directory<Key, Node, Fallback>> = true;

}  // namespace detail
}  // namespace shardring
