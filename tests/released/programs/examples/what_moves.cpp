// A fifth cache joins: what moves, and how even the load is afterwards.
#include <iostream>
#include <shardring/placement/modulo.hpp>
#include <shardring/placement/ring.hpp>
#include <shardring/planning/load_report.hpp>
#include <shardring/planning/moved_ranges.hpp>

int main() {
    const shardring::Ring<std::string> ring{"cache-a", "cache-b", "cache-c", "cache-d"};
    auto grown = ring;
    grown.add("cache-e");

    std::vector<std::string> keys(100'000);
    for (std::size_t i = 0; i < keys.size(); ++i) keys[i] = "user:" + std::to_string(i);

    using Modulo = shardring::Modulo<std::string>;
    std::cout << "modulo moves "
              << shardring::movement(Modulo(ring.nodes()), Modulo(grown.nodes()), keys).moved
              << " keys\n";
    const auto moves = shardring::movement(ring, grown, keys);
    std::cout << "the ring moves " << moves.moved << ", in "
              << shardring::moved_ranges(ring, grown).size() << " hash ranges:\n";
    for (const auto& flow : moves.flows)
        std::cout << "  " << flow.from << " -> " << flow.to << ": " << flow.count << '\n';
    std::cout << shardring::load_report(grown, keys);
    return moves.between_unchanged == 0 ? 0 : 1;
}
