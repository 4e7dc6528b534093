# The archive that exportLibrary links with a model's code. It lies beside libpplc.
ppl_add_layer(Runtime PPLReport)
target_include_directories(PPLRuntime SYSTEM PRIVATE
  ${PPL_RANDOM123_INCLUDE_DIR} ${Boost_INCLUDE_DIRS})
target_sources(PPLRuntime PRIVATE
  $<FILTER:$<TARGET_OBJECTS:PPLTensor>,EXCLUDE,PPLTensor.dir/Team>
  $<FILTER:$<TARGET_OBJECTS:PPLData>,EXCLUDE,PPLData.dir/Table/>
  $<TARGET_OBJECTS:PPLModel> $<FILTER:$<TARGET_OBJECTS:PPLReport>,INCLUDE,CsvFormat>)
set_target_properties(PPLRuntime PROPERTIES
  OUTPUT_NAME pplc-runtime-${PROJECT_VERSION}
  ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
