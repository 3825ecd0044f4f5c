#include "status.hpp"

#include <chrono>
#include <shardring/migration/journal.hpp>

#include "commands.hpp"

namespace tool {
namespace {

using namespace shardring;

Json list_of(const Strings& ids) {
    Json list = Json::array();
    for (const std::string& id : ids) list.push_back(json_text(id));
    return list;
}

std::string tally_text(WorkDone tally, std::string_view unit) {
    return concat(
        tally.done,
        tally.total >= tally.done && tally.total != 0 ? concat(" of about ", tally.total) : "", " ",
        unit);
}

std::int64_t seconds_since(WallTime time) {
    const auto age = std::chrono::floor<std::chrono::seconds>(Clock().wall() - time);
    return std::max<std::int64_t>(age.count(), 0);
}

/// A migrator that is alive posts every second, so one that has not for long has died.
std::string describe_activity(const MigrationActivity& now, std::int64_t age, Json& json) {
    const bool is_alive = !now.stopped && age < 10;
    const std::int64_t stalled = seconds_since(now.advanced_at);
    const bool advances = is_alive && stalled < 5;
    json.update(
        {{"step", step_name(now.step)},
         {"step_rows", now.step_rows.done},
         {"step_total_rows", now.step_rows.total},
         {"rows_per_second", advances ? now.rows_per_second : 0},
         {"seconds_left", advances && now.seconds_left != 0 ? Json(now.seconds_left) : Json()},
         {"seconds_without_progress", stalled},
         {"migrator_alive", is_alive},
         {"last_failure", now.failure.empty() ? Json() : json_text(now.failure)}});
    std::string lines = concat("step: ", step_text(now), "\n");
    if (!advances)
        lines = concat("step: ", step_name(now.step), ", with no progress for ", stalled, " s\n");
    if (!is_alive)
        lines = concat("step: the migrator ", now.stopped ? "stopped" : "fell silent", " while ",
                       step_name(now.step), "; run resume or abort\n");
    if (now.failure.empty()) return lines;
    json["seconds_since_last_failure"] = seconds_since(now.failed_at);
    return concat(lines, "last failure, ", seconds_since(now.failed_at),
                  " s ago: ", text::printable(now.failure), "\n");
}

std::string describe_migration(const MigrationStatus& status, Json& json) {
    const MigrationJournal& journal = status.journal;
    const bool is_heard = status.last_step != WallTime();
    const std::int64_t age = seconds_since(status.last_step);
    json.update(
        {{"aborting", status.checkpoint.aborting},
         {"transfers", status.transfers},
         {"done", status.checkpoint.done},
         {"stage", status.checkpoint.stage == Stage::cleaning ? "cleaning" : "copying"},
         {"in_hand",
          journal.first_claimed == 0 ? Json() : Json{journal.first_claimed, journal.last_claimed}},
         {"rows", journal.rows},
         {"total_rows", journal.total_rows},
         {"bytes", journal.bytes},
         {"total_bytes", journal.total_bytes},
         {"trusted", list_of(journal.trusted)},
         {"forgetful", list_of(journal.forgetful)},
         {"seconds_since_last_step", is_heard ? Json(age) : Json()}});
    return concat(
        status.checkpoint.aborting ? "aborting" : "migrating", ", ", status.checkpoint.done, " of ",
        status.transfers,
        " transfers cut over\ncopied: ", tally_text({journal.rows, journal.total_rows}, "rows"),
        ", ", tally_text({journal.bytes, journal.total_bytes}, "bytes"), "\n",
        status.activity ? describe_activity(*status.activity, age, json) : "",
        "last sign of life: ", is_heard ? concat(age, " s ago") : "none is recorded", "\n");
}

}  // namespace

std::string step_text(const MigrationActivity& activity) {
    std::string line(step_name(activity.step));
    if (activity.step_rows.done + activity.step_rows.total == 0) return line;
    line += concat(", ", tally_text(activity.step_rows, "rows"), ", ", activity.rows_per_second,
                   " rows/s");
    if (activity.seconds_left != 0) line += concat(", ", activity.seconds_left, " s left");
    return line;
}

void print_status(const Arguments& given, const std::map<std::string, Error>& unfit) {
    const MigrationStatus status = migration_status(SharedMap<Layout>(open_store(given.subject)));
    Json json{
        {"version", status.version}, {"running", status.running}, {"lost", list_of(status.lost)}};
    std::string lines =
        concat("version ", status.version, ": ",
               status.running ? describe_migration(status, json) : "no migration is running\n");
    for (const char* kind : {"lost", "trusted", "forgetful"}) {
        if (json.contains(kind) && !json[kind].empty())
            lines += concat(kind, ": ", json_line(json[kind]));
    }
    for (const auto& [node, error] : unfit) {
        json["unfit"].push_back({{"node", json_text(node)},
                                 {"wiped", error.code() == ErrorCode::shard_forgot},
                                 {"problem", json_text(error.cause())}});
        lines += concat(error.cause(), "\n");
    }
    print_result(given.json, json, lines);
}

void status_command(const Arguments& given) { print_status(given, {}); }

}  // namespace tool
