#pragma once

#include <string>
#include <string_view>
#include <vector>

// A record, such as a line of a log or of JSON, holds a key among other things. Taken whole for a
// key, it gives figures that look right and mean nothing.
namespace tool {

/// Fails if the first keys of a file are plainly records, with a command that extracts the key.
void refuse_records(const std::vector<std::string_view>& keys, const std::string& source);

/// The same for JSON alone, given the first lines of a table. Those may well be a log's.
void refuse_json(const std::vector<std::string_view>& lines, const std::string& source);

}  // namespace tool
