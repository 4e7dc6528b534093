find_program(PPL_LIT lit HINTS ${PPL_LLVM_PREFIX}/bin REQUIRED)
configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
add_test(NAME lit COMMAND ${PPL_LIT} --succinct --verbose ${CMAKE_CURRENT_BINARY_DIR})
