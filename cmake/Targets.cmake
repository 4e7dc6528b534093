# Gives a target the project's warnings.
function(ppl_enable_warnings target)
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${PPL_WARNINGS_AS_ERRORS}>:-Werror>)
endfunction()

# ppl_add_layer(Name [dependency...]) builds the sources under the current folder as PPLName.
function(ppl_add_layer name)
  set(target PPL${name})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(${target} STATIC ${sources})
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/lib)
  target_link_libraries(${target} PUBLIC fmt::fmt ${ARGN})
  # The prefix is how ppl::Location tells the library's lines from a user's.
  target_compile_options(${target} PRIVATE
    "-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/lib/=<pplc>/" -fno-semantic-interposition)
  ppl_enable_warnings(${target})
  set_property(GLOBAL APPEND PROPERTY PPL_LAYERS ${target})
endfunction()
