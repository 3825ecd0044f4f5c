#include "commands.hpp"

#include <map>

namespace tool {

void map_command(const std::string& name, const Arguments& given) {
    const std::map<std::string, void (*)(const Arguments&)> commands{
        {"new", new_command},     {"edit", edit_command},       {"locate", locate_command},
        {"diff", diff_command},   {"show", show_command},       {"replay", replay_command},
        {"lose", lose_command},   {"history", history_command}, {"status", status_command},
        {"prune", prune_command}, {"balance", balance_command}};
    commands.at(name)(given);
}

}  // namespace tool
