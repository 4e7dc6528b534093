add_executable(ppl-bench Gradient.cpp Main.cpp Models.cpp Sample.cpp)
target_link_libraries(ppl-bench PRIVATE pplc::pplc ppl-rapidjson-document CLI11::CLI11 fmt::fmt)
# The models are only traced and the arguments only parsed, so neither is worth optimising.
set_source_files_properties(Main.cpp Models.cpp PROPERTIES COMPILE_OPTIONS -O0)
ppl_enable_warnings(ppl-bench)

add_executable(ppl-bench-chains Chains.cpp)
target_link_libraries(ppl-bench-chains PRIVATE pplc::pplc)
ppl_enable_warnings(ppl-bench-chains)

add_executable(ppl-bench-sites EagerSites.cpp)
target_link_libraries(ppl-bench-sites PRIVATE pplc::pplc)
ppl_enable_warnings(ppl-bench-sites)

add_executable(ppl-bench-svi Models.cpp SviStep.cpp)
target_link_libraries(ppl-bench-svi PRIVATE pplc::pplc)
ppl_enable_warnings(ppl-bench-svi)
