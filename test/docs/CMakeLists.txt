set(checker ${CMAKE_CURRENT_SOURCE_DIR}/check_page.py)
set(docs ${PROJECT_SOURCE_DIR}/docs)

add_custom_command(OUTPUT tutorial.cpp
  COMMAND Python3::Interpreter ${checker} extract ${docs}/tutorial.md tutorial.cpp
  DEPENDS ${checker} ${docs}/tutorial.md VERBATIM)
add_executable(tutorial ${CMAKE_CURRENT_BINARY_DIR}/tutorial.cpp)
set_target_properties(tutorial PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(tutorial PRIVATE -O0)
target_link_libraries(tutorial PRIVATE pplc::pplc)
ppl_enable_warnings(tutorial)

add_test(NAME docs.tutorial
  COMMAND Python3::Interpreter ${checker} check ${docs}/tutorial.md ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
    --program $<TARGET_FILE:tutorial>)
foreach(page enumeration gaussian-process hidden-markov-model mixture tools)
  add_test(NAME docs.${page}
    COMMAND Python3::Interpreter ${checker} check ${docs}/${page}.md ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
endforeach()
