#pragma once

#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "shardring/core/error_code.hpp"
#include "shardring/util/text.hpp"

namespace shardring {

/// Every error of the library. Its message names the node or value at fault. Under
/// `-fno-exceptions` the library prints the message and aborts. The class is exported, so that one
/// shared library can catch another's.
class [[gnu::visibility("default")]] Error : public std::runtime_error {
public:
    Error(ErrorCode code, const std::string& message)
        : std::runtime_error(detail::concat(prefix, message)), code_(code) {}

    [[nodiscard]] ErrorCode code() const noexcept { return code_; }
    /// `what()` without the library's name in front.
    [[nodiscard]] const char* cause() const noexcept { return what() + prefix.size(); }

private:
    static constexpr std::string_view prefix = "shardring: ";
    ErrorCode code_;
};

namespace detail {

[[noreturn]] inline void raise(const Error& error) {
#if defined(__cpp_exceptions)
    throw Error(error);
#else
    std::fprintf(stderr, "%s\n", error.what());
    std::abort();
#endif
}

/// For a check that must also work without exceptions. Nothing if all is well.
using Refusal = std::optional<Error>;

[[gnu::cold]] inline Error error_of(ErrorCode code,
                                    std::initializer_list<std::string_view> message) {
    return {code, detail::joined(message)};
}

template <class... Parts>
[[nodiscard, gnu::cold, gnu::noinline]] Refusal refusal(ErrorCode code, const Parts&... parts) {
    return detail::error_of(code, {TextOf<Parts>(parts)...});
}

inline void raise_any(const Refusal& refused) {
    if (refused) detail::raise(*refused);
}

[[noreturn, gnu::cold]] inline void fail_with(ErrorCode code,
                                              std::initializer_list<std::string_view> message) {
    detail::raise(detail::error_of(code, message));
}

/// Out of line, so that a check on a lookup path costs only a branch.
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(ErrorCode code, const Parts&... parts) {
    detail::fail_with(code, {TextOf<Parts>(parts)...});
}

/// Puts a sentence into the compiler's note about an unsatisfied concept.
constexpr bool rule(bool holds, const char* /*sentence*/) { return holds; }

}  // namespace detail
}  // namespace shardring
