#pragma once

#include <cstdint>
#include <cstdlib>
#include <shardring/core/error.hpp>
#include <string_view>

namespace fuzz {

inline void require(bool holds) {
    if (!holds) std::abort();
}

/// Input may be refused, but only with our own error.
template <class Work>
void unless_refused(Work work) {
    try {
        work();
    } catch (const shardring::Error& error) {
        require(*error.cause() != '\0');
    }
}

void operations(std::string_view input);
void saved_map(std::string_view input);
void parsers(std::string_view input);

}  // namespace fuzz
