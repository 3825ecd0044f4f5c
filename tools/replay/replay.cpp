#include <numeric>
#include <random>
#include <shardring/placement/modulo.hpp>
#include <shardring/placement/ring.hpp>

#include "../commands.hpp"
#include "../hash_tags.hpp"
#include "../keys/key_reader.hpp"
#include "../node_names.hpp"
#include "output.hpp"

namespace tool {
namespace {

using namespace shardring;

/// Two maps, and the requests with their owners in both. A node has one number in both.
class MapChange {
public:
    MapChange(std::string scheme, const Map& before, const Map& after)
        : scheme_(std::move(scheme)), before_(before), after_(after), nodes_(before.size()) {
        for (const std::string& node : after_.nodes()) {
            const std::string* old = before_.find(node);
            numbers_after_.push_back(old != nullptr ? place(before_, *old)
                                                    : static_cast<std::uint32_t>(nodes_++));
        }
    }

    void add(const KeyRecord& record) {
        // A seed of its own, or the keys of one node under modulo would crowd into few slots.
        log_.add({Xxh3{0x7265706c6179}(record.key.bytes()), record.size,
                  place(before_, before_.locate(record.key)),
                  numbers_after_[place(after_, after_.locate(record.key))]});
    }

    [[nodiscard]] std::uint64_t requests() const { return log_.size(); }

    Replayed play_all(const Timeline& timeline, double capacity, bool needs_repeats) {
        const auto run = [&](Switch how) { return play(log_, timeline, nodes_, capacity, how); };
        const Misses unchanged = run(Switch::never);
        if (needs_repeats) refuse_without_repeats(unchanged);
        return {scheme_, unchanged, run(Switch::at_once),
                scheme_ == "modulo" ? Misses() : run(Switch::with_transition)};
    }

private:
    /// Where no cache can hit, any change looks free.
    void refuse_without_repeats(const Misses& unchanged) {
        constexpr double least = 0.02;
        // Each hit is a repeat, so most logs need no count.
        const double misses = std::accumulate(unchanged.begin(), unchanged.end(), 0.0);
        if (misses <= (1 - least) * static_cast<double>(requests())) return;
        const double share = repeated_share(log_);
        if (share >= least) return;
        fail(ErrorCode::bad_format, "next to no key repeats (", text::percent(share, 2), " of ",
             requests(),
             " requests), so any change would look free; replay needs the key of each request, not "
             "a list of "
             "distinct keys or whole lines of a log. Extract the key with a command like `awk '{ "
             "print $7 }'`, "
             "or give --lines-are-keys if these really are the requests");
    }

    static std::uint32_t place(const Map& map, const std::string& node) {
        const std::span<const std::string> nodes = map.nodes();
        // A directory may answer with its fallback's copy of the node.
        const bool is_inside = std::less_equal{}(nodes.data(), &node) &&
                               std::less{}(&node, nodes.data() + nodes.size());
        return static_cast<std::uint32_t>((is_inside ? &node : map.find(node)) - nodes.data());
    }

    std::string scheme_;
    Map before_;
    Map after_;
    std::size_t nodes_;
    std::vector<std::uint32_t> numbers_after_;
    RequestLog log_;
};

/// Two million requests for 100,000 keys, of which the k-th is asked for in proportion to 1/k.
template <std::invocable<const KeyRecord&> Take>
void make_zipf_traffic(bool integers, const Take& take) {
    std::vector<double> sums{1};
    while (sums.size() < 100'000)
        sums.push_back(sums.back() + 1 / static_cast<double>(sums.size() + 1));
    std::mt19937_64 random(1);
    for (int request = 0; request < 2'000'000; ++request) {
        const double draw = static_cast<double>(random() >> 11) * 0x1p-53 * sums.back();
        const auto rank = std::ranges::lower_bound(sums, draw) - sums.begin() + 1;
        take({integers ? DynamicKey(rank) : DynamicKey(concat("user:", rank))});
    }
}

}  // namespace

void replay_command(const Arguments& given) {
    std::vector<MapChange> changes;
    KeyType type = given.integer_keys ? integer_keys() : KeyType();
    Arguments keyed = given;
    std::string title;
    if (given.subject.empty()) {
        const Strings from = node_names(given.nodes != 0 ? given.nodes : 4);
        const Strings to = node_names(given.to != 0 ? given.to : from.size() + 1);
        changes.emplace_back("modulo", Modulo<std::string>(from), Modulo<std::string>(to));
        changes.emplace_back("ring", Ring<std::string>(from), Ring<std::string>(to));
        title = concat(from.size(), " -> ", to.size(), " nodes, ");
    } else {
        const NamedMap before = open_map(given.subject);
        const NamedMap after = open_map(given.other);
        if (!given.keys.path && (key_type_of(before.map) || key_type_of(after.map)))
            fail(ErrorCode::bad_argument, "these maps tell keys apart, so add --keys FILE");
        keyed = with_keys_of(before, with_keys_of(after, given));
        type = key_type_for(before.map, after.map, keyed);
        changes.emplace_back("", routing(before.map, keyed), routing(after.map, keyed));
    }

    const auto take = [&changes](const KeyRecord& record) {
        for (MapChange& change : changes) change.add(record);
    };
    std::string source = "Zipf traffic on 100000 keys";
    if (given.keys.path) {
        KeyReader keys(keyed.keys, type);
        source = keys.source();
        for (const KeyRecord& record : keys) take(record);
    } else {
        make_zipf_traffic(!type.is_text(), take);
    }

    Replay replay{concat(title, changes[0].requests(), " requests (", source, ")"),
                  Timeline(changes[0].requests(), given.at),
                  {}};
    for (MapChange& change : changes)
        replay.changes.push_back(change.play_all(
            replay.timeline, static_cast<double>(given.capacity), !given.keys.lines_are_keys));
    if (given.chart) write_replay_chart(replay, *given.chart);
    print_replay(replay, given.json);
}

}  // namespace tool
