# ctest runs this first. No test may read or fill the user's cache of machine code.
set(ENV{PPL_CACHE_DIR} off)
