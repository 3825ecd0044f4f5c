# Where a folder that is asked for has `need`: passes a definition to the tests if the condition in the last
# arguments holds, and lists `test` as skipped otherwise.
macro(shardring_optional need test package definition libraries)
  if("${need}" IN_LIST test_needs)
    if(${ARGN})
      target_compile_definitions(test_support INTERFACE ${definition})
      target_link_libraries(test_support INTERFACE ${libraries})
    else()
      shardring_skip(${test} ${package})
    endif()
  endif()
endmacro()
shardring_optional(JQ store/jq jq HAVE_JQ "" JQ)
shardring_optional(REDIS_SERVER integration/redis "redis-server 7 and libhiredis-dev" HAVE_REDIS shardring::redis
                   REDIS_SERVER AND TARGET shardring::redis)
shardring_optional(INITDB integration/postgres "postgresql and libpq-dev" HAVE_POSTGRES peer::postgres_server
                   TARGET peer::postgres_server)
shardring_optional(PGBOUNCER integration/pgbouncer pgbouncer [[PGBOUNCER="${PGBOUNCER}"]] "" PGBOUNCER)
shardring_optional(memcached_LIBRARY integration/libmemcached libmemcached-dev HAVE_LIBMEMCACHED shardring::memcached
                   TARGET shardring::memcached)
shardring_optional(MEMCACHED integration/memcached memcached HAVE_MEMCACHED "" MEMCACHED)
shardring_optional(NUTCRACKER integration/twemproxy "nutcracker and memcached" [[NUTCRACKER="${NUTCRACKER}"]] ""
                   NUTCRACKER AND MEMCACHED)
shardring_optional(NGINX integration/nginx nginx-light [[NGINX="${NGINX}"]] "" NGINX)
shardring_optional(rdkafka_LIBRARY integration/librdkafka librdkafka-dev HAVE_LIBRDKAFKA peer::rdkafka TARGET peer::rdkafka)
shardring_optional(KAFKA_PYTHON_PATH integration/kafka python3-kafka [[KAFKA_PYTHON_PATH="${KAFKA_PYTHON_PATH}";PYTHON3="${PYTHON3}"]] ""
                   KAFKA_PYTHON_PATH AND PYTHON3)
shardring_optional(GO integration/go_clients "golang-go, with the packages of groupcache and gomemcache"
                   [[GO_CLIENTS="${CMAKE_CURRENT_BINARY_DIR}/go_clients"]] "" GO AND GROUPCACHE_GOPATH AND GOMEMCACHE_GOPATH)
shardring_optional(crypto_LIBRARY compat/openssl "libssl-dev and zlib1g-dev" HAVE_OPENSSL_AND_ZLIB "peer::crypto;peer::z"
                   TARGET peer::crypto AND TARGET peer::z)
