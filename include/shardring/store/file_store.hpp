#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <limits>
#include <string>
#include <system_error>
#include <utility>

#include "shardring/store/attempt.hpp"
#include "shardring/store/files.hpp"
#include "shardring/store/store.hpp"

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
        // Versions have no gaps, so a doubling search does without a listing.
        std::uint64_t found = 0;
        std::uint64_t step = 1;
        for (; exists(folder(found + step)); step *= 2) found += step;
        for (step /= 2; step > 0; step /= 2) found += exists(folder(found + step)) ? step : 0;
        return found;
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
        if (newest() != expected) return false;
        bool won = false;
        or_unavailable([&] {
            const std::filesystem::path target = folder(expected + 1);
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
            won = !error;
        });
        return won;
    }

private:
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
