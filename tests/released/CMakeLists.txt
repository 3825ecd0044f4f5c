# Programs written against version 0.1, built with today's headers. They are never edited.
set(programs ${CMAKE_CURRENT_SOURCE_DIR}/programs)
add_test(NAME released/unedited COMMAND sha256sum --check --quiet ../SHA256SUMS WORKING_DIRECTORY ${programs})

function(released_program name source)
  shardring_program(released_${name} ${programs}/${source} LINK nlohmann_json::nlohmann_json ${ARGN})
  target_include_directories(released_${name} PRIVATE ${programs}/tests)
  add_test(NAME released/${name} COMMAND released_${name})
endfunction()
foreach(name what_moves bounded_loads shard_keys ketama_to_ring cache_failover)
  released_program(${name} examples/${name}.cpp)
endforeach()
released_program(redis_migration examples/redis_migration/main.cpp peer::hiredis)
released_program(manual tests/manual.cpp Catch2::Catch2WithMain)

# A router built with the headers of that version, against today's migrator with its defaults.
file(ARCHIVE_EXTRACT INPUT ${CMAKE_CURRENT_SOURCE_DIR}/headers-0.1.tar.xz DESTINATION ${CMAKE_CURRENT_BINARY_DIR})
add_executable(released_router ${programs}/tests/router.cpp)
target_include_directories(released_router PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/include)
target_link_libraries(released_router PRIVATE nlohmann_json::nlohmann_json peer::hiredis Threads::Threads)
shardring_program(mixed_versions mixed_versions.cpp LINK nlohmann_json::nlohmann_json peer::hiredis)
add_test(NAME released/router COMMAND mixed_versions $<TARGET_FILE:released_router>)
