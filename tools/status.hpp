#pragma once

#include <map>
#include <shardring/migration/activity.hpp>
#include <string>

#include "arguments.hpp"

namespace tool {

/// The step, how far it has come, its rate and the time left, on one line.
[[nodiscard]] std::string step_text(const shardring::MigrationActivity& activity);

/// `unfit` has the nodes that cannot serve, if the shards were asked.
void print_status(const Arguments& given, const std::map<std::string, shardring::Error>& unfit);

}  // namespace tool
