set(checker ${CMAKE_CURRENT_SOURCE_DIR}/check_page.py)
set(docs ${PROJECT_SOURCE_DIR}/docs)

# ppl_add_docs_program(name path) builds and checks the C++ of a page, or of a folder of pages.
function(ppl_add_docs_program name path)
  file(GLOB pages CONFIGURE_DEPENDS ${docs}/${path} ${docs}/${path}/*.md)
  add_custom_command(OUTPUT ${name}.cpp
    COMMAND Python3::Interpreter ${checker} extract ${docs}/${path} ${name}.cpp
    DEPENDS ${checker} ${pages} VERBATIM)
  add_executable(${name} ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE pplc::pplc)
  ppl_enable_warnings(${name})
  add_test(NAME docs.${name}
    COMMAND Python3::Interpreter ${checker} check ${docs}/${path} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
      --program $<TARGET_FILE:${name}>)
endfunction()
ppl_add_docs_program(handlers handlers)
ppl_add_docs_program(reports reports.md)
ppl_add_docs_program(sampling sampling.md)
ppl_add_docs_program(prediction prediction.md)
ppl_add_docs_program(tutorial tutorial.md)
ppl_add_docs_program(variational variational.md)

foreach(page enumeration export extending gaussian-process hidden-markov-model mixture tools)
  add_test(NAME docs.${page}
    COMMAND Python3::Interpreter ${checker} check ${docs}/${page}.md ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
endforeach()

add_test(NAME docs.reference
  COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/reference.py ${PPL_LLVM_PREFIX} --check)
