#pragma once

#include <cstddef>
#include <optional>
#include <shardring/core/distributor.hpp>
#include <string>
#include <vector>

#include "keys/key_file.hpp"

namespace tool {

using Strings = std::vector<std::string>;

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
    /// All of it, as `main` got it.
    char** command_line = nullptr;
    /// The file, map, store or cluster that the command is about, and a second one.
    std::string subject;
    std::string other;
    /// Keys or nodes.
    Strings items;
    KeyFile keys;
    std::optional<std::string> chart;
    std::optional<std::string> output;
    std::optional<std::string> budget;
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
    bool balance = false;
    /// The keys are a complete list, and no sample of requests.
    bool complete = false;
    bool requests = false;
    bool force = false;
    bool clear_leftovers = false;
    bool accept_unsaved = false;
    bool accept_one_way = false;
    bool accept_false_deletes = false;
    std::size_t max_row_bytes = 0;

    [[nodiscard]] std::optional<shardring::Spread> spread() const {
        if (by_node) return shardring::Spread::nodes;
        return by_zone ? std::optional(shardring::Spread::zones) : std::nullopt;
    }
};

// The three parts of the tool, each of which needs those before it. ./run builds them one by one.
void compare_command(const Arguments& given);
void map_command(const std::string& name, const Arguments& given);
void cluster_command(const std::string& name, const Arguments& given);

}  // namespace tool
