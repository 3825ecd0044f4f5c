#pragma once

#include <shardring/shardring.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "catch.hpp"
#include "samples.hpp"

namespace test {

using namespace shardring;
using Catch::Matchers::WithinAbs;

/// Empty if `work` throws an `Error` with that code and those words; else what it did instead.
template <class Work>
std::string unexpected_outcome(ErrorCode code, std::string_view words, const Work& work) {
    try {
        work();
    } catch (const Error& error) {
        return error.code() == code && mentions(error.what(), words)
                   ? ""
                   : concat("code ", static_cast<int>(error.code()), ": ", error.what());
    }
    return "no error";
}

void report_outcome(const std::string& outcome, const char* file, int line);

}  // namespace test

/// The last argument must throw an `Error` with that code, whose message has those words.
#define CHECK_FAILS(code, words, ...)                                                       \
    test::report_outcome(test::unexpected_outcome(shardring::ErrorCode::code, words,        \
                                                  [&] { static_cast<void>(__VA_ARGS__); }), \
                         __FILE__, __LINE__)
