# Each folder holds programs, command lines and files of a release, which every later one must still
# take. They are never edited: a new feature goes in the folder of the release that brings it.
configure_file(../lit/lit.site.cfg.py.in lit.site.cfg.py @ONLY)
add_test(NAME releases COMMAND ${PPL_LIT} --succinct --verbose ${CMAKE_CURRENT_BINARY_DIR})

add_executable(client-1 1/Client.cpp)
set_target_properties(client-1 PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(client-1 PRIVATE -O0)
target_link_libraries(client-1 PRIVATE pplc::pplc)
ppl_enable_warnings(client-1)
add_test(NAME releases.client-1 COMMAND client-1 ${CMAKE_CURRENT_SOURCE_DIR}/1/Inputs)
