# An installed package where there is one, else a pinned release.
include(FetchContent)

# Notes what is being downloaded, so that ./run can install it instead if the download fails.
macro(shardring_fetch name url sha256)
  if(PROJECT_IS_TOP_LEVEL)
    file(APPEND ${PROJECT_BINARY_DIR}/missing.txt "${name}\n")
  endif()
  FetchContent_Declare(${name} URL ${url} URL_HASH SHA256=${sha256} INACTIVITY_TIMEOUT 20)
  FetchContent_MakeAvailable(${name})
endmacro()

# Only the header: it is inlined, and there is nothing to link.
macro(shardring_require_xxhash)
  find_path(XXHASH_INCLUDE_DIR xxhash.h)
  set(shardring_xxhash_dir ${XXHASH_INCLUDE_DIR})
  if(NOT XXHASH_INCLUDE_DIR)
    shardring_fetch(xxhash https://github.com/Cyan4973/xxHash/archive/refs/tags/v0.8.3.tar.gz
                    aae608dfe8213dfd05d909a57718ef82f30722c392344583d3f39050c7f29a80)
    set(shardring_xxhash_dir ${xxhash_SOURCE_DIR})
  endif()
endmacro()

macro(shardring_require package url sha256)
  find_package(${package} QUIET)
  if(NOT ${package}_FOUND)
    shardring_fetch(${package} ${url} ${sha256})
  endif()
endmacro()
