// Zipf(1.1) traffic on 20 nodes with 1,000 requests in flight: the plain ring against a load cap.
#include <cmath>
#include <deque>
#include <iostream>
#include <random>
#include <shardring/placement/ring.hpp>
#include <shardring/routing/bounded_loads.hpp>

int main() {
    constexpr std::size_t in_flight = 1000;
    constexpr double mean = in_flight / 20.0;
    shardring::Ring<int> ring;
    for (int node = 0; node < 20; ++node) ring.add(node);
    shardring::BoundedLoads bounded(ring, 1.25);

    std::vector<double> popularity(100'000);
    for (std::size_t rank = 0; rank < popularity.size(); ++rank)
        popularity[rank] = std::pow(static_cast<double>(rank + 1), -1.1);
    std::discrete_distribution<int> zipf(popularity.begin(), popularity.end());
    std::mt19937 random(1);

    std::deque<std::pair<int, decltype(bounded)::Lease>> requests;
    std::map<int, std::uint64_t> plain_load;
    std::uint64_t plain_peak = 0;
    std::uint64_t bounded_peak = 0;
    for (int i = 0; i < 100'000; ++i) {
        if (requests.size() == in_flight) {
            --plain_load[requests.front().first];
            requests.pop_front();  // the lease ends with it
        }
        const int key = zipf(random);
        requests.emplace_back(ring.locate(key), bounded.acquire(key));
        plain_peak = std::max(plain_peak, ++plain_load[requests.back().first]);
        bounded_peak = std::max(bounded_peak, bounded.load(requests.back().second.node()));
    }
    std::cout << "peak requests on a node, where the mean is " << mean << ": plain ring "
              << plain_peak << ", bounded " << bounded_peak << '\n';
    return static_cast<double>(bounded_peak) <= std::ceil(1.25 * mean) ? 0 : 1;
}
