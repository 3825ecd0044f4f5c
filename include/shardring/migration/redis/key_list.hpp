#pragma once

#include <cstddef>
#include <cstdio>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "shardring/core/error.hpp"
#include "shardring/migration/row.hpp"

namespace shardring::detail {

/// A list of keys in a temporary file without a name, so that it takes no memory. Copies share the
/// file, and only one may read at a time.
class RedisKeyList {
public:
    /// False if the file could not be made, or is full. It is then of no use.
    [[nodiscard]] bool append(std::span<const Row> rows) {
        if (!file_ || std::fseek(file_.get(), 0, SEEK_END) != 0) return false;
        for (const Row& row : rows) {
            const std::size_t size = row.key.size();
            std::fwrite(&size, sizeof size, 1, file_.get());
            std::fwrite(row.key.data(), 1, size, file_.get());
        }
        unread_ += rows.size();
        return std::fflush(file_.get()) == 0 && std::ferror(file_.get()) == 0;
    }

    [[nodiscard]] bool ended() const { return unread_ == 0; }

    [[nodiscard]] std::string next() {
        std::size_t size = 0;
        const bool found =
            (std::exchange(is_reading_, true) || std::fseek(file_.get(), 0, SEEK_SET) == 0) &&
            std::fread(&size, sizeof size, 1, file_.get()) == 1;
        std::string key(size, '\0');
        if (!found || std::fread(key.data(), 1, size, file_.get()) != size)
            fail(ErrorCode::io_failure, "cannot read the temporary file of keys");
        --unread_;
        return key;
    }

private:
    using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

    std::shared_ptr<std::FILE> file_ = File(std::tmpfile(), std::fclose);
    std::size_t unread_ = 0;
    bool is_reading_ = false;
};

}  // namespace shardring::detail
