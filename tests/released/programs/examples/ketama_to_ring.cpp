// Plans the move of a libmemcached fleet to the native ring.
#include <iostream>
#include <shardring/compat/libmemcached.hpp>
#include <shardring/placement/ring.hpp>
#include <shardring/planning/load_report.hpp>
#include <shardring/planning/moved_keys.hpp>

int main() {
    using namespace shardring;
    const compat::Ketama fleet =
        compat::libmemcached({{"cache-1"}, {"cache-2"}, {"cache-3"}, {"cache-4", 11211, 2}});
    const Ring<std::string> ring(fleet.members());  // the same ids and weights

    // The two hash keys differently, so only a sample of keys can compare them.
    std::vector<std::string> keys(100'000);
    for (std::size_t i = 0; i < keys.size(); ++i) keys[i] = "user:" + std::to_string(i);
    const auto all_at_once = movement(fleet, ring, keys);
    std::cout << "today:\n"
              << load_report(fleet, keys) << "afterwards:\n"
              << load_report(ring, keys) << "switching at once makes " << all_at_once.moved
              << " of " << keys.size() << " keys miss\n";

    // So switch a tenth of the keys at a time, chosen by a hash that neither map uses.
    std::vector<std::uint64_t> misses(10);
    for_each_moved_key(fleet, ring, keys,
                       [&misses](const std::string& key, const auto&, const auto&) {
                           ++misses[Xxh64{}(key) % 10];
                       });
    for (std::size_t step = 0; step < misses.size(); ++step)
        std::cout << "step " << step + 1 << ": use the ring where xxh64(key) % 10 <= " << step
                  << "; " << misses[step] << " keys miss once\n";
    return *std::max_element(misses.begin(), misses.end()) < all_at_once.moved / 9 ? 0 : 1;
}
