file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(ppl-conformance ${sources})
target_include_directories(ppl-conformance PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
# Test code builds several times faster unoptimised.
target_compile_options(ppl-conformance PRIVATE -O0)
ppl_enable_warnings(ppl-conformance)

# RapidJSON 1.1.0's document.h has an unused operator that assigns to a const member, which clang
# has rejected since version 19. Build against a copy in which it is deleted.
file(READ ${PPL_RAPIDJSON_INCLUDE_DIR}/rapidjson/document.h header)
string(REPLACE "{ s = rhs.s; length = rhs.length; }" "= delete;" header "${header}")
string(REPLACE "#include \"" "#include \"rapidjson/" header "${header}")
set(patched ${CMAKE_CURRENT_BINARY_DIR}/patched)
file(CONFIGURE OUTPUT ${patched}/rapidjson/document.h CONTENT "@header@" @ONLY)
target_include_directories(ppl-conformance SYSTEM PRIVATE ${patched} ${PPL_RAPIDJSON_INCLUDE_DIR})

if(TARGET pplc)
  file(GLOB compiled CONFIGURE_DEPENDS compiled/*.cpp)
  target_sources(ppl-conformance PRIVATE ${compiled})
  target_link_libraries(ppl-conformance PRIVATE pplc)
else()
  target_compile_definitions(ppl-conformance PRIVATE PPL_CONFORMANCE_EAGER_ONLY)
  target_link_libraries(ppl-conformance PRIVATE PPLEffects)
  set(modes --mode eager)
endif()

find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
set(cases ${CMAKE_CURRENT_SOURCE_DIR}/cases)
add_test(NAME conformance.programs
  COMMAND Python3::Interpreter ${cases}/check_programs.py ${modes}
    -- $<TARGET_FILE:ppl-conformance> programs)
add_test(NAME conformance.distributions
  COMMAND Python3::Interpreter ${cases}/check_distributions.py ${modes}
    -- $<TARGET_FILE:ppl-conformance> distributions)
