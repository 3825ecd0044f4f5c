#pragma once

#include <string>

#include "arguments.hpp"
#include "map.hpp"
#include "terminal.hpp"

namespace tool {

void new_command(const Arguments& given);
void edit_command(const Arguments& given);
void balance_command(const Arguments& given);
void locate_command(const Arguments& given);
void diff_command(const Arguments& given);
void show_command(const Arguments& given);
void replay_command(const Arguments& given);
void lose_command(const Arguments& given);
void history_command(const Arguments& given);
void status_command(const Arguments& given);
void prune_command(const Arguments& given);

void apply_edits(const Edits& edits, Map& map);
/// Prints what moves, as `diff` does.
void print_diff(const Map& before, const Map& after, const Arguments& given);
/// With what a cluster file says of its keys: that they are integers or UUIDs, or have hash tags.
[[nodiscard]] Arguments with_keys_of(const NamedMap& named, Arguments given);
/// The type in which keys are read for these maps.
[[nodiscard]] shardring::KeyType key_type_for(const Map& before, const Map& after,
                                              const Arguments& given);
/// A key as one field of a line.
void append_key(std::string& line, const shardring::DynamicKey& key);

}  // namespace tool
