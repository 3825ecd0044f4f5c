#pragma once

// Macros, so that `#if` can test them. CMakeLists.txt reads the project's version from here.
// NOLINTBEGIN(modernize-macro-to-enum)
#define SHARDRING_VERSION_MAJOR 0
#define SHARDRING_VERSION_MINOR 4
#define SHARDRING_VERSION_PATCH 0
// NOLINTEND(modernize-macro-to-enum)

/// 1.2.3 is 10203.
#define SHARDRING_VERSION \
    (SHARDRING_VERSION_MAJOR * 10000 + SHARDRING_VERSION_MINOR * 100 + SHARDRING_VERSION_PATCH)
