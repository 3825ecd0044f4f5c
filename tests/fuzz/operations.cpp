#include <shardring/placement/directory.hpp>

#include "../support/naive_ranges.hpp"
#include "../support/naive_ring.hpp"
#include "fuzz.hpp"

namespace {

/// The fuzzer's bytes in place of random draws.
struct Draws {
    std::string_view rest;

    std::uint64_t take(std::size_t bytes) {
        const std::string_view taken = rest.substr(0, bytes);
        rest.remove_prefix(taken.size());
        return shardring::detail::read_tail(taken);
    }

    std::uint64_t next() { return take(8); }
    std::size_t below(std::size_t count) { return static_cast<std::size_t>(take(1) % count); }
};

}  // namespace

void fuzz::operations(std::string_view input) {
    Draws draws{input};
    const test::Masked<std::uint64_t> hasher{~draws.next()};
    const std::size_t vnodes = 1 + draws.below(8);
    shardring::Ring<std::string, test::Masked<std::uint64_t>> ring({vnodes}, hasher);
    test::NaiveRing model(vnodes, hasher);
    test::NaiveRanges ranges;
    shardring::Directory<std::size_t, std::string> directory{"0", "1"};
    std::map<std::size_t, std::string> listed;
    while (!draws.rest.empty()) {
        const std::size_t choice = draws.below(4);
        const std::size_t key = draws.below(256);
        if (choice == 0) {
            change_both(ring, model, draws);
            require(model.agrees_with(ring));
        } else if (choice == 1) {
            ranges.change(draws);
            require(ranges.agree());
        } else if (choice == 2) {
            directory.assign(key, listed[key] = std::to_string(draws.below(2)));
        } else {
            require(directory.erase(key) == (listed.erase(key) == 1));
        }
    }
    require(directory.entries() == decltype(directory.entries())(listed.begin(), listed.end()));
}
