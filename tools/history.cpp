#include <array>
#include <ctime>
#include <shardring/migration/layout_codec.hpp>
#include <shardring/store/shared_map.hpp>

#include "commands.hpp"

namespace tool {
namespace {

using namespace shardring;

std::string utc(WallTime time) {
    const std::time_t seconds =
        std::chrono::duration_cast<std::chrono::seconds>(time.time_since_epoch()).count();
    std::tm parts{};
    gmtime_r(&seconds, &parts);
    std::array<char, 40> digits{};
    return {digits.data(),
            std::strftime(digits.data(), digits.size(), "%Y-%m-%dT%H:%M:%SZ", &parts)};
}

}  // namespace

void history_command(const Arguments& given) {
    Json json = Json::array();
    std::string lines;
    for (const Revision& revision :
         open_store(given.subject)->history(given.count != 0 ? given.count : 1000)) {
        json.push_back({{"version", revision.version},
                        {"time", utc(revision.time)},
                        {"author", json_text(revision.author)},
                        {"reason", json_text(revision.reason)}});
        lines += concat(revision.version, "\t", utc(revision.time), "\t");
        append_field(lines, revision.author);
        append_field(lines += '\t', revision.reason);
        lines += '\n';
    }
    print_result(given.json, json, lines);
}

void prune_command(const Arguments& given) {
    const auto store = open_store(given.subject);
    const std::uint64_t oldest = open_map(given.subject).layout
                                     ? SharedMap<Layout>(store).prune(given.count)
                                     : SharedMap<Map>(store).prune(given.count);
    print_result(given.json, {{"oldest", oldest}},
                 concat("the oldest version is now ", oldest, "\n"));
}

}  // namespace tool
