#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <limits>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "shardring/store/attempt.hpp"
#include "shardring/store/files.hpp"
#include "shardring/store/store.hpp"
#include "shardring/util/parse.hpp"

namespace shardring {

/// A directory with a folder for each version. It needs no lock to be safe across processes: a
/// version is written aside and renamed into place, and renaming onto a full folder fails.
class FileStore final : public Store {
public:
    /// Creates the directory if it is missing.
    explicit FileStore(std::filesystem::path directory) : directory_(std::move(directory)) {
        std::error_code error;
        if (std::filesystem::create_directories(directory_, error))
            detail::sync_directory(directory_ / "..");
        if (error) detail::fail_file("create", directory_, error);
    }

    [[nodiscard]] std::uint64_t newest() override {
        // A listing, since a search would take a missing folder for the end.
        const std::vector<std::uint64_t> found = versions();
        return found.empty() ? 0 : *std::max_element(found.begin(), found.end());
    }

    [[nodiscard]] std::uint64_t oldest_version() override {
        if (!exists(directory_ / "oldest")) return 1;
        const Json json = detail::parse_json(detail::read_file(directory_ / "oldest", 100));
        return JsonView(json, "the store's file \"oldest\"").integer<std::uint64_t>();
    }

    [[nodiscard]] std::string read(std::uint64_t version, Part part) override {
        if (!exists(folder(version))) refuse_version(version);
        const std::filesystem::path path =
            folder(version) / file_name(static_cast<std::size_t>(part));
        std::string text;
        if (exists(path))
            or_unavailable(
                [&] { text = detail::read_file(path, std::numeric_limits<std::uint64_t>::max()); });
        return text;
    }

    [[nodiscard]] bool publish(std::uint64_t expected, const Parts& parts) override {
        return newest() == expected && add(expected + 1, parts);
    }

    [[nodiscard]] bool start_again_at(std::uint64_t version, const Parts& parts) override {
        if (newest() >= version || !add(version, parts)) return false;
        mark_oldest(version);
        return true;
    }

    bool post_bulletin(const std::string& text) override {
        or_unavailable([&] { detail::replace_file(directory_ / "bulletin", text); });
        return true;
    }

    [[nodiscard]] std::string bulletin() override {
        return exists(directory_ / "bulletin") ? detail::read_file(directory_ / "bulletin", 1 << 20)
                                               : "";
    }

    void delete_before(std::uint64_t version) override {
        mark_oldest(version);
        for (const std::uint64_t old : versions()) {
            if (old >= version) continue;
            // In one step, since a late publisher could rename onto a folder that is half gone.
            const detail::Draft trash(folder(old));
            std::error_code error;
            std::filesystem::rename(folder(old), trash.path(), error);
            if (error && exists(folder(old))) detail::fail_file("delete", folder(old), error);
        }
    }

private:
    [[nodiscard]] std::vector<std::uint64_t> versions() const {
        std::vector<std::uint64_t> found;
        std::error_code error;
        for (std::filesystem::directory_iterator entry(directory_, error), end;
             !error && entry != end; entry.increment(error)) {
            if (const auto version =
                    detail::parse_integer<std::uint64_t>(entry->path().filename().string()))
                found.push_back(*version);
        }
        if (error) refuse_unreachable(error);
        return found;
    }

    void mark_oldest(std::uint64_t version) {
        if (oldest_version() < version)
            or_unavailable([&] {
                detail::replace_file(directory_ / "oldest", detail::concat("\"", version, "\"\n"));
            });
    }

    bool add(std::uint64_t version, const Parts& parts) {
        bool won = false;
        or_unavailable([&] {
            const std::filesystem::path target = folder(version);
            const detail::Draft draft(target);
            std::error_code error;
            std::filesystem::create_directory(draft.path(), error);
            if (error) detail::fail_file("create", draft.path(), error);
            for (std::size_t part = 0; part < parts.size(); ++part) {
                // The note always, since an empty folder could be renamed onto.
                if (part == 0 || !parts[part].empty())
                    detail::write_file(draft.path() / file_name(part), parts[part]);
            }
            detail::sync_directory(draft.path());
            std::filesystem::rename(draft.path(), target, error);
            if (error && !exists(target)) detail::fail_file("create", target, error);
            detail::sync_directory(directory_);
            // NFS can report failure for a rename that it made.
            won = !error || !exists(draft.path());
        });
        if (won && oldest_version() > version)
            detail::fail(ErrorCode::store_unavailable, "version ", version,
                         " was deleted while it was being published; read the store again");
        return won;
    }
    [[nodiscard]] std::filesystem::path folder(std::uint64_t version) const {
        return directory_ / detail::concat(version);
    }
    static std::string file_name(std::size_t part) {
        return detail::concat(part_names[part], ".json");
    }

    /// A directory that is gone is an outage, not an empty store.
    [[nodiscard]] bool exists(const std::filesystem::path& path) const {
        std::error_code error;
        if (std::filesystem::exists(path, error)) return true;
        if (!error && std::filesystem::is_directory(directory_, error)) return false;
        refuse_unreachable(error);
    }

    [[noreturn]] void refuse_unreachable(std::error_code error) const {
        detail::fail(ErrorCode::store_unavailable, "cannot reach the store in ",
                     detail::quote(directory_.string()), ": ",
                     error ? error.message() : "not a directory");
    }

    template <class Work>
    static void or_unavailable(Work work) {
        if (const auto error = detail::attempt(ErrorCode::io_failure, work))
            detail::fail(ErrorCode::store_unavailable, error->cause());
    }

    std::filesystem::path directory_;
};

}  // namespace shardring
