add_executable(schools schools.cpp)
target_link_libraries(schools PRIVATE pplc::pplc)
ppl_enable_warnings(schools)
