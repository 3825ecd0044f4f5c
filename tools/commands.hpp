#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "keys/key_file.hpp"
#include "map.hpp"
#include "terminal.hpp"

namespace tool {

/// Changes to a map, as `edit` and `migrate` take them.
struct Edits {
    Strings add;
    Strings add_dedicated;
    Strings remove;
    Strings weight;
    Strings zone;
    Strings assign;
    std::optional<std::string> replace_with;
};

/// What the command line gave. Each command reads the fields that it declares.
struct Arguments {
    /// The file, map, store or cluster that the command is about, and a second one.
    std::string subject;
    std::string other;
    /// Keys or nodes.
    Strings items;
    KeyFile keys;
    std::optional<std::string> chart;
    std::optional<std::string> output;
    std::string kind = "ring";
    std::string reason;
    std::string numbering;
    Edits edits;
    // Each count is 0 when it is not given.
    std::size_t nodes = 0;
    std::size_t to = 0;
    std::size_t vnodes = 0;
    std::vector<std::size_t> vnode_counts;
    std::size_t at = 0;
    std::size_t capacity = 0;
    std::size_t replicas = 0;
    std::size_t count = 0;
    std::size_t rate = 0;
    std::size_t max_freeze = 0;
    std::size_t batch_rows = 0;
    std::size_t slices = 0;
    std::size_t transfers_at_once = 0;
    bool by_zone = false;
    bool by_node = false;
    std::string seed = "0";
    bool integer_keys = false;
    /// A cluster file of Redis servers sets it.
    bool hash_tags = false;
    bool json = false;
    bool list = false;
    bool ranges = false;
    bool dry_run = false;
    bool force = false;
    bool clear_leftovers = false;
    bool accept_unsaved = false;
    bool accept_one_way = false;
    std::size_t max_row_bytes = 0;

    [[nodiscard]] std::optional<shardring::Spread> spread() const {
        if (by_node) return shardring::Spread::nodes;
        return by_zone ? std::optional(shardring::Spread::zones) : std::nullopt;
    }
};

void compare_command(const Arguments& given);
void new_command(const Arguments& given);
void edit_command(const Arguments& given);
void locate_command(const Arguments& given);
void diff_command(const Arguments& given);
void show_command(const Arguments& given);
void replay_command(const Arguments& given);
void lose_command(const Arguments& given);
void history_command(const Arguments& given);
void status_command(const Arguments& given);
void prune_command(const Arguments& given);
/// The commands that act on shards, by name.
void cluster_command(const std::string& name, const Arguments& given);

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
