cmake_minimum_required(VERSION 3.18...3.31)
project(cbic VERSION 0.1.0 LANGUAGES C)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

option(CBIC_WERROR "Treat compiler warnings as errors" OFF)
option(CBIC_TESTS "Build the C tests" OFF)
option(CBIC_FUZZ "With the tests, build the fuzzers; it needs Clang" OFF)

add_subdirectory(csrc)
add_subdirectory(csrc/hdf5)

# scikit-build-core sets SKBUILD when it builds the Python package.
if(SKBUILD)
  add_subdirectory(bindings)
endif()
