#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "shardring/store/attempt.hpp"
#include "shardring/store/clock.hpp"
#include "shardring/store/json/document.hpp"

namespace shardring {

/// Who publishes a version, and why.
struct Note {
    std::string author{};
    std::string reason{};
};

struct Revision {
    std::uint64_t version;
    std::string author;
    std::string reason;
    WallTime time;
};

/// A version has a note, and the whole map, its change from the version before, or both.
enum class Part { note, map, delta };
inline constexpr std::array<std::string_view, 3> part_names{"note", "map", "delta"};

/// The text of each `Part`; empty for one that is absent.
using Parts = std::array<std::string, 3>;

namespace detail {

[[nodiscard]] inline bool is_damage(const Error& error) {
    return error.code() == ErrorCode::bad_format || error.code() == ErrorCode::unknown_version ||
           error.code() == ErrorCode::store_damaged;
}

}  // namespace detail

/// Versions 1, 2, 3 and so on of one map; none ever changes. Implementations are thread-safe, and
/// report an outage as `ErrorCode::store_unavailable`.
class Store {
public:
    virtual ~Store() = default;

    /// 0 before the first version.
    [[nodiscard]] virtual std::uint64_t newest() = 0;

    /// Empty if that version lacks the part. An error if there is no such version.
    [[nodiscard]] virtual std::string read(std::uint64_t version, Part part) = 0;

    /// Adds version `expected + 1` if `expected` is still the newest; false if not. After an
    /// error, the version may or may not have been added.
    [[nodiscard]] virtual bool publish(std::uint64_t expected, const Parts& parts) = 0;

    // The next six are optional.

    /// Replaces the bulletin: one short text beside the versions, by which a migrator tells
    /// watchers what it is doing. It need not outlast a crash. False if the store keeps none.
    virtual bool post_bulletin(const std::string& /*text*/) { return false; }

    /// Empty until one is posted.
    [[nodiscard]] virtual std::string bulletin() { return {}; }

    /// The key that it lies under, where a migration could take that for a row.
    [[nodiscard]] virtual std::string own_key() const { return {}; }

    /// The first version that was not deleted on purpose.
    [[nodiscard]] virtual std::uint64_t oldest_version() { return 1; }

    /// First makes `version` the oldest, and then deletes those before it.
    virtual void delete_before(std::uint64_t /*version*/) {
        detail::fail(ErrorCode::unsupported, "this store cannot delete old versions");
    }

    /// Adds `version` as both the newest and the oldest; false if the store has reached it.
    [[nodiscard]] virtual bool start_again_at(std::uint64_t /*version*/, const Parts& /*parts*/) {
        detail::fail(ErrorCode::unsupported, "this store cannot skip versions");
    }

    /// The last `count` versions, oldest first. One whose note is lost says so as its reason.
    [[nodiscard]] std::vector<Revision> history(std::uint64_t count = 1000) {
        std::vector<Revision> revisions;
        const std::uint64_t last = newest();
        for (std::uint64_t version =
                 std::max(oldest_version(), last > count ? last - count + 1 : 1);
             version <= last; ++version) {
            const auto error = detail::attempt(ErrorCode::store_unavailable, [&] {
                const Json json = detail::parse_json(read(version, Part::note));
                const JsonView note(json);
                detail::check_format(note);
                revisions.push_back(
                    {version, note["author"].text(), note["reason"].text(),
                     WallTime(std::chrono::milliseconds(note["time"].integer<std::int64_t>()))});
            });
            if (error && !detail::is_damage(*error)) detail::raise(*error);
            if (error)
                revisions.push_back(
                    {version, "", detail::concat("(damaged: ", error->cause(), ")"), {}});
        }
        return revisions;
    }

protected:
    [[noreturn]] static void refuse_version(std::uint64_t version) {
        detail::fail(ErrorCode::unknown_version, "the store has no version ", version);
    }
};

namespace detail {

[[nodiscard]] inline std::string write_note(const Note& note, WallTime time, const Json& details) {
    Json json = Json::object({{"format", format_version},
                              {"author", json_text(note.author)},
                              {"reason", json_text(note.reason)},
                              {"time", time.time_since_epoch().count()}});
    json.update(details);
    return json.dump();
}

}  // namespace detail
}  // namespace shardring
