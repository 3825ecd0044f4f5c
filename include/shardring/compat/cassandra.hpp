#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "shardring/compat/parts/builder.hpp"
#include "shardring/compat/parts/key_encoding.hpp"
#include "shardring/core/murmur3.hpp"

namespace shardring {
namespace detail {

/// text, blob or uuid as bytes; int as std::int32_t; bigint as std::int64_t.
template <class T>
concept CassandraColumn = Text<T> || (Integer<T> && std::is_signed_v<T> && sizeof(T) >= 4);

template <class T>
inline constexpr bool is_cassandra_row = false;
template <class... Columns>
inline constexpr bool is_cassandra_row<std::tuple<Columns...>> =
    sizeof...(Columns) > 1 && (CassandraColumn<std::remove_cvref_t<Columns>> && ...);

template <CassandraColumn T, class Use>
auto with_column_bytes(const T& column, Use use) {
    if constexpr (Text<T>) {
        return use(text_of(column));
    } else {
        return use(view_of(big_endian(
            static_cast<std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>(
                column))));
    }
}

/// Cassandra's Murmur3 differs from the standard here: Java's bytes are signed.
constexpr std::uint64_t read_signed_tail(std::string_view bytes) {
    std::uint64_t word = 0;
    for (std::size_t i = 0; i < bytes.size(); ++i) word ^= sign_extended(bytes[i]) << (8 * i);
    return word;
}

}  // namespace detail

namespace compat {

/// Murmur3Partitioner. A key is one column, or a std::tuple of two or more.
struct CassandraHasher {
    static constexpr bool encodes_keys = true;

    [[nodiscard]] std::uint64_t operator()(std::string_view bytes) const {
        if (bytes.empty() || bytes.size() > 65535)
            detail::fail(ErrorCode::unsupported, "a Cassandra key has 1 to 65535 bytes, not ",
                         bytes.size());
        const std::uint64_t position =
            detail::flip_sign(detail::murmur3_x64<detail::read_signed_tail>(bytes, 0));
        return position == 0 ? std::numeric_limits<std::uint64_t>::max() : position;
    }

    template <detail::CassandraColumn Key>
    [[nodiscard]] std::uint64_t hash_key(const Key& key) const {
        return detail::with_column_bytes(key, *this);
    }

    template <class Key>
        requires detail::is_cassandra_row<Key>
    [[nodiscard]] std::uint64_t hash_key(const Key& key) const {
        detail::CompoundBytes bytes;
        const auto add = [&bytes](std::string_view column) {
            bytes.add(
                detail::view_of(detail::big_endian(static_cast<std::uint16_t>(column.size()))));
            bytes.add(column);
            bytes.add({"\0", 1});
        };
        std::apply(
            [&add](const auto&... columns) { (detail::with_column_bytes(columns, add), ...); },
            key);
        return (*this)(bytes.view());
    }
};

template <KeyFor<CassandraHasher> Key>
[[nodiscard]] std::int64_t cassandra_token(const Key& key) {
    return static_cast<std::int64_t>(detail::flip_sign(CassandraHasher{}.hash_key(key)));
}

struct CassandraNode {
    std::string name;
    std::vector<std::int64_t> tokens;
    std::string datacenter{};
    std::string rack{};
};

struct SimpleStrategy {
    std::size_t replication_factor = 1;
};

struct NetworkTopologyStrategy {
    /// The factor of each datacenter. "replication_factor" stands for all that are not listed.
    std::map<std::string, std::size_t> replication;
};

/// A Cassandra ring with a keyspace's strategy. `locate` is the owner of the token, which under
/// NetworkTopologyStrategy is a replica only if its datacenter has a factor.
class Cassandra : public Continuum<std::string, CassandraHasher> {
public:
    explicit Cassandra(const std::vector<CassandraNode>& nodes, SimpleStrategy strategy = {})
        : Cassandra(nodes, NetworkTopologyStrategy{{{"", strategy.replication_factor}}}, true) {}

    Cassandra(const std::vector<CassandraNode>& nodes, const NetworkTopologyStrategy& strategy)
        : Cassandra(nodes, strategy, false) {}

    /// The strategy decides, so no spread need be named.
    static constexpr Spread fixed_spread = Spread::nodes;

    /// How many replicas each key has.
    [[nodiscard]] std::size_t copies() const noexcept { return copies_; }

    /// In the server's order.
    template <KeyFor<CassandraHasher> Key>
    [[nodiscard]] std::vector<std::string> replicas(const Key& key) const {
        return detail::copy_picked<std::string>(
            copies_, [&](std::span<const std::string*> out) { return replicas(key, out); });
    }

    template <KeyFor<CassandraHasher> Key>
    std::span<const std::string*> replicas(const Key& key, std::span<const std::string*> out,
                                           Spread spread = Spread::nodes) const {
        return replicas_of_hash(hash(key), out, spread);
    }

    [[nodiscard]] std::span<const std::string*> replicas_of_hash(
        HashAsWideAs<std::uint64_t> position, std::span<const std::string*> out,
        Spread /*spread*/ = Spread::nodes) const {
        const std::size_t wanted = std::min(out.size(), copies_);
        std::size_t filled = 0;
        walk(position, [&](NodeIndex node) {
            if (filled < wanted && takes(node, out.first(filled))) out[filled++] = node_at(node);
            return filled == wanted;
        });
        return out.first(filled);
    }

    /// Of the ring and the strategy.
    [[nodiscard]] std::uint64_t fingerprint() const {
        detail::Fingerprint result;
        result.add(Continuum::fingerprint());
        for (const Seat& seat : seats_)
            result.add(seat.datacenter).add(seat.rack).add(seat.wanted).add(seat.spare);
        return result.value();
    }

    friend bool operator==(const Cassandra& a, const Cassandra& b) {
        return static_cast<const Continuum&>(a) == b && std::ranges::equal(a.seats_, b.seats_);
    }

private:
    /// Where a node stands, and what its datacenter wants.
    struct Seat {
        std::size_t datacenter;
        std::size_t rack;
        std::size_t wanted;
        /// How many replicas may share a rack with an earlier one.
        std::size_t spare;
        friend bool operator==(const Seat&, const Seat&) = default;
    };

    /// SimpleStrategy is the case of one datacenter with one rack.
    Cassandra(const std::vector<CassandraNode>& nodes, const NetworkTopologyStrategy& strategy,
              bool simple)
        : Continuum(ring_of(nodes)) {
        struct Datacenter {
            std::size_t number;
            std::size_t nodes;
            std::map<std::string, std::size_t> racks;
        };
        std::map<std::string, Datacenter> datacenters;
        std::vector<Seat> seats;
        for (const CassandraNode& node : nodes) {
            Datacenter& home = datacenters
                                   .try_emplace(simple ? "" : node.datacenter,
                                                Datacenter{datacenters.size(), 0, {}})
                                   .first->second;
            ++home.nodes;
            seats.push_back(
                {home.number,
                 home.racks.try_emplace(simple ? "" : node.rack, home.racks.size()).first->second,
                 0, 0});
        }
        const auto& factors = strategy.replication;
        for (const auto& entry : factors) {
            if (!simple && entry.first != "replication_factor" &&
                !datacenters.contains(entry.first))
                detail::fail(ErrorCode::bad_zone, "no node is in the datacenter ",
                             detail::quote(entry.first));
        }
        for (const auto& [name, home] : datacenters) {
            const auto listed = factors.find(factors.contains(name) ? name : "replication_factor");
            const std::size_t factor = listed != factors.end() ? listed->second : 0;
            copies_ += std::min(factor, home.nodes);
            for (Seat& seat : seats) {
                if (seat.datacenter == home.number)
                    seat = {seat.datacenter, seat.rack, std::min(factor, home.nodes),
                            factor - std::min(factor, home.racks.size())};
            }
        }
        seats_ = detail::SharedArray<Seat>(std::move(seats));
    }

    static Continuum ring_of(const std::vector<CassandraNode>& nodes) {
        detail::ContinuumBuilder<std::string, CassandraHasher> builder;
        for (const CassandraNode& node : nodes) {
            if (node.tokens.empty())
                detail::fail(ErrorCode::bad_argument, "node ", detail::quote(node.name),
                             " has no token");
            builder.begin_points(
                builder.add_distinct_node(node.name, static_cast<double>(node.tokens.size()),
                                          node.datacenter),
                node.tokens.size());
            for (const std::int64_t token : node.tokens)
                builder.add_point(detail::flip_sign(token));
        }
        if (const auto tied = builder.drop_tie_losers(); !tied.empty()) {
            detail::fail(ErrorCode::bad_argument, "nodes ", detail::quote(nodes[tied[0]].name),
                         " and ", detail::quote(nodes[tied[1]].name), " have the same token");
        }
        return builder.build();
    }

    [[nodiscard]] bool takes(NodeIndex node, std::span<const std::string*> chosen) const {
        const auto seat_of = [this](const std::string* name) -> const Seat& {
            return seats_[static_cast<std::size_t>(name - nodes().data())];
        };
        const auto rack_used = [&](const Seat& seat, std::span<const std::string*> by) {
            return std::any_of(by.begin(), by.end(), [&](const std::string* other) {
                return seat_of(other).datacenter == seat.datacenter &&
                       seat_of(other).rack == seat.rack;
            });
        };
        const Seat& seat = seats_[node];
        std::size_t taken = 0;
        std::size_t repeats = 0;
        for (std::size_t i = 0; i < chosen.size(); ++i) {
            if (chosen[i] == node_at(node)) return false;
            if (seat_of(chosen[i]).datacenter != seat.datacenter) continue;
            ++taken;
            repeats += rack_used(seat_of(chosen[i]), chosen.first(i)) ? 1U : 0U;
        }
        return taken < seat.wanted && (repeats < seat.spare || !rack_used(seat, chosen));
    }

    detail::SharedArray<Seat> seats_;
    std::size_t copies_ = 0;
};

}  // namespace compat
}  // namespace shardring
