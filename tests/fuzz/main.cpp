// One program for all targets, since each costs a long compile. SHARDRING_FUZZ names the target.
#include <map>
#include <string>

#include "fuzz.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    static const char* const name = std::getenv("SHARDRING_FUZZ");  // NOLINT(concurrency-mt-unsafe)
    static const auto target = std::map<std::string, void (*)(std::string_view)>{
        {"operations", fuzz::operations},
        {"saved_map", fuzz::saved_map},
        {"parsers", fuzz::parsers}}.at(name != nullptr ? name : "operations");
    target({reinterpret_cast<const char*>(data), size});
    return 0;
}
