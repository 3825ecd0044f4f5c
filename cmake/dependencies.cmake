# An installed package where there is one, else a pinned release.
include(FetchContent)

# One attempt: without a network, FetchContent's own download tries again for over a minute.
function(shardring_download name url archive)
  string(TOUPPER ${name} upper_name)
  if(EXISTS ${archive} OR FETCHCONTENT_SOURCE_DIR_${upper_name} OR FETCHCONTENT_FULLY_DISCONNECTED)
    return()
  endif()
  file(DOWNLOAD ${url} ${archive}.part INACTIVITY_TIMEOUT 20 TIMEOUT 120 STATUS status)
  list(POP_FRONT status code)
  if(NOT code EQUAL 0)
    file(WRITE ${PROJECT_BINARY_DIR}/missing.txt ${name})  # for ./run to install
    message(FATAL_ERROR "${name} is not installed, and ${url} could not be downloaded: ${status}")
  endif()
  file(RENAME ${archive}.part ${archive})
endfunction()

macro(shardring_fetch name url sha256)
  get_filename_component(shardring_archive ${url} NAME)
  set(shardring_archive ${PROJECT_BINARY_DIR}/downloads/${name}-${shardring_archive})
  shardring_download(${name} ${url} ${shardring_archive})
  FetchContent_Declare(${name} URL ${shardring_archive} URL_HASH SHA256=${sha256})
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
