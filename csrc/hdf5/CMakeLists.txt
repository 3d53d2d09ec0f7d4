include(GNUInstallDirs)
find_package(Threads REQUIRED)

# HDF5 skips a plug-in whose name does not start with "lib".
add_library(h5cbic MODULE filter.c host.c libraries.c)
set_target_properties(h5cbic PROPERTIES C_STANDARD 11 C_VISIBILITY_PRESET hidden)
target_compile_definitions(h5cbic PRIVATE _GNU_SOURCE)
target_compile_options(h5cbic PRIVATE -Wall -Wextra $<$<BOOL:${CBIC_WERROR}>:-Werror>)
target_link_libraries(h5cbic PRIVATE cbic_static Threads::Threads ${CMAKE_DL_LIBS})
if(NOT APPLE)
  # The host may have loaded another release of cbic.
  target_link_options(h5cbic PRIVATE LINKER:--exclude-libs,ALL)
endif()

if(SKBUILD)
  install(TARGETS h5cbic DESTINATION cbic/hdf5_plugin)
else()
  install(TARGETS h5cbic DESTINATION ${CMAKE_INSTALL_LIBDIR}/hdf5/plugin)
endif()
