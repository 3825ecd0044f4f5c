set(schemes compare/schemes.cpp)
set(keys compare/compare.cpp keys/csv_rows.cpp keys/key_reader.cpp keys/line_reader.cpp keys/table_reader.cpp)
set(plumbing main.cpp charts/bar_chart.cpp compare/output.cpp compare/vnodes.cpp keys/records.cpp)
set(maps balance.cpp balancing.cpp cluster_file.cpp commands.cpp diff.cpp edit.cpp history.cpp input.cpp locate.cpp
  lose.cpp map.cpp shares.cpp show.cpp status.cpp charts/line_chart.cpp charts/load_chart.cpp charts/ring_chart.cpp
  replay/model.cpp replay/output.cpp replay/replay.cpp
  foreign/cassandra.cpp foreign/foreign.cpp foreign/kafka.cpp foreign/nginx.cpp foreign/nginx_syntax.cpp
  foreign/twemproxy.cpp)
set(cluster cluster.cpp report.cpp shard_balance.cpp)

# Without one of these, the tool refuses what needs it, by name.
set(optional_libraries shardring::redis shardring::postgres peer::yaml-cpp peer::csv)
set(optional_macros HAVE_HIREDIS HAVE_LIBPQ HAVE_YAML_CPP HAVE_LIBCSV)

# A unit learns only of the libraries that it asks about, so that installing one rebuilds no other unit.
function(shardring_tool_unit name)
  shardring_unit(${name} ${ARGN} LINK CLI11::CLI11 shardring::cluster)
  foreach(library macro IN ZIP_LISTS optional_libraries optional_macros)
    foreach(source ${ARGN})
      file(STRINGS ${source} asks REGEX ${macro})
      if(asks AND TARGET ${library})
        target_link_libraries(${name} PUBLIC ${library})
        target_compile_definitions(${name} PRIVATE ${macro})
      endif()
    endforeach()
  endforeach()
endfunction()

shardring_unit(tool_without_maps hand_over.cpp)
shardring_unit(tool_without_cluster hand_over.cpp)
target_compile_definitions(tool_without_maps PRIVATE WITHOUT_MAPS)
set_target_properties(tool_without_maps tool_without_cluster PROPERTIES EXCLUDE_FROM_ALL ON)

if(SHARDRING_BUILD_TESTS)
  # The tests need all of it, and fewer units compile less twice.
  shardring_tool_unit(tool_maps ${cluster} ${maps})
  shardring_tool_unit(tool_comparison ${schemes} ${keys} ${plumbing})
  shardring_program(shardring-tool LINK tool_maps tool_comparison)
else()
  foreach(unit cluster maps schemes keys plumbing)
    shardring_tool_unit(tool_${unit} ${${unit}})
  endforeach()
  # The plumbing sees only the first few keys. It comes last, since the linker keeps the first copy of an inline function.
  set(comparison tool_schemes tool_keys tool_plumbing)
  shardring_program(shardring-tool LINK tool_maps tool_cluster ${comparison})

  # The steps by which ./run gets there.
  shardring_program(shardring-compare LINK ${comparison} tool_without_maps)
  shardring_program(shardring-maps LINK tool_maps ${comparison} tool_without_cluster)
  set_target_properties(shardring-compare shardring-maps PROPERTIES EXCLUDE_FROM_ALL ON)
  if(NOT MSVC)
    set_property(TARGET tool_plumbing tool_without_maps tool_without_cluster APPEND PROPERTY COMPILE_OPTIONS -O0)
  endif()
endif()

set_target_properties(shardring-tool PROPERTIES OUTPUT_NAME shardring)
install(TARGETS shardring-tool)
