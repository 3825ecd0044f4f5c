cmake_minimum_required(VERSION 3.21...3.28)

file(STRINGS include/shardring/core/version.hpp version_lines REGEX "VERSION_[A-Z]+ [0-9]+$")
string(REGEX MATCHALL "[0-9]+" version_parts "${version_lines}")
list(JOIN version_parts "." version)
project(shardring VERSION ${version} LANGUAGES CXX
        DESCRIPTION "Header-only consistent hashing and sharding for C++20")

include(cmake/dependencies.cmake)
shardring_require_xxhash()

add_library(shardring INTERFACE)
add_library(shardring::shardring ALIAS shardring)
target_compile_features(shardring INTERFACE cxx_std_20)
target_include_directories(shardring INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_include_directories(shardring SYSTEM INTERFACE $<BUILD_INTERFACE:${shardring_xxhash_dir}>)

if(PROJECT_IS_TOP_LEVEL OR SHARDRING_INSTALL)
  include(cmake/install.cmake)
endif()
if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

option(SHARDRING_BUILD_TESTS "Build the tests and examples" ON)
option(SHARDRING_BUILD_COMPARE "Build the comparison that ./run prints" ON)
option(SHARDRING_BUILD_BENCH "Build the Google Benchmark suite" ON)
option(SHARDRING_BUILD_RELEASED "Build the programs that were written against released versions" OFF)
include(cmake/own_builds.cmake)
enable_testing()

add_subdirectory(bench)
if(SHARDRING_BUILD_TESTS)
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()
if(SHARDRING_BUILD_RELEASED)
  add_subdirectory(tests/released)
endif()
