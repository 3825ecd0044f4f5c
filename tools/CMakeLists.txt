# The sources that know maps are one unit, so that each kind of map is compiled once.
shardring_program(shardring-tool
  cluster.cpp cluster_file.cpp diff.cpp edit.cpp history.cpp locate.cpp lose.cpp map.cpp report.cpp shares.cpp
  show.cpp charts/load_chart.cpp charts/ring_chart.cpp replay/replay.cpp
  foreign/cassandra.cpp foreign/foreign.cpp foreign/kafka.cpp foreign/nginx.cpp foreign/nginx_syntax.cpp
  foreign/twemproxy.cpp
  main.cpp charts/bar_chart.cpp charts/line_chart.cpp
  keys/csv_rows.cpp keys/key_reader.cpp keys/line_reader.cpp keys/records.cpp keys/table_reader.cpp
  input.cpp replay/model.cpp replay/output.cpp
  compare/compare.cpp compare/output.cpp compare/schemes.cpp compare/vnodes.cpp
  LINK CLI11::CLI11 shardring::cluster)
set_target_properties(shardring-tool PROPERTIES OUTPUT_NAME shardring UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 20)

# Without one of these, the tool refuses what needs it, by name.
foreach(library_and_macro "shardring::redis;HAVE_HIREDIS" "shardring::postgres;HAVE_LIBPQ" "peer::yaml-cpp;HAVE_YAML_CPP"
                          "peer::csv;HAVE_LIBCSV")
  list(GET library_and_macro 0 library)
  list(GET library_and_macro 1 macro)
  if(TARGET ${library})
    target_link_libraries(shardring-tool PRIVATE ${library})
    target_compile_definitions(shardring-tool PRIVATE ${macro})
  endif()
endforeach()

install(TARGETS shardring-tool)
