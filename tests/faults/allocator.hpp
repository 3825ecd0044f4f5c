#pragma once

#include <cstddef>
#include <limits>

namespace test {

/// While one lives, `operator new` throws once it is asked for more than this allows.
class Ration {
public:
    static constexpr std::size_t plenty = std::numeric_limits<std::size_t>::max();

    Ration(std::size_t allocations, std::size_t bytes);
    Ration(const Ration&) = delete;
    Ration& operator=(const Ration&) = delete;
    ~Ration();
};

}  // namespace test
