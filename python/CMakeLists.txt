# The module pplc._core. It holds all of pplc, of MLIR and of LLVM that it needs, and the two tools,
# and shows no symbol but its entry, so it can share a process with any other copy of LLVM.
# build/python is the whole package, for the tests.
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)
find_program(PPL_PATCHELF patchelf REQUIRED)
find_library(PPL_ZSTD_LIBRARY libzstd.so.1 REQUIRED)
find_library(PPL_ZLIB_LIBRARY libz.so.1 REQUIRED)

set(package ${CMAKE_CURRENT_BINARY_DIR}/pplc)
file(MAKE_DIRECTORY ${package}/lib)
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/pplc pplc/*.py pplc/py*)
foreach(module ${modules})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/pplc/${module} ${package}/${module} SYMBOLIC)
endforeach()

file(GLOB sources CONFIGURE_DEPENDS bindings/*.cpp)
nanobind_add_module(pplc-core NB_DOMAIN pplc NB_SUPPRESS_WARNINGS NOMINSIZE ${sources})
set_target_properties(pplc-core PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package}
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN/lib")
target_include_directories(pplc-core PRIVATE
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/lib ${PROJECT_SOURCE_DIR}/tools)
target_compile_definitions(pplc-core PRIVATE PPL_VERSION="${PROJECT_VERSION}")
target_compile_options(pplc-core PRIVATE -O1
  "-fmacro-prefix-map=${CMAKE_CURRENT_SOURCE_DIR}/bindings/=<pplc>/")
ppl_enable_warnings(pplc-core)
ppl_precompile(pplc-core Python)

file(GLOB archives ${PPL_LLVM_PREFIX}/lib/libMLIR*.a ${PPL_LLVM_PREFIX}/lib/libLLVM*.a)
get_target_property(objects pplc SOURCES)
target_sources(pplc-core PRIVATE ${objects} $<TARGET_OBJECTS:PPLOpt> $<TARGET_OBJECTS:PPLRun>)
target_link_libraries(pplc-core PRIVATE ${archives} ${PPL_ZLIB_LIBRARY})
target_link_options(pplc-core PRIVATE -fuse-ld=lld LINKER:--as-needed,--gc-sections
  LINKER:--build-id=sha1 LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/Symbols.map)

# The small libraries come along under names of their own, so that no other package is given ours.
get_target_property(fmt fmt::fmt LOCATION)
get_target_property(tbb TBB::tbb LOCATION)
foreach(library ${fmt} ${tbb} ${PPL_CSV_LIBRARY} ${PPL_LBFGS_LIBRARY} ${PPL_UTF8PROC_LIBRARY}
    ${PPL_ZSTD_LIBRARY})
  get_filename_component(name ${library} NAME_WE)
  set(copy ${package}/lib/${name}-pplc.so)
  add_custom_command(OUTPUT ${copy} DEPENDS ${library}
    COMMAND ${PPL_PATCHELF} --set-soname ${name}-pplc.so --output ${copy} ${library})
  target_sources(pplc-core PRIVATE ${copy})
  target_link_libraries(pplc-core PRIVATE ${copy})
endforeach()

nanobind_add_stub(pplc-stub MODULE _core OUTPUT ${package}/_core.pyi PYTHON_PATH ${package}
  PATTERN_FILE ${CMAKE_CURRENT_SOURCE_DIR}/stub-patterns.txt DEPENDS pplc-core)
# An export is linked with this archive, which must lie beside the module.
add_custom_target(pplc-python ALL DEPENDS pplc-stub PPLRuntime
  COMMAND ${CMAKE_COMMAND} -E copy_if_different $<TARGET_FILE:PPLRuntime> ${package})

set(rule COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS pplc-core PPLRuntime DESTINATION pplc ${rule})
install(FILES ${package}/_core.pyi DESTINATION pplc ${rule})
install(DIRECTORY ${package}/lib DESTINATION pplc ${rule})
# The licences of what the wheel holds, where the system has them.
foreach(owner libcsv-dev libfmt-dev liblbfgs-dev libtbb-dev libutf8proc-dev libzstd1 llvm-22-dev)
  install(FILES /usr/share/doc/${owner}/copyright DESTINATION pplc/licenses RENAME ${owner}.txt
    OPTIONAL ${rule})
endforeach()
