file(GLOB_RECURSE pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/*.md)
list(APPEND pages ${PROJECT_SOURCE_DIR}/README.md)
file(GLOB contexts CONFIGURE_DEPENDS context/*.md)
set(scripts ${CMAKE_CURRENT_SOURCE_DIR})

# The C++ of all pages is one source, so that the headers are parsed once.
add_custom_command(OUTPUT Manual.cpp
  COMMAND Python3::Interpreter ${scripts}/manual.py Manual.cpp
  DEPENDS manual.py ${pages} ${contexts} VERBATIM)
add_executable(manual ${CMAKE_CURRENT_BINARY_DIR}/Manual.cpp)
set_target_properties(manual PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(manual PRIVATE pplc::pplc Eigen3::Eigen)
# Unlike the project, a user may have every warning of -Wextra on.
target_compile_options(manual PRIVATE
  -O0 -Wall -Wextra $<$<BOOL:${PPL_WARNINGS_AS_ERRORS}>:-Werror>)
ppl_precompile(manual Tests)

foreach(page ${pages})
  file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${page})
  string(REGEX REPLACE "^docs/|\\.md$" "" name ${name})
  add_test(NAME docs.${name} COMMAND Python3::Interpreter -B ${scripts}/check_page.py
    ${page} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} $<TARGET_FILE:manual>
    $<$<BOOL:${PPL_PYTHON}>:--python=${Python_EXECUTABLE}> COMMAND_EXPAND_LISTS)
endforeach()

add_test(NAME docs.headers COMMAND Python3::Interpreter ${scripts}/check_headers.py)
add_test(NAME docs.reference
  COMMAND Python3::Interpreter ${scripts}/reference.py ${PPL_LLVM_PREFIX} --check)
