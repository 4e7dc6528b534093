# Each folder holds programs, command lines and files of a release, which every later one must still
# take. They are never edited: a new feature goes in the folder of the release that brings it.
configure_file(../lit/lit.site.cfg.py.in lit.site.cfg.py @ONLY)
add_test(NAME releases COMMAND ${PPL_LIT} --succinct --verbose ${CMAKE_CURRENT_BINARY_DIR})
