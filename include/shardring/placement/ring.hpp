#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardring/core/editable.hpp"
#include "shardring/core/limits.hpp"
#include "shardring/placement/continuum.hpp"

namespace shardring {

struct RingOptions {
    /// Points of a node of weight 1. Shares deviate by about 1 / sqrt(vnodes); a point costs
    /// about 24 bytes.
    std::size_t vnodes = 160;
};

/// Consistent hashing. Placement depends on the member set alone, and a change moves keys only to
/// or from the node that changed. `nodes()` is ordered by id.
template <ShardNode Node, KeyHasher Hasher = Xxh3>
class Ring : public Continuum<Node, Hasher>,
             public Editable<Ring<Node, Hasher>, Node, NodeOrder::by_id> {
public:
    using hash_type = HashOf<Hasher>;
    static constexpr std::string_view kind = "ring";

    Ring() : Ring(RingOptions{}) {}

    explicit Ring(RingOptions options, const Hasher& hasher = {})
        : Continuum<Node, Hasher>(hasher),
          vnodes_(detail::checked_count(options.vnodes, limits::points, "vnodes")) {}

    Ring(std::initializer_list<Member<Node>> members, RingOptions options = {},
         const Hasher& hasher = {})
        : Ring(std::span(members), options, hasher) {}

    template <MemberRange<Node> Range>
    explicit Ring(Range&& members, RingOptions options = {}, const Hasher& hasher = {})
        : Ring(options, hasher) {
        this->commit(detail::collect_members<Node>(members));
    }

    /// Adds a node at explicit positions (tokens). Its weight then only says what reports expect.
    void add_at(Member<Node> member, std::span<const hash_type> positions) {
        if (positions.empty()) {
            detail::fail(ErrorCode::bad_argument, "node ",
                         detail::quote(shardring::node_id(member.node)), " is given no position");
        }
        detail::check_limit(positions.size(), limits::points, "points");
        member.options.positions.assign(positions.begin(), positions.end());
        this->add(std::move(member));
    }

    void add_at(Member<Node> member, std::initializer_list<hash_type> positions) {
        add_at(std::move(member), std::span(positions));
    }

    [[nodiscard]] RingOptions options() const noexcept { return {vnodes_}; }

    /// How many points these nodes would have; an error past the limit. Allocates nothing.
    [[nodiscard]] std::size_t points_for(const Roster& roster) const {
        std::uint64_t total = 0;
        for (const Roster::Entry& entry : roster) {
            total += points_of(entry);
            if (total > limits::points) {
                const auto& heaviest = *std::max_element(
                    roster.begin(), roster.end(),
                    [this](const auto& a, const auto& b) { return points_of(a) < points_of(b); });
                detail::fail(ErrorCode::limit_exceeded, "the ring would pass its limit of ",
                             limits::points, " points; of its ", roster.size(), " nodes, ",
                             detail::quote(heaviest.id), " has the most (", points_of(heaviest),
                             "): lower vnodes or weights");
            }
            if (!entry.positions.empty() &&
                entry.positions.back() > std::numeric_limits<hash_type>::max()) {
                detail::fail(ErrorCode::bad_argument, "node ", detail::quote(entry.id),
                             " has position ", entry.positions.back(),
                             ", past the 32 bits of the hasher");
            }
        }
        return static_cast<std::size_t>(total);
    }

private:
    friend Editable<Ring, Node, NodeOrder::by_id>;

    [[nodiscard]] std::uint64_t points_of(const Roster::Entry& entry) const {
        if (!entry.positions.empty()) return entry.positions.size();
        // In two parts, since weight times vnodes can pass 64 bits.
        const std::uint64_t fraction =
            (entry.weight % detail::million * vnodes_ + detail::million / 2) / detail::million;
        return std::max<std::uint64_t>(1, entry.weight / detail::million * vnodes_ + fraction);
    }

    /// Keeps the points of every node that still has the same ones, and hashes only the others.
    void adopt(const Membership<Node>& members) {
        const Roster& before = this->roster();
        const Roster& after = members.roster();
        const std::size_t total = points_for(after);

        std::vector<NodeIndex> renamed = before.indexes_in(after);
        std::vector<bool> kept(after.size());
        std::size_t missing = total;
        for (NodeIndex old = 0; old < before.size(); ++old) {
            NodeIndex& node = renamed[old];
            if (node != no_node && points_of(before[old]) == points_of(after[node]) &&
                before[old].positions == after[node].positions) {
                kept[node] = true;
                missing -= static_cast<std::size_t>(points_of(after[node]));
            } else {
                node = no_node;
            }
        }

        detail::SharedArray<Point<hash_type>> added;
        Point<hash_type>* out = added.allocate(missing).data();
        for (NodeIndex node = 0; node < after.size(); ++node) {
            if (!kept[node]) out = write_points(after[node], node, out);
        }
        this->set_points(members, this->arcs().updated(renamed, total, added.span()));
    }

    [[gnu::flatten]] Point<hash_type>* write_points(const Roster::Entry& entry, NodeIndex owner,
                                                    Point<hash_type>* out) const {
        for (const std::uint64_t position : entry.positions)
            *out++ = {static_cast<hash_type>(position), owner};
        if (!entry.positions.empty()) return out;

        // Ten labels at a time, one for each last digit. Hashing bytes that were only just written
        // stalls the processor; this way most were written a while ago.
        const std::size_t prefix = entry.id.size() + 1;
        const std::size_t stride = prefix + 8;
        std::string labels(10 * stride, '#');
        for (std::size_t last = 0; last < 10; ++last)
            entry.id.copy(&labels[last * stride], entry.id.size());
        const auto count = static_cast<std::size_t>(points_of(entry));
        for (std::size_t tens = 0; tens * 10 < count; ++tens) {
            std::array<char, 8> digits{};
            const auto width = tens == 0
                                   ? 0
                                   : static_cast<std::size_t>(
                                         std::to_chars(digits.data(), digits.data() + 7, tens).ptr -
                                         digits.data());
            for (std::size_t last = 0; last < 10; ++last) {
                char* number = &labels[last * stride + prefix];
                std::copy(digits.begin(), digits.end(), number);
                number[width] = static_cast<char>('0' + last);
            }
            for (std::size_t last = 0; last < 10 && tens * 10 + last < count; ++last) {
                *out++ = {
                    this->hasher()(std::string_view(&labels[last * stride], prefix + width + 1)),
                    owner};
            }
        }
        return out;
    }

    std::uint32_t vnodes_;
};

}  // namespace shardring
