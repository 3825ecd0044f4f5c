#include <array>
#include <ctime>
#include <shardring/migration/journal.hpp>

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

Json list_of(const Strings& ids) {
    Json list = Json::array();
    for (const std::string& id : ids) list.push_back(json_text(id));
    return list;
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

void status_command(const Arguments& given) {
    const SharedMap<Layout> shared(open_store(given.subject));
    const MigrationStatus status = migration_status(shared);
    const MigrationJournal& journal = status.journal;
    const auto idle =
        std::chrono::duration_cast<std::chrono::seconds>(shared.clock().wall() - status.last_step)
            .count();
    const bool cleaning = status.checkpoint.stage == Stage::cleaning;
    Json json{
        {"version", status.version}, {"running", status.running}, {"lost", list_of(status.lost)}};
    std::string lines = concat("version ", status.version, ": no migration is running\n");
    if (status.running) {
        json.update(
            {{"aborting", status.checkpoint.aborting},
             {"transfers", status.transfers},
             {"done", status.checkpoint.done},
             {"stage", cleaning ? "cleaning" : "copying"},
             {"in_hand", journal.first_claimed == 0
                             ? Json()
                             : Json{journal.first_claimed, journal.last_claimed}},
             {"rows", journal.rows},
             {"total_rows", journal.total_rows},
             {"bytes", journal.bytes},
             {"trusted", list_of(journal.trusted)},
             {"forgetful", list_of(journal.forgetful)},
             {"seconds_since_last_step", status.last_step == WallTime() ? Json() : Json(idle)}});
        lines = concat(
            "version ", status.version, ": ", status.checkpoint.aborting ? "aborting" : "migrating",
            ", ", status.checkpoint.done, " of ", status.transfers, " transfers cut over\n",
            "copied: ", journal.rows,
            journal.total_rows != 0 ? concat(" of about ", journal.total_rows) : "", " rows, ",
            journal.bytes, " bytes\n", "in hand: ",
            journal.first_claimed == 0
                ? "nothing"
                : concat(cleaning ? "cleaning" : "copying", " transfers ", journal.first_claimed,
                         " to ", journal.last_claimed),
            "\n", "last step: ",
            status.last_step == WallTime() ? "none is recorded" : concat(idle, " s ago"), "\n");
    }
    for (const char* kind : {"lost", "trusted", "forgetful"}) {
        if (json.contains(kind) && !json[kind].empty())
            lines += concat(kind, ": ", json_line(json[kind]));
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
