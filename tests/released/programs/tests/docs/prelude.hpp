#pragma once

// What the tests that extract.awk writes need besides the pages' own includes.
#include <shardring/store/json.hpp>

#include "../../examples/support/scratch.hpp"
#include "../migration/memory_shards.hpp"
#include "../support/catch.hpp"

/// The storage that docs/migration.md leaves to its reader.
using MyShards = test::MemoryShards;

class InScratchDirectory {
public:
    InScratchDirectory() { std::filesystem::current_path(scratch_ / ""); }
    InScratchDirectory(const InScratchDirectory&) = delete;
    InScratchDirectory& operator=(const InScratchDirectory&) = delete;
    ~InScratchDirectory() { std::filesystem::current_path(before_); }

private:
    std::filesystem::path before_ = std::filesystem::current_path();
    local::Scratch scratch_;
};

inline void load_any(std::string_view text) {
    static_cast<void>(
        shardring::from_json_text<shardring::AnyDistributor<std::string, std::string>>(text));
}
