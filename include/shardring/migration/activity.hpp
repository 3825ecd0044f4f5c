#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "shardring/store/clock.hpp"
#include "shardring/store/json/view.hpp"

namespace shardring {

/// `discarding` deletes a copy that was left unfinished, and `cleaning` the rows that have moved.
enum class MigrationStep { checking, discarding, copying, verifying, freezing, saving, cleaning };

[[nodiscard]] constexpr std::string_view step_name(MigrationStep step) {
    constexpr std::array<std::string_view, 7> names{
        "checking", "discarding", "copying", "verifying", "freezing", "saving", "cleaning"};
    return names[static_cast<std::size_t>(step)];
}

/// Work that is done, of about how much. A total of 0 is not known.
struct WorkDone {
    std::uint64_t done = 0;
    std::uint64_t total = 0;
};

/// What a migrator is doing just now.
struct MigrationActivity {
    MigrationStep step = MigrationStep::checking;
    /// What all runs have copied.
    WorkDone rows{};
    WorkDone bytes{};
    /// The rows that the step has copied, compared or deleted, and how fast.
    WorkDone step_rows{};
    std::uint64_t rows_per_second = 0;
    /// Of the step, at its rate so far; 0 if that is not known.
    std::uint64_t seconds_left = 0;
    /// When the step began, or last got any further.
    WallTime advanced_at{};
    /// The last error, also one that the migrator is trying to get past; empty for none.
    std::string failure{};
    WallTime failed_at{};
    /// Whether the run has ended with that error.
    bool stopped = false;
};

namespace detail {

/// An activity as a store's bulletin has it.
struct Bulletin {
    /// The version by which its migrator took over.
    std::uint64_t run = 0;
    WallTime time{};
    MigrationActivity activity{};

    [[nodiscard]] std::string text() const {
        const auto pair = [](WorkDone tally) {
            return Json::array({concat(tally.done), concat(tally.total)});
        };
        return Json::object({{"run", concat(run)},
                             {"time", time.time_since_epoch().count()},
                             {"step", step_name(activity.step)},
                             {"rows", pair(activity.rows)},
                             {"bytes", pair(activity.bytes)},
                             {"step_rows", pair(activity.step_rows)},
                             {"rows_per_second", concat(activity.rows_per_second)},
                             {"seconds_left", concat(activity.seconds_left)},
                             {"advanced_at", activity.advanced_at.time_since_epoch().count()},
                             {"failure", json_text(activity.failure)},
                             {"failed_at", activity.failed_at.time_since_epoch().count()},
                             {"stopped", activity.stopped}})
            .dump();
    }

    [[nodiscard]] static Bulletin read(JsonView view) {
        const auto tally = [&view](const char* name) {
            return WorkDone{view[name].at(0).integer<std::uint64_t>(),
                            view[name].at(1).integer<std::uint64_t>()};
        };
        const auto time = [&view](const char* name) {
            return WallTime(std::chrono::milliseconds(view[name].integer<std::int64_t>()));
        };
        const auto step = static_cast<MigrationStep>(view["step"].choice(
            {"checking", "discarding", "copying", "verifying", "freezing", "saving", "cleaning"}));
        return {view["run"].integer<std::uint64_t>(),
                time("time"),
                {step, tally("rows"), tally("bytes"), tally("step_rows"),
                 view["rows_per_second"].integer<std::uint64_t>(),
                 view["seconds_left"].integer<std::uint64_t>(), time("advanced_at"),
                 view["failure"].text(), time("failed_at"), view["stopped"].json() == true}};
    }
};

}  // namespace detail
}  // namespace shardring
