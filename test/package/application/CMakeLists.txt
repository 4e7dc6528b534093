cmake_minimum_required(VERSION 3.25)
project(application LANGUAGES CXX)

find_package(pplc 0.1 REQUIRED)

add_executable(application Main.cpp)
target_compile_options(application PRIVATE -Wall -Wextra -Werror)
target_link_libraries(application PRIVATE pplc::pplc)
