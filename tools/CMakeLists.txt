add_subdirectory(ppl-opt)
add_subdirectory(ppl-run)
