include(Catch)

add_library(test_support OBJECT support/check.cpp)
target_link_libraries(test_support PUBLIC shardring_own Catch2::Catch2WithMain)
target_compile_definitions(test_support PUBLIC TESTS_DIRECTORY="${CMAKE_CURRENT_SOURCE_DIR}")

# Passes a definition to the tests where `condition` holds, and lists `test` as skipped elsewhere.
macro(shardring_optional test package definition libraries)
  if(${ARGN})
    target_compile_definitions(test_support PUBLIC ${definition})
    target_link_libraries(test_support PUBLIC ${libraries})
  else()
    shardring_skip(${test} ${package})
  endif()
endmacro()
shardring_optional(store/jq jq HAVE_JQ "" JQ)
shardring_optional(integration/redis "redis-server 7 and libhiredis-dev" HAVE_REDIS shardring::redis
                   REDIS_SERVER AND TARGET shardring::redis)
shardring_optional(integration/redis_8 "Redis 8, which ./run test gets with micromamba" [[REDIS_8="${REDIS_8}"]] "" REDIS_8)
shardring_optional(integration/valkey "Valkey 9, which ./run test gets with micromamba" [[VALKEY="${VALKEY}"]] "" VALKEY)
shardring_optional(integration/postgres "postgresql and libpq-dev" HAVE_POSTGRES peer::postgres_server
                   TARGET peer::postgres_server)
shardring_optional(integration/pgbouncer pgbouncer [[PGBOUNCER="${PGBOUNCER}"]] "" PGBOUNCER)
shardring_optional(integration/libmemcached libmemcached-dev HAVE_LIBMEMCACHED peer::memcached
                   TARGET peer::memcached)
shardring_optional(integration/twemproxy "nutcracker and memcached" [[NUTCRACKER="${NUTCRACKER}"]] ""
                   NUTCRACKER AND MEMCACHED)
shardring_optional(integration/nginx nginx-light [[NGINX="${NGINX}"]] "" NGINX)
shardring_optional(integration/librdkafka librdkafka-dev HAVE_LIBRDKAFKA peer::rdkafka TARGET peer::rdkafka)
shardring_optional(integration/kafka python3-kafka [[KAFKA_PYTHON_PATH="${KAFKA_PYTHON_PATH}";PYTHON3="${PYTHON3}"]] ""
                   KAFKA_PYTHON_PATH AND PYTHON3)
shardring_optional(integration/go_clients "golang-go, with the packages of groupcache and gomemcache"
                   [[GO_CLIENTS="${CMAKE_CURRENT_BINARY_DIR}/go_clients"]] "" GO AND GROUPCACHE_GOPATH AND GOMEMCACHE_GOPATH)
shardring_optional(compat/openssl "libssl-dev and zlib1g-dev" HAVE_OPENSSL_AND_ZLIB "peer::crypto;peer::z"
                   TARGET peer::crypto AND TARGET peer::z)

# The tests of some folders as one translation unit, so that each template is compiled once.
function(shardring_tests name)
  list(TRANSFORM ARGN APPEND /*.cpp)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  shardring_program(${name} ${sources} LINK test_support shardring::cluster)
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endfunction()
shardring_tests(store_tests store)
shardring_tests(migration_tests migration)
shardring_tests(storage_tests storages)
shardring_tests(compat_tests compat)
shardring_tests(placement_tests core placement routing planning)
shardring_tests(fault_tests faults)
shardring_tests(thread_tests threads)

if(GO AND GROUPCACHE_GOPATH AND GOMEMCACHE_GOPATH)
  add_custom_command(OUTPUT go_clients DEPENDS compat/clients/owners.go VERBATIM
    COMMAND ${CMAKE_COMMAND} -E env GO111MODULE=off GOPATH=${GROUPCACHE_GOPATH}:${GOMEMCACHE_GOPATH}
            GOCACHE=${CMAKE_CURRENT_BINARY_DIR}/go_cache
            ${GO} build -o go_clients ${CMAKE_CURRENT_SOURCE_DIR}/compat/clients/owners.go)
  target_sources(compat_tests PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/go_clients)
endif()

add_library(hidden_library SHARED support/hidden_library.cpp)
target_link_libraries(hidden_library PRIVATE shardring_own)
set_target_properties(hidden_library PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_link_libraries(placement_tests PRIVATE hidden_library)
target_link_libraries(store_tests PRIVATE hidden_library)

# The simulation runs for longer than it compiles. Sanitizers and coverage are best left at -O0.
if(CMAKE_BUILD_TYPE STREQUAL Debug AND NOT MSVC AND NOT CMAKE_CXX_FLAGS_DEBUG MATCHES "sanitize|coverage")
  target_compile_options(migration_tests PRIVATE -Og -DXXH_NO_INLINE_HINTS=1)
endif()
# Inlined into its callers, a replaced operator delete draws false warnings.
set_source_files_properties(faults/allocator.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

foreach(name migration_tests storage_tests store_tests compat_tests placement_tests fault_tests thread_tests)
  catch_discover_tests(${name} TEST_SPEC "~[large]~[vectors]" PROPERTIES LABELS ${name})
endforeach()
foreach(name migration_tests placement_tests)
  catch_discover_tests(${name} TEST_SPEC "[large]" PROPERTIES LABELS large COST 50)
endforeach()
catch_discover_tests(compat_tests TEST_SPEC "[vectors]" PROPERTIES LABELS vectors)

foreach(server REDIS_8 VALKEY)
  if(${server} AND REDIS_SERVER AND TARGET shardring::redis)
    add_test(NAME redis/${server} COMMAND storage_tests "[redis]~[versions]")
    set_tests_properties(redis/${server} PROPERTIES LABELS large COST 40 ENVIRONMENT SHARDRING_REDIS=${${server}})
  endif()
endforeach()

shardring_program(golden mapping/golden.cpp)
add_test(NAME mapping/golden COMMAND golden ${CMAKE_CURRENT_SOURCE_DIR}/mapping)

# The code in the manual, compiled beside the store's tests.
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
if(NOT (REDIS_SERVER AND TARGET shardring::redis AND TARGET peer::postgres_server))
  list(FILTER pages EXCLUDE REGEX "/(migration|redis|storage)[.]md$")
  shardring_skip(docs/migration "Redis and PostgreSQL")
endif()
add_custom_command(OUTPUT docs_test.cpp DEPENDS docs/extract.awk ${pages}
  COMMAND awk -v output=docs_test.cpp -f ${CMAKE_CURRENT_SOURCE_DIR}/docs/extract.awk ${pages})
target_sources(store_tests PRIVATE docs_test.cpp)
target_include_directories(store_tests PRIVATE .)

function(shardring_script name)
  add_test(NAME ${name} COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS script ENVIRONMENT
    "CXX=${CMAKE_CXX_COMPILER};XXHASH=${shardring_xxhash_dir};MAPS=${CMAKE_CURRENT_SOURCE_DIR}/store/format_1")
endfunction()

foreach(check wrong_types old_standard xxhash hygiene no_exceptions)
  shardring_script(headers/${check} headers/check.sh ${check})
endforeach()

set(ways find_package cpack add_subdirectory include)
foreach(way_and_tool "FetchContent;git" "pkg-config;pkg-config")
  list(GET way_and_tool 0 way)
  list(GET way_and_tool 1 tool)
  find_program(${tool}_PROGRAM ${tool})
  if(${tool}_PROGRAM)
    list(APPEND ways ${way})
  else()
    shardring_skip(consumer/${way} ${tool})
  endif()
endforeach()
set(components cluster)
foreach(component_and_package "redis;libhiredis-dev" "postgres;libpq-dev")
  list(GET component_and_package 0 component)
  list(GET component_and_package 1 package)
  if(TARGET shardring::${component})
    list(APPEND components ${component})
  else()
    shardring_skip(consumer/${component} ${package})
  endif()
endforeach()
foreach(way ${ways})
  shardring_script(consumer/${way} consumer/check.sh ${way} ${PROJECT_VERSION} ${components})
endforeach()

if(SHARDRING_BUILD_TOOL)
  set(checks table key_files bad_input saved_maps editing locating foreign_maps tables what_if stores)
  if(NOT TARGET peer::yaml-cpp)
    list(REMOVE_ITEM checks foreign_maps)
    shardring_skip(tool/foreign_maps libyaml-cpp-dev)
  endif()
  if(NOT TARGET peer::csv)
    list(REMOVE_ITEM checks tables)
    shardring_skip(tool/tables libcsv-dev)
  endif()
  foreach(check ${checks})
    shardring_script(tool/${check} tool/check.sh $<TARGET_FILE:shardring-tool> ${check})
    set_tests_properties(tool/${check} PROPERTIES LABELS tool)
  endforeach()
  shardring_script(tool/installed tool/installed.sh ${PROJECT_BINARY_DIR})

  # The tool against real servers.
  shardring_tests(tool_tests tool)
  target_compile_definitions(tool_tests PRIVATE TOOL="$<TARGET_FILE:shardring-tool>"
                             $<$<TARGET_EXISTS:peer::yaml-cpp>:HAVE_YAML_CPP>)
  add_dependencies(tool_tests shardring-tool)
  catch_discover_tests(tool_tests PROPERTIES LABELS tool)
endif()

option(SHARDRING_BUILD_FUZZER "Build the libFuzzer targets (clang only)" OFF)
if(SHARDRING_BUILD_FUZZER)
  add_subdirectory(fuzz)
endif()

if(REDIS_SERVER AND TARGET shardring::redis AND TARGET peer::postgres_server)
  shardring_program(nemesis nemesis/main.cpp LINK shardring::redis peer::postgres_server)
  foreach(servers redis redis-aof postgres)
    add_test(NAME nemesis/${servers} COMMAND nemesis ${servers} 1 15)
    set_tests_properties(nemesis/${servers} PROPERTIES LABELS large COST 60)
  endforeach()
else()
  shardring_skip(nemesis "Redis and PostgreSQL")
endif()
