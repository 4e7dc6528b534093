add_library(ppl-bench-models STATIC Models.cpp models/Biology.cpp models/Curves.cpp models/Dynamics.cpp
  models/Everyday.cpp models/Fields.cpp models/Funnels.cpp models/Hierarchies.cpp models/Mixtures.cpp
  models/Posteriors.cpp models/Regressions.cpp models/Series.cpp models/Studies.cpp models/Untuned.cpp)
target_link_libraries(ppl-bench-models PUBLIC pplc::pplc)
# The models are only traced, so they are not worth optimising.
target_compile_options(ppl-bench-models PRIVATE -O0)
ppl_enable_warnings(ppl-bench-models)

add_executable(ppl-bench Gradient.cpp Main.cpp Sample.cpp)
target_link_libraries(ppl-bench PRIVATE ppl-bench-models ppl-rapidjson-document CLI11::CLI11 fmt::fmt)
# The counts of work have no public interface.
target_include_directories(ppl-bench PRIVATE ${PROJECT_SOURCE_DIR}/lib)
# The arguments are only parsed, so they are not worth optimising.
set_source_files_properties(Main.cpp PROPERTIES COMPILE_OPTIONS -O0)
ppl_enable_warnings(ppl-bench)

add_executable(ppl-bench-chains Chains.cpp)
target_link_libraries(ppl-bench-chains PRIVATE pplc::pplc)
ppl_enable_warnings(ppl-bench-chains)

add_executable(ppl-bench-cliffs cliffs/Cases.cpp cliffs/Main.cpp)
target_include_directories(ppl-bench-cliffs PRIVATE ${PROJECT_SOURCE_DIR}/lib)
target_link_libraries(ppl-bench-cliffs PRIVATE pplc::pplc fmt::fmt)
target_compile_options(ppl-bench-cliffs PRIVATE -O0)
ppl_enable_warnings(ppl-bench-cliffs)

add_executable(ppl-bench-sites EagerSites.cpp)
target_link_libraries(ppl-bench-sites PRIVATE pplc::pplc)
ppl_enable_warnings(ppl-bench-sites)

add_executable(ppl-bench-threads Threads.cpp)
target_link_libraries(ppl-bench-threads PRIVATE pplc::pplc)
ppl_enable_warnings(ppl-bench-threads)

add_executable(ppl-bench-svi SviStep.cpp)
target_link_libraries(ppl-bench-svi PRIVATE ppl-bench-models)
ppl_enable_warnings(ppl-bench-svi)

add_executable(ppl-bench-points Points.cpp)
target_link_libraries(ppl-bench-points PRIVATE ppl-bench-models fmt::fmt)
target_compile_options(ppl-bench-points PRIVATE -O0)
ppl_enable_warnings(ppl-bench-points)

add_executable(ppl-bench-latency Latency.cpp)
target_link_libraries(ppl-bench-latency PRIVATE ppl-bench-models fmt::fmt)
ppl_enable_warnings(ppl-bench-latency)

add_executable(ppl-bench-start Start.cpp)
target_link_libraries(ppl-bench-start PRIVATE pplc::pplc fmt::fmt)
target_compile_options(ppl-bench-start PRIVATE -O0)
ppl_enable_warnings(ppl-bench-start)

if(PPL_MPI)
  add_executable(ppl-bench-ranks Ranks.cpp)
  target_link_libraries(ppl-bench-ranks PRIVATE pplc::mpi)
  target_compile_options(ppl-bench-ranks PRIVATE -O0)
  ppl_enable_warnings(ppl-bench-ranks)
endif()
