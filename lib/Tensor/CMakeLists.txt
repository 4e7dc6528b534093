ppl_add_layer(Tensor Eigen3::Eigen TBB::tbb)
target_include_directories(PPLTensor SYSTEM PRIVATE
  ${PPL_RANDOM123_INCLUDE_DIR} ${Boost_INCLUDE_DIRS})

if(PPL_SANITIZER STREQUAL "thread")
  set_source_files_properties(Team.cpp PROPERTIES
    COMPILE_OPTIONS -fno-sanitize=thread SKIP_PRECOMPILE_HEADERS ON)
endif()

# The dense kernels are built once for each instruction set. They are optimised in any build type,
# since only inlining keeps the standard library's templates out of their objects: the linker would
# pick one copy for all callers, and it might be one that this processor cannot run.
set(dense -O3 -fno-math-errno)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # g++ 12 warns about its own vector types and intrinsics.
  list(APPEND dense -Wno-ignored-attributes -Wno-maybe-uninitialized -Wno-uninitialized)
endif()
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  set(avx2 -mavx2 -mfma)
  set(avx512 ${avx2} -mavx512f -mavx512dq -mavx512vl)
endif()
set_property(SOURCE Dense/Baseline.cpp PROPERTY COMPILE_OPTIONS ${dense})
set_property(SOURCE Dense/Avx2.cpp PROPERTY COMPILE_OPTIONS ${dense} ${avx2})
set_property(SOURCE Dense/Avx512.cpp PROPERTY COMPILE_OPTIONS ${dense} ${avx512})
set_property(SOURCE Dense/Baseline.cpp Dense/Avx2.cpp Dense/Avx512.cpp PROPERTY SKIP_PRECOMPILE_HEADERS ON)
