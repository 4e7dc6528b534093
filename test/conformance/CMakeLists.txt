file(GLOB sources CONFIGURE_DEPENDS *.cpp compiled/*.cpp)
add_executable(ppl-conformance ${sources})
# The `passes` mode uses an internal header.
target_include_directories(ppl-conformance PRIVATE
  ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/lib)
# Test code builds several times faster unoptimised.
target_compile_options(ppl-conformance PRIVATE -O0)
target_link_libraries(ppl-conformance PRIVATE pplc::pplc ppl-rapidjson-document)
ppl_enable_warnings(ppl-conformance)
ppl_precompile(ppl-conformance Standard)

function(ppl_add_conformance_suite suite)
  foreach(mode ${ARGN})
    add_test(NAME conformance.${suite}.${mode}
      COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/cases/check_${suite}.py --mode ${mode}
        -- $<TARGET_FILE:ppl-conformance> ${suite})
  endforeach()
endfunction()
ppl_add_conformance_suite(programs eager jit passes)
ppl_add_conformance_suite(distributions eager jit)
