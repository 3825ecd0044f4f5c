#include "shares.hpp"

#include <map>
#include <shardring/planning/map_part.hpp>

#include "hash_tags.hpp"
#include "keys/key_reader.hpp"

namespace tool {

using namespace shardring;

Shares measure_shares(const Map& map, const Arguments& given) {
    const auto on_keys = [&](const char* basis) {
        KeyReader keys(given.keys, key_type_for(map, map, given), 200'000);
        return Shares{load_report(routing(map, given), keys, &KeyRecord::key, &KeyRecord::size),
                      basis};
    };
    if (given.keys.path) return on_keys(given.keys.size_column ? "the size" : "your keys");
    std::map<std::string, double> loads;
    std::string basis = "the entries";
    const Overlay result = overlay(
        map, map, Copies{.unchanged_too = true},
        [&]<class Part>(const Part& part, Holders<std::string> owner, Holders<std::string>) {
            if constexpr (std::same_as<Part, HashArc>) {
                basis = "the hash space";
                if (!owner.empty())
                    loads[*owner[0]] += (static_cast<double>(part.last - part.first) + 1) /
                                        (static_cast<double>(part.highest_hash) + 1);
            } else {
                const bool is_range = std::same_as<Part, KeyRange<DynamicKey>>;
                if (is_range) basis = "the chunks";
                if (!owner.empty() && (is_range || basis == "the entries")) ++loads[*owner[0]];
            }
        });
    if (result == Overlay::exact) return {measured_load_report(map, loads), basis};
    return on_keys("200000 generated keys");
}

}  // namespace tool
