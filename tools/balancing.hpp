#pragma once

#include <functional>
#include <map>
#include <optional>
#include <shardring/planning/load_balancer.hpp>
#include <shardring/planning/load_report.hpp>
#include <string>

#include "commands.hpp"
#include "keys/key_reader.hpp"

// What `balance` and `migrate --balance` share.
namespace tool {

using BalancePlan = shardring::LoadPlan<shardring::DynamicKey, std::string>;
using NodeLoads = shardring::LoadReport<std::string>;

/// Gives each record by its routing key, valid until the next call, and then null.
using NextRecord = std::function<const KeyRecord*()>;

/// A part of a command's result, in both forms.
struct Description {
    Json json = Json::object();
    std::string text{};
};

[[nodiscard]] shardring::EvenOptions even_options(const Arguments& given);

/// Edits the map. Without `next`, it evens out the hash space.
BalancePlan balance(Map& map, const NextRecord& next, const shardring::EvenOptions& options);

/// As the balancer judges them: a directory's dedicated nodes have no fair share.
[[nodiscard]] NodeLoads report_loads(const Map& map, const std::map<std::string, double>& loads);

enum class Side { before, after };
[[nodiscard]] NodeLoads loads_of(const Map& map, const BalancePlan& plan, Side side);

/// Each node's load, in `unit` or else as a share. Of a large fleet, the text has the extremes.
void describe_balance(const NodeLoads& before, const NodeLoads& after,
                      const std::optional<std::string>& unit, Description& out);

/// Why the map is not more even: the budget, and the keys that are too hot.
void describe_limits(const BalancePlan& plan, Description& out);

}  // namespace tool
