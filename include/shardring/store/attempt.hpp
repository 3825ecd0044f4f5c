#pragma once

#include <concepts>
#include <exception>
#include <optional>

#include "shardring/core/error.hpp"

namespace shardring::detail {

/// Runs `work` and returns how it failed, if it did. An exception that is not ours gets `code`.
template <std::invocable Work>
[[nodiscard]] std::optional<Error> attempt([[maybe_unused]] ErrorCode code, Work&& work) {
#if defined(__cpp_exceptions)
    try {
        work();
    } catch (const Error& error) {
        return error;
    } catch (const std::exception& error) {
        return Error(code, error.what());
    }
#else
    work();
#endif
    return std::nullopt;
}

}  // namespace shardring::detail
