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
  # Under a name of our own, so that a consumer who fetches the same project gets theirs.
  string(TOUPPER ${name} shardring_upper)
  if(FETCHCONTENT_SOURCE_DIR_${shardring_upper})
    set(FETCHCONTENT_SOURCE_DIR_SHARDRING_${shardring_upper} ${FETCHCONTENT_SOURCE_DIR_${shardring_upper}})
  endif()
  FetchContent_Declare(shardring_${name} URL ${shardring_archive} URL_HASH SHA256=${sha256})
  FetchContent_MakeAvailable(shardring_${name})
endmacro()

# Only the header: it is inlined, and there is nothing to link.
macro(shardring_require_xxhash)
  find_path(XXHASH_INCLUDE_DIR xxhash.h)
  set(shardring_xxhash_dir ${XXHASH_INCLUDE_DIR})
  if(XXHASH_INCLUDE_DIR)
    file(STRINGS ${XXHASH_INCLUDE_DIR}/xxhash.h shardring_too_old REGEX "define XXH_VERSION_MINOR +[0-7]$")
    file(STRINGS ${XXHASH_INCLUDE_DIR}/xxhash.h shardring_before_1 REGEX "define XXH_VERSION_MAJOR +0$")
    if(shardring_too_old AND shardring_before_1)
      message(FATAL_ERROR "shardring needs xxHash 0.8.0 or later, but ${XXHASH_INCLUDE_DIR} has an older one; "
                          "set XXHASH_INCLUDE_DIR to a newer one")
    endif()
  else()
    shardring_fetch(xxhash https://github.com/Cyan4973/xxHash/archive/refs/tags/v0.8.3.tar.gz
                    aae608dfe8213dfd05d909a57718ef82f30722c392344583d3f39050c7f29a80)
    set(shardring_xxhash_dir ${shardring_xxhash_SOURCE_DIR})
  endif()
endmacro()

# An optional last argument is the oldest version that will do.
macro(shardring_require package url sha256)
  find_package(${package} ${ARGN} QUIET)
  if(NOT ${package}_FOUND)
    shardring_fetch(${package} ${url} ${sha256})
  endif()
endmacro()
