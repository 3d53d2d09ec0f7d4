cmake_minimum_required(VERSION 3.18)
project(cbic_example C)
find_package(cbic REQUIRED)

add_executable(round_trip round_trip.c)
target_link_libraries(round_trip cbic::cbic)

add_executable(round_trip_static round_trip.c)
target_link_libraries(round_trip_static cbic::cbic_static)
