#pragma once

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <random>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#if defined(_WIN32)
#include <io.h>
#else
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#endif

#include "shardring/core/error.hpp"

namespace shardring::detail {

[[noreturn]] inline void fail_file(const char* action, const std::filesystem::path& path,
                                   std::error_code cause = {errno, std::generic_category()}) {
    fail(ErrorCode::io_failure, "cannot ", action, " ", quote(path.string()), ": ",
         cause.message());
}

struct CloseFile {
    void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

// All that differs between Windows and POSIX.
#if defined(_WIN32)
inline File open_file(const std::filesystem::path& path, bool write) {
    return File(_wfopen(path.c_str(), write ? L"wb" : L"rb"));
}
inline bool sync_file(std::FILE* file) { return _commit(_fileno(file)) == 0; }
inline void sync_directory(const std::filesystem::path& /*path*/) {}
inline bool copy_owner(const std::filesystem::path& /*from*/, const std::filesystem::path& /*to*/) {
    return true;
}
#else
inline File open_file(const std::filesystem::path& path, bool write) {
    return File(std::fopen(path.c_str(), write ? "wb" : "rb"));
}
inline bool sync_file(std::FILE* file) {
#if defined(F_FULLFSYNC)
    // On macOS, fsync leaves the bytes in the drive's cache. Not every file system has this.
    if (::fcntl(::fileno(file), F_FULLFSYNC) == 0) return true;
#endif
    return ::fsync(::fileno(file)) == 0;
}

/// Only root may give a file away, so others keep at least its group.
inline bool copy_owner(const std::filesystem::path& from, const std::filesystem::path& to) {
    struct stat old {};
    return ::stat(from.c_str(), &old) == 0 &&
           (::chown(to.c_str(), old.st_uid, old.st_gid) == 0 ||
            ::chown(to.c_str(), static_cast<uid_t>(-1), old.st_gid) == 0);
}

/// Makes the names in a directory durable.
inline void sync_directory(const std::filesystem::path& path) {
    const File directory = open_file(path.empty() ? "." : path, false);
    // EINVAL: this file system has no such step.
    if (!directory || (!sync_file(directory.get()) && errno != EINVAL)) fail_file("sync", path);
}
#endif

[[nodiscard]] inline std::string read_file(const std::filesystem::path& path, std::uint64_t limit) {
    const auto check_size = [&](std::uint64_t size) {
        if (size > limit)
            fail(ErrorCode::limit_exceeded, quote(path.string()), " is larger than the limit of ",
                 limit, " bytes");
    };
    const File file = open_file(path, false);
    if (!file) fail_file("read", path);
    std::error_code no_size;  // a pipe has none
    if (const std::uintmax_t size = std::filesystem::file_size(path, no_size); !no_size)
        check_size(size);
    std::string text;
    std::array<char, 16384> block{};
    while (const std::size_t count = std::fread(block.data(), 1, block.size(), file.get())) {
        check_size(text.size() + count);
        text.append(block.data(), count);
    }
    if (std::ferror(file.get()) != 0) fail_file("read", path);
    return text;
}

/// Returns once the bytes are on the disk.
inline void write_file(const std::filesystem::path& path, std::string_view text) {
    const File file = open_file(path, true);
    if (!file || std::fwrite(text.data(), 1, text.size(), file.get()) != text.size() ||
        std::fflush(file.get()) != 0 || !sync_file(file.get())) {
        fail_file("write", path);
    }
}

/// An unused name beside `target`, for what will be renamed to it. Removed unless it was.
class Draft {
public:
    explicit Draft(std::filesystem::path target) : path_(std::move(target)) {
        std::random_device random;
        path_ += concat(".", random(), "-", random(), ".tmp");
    }
    Draft(const Draft&) = delete;
    Draft& operator=(const Draft&) = delete;
    ~Draft() {
        std::error_code ignored;
        std::filesystem::remove_all(path_, ignored);
    }

    [[nodiscard]] const std::filesystem::path& path() const noexcept { return path_; }

private:
    std::filesystem::path path_;
};

/// Whatever happens meanwhile, `path` holds the old text or the new. A link stays a link, and
/// the file keeps its permissions, owner and group as far as we may set them.
inline void replace_file(const std::filesystem::path& path, std::string_view text) {
    namespace fs = std::filesystem;
    std::error_code error;
    fs::path linked = path;
    // By hand, since `weakly_canonical` stops at a link whose target is missing.
    for (int hops = 0; hops < 40 && fs::is_symlink(linked, error); ++hops)
        linked = linked.parent_path() / fs::read_symlink(linked, error);
    const fs::path target = fs::weakly_canonical(linked, error);
    if (error) fail_file("write", path, error);
    const fs::file_status old = fs::status(target, error);
    if (fs::exists(old) && !fs::is_regular_file(old))
        fail(ErrorCode::io_failure, "cannot write ", quote(path.string()),
             ": it is not a regular file");
    const Draft draft(target);
    write_file(draft.path(), text);
    if (fs::exists(old)) {
        copy_owner(target, draft.path());
        fs::permissions(draft.path(), old.permissions(), error);
    }
    fs::rename(draft.path(), target, error);
    // NFS can report failure for a rename that it made.
    if (std::error_code unknown; error && (fs::exists(draft.path(), unknown) || unknown))
        fail_file("replace", path, error);
    sync_directory(target.parent_path());
}

}  // namespace shardring::detail
