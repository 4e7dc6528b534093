ppl_add_layer(Algorithms PPLJIT PPLInference)
# Without errno, the square roots of a step go into vector registers.
set_source_files_properties(Svi/Adam.cpp PROPERTIES
  COMPILE_OPTIONS -fno-math-errno SKIP_PRECOMPILE_HEADERS ON)
