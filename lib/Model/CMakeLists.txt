ppl_add_layer(Model PPLData)
target_include_directories(PPLModel SYSTEM PRIVATE ${PPL_RANDOM123_INCLUDE_DIR} ${Boost_INCLUDE_DIRS})
