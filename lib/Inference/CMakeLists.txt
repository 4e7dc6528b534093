ppl_add_layer(Inference PPLModel ${PPL_LBFGS_LIBRARY})
target_include_directories(PPLInference SYSTEM PRIVATE
  ${PPL_RANDOM123_INCLUDE_DIR} ${Boost_INCLUDE_DIRS})
# Square roots vectorise only if they need not set errno.
set_source_files_properties(Nuts/Vectors.cpp PROPERTIES
  COMPILE_OPTIONS "-O3;-fno-math-errno" SKIP_PRECOMPILE_HEADERS ON)
