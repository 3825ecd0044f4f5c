# Each example checks its own result, and runs as a test.
function(shardring_example name source)
  shardring_program(${name} ${source} ${ARGN})
  add_test(NAME example/${name} COMMAND ${name})
endfunction()

foreach(name what_moves bounded_loads shard_keys ketama_to_ring)
  shardring_example(${name} ${name}.cpp)
endforeach()

if(MEMCACHED)
  shardring_example(cache_failover cache_failover.cpp)
else()
  shardring_skip(example/cache_failover memcached)
endif()

if(REDIS_SERVER AND TARGET peer::hiredis)
  shardring_example(redis_migration redis_migration/main.cpp LINK peer::hiredis nlohmann_json::nlohmann_json)
  set_tests_properties(example/redis_migration PROPERTIES COST 100 LABELS large)
else()
  shardring_skip(example/redis_migration "redis-server 7 and libhiredis-dev")
endif()
