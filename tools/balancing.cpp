#include "balancing.hpp"

#include <array>
#include <cmath>

namespace tool {
namespace {

using namespace shardring;

/// One type of range for files and shards, so that the balancer is compiled once.
struct PulledRecords {
    struct Iterator {
        using value_type = KeyRecord;
        using difference_type = std::ptrdiff_t;

        const KeyRecord& operator*() const { return *record; }
        Iterator& operator++() {
            record = (*next)();
            return *this;
        }
        void operator++(int) { ++*this; }
        bool operator==(std::default_sentinel_t /*end*/) const { return record == nullptr; }

        const NextRecord* next = nullptr;
        const KeyRecord* record = nullptr;
    };

    [[nodiscard]] Iterator begin() const { return ++Iterator{next}; }
    [[nodiscard]] static std::default_sentinel_t end() { return {}; }

    const NextRecord* next;
};

/// A node's load before and after. A side that lacks the node has none.
using BothLoads = std::array<NodeLoad<std::string>, 2>;

/// The fullest first.
std::vector<BothLoads> side_by_side(const NodeLoads& before, const NodeLoads& after) {
    std::map<std::string, BothLoads> by_id;
    for (const auto& load : before.nodes) by_id[load.node][0] = load;
    for (const auto& load : after.nodes) by_id[load.node][1] = load;
    std::vector<BothLoads> nodes;
    for (auto& entry : by_id) {
        entry.second[0].node = entry.first;
        nodes.push_back(entry.second);
    }
    std::ranges::stable_sort(nodes, std::greater{},
                             [](const BothLoads& node) { return node[0].ratio; });
    return nodes;
}

}  // namespace

EvenOptions even_options(const Arguments& given) {
    EvenOptions options;
    if (given.complete) options.sample = Sample::complete;
    if (given.requests) options.sample = Sample::requests;
    if (!given.budget) return options;
    const Json budget = Json::parse(*given.budget, nullptr, false);
    if (!budget.is_number() || budget < 0 || budget > 1)
        fail(ErrorCode::bad_argument, quote(*given.budget),
             " is not a budget, which is a fraction of all load from 0 to 1, such as 0.1");
    options.budget = budget.get<double>();
    return options;
}

BalancePlan balance(Map& map, const NextRecord& next, const EvenOptions& options) {
    PulledRecords records{&next};
    BalancePlan plan = next ? plan_balance(map, records, &KeyRecord::key, &KeyRecord::size, options)
                            : plan_balance(map, options);
    apply_plan(plan, map);
    return plan;
}

NodeLoads report_loads(const Map& map, const std::map<std::string, double>& loads) {
    NodeLoads report = measured_load_report(map, loads);
    const auto* directory = map.target<Directory<DynamicKey, std::string, Map>>();
    if (directory == nullptr) return report;
    const Map& fallback = directory->fallback();
    std::map<std::string, double> shared = loads;
    std::erase_if(shared, [&](const auto& load) { return !fallback.contains(load.first); });
    const NodeLoads inner = measured_load_report(fallback, shared);
    std::map<std::string, NodeLoad<std::string>> judged;
    for (const auto& load : inner.nodes) judged[load.node] = load;
    for (auto& load : report.nodes) {
        load.ratio = judged[load.node].ratio;
        load.fair_share =
            report.total > 0 ? judged[load.node].fair_share * inner.total / report.total : 0;
    }
    report.peak_to_mean = inner.peak_to_mean;
    return report;
}

NodeLoads loads_of(const Map& map, const BalancePlan& plan, Side side) {
    std::map<std::string, double> loads;
    for (const auto& load : plan.loads)
        loads[load.node] = side == Side::before ? load.before : load.after;
    return report_loads(map, loads);
}

void describe_balance(const NodeLoads& before, const NodeLoads& after,
                      const std::optional<std::string>& unit, Description& out) {
    constexpr std::size_t extremes = 10;
    const auto amount = [&unit](const NodeLoad<std::string>& load) {
        if (!unit) return text::percent(load.share, 3);
        // A sample gives estimates, whose decimals would be noise.
        return amount_text(load.load < 100 ? load.load : std::round(load.load));
    };
    const auto ratio = [](const NodeLoad<std::string>& load) {
        return load.fair_share > 0 ? text::fixed(load.ratio, 2) : "-";
    };
    const std::vector<BothLoads> nodes = side_by_side(before, after);
    const bool is_large = nodes.size() > 4 * extremes;
    std::vector<Strings> rows{
        {"node", unit.value_or("share") + " before", "after", "of fair before", "after"}};
    Json& listed = out.json["nodes"] = Json::array();
    for (std::size_t i = 0; i < nodes.size(); ++i) {
        const BothLoads& node = nodes[i];
        listed.push_back({{"id", json_text(node[0].node)},
                          {"before", json_amount(node[0].load)},
                          {"after", json_amount(node[1].load)}});
        if (!is_large || i < extremes || i + extremes >= nodes.size())
            rows.push_back(
                {node[0].node, amount(node[0]), amount(node[1]), ratio(node[0]), ratio(node[1])});
    }
    out.text += "\n" + text::text_table(rows);
    if (is_large)
        out.text += concat("these were the ", extremes, " fullest and the ", extremes,
                           " emptiest of ", nodes.size(), " nodes; --json has all\n");
}

void describe_limits(const BalancePlan& plan, Description& out) {
    out.json["budget_ran_out"] = plan.budget_ran_out;
    out.json["advice"] = json_text(plan.advice);
    Json& listed = out.json["hot_keys"] = Json::array();
    std::vector<Strings> rows{{"too heavy for any node", "load", "share"}};
    for (const auto& hot : plan.hot_keys) {
        listed.push_back(
            {{"key", json_text(hot.key)}, {"load", json_amount(hot.load)}, {"share", hot.share}});
        rows.push_back({hot.key, amount_text(hot.load), text::percent(hot.share, 2)});
    }
    if (plan.budget_ran_out) out.text += "\nthe budget ran out; a larger one would even it more\n";
    if (!plan.hot_keys.empty())
        out.text += concat("\n", text::text_table(rows), text::printable(plan.advice), "\n");
}

}  // namespace tool
