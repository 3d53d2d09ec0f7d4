# Gives the targets cbic::cbic (shared) and cbic::cbic_static.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/cbic-targets.cmake)
