#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "samples.hpp"

namespace test {

/// Hashes keys as `Xxh3` does, and labels a ring's points with a separator of its own.
struct Labelled {
    std::string separator = "#";

    std::uint64_t operator()(std::string_view bytes) const { return shardring::Xxh3{}(bytes); }
    [[nodiscard]] std::uint64_t point(std::string_view id, std::size_t index) const {
        return (*this)(concat(id, separator, index));
    }
};

}  // namespace test
