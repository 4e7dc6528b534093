ppl_add_layer(Distributions PPLTensor)
target_include_directories(PPLDistributions SYSTEM PRIVATE
  ${PPL_RANDOM123_INCLUDE_DIR} ${Boost_INCLUDE_DIRS})
