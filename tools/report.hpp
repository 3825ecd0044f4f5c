#pragma once

#include <shardring/migration/report.hpp>
#include <string>

#include "terminal.hpp"

// What `verify` and the end of a migration say about the nodes.
namespace tool {

[[nodiscard]] Json report_json(const shardring::ClusterReport& report);
[[nodiscard]] std::string report_text(const shardring::ClusterReport& report);

}  // namespace tool
