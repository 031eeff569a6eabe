cmake_minimum_required(VERSION 3.13)
project(consumer C)

find_package(PkgConfig REQUIRED)
pkg_check_modules(ACCY REQUIRED IMPORTED_TARGET accy)

add_executable(sort sort.c)
target_link_libraries(sort PkgConfig::ACCY)
