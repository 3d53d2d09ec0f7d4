find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)

# Builds `package`._cffi from a C library and the headers that follow it.
function(add_cffi_module package library)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${package}_cffi.c)
  add_custom_command(
    OUTPUT ${source}
    COMMAND Python::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/emit_cffi.py ${package} ${source} ${ARGN}
    DEPENDS emit_cffi.py ${ARGN})
  Python_add_library(${package}_cffi MODULE WITH_SOABI ${source})
  set_target_properties(${package}_cffi PROPERTIES
    OUTPUT_NAME _cffi LIBRARY_OUTPUT_DIRECTORY ${package})
  target_link_libraries(${package}_cffi PRIVATE ${library})
  install(TARGETS ${package}_cffi DESTINATION ${package})
endfunction()

set(csrc ${PROJECT_SOURCE_DIR}/csrc)
add_cffi_module(cbic cbic_static
  ${csrc}/include/cbic.h ${csrc}/src/model.h ${csrc}/src/training.h ${csrc}/src/explain.h)
target_include_directories(cbic_cffi PRIVATE ${csrc}/src)

file(GLOB analysis_headers CONFIGURE_DEPENDS ${csrc}/analysis/include/*.h)
add_cffi_module(cbic_analysis cbic_analysis ${analysis_headers})
