// In the smaller programs that ./run builds, a command that they lack starts ./run again, for the
// program that has it. Nothing has been read or written by then.
#include <unistd.h>

#include <cstdlib>
#include <stdexcept>

#include "arguments.hpp"

namespace tool {
namespace {

// NOLINTBEGIN(concurrency-mt-unsafe): no other thread reads the environment
[[noreturn]] void hand_over(const char* program, const std::string& name, const Arguments& given) {
    if (const char* run = std::getenv("SHARDRING_RUN")) {
        setenv("SHARDRING_PROGRAM", program, 1);
        execv(run, given.command_line);
    }
    throw std::runtime_error("this is only a part of the tool; use ./run " + name);
}
// NOLINTEND(concurrency-mt-unsafe)

}  // namespace

#ifdef WITHOUT_MAPS
void map_command(const std::string& name, const Arguments& given) {
    hand_over("shardring-maps", name, given);
}
#endif

void cluster_command(const std::string& name, const Arguments& given) {
    hand_over("shardring-tool", name, given);
}

}  // namespace tool
