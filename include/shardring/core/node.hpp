#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "shardring/core/error.hpp"
#include "shardring/core/key.hpp"

namespace shardring {

/// Specialise with `static auto id(const T&)` to make a node of a type that you do not own.
/// For a type of your own, a free `shard_id(const T&)` beside it does the same.
template <class T>
struct NodeTraits {};

namespace detail {

template <class T>
concept Number = Integer<T> || std::floating_point<T>;

template <class T>
concept IdValue = Integer<std::remove_cvref_t<T>> || std::convertible_to<T, std::string_view>;

template <class T>
concept HasNodeTraits = requires(const T& node) {
    { NodeTraits<T>::id(node) } -> IdValue;
};

template <class T>
concept HasShardId = requires(const T& node) {
    { shard_id(node) } -> IdValue;
};

template <class T>
inline constexpr bool has_id =
    HasNodeTraits<T> || HasShardId<T> || Integer<T> || std::same_as<T, std::string>;
template <class T>
inline constexpr bool has_id<std::shared_ptr<T>> = has_id<std::remove_cv_t<T>>;

}  // namespace detail

/// A node is a `std::string`, an integer, a copyable type with a free function `shard_id(node)` or
/// a `NodeTraits`, or a `shared_ptr` to one of those. In a map, ids must be unique and not empty,
/// with no control character and no white space at their ends.
template <class T>
concept ShardNode =
    detail::rule(std::copy_constructible<T> && detail::has_id<T>,
                 "a node is a std::string, an integer, a copyable type with a free function "
                 "shard_id(node), not a member, or a shared_ptr to one; a view or a const char* "
                 "would dangle");

/// The text by which a node is placed and named.
template <class Node>
    requires detail::has_id<Node>
[[nodiscard]] std::string node_id(const Node& node) {
    if constexpr (detail::HasNodeTraits<Node>) {
        return detail::concat(NodeTraits<Node>::id(node));
    } else if constexpr (detail::HasShardId<Node>) {
        return detail::concat(shard_id(node));
    } else if constexpr (std::same_as<Node, std::string>) {
        return node;
    } else if constexpr (detail::Integer<Node>) {
        return detail::concat(node);
    } else {
        if (!node) detail::fail(ErrorCode::empty_id, "a null shared_ptr is not a node");
        return shardring::node_id(*node);
    }
}

/// What a `Node` can be made from, without taking characters or fractions for integers.
template <class T, class Node>
concept NodeValue =
    !std::is_null_pointer_v<std::remove_cvref_t<T>> &&
    ((detail::Integer<Node> && detail::Integer<std::remove_cvref_t<T>>) ||
     (!detail::Integer<Node> && std::convertible_to<T, Node>) ||
     (std::same_as<Node, std::string> && std::same_as<std::remove_cvref_t<T>, std::string_view>));

/// What names a node: the node or its id.
template <class T, class Node>
concept NodeName = std::convertible_to<const T&, std::string_view> || NodeValue<const T&, Node>;

enum class MemberOrigin {
    given,
    bare,       ///< The node was listed without options.
    unchecked,  ///< See `unchecked`.
};

struct MemberOptions {
    /// A node of weight 2 is meant to own twice the keys of a node of weight 1, and one of weight 0
    /// owns none. The most is 1,000,000. Weights are rounded to millionths, but never down to 0.
    double weight = 1;
    /// A failure domain or a region. Nodes without one count as one zone.
    std::string zone{};
    /// For a ring: where the node's points are, in place of hashed ones.
    std::vector<std::uint64_t> positions{};
    /// The library sets this.
    MemberOrigin origin = MemberOrigin::given;
};

namespace detail {

template <class Node, NodeValue<Node> T>
[[nodiscard]] Node make_node(T&& value) {
    if constexpr (Integer<Node>) {
        if (!std::in_range<Node>(value))
            fail(ErrorCode::bad_argument, "node ", value, " does not fit the node type");
        return static_cast<Node>(value);
    } else if constexpr (std::same_as<Node, std::string> && CString<T>) {
        return std::string(text_of(value));
    } else {
        return static_cast<Node>(std::forward<T>(value));
    }
}

/// Compares ids without copying them.
template <class Node>
[[nodiscard]] bool same_id(const Node& a, const Node& b) {
    const auto same = []<class Id>(const Id& x, const Id& y) {
        if constexpr (Integer<Id>) {
            return x == y;
        } else {
            return std::string_view(x) == std::string_view(y);
        }
    };
    if constexpr (HasNodeTraits<Node>) {
        return same(NodeTraits<Node>::id(a), NodeTraits<Node>::id(b));
    } else if constexpr (HasShardId<Node>) {
        return same(shard_id(a), shard_id(b));
    } else if constexpr (Integer<Node> || std::same_as<Node, std::string>) {
        return a == b;
    } else {
        return detail::same_id(*a, *b);
    }
}

template <class Node, NodeName<Node> Name>
[[nodiscard]] std::string id_from(const Name& name) {
    if constexpr (std::same_as<Name, Node> || Integer<Name>) {
        return shardring::node_id(name);
    } else if constexpr (std::convertible_to<const Name&, std::string_view>) {
        return std::string(text_of(name));
    } else {
        return shardring::node_id<Node>(name);
    }
}

}  // namespace detail

/// A number that can only be a weight: `{1, 2}` stays two integer nodes.
template <class T, class Node>
concept WeightOf = detail::Number<T> && !NodeValue<T, Node>;

/// A node with its options. Write `"a"`, or `{"a", {.weight = 2, .zone = "eu"}}`.
template <ShardNode Node>
struct Member {
    // A template, so that {"a", "b"} can never become one string from two iterators.
    template <class T>
        requires(!std::same_as<std::remove_cvref_t<T>, Member> && NodeValue<T, Node>)
    Member(T&& value, MemberOptions member_options = {.origin = MemberOrigin::bare})
        : node(detail::make_node<Node>(std::forward<T>(value))),
          options(std::move(member_options)) {}

    template <NodeValue<Node> T, WeightOf<Node> Weight>
    Member(T&& value, Weight weight)
        : Member(std::forward<T>(value), MemberOptions{static_cast<double>(weight)}) {}

    /// An entry of a map from nodes to their weights.
    template <NodeValue<Node> T, detail::Number Weight>
        requires(!NodeValue<std::pair<T, Weight>, Node>)
    Member(const std::pair<T, Weight>& entry)
        : Member(entry.first, MemberOptions{static_cast<double>(entry.second)}) {}

    Node node;
    MemberOptions options;
};

/// A range of nodes or of members.
template <class Range, class Node>
concept MemberRange = std::ranges::input_range<Range> &&
                      std::convertible_to<std::ranges::range_reference_t<Range>, Member<Node>>;

}  // namespace shardring
