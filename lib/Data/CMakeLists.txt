ppl_add_layer(Data PPLTensor)
target_include_directories(PPLData SYSTEM PRIVATE ${PPL_RAPIDJSON_INCLUDE_DIR})
target_link_libraries(PPLData PRIVATE ${PPL_CSV_LIBRARY} ${PPL_UTF8PROC_LIBRARY})
set_property(SOURCE JsonReader.cpp JsonValue.cpp JsonWriter.cpp
  PROPERTY COMPILE_OPTIONS ${PPL_RAPIDJSON_OPTIONS})
