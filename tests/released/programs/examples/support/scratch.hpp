#pragma once

#include <filesystem>
#include <random>
#include <string>

namespace local {

/// A new directory, which is removed with this object.
class Scratch {
public:
    Scratch() {
        std::random_device random;
        do {
            path_ =
                std::filesystem::temp_directory_path() / ("shardring-" + std::to_string(random()));
        } while (!std::filesystem::create_directory(path_));
    }

    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;

    ~Scratch() {
        std::error_code ignored;
        std::filesystem::remove_all(path_, ignored);
    }

    [[nodiscard]] std::string operator/(const std::string& name) const {
        return (path_ / name).string();
    }

private:
    std::filesystem::path path_;
};

}  // namespace local
