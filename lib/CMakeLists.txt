foreach(layer Tensor Data Distributions Effects Model Dialect/PPL/IR Dialect/Loop/IR Bridge
    Dialect/PPL/Transforms Dialect/Loop/Transforms Codegen JIT)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${layer}/CMakeLists.txt)
    add_subdirectory(${layer})
  endif()
endforeach()
