# Flags and dependencies of our own programs. A consumer sees none of this.
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_STANDARD 20 CACHE STRING "")
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

if(SHARDRING_BUILD_TESTS OR SHARDRING_BUILD_COMPARE)
  set(JSON_SystemInclude ON)
  shardring_require(nlohmann_json https://github.com/nlohmann/json/releases/download/v3.11.3/json.tar.xz
                    d6c65aca6b1ed68e7a182f4757257b107ae403032760ed6ef121c9d55e81757d)
endif()
if(SHARDRING_BUILD_COMPARE)
  shardring_require(CLI11 https://github.com/CLIUtils/CLI11/archive/refs/tags/v2.4.2.tar.gz
                    f2d893a65c3b1324c50d4e682c0cdc021dd0477ae2c048544f39eed6654b699a)
endif()
if(SHARDRING_BUILD_TESTS)
  shardring_require(Catch2 https://github.com/catchorg/Catch2/archive/refs/tags/v3.7.1.tar.gz
                    c991b247a1a0d7bb9c39aa35faf0fe9e19764213f28ffba3109388e62ee0269c)
  if(NOT Catch2_FOUND)
    list(APPEND CMAKE_MODULE_PATH ${catch2_SOURCE_DIR}/extras)
  endif()
endif()
if(SHARDRING_BUILD_BENCH)
  set(BENCHMARK_ENABLE_TESTING OFF)
  set(BENCHMARK_ENABLE_INSTALL OFF)
  set(BENCHMARK_ENABLE_WERROR OFF)
  shardring_require(benchmark https://github.com/google/benchmark/archive/refs/tags/v1.8.3.tar.gz
                    6bc180a57d23d4d9515519f92b0c83d61b05b5bab188961f36ac7b06b0d9e9ce)
endif()

# Our warnings are not for downloaded headers.
foreach(fetched CLI11 Catch2 benchmark)
  if(TARGET ${fetched})
    get_target_property(directories ${fetched} INTERFACE_INCLUDE_DIRECTORIES)
    set_property(TARGET ${fetched} PROPERTY INTERFACE_SYSTEM_INCLUDE_DIRECTORIES ${directories})
  endif()
endforeach()

# Makes the target peer::<name> if the library is installed. What needs it is skipped otherwise.
function(shardring_find_peer name header)
  find_path(${name}_INCLUDE_DIR ${header})
  find_library(${name}_LIBRARY ${name})
  if(${name}_INCLUDE_DIR AND ${name}_LIBRARY)
    add_library(peer::${name} INTERFACE IMPORTED)
    target_include_directories(peer::${name} INTERFACE ${${name}_INCLUDE_DIR})
    target_link_libraries(peer::${name} INTERFACE ${${name}_LIBRARY})
  endif()
endfunction()
shardring_find_peer(hiredis hiredis/hiredis.h)
shardring_find_peer(memcached libmemcached/memcached.h)
shardring_find_peer(crypto openssl/md5.h)
shardring_find_peer(z zlib.h)

option(SHARDRING_WERROR "Make warnings errors in our own programs" OFF)
find_package(Threads REQUIRED)
add_library(shardring_own INTERFACE)
target_link_libraries(shardring_own INTERFACE shardring::shardring Threads::Threads)
if(CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  target_compile_options(shardring_own INTERFACE -Wall -Wextra -Wpedantic -Wconversion
    -Wsign-conversion -Wshadow -Wold-style-cast -Wnon-virtual-dtor $<$<BOOL:${SHARDRING_WERROR}>:-Werror>)
endif()

# shardring_program(<name> <source>... [LINK <library>...])
function(shardring_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" LINK)
  add_executable(${name} ${arg_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PRIVATE shardring_own ${arg_LINK})
endfunction()

# A test that ctest lists as skipped, for want of a package.
function(shardring_skip name package)
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E echo "skipped: needs ${package}")
  set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "skipped: needs")
endfunction()
