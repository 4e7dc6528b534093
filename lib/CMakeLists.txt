# Each layer uses only those before it, and the first nine know no LLVM.
foreach(layer Tensor Data Distributions Elimination Effects Model Inference Report Runtime
    Dialect/PPL/IR Dialect/Loop/IR Bridge Dialect/PPL/Transforms Dialect/Loop/Transforms Codegen JIT Algorithms)
  add_subdirectory(${layer})
endforeach()

# Users link one shared library, which holds every layer and keeps its dependencies to itself.
get_property(layers GLOBAL PROPERTY PPL_LAYERS)
# The runtime goes into exported libraries instead.
list(REMOVE_ITEM layers PPLRuntime)
list(TRANSFORM layers REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)
add_library(pplc SHARED ${objects})
add_library(pplc::pplc ALIAS pplc)
add_dependencies(pplc PPLRuntime)
# A minor release may add a field to a struct, so a binary must not load another one's library.
set_target_properties(pplc PROPERTIES LINKER_LANGUAGE CXX VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR} INSTALL_RPATH_USE_LINK_PATH ON)
target_compile_features(pplc PUBLIC cxx_std_20)
target_include_directories(pplc INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(pplc PRIVATE
  "$<BUILD_INTERFACE:ppl-mlir;fmt::fmt;TBB::tbb;${PPL_CSV_LIBRARY};${PPL_LBFGS_LIBRARY};${PPL_UTF8PROC_LIBRARY}>")
# The cache of machine code tells builds apart by their ids.
target_link_options(pplc PRIVATE LINKER:-Bsymbolic-functions LINKER:--build-id=sha1
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/HiddenSymbols.map)
# A sanitizer's runtime is in the program.
if(NOT PPL_SANITIZER)
  target_link_options(pplc PRIVATE LINKER:--no-undefined)
endif()

if(PPL_MPI)
  add_subdirectory(Mpi)
endif()
