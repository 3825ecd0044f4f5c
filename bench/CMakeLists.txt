if(SHARDRING_BUILD_COMPARE)
  shardring_program(shardring-compare bar_chart.cpp compare/key_list.cpp compare/main.cpp
    compare/output.cpp compare/saved_maps.cpp compare/schemes.cpp compare/text_keys.cpp
    LINK CLI11::CLI11 nlohmann_json::nlohmann_json)
  target_compile_definitions(shardring-compare PRIVATE BUILD_DIRECTORY="${PROJECT_BINARY_DIR}")
endif()

if(SHARDRING_BUILD_BENCH)
  shardring_program(shardring-bench bar_chart.cpp suite/lookup.cpp suite/main.cpp suite/movement.cpp
    suite/large_maps.cpp suite/live.cpp suite/scale.cpp suite/targets.cpp suite/updates.cpp
    LINK benchmark::benchmark)
  target_compile_definitions(shardring-bench PRIVATE BUILD_DIRECTORY="${PROJECT_BINARY_DIR}")
  if(TARGET peer::memcached)
    target_link_libraries(shardring-bench PRIVATE peer::memcached)
    target_compile_definitions(shardring-bench PRIVATE HAVE_LIBMEMCACHED)
  endif()
endif()
