// Each fast path beside its plain twin.
#include <list>

#include "../support/check.hpp"

namespace test::fast_paths {

/// From few letters, so that texts tie, end in zeros and are prefixes of each other.
inline std::string awkward_text(Random& random, const std::string& prefix) {
    std::string text = prefix.substr(0, random.one_in(20) ? random.below(prefix.size() + 1) : 99);
    for (std::size_t left = random.below(14); left > 0; --left)
        text += std::string_view("\0\0a\xff", 4)[random.below(4)];
    return text;
}

TEST_CASE("text ranges answer as upper_bound does, through splits and merges", "[range_map]") {
    Random random(26);
    for (std::size_t round = 0; round < 60; ++round) {
        const std::string prefix(round % 20, 'p');
        RangeMap<std::string, std::string> map("a");
        Names cuts;
        for (int step = 0; step < 60; ++step) {
            const std::string cut = cuts.empty() || !random.one_in(4) ? awkward_text(random, prefix)
                                                                      : random.pick(cuts);
            if (std::erase(cuts, cut) > 0) {
                map.merge(cut);
            } else {
                map.split(cut);
                cuts.insert(std::upper_bound(cuts.begin(), cuts.end(), cut), cut);
            }
            Names keys = cuts;
            while (keys.size() < cuts.size() + 10) keys.push_back(awkward_text(random, prefix));
            for (const std::string& key : keys) {
                if (std::cmp_not_equal(
                        map.chunk_of(key),
                        std::upper_bound(cuts.begin(), cuts.end(), key) - cuts.begin()))
                    FAIL("round " << round << ", step " << step << ": " << detail::quote(key));
            }
        }
        CHECK(map.chunk_count() == cuts.size() + 1);
    }
}

TEST_CASE("a ring's cells answer as lower_bound does, however full they are", "[ring]") {
    Random random(31);
    for (std::size_t crowd = 1; crowd < 40; ++crowd) {
        // All in one cell, or at the two ends of the hash space; some share an offset.
        const std::uint64_t origin =
            crowd % 2 == 0 ? random.next() : top - (std::uint64_t{1} << 55);
        Ring<std::size_t> ring;
        for (std::size_t node = 0; node < crowd; ++node)
            ring.add_at(node, {origin + (random.next() >> (random.one_in(4) ? 30 : 8))});
        std::vector<std::uint64_t> hashes{0, top};
        for (const std::uint64_t at : ring.positions())
            hashes.insert(hashes.end(), {at - 1, at, at + 1, at + (random.next() >> 11)});
        ring.for_each_owner(hashes.data(), hashes.size(), [&](std::size_t i, NodeIndex in_batch) {
            const auto point = static_cast<std::size_t>(
                std::ranges::lower_bound(ring.positions(), hashes[i]) - ring.positions().begin());
            REQUIRE(ring.arcs().point_of(hashes[i]) == point % crowd);
            REQUIRE(ring.owner_index(hashes[i]) == ring.arcs().owners()[point % crowd]);
            REQUIRE(in_batch == ring.owner_index(hashes[i]));
        });
    }
}

/// How many leaders the lanes named. Each must be the one that the plain rule names.
inline std::size_t agreed_leaders(const detail::Bids& bids, const detail::BidLanes& lanes,
                                  std::uint64_t hash) {
    const auto leaders = lanes.leaders<3>(hash);
    const auto leader = lanes.leaders<1>(hash);
    NodeIndex node = no_node;
    for (std::size_t place = 0; place < leaders.certain; ++place) {
        node = bids.next_after(hash, node);
        if (leaders.nodes[place] != node) FAIL("hash " << hash << ", place " << place);
    }
    if (leader.certain > 0 && leader.nodes[0] != bids.winner(hash)) FAIL("hash " << hash);
    return leaders.certain;
}

TEST_CASE("bids in lanes name the leaders of the plain rule", "[rendezvous]") {
    Random random(26);
    const std::size_t nodes = GENERATE(2U, 3U, 12U, 101U, 1500U);
    const auto weights = GENERATE(values<std::vector<std::uint64_t>>(
        {{1'000'000}, {0, 1'000'000, 3'000'000}, {1, 2}, {1, 1'000'000'000'000, 999'999'999'999}}));
    std::vector<detail::Bidder> bidders;
    while (bidders.size() < nodes)
        bidders.push_back({random.next(), weights[bidders.size() % weights.size()]});
    const detail::Bids bids(bidders);
    const detail::BidLanes lanes(bids);
    const std::size_t keys = 50'000 / (nodes + 10);
    std::size_t named = 0;
    for (std::size_t key = 0; key < keys; ++key)
        named += agreed_leaders(bids, lanes, random.next());
    CHECK(named >= (lanes.memory_bytes() > 0 ? keys / 2 : 0));
}

/// The word that `mix` turns into `mixed`.
inline std::uint64_t unmix(std::uint64_t x) {
    x = (x ^ x >> 31 ^ x >> 62) * 0x319642b2d24d8ec3;
    x = (x ^ x >> 27 ^ x >> 54) * 0x96de1b173f119089;
    return x ^ x >> 30 ^ x >> 60;
}

TEST_CASE("rounding in the lanes never decides a near tie", "[rendezvous]") {
    Random random(26);
    REQUIRE(detail::mix(unmix(26)) == 26);
    for (int round = 0; round < 4000; ++round) {
        // Costs in proportion to the weights, but for a small error.
        const double cost = std::ldexp(static_cast<double>(1 + random.below(64)),
                                       -static_cast<int>(7 + random.below(32)));
        std::vector<detail::Bidder> bidders;
        while (bidders.size() < 12) {
            const std::uint64_t weight = round % 2 == 0 ? 1 : 1 + random.below(5);
            const double error = std::ldexp(1, -static_cast<int>(random.below(30)));
            const double rest = -std::expm1(-cost * static_cast<double>(weight) * (1 + error));
            bidders.push_back({unmix(~static_cast<std::uint64_t>(rest * 0x1p64)), weight});
        }
        const detail::Bids bids(bidders);
        agreed_leaders(bids, detail::BidLanes(bids), 0);
    }
}

TEST_CASE("a directory's batches and a diff's answer as single lookups do", "[directory]") {
    const Ring<std::string> ring(numbered("n", 9));
    Directory<std::string, std::string, Ring<std::string>> directory(ring);
    const Names keys = numbered("a key that is too long for its string ", 30'000);
    for (std::size_t i = 0; i < keys.size(); i += 2) directory.assign(keys[i], ring.nodes()[i % 9]);
    std::vector<const std::string*> owners(keys.size());
    directory.locate_many(keys, owners);
    CHECK(std::ranges::equal(owners, keys, {}, {},
                             [&](const std::string& key) { return directory.try_locate(key); }));

    for (const std::uint64_t seed : {0U, 1U}) {
        const Maglev<std::string> after({"n3", "new", "n1"}, {251}, Xxh3{seed});
        const auto batched = movement(ring, after, keys);
        const auto plain = movement(ring, after, std::list(keys.begin(), keys.end()));
        CHECK(batched.moved == moved_keys(ring, after, keys).size());
        CHECK(std::ranges::equal(batched.flows, plain.flows, [](const auto& a, const auto& b) {
            return a.from == b.from && a.to == b.to && a.count == b.count;
        }));
    }
}

}  // namespace test::fast_paths
