# Gives a target the project's warnings.
function(ppl_enable_warnings target)
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${PPL_WARNINGS_AS_ERRORS}>:-Werror>)
endfunction()

# ppl_precompile(target Header) has a target use cmake/precompiled/Header.h, which is compiled once,
# for the first target that asks. The others must have that one's flags.
function(ppl_precompile target header)
  if(NOT PPL_PRECOMPILE)
    return()
  endif()
  get_property(first GLOBAL PROPERTY PPL_PRECOMPILED_${header})
  if(first)
    target_precompile_headers(${target} REUSE_FROM ${first})
  else()
    target_precompile_headers(${target} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/precompiled/${header}.h)
    set_property(GLOBAL PROPERTY PPL_PRECOMPILED_${header} ${target})
  endif()
  # With a time stamp in it, ccache would never find the header again.
  target_compile_options(${target} PRIVATE "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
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
  # The layers that use MLIR are the dialect and those after it.
  if(TARGET PPLDialect)
    ppl_precompile(${target} Mlir)
    # Their time goes in LLVM, and instrumented code takes long to optimise.
    if(PPL_SANITIZER)
      target_compile_options(${target} PRIVATE -O0)
    endif()
  else()
    ppl_precompile(${target} Library)
  endif()
  set_property(GLOBAL APPEND PROPERTY PPL_LAYERS ${target})
endfunction()

# ppl_tablegen(Name input.td output generator [output generator...]) runs mlir-tblgen for the layer
# PPLName. An output is included by its path below lib/.
function(ppl_tablegen name input)
  file(GLOB definitions *.td)
  list(JOIN MLIR_INCLUDE_DIRS ";-I" includes)
  while(ARGN)
    list(POP_FRONT ARGN output generator)
    add_custom_command(OUTPUT ${output}
      COMMAND ${PPL_LLVM_PREFIX}/bin/mlir-tblgen ${generator} -I${includes}
        -I${CMAKE_CURRENT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/${input} -o ${output}
        --write-if-changed
      DEPENDS ${definitions} COMMAND_EXPAND_LISTS VERBATIM)
    target_sources(PPL${name} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${output})
  endwhile()
  target_include_directories(PPL${name} SYSTEM PUBLIC ${PROJECT_BINARY_DIR}/lib)
endfunction()
