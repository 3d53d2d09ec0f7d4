find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)

set(headers
  ${PROJECT_SOURCE_DIR}/csrc/include/cbic.h
  ${PROJECT_SOURCE_DIR}/csrc/src/model.h
  ${PROJECT_SOURCE_DIR}/csrc/src/training.h)
add_custom_command(
  OUTPUT _cffi.c
  COMMAND Python::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/emit_cffi.py _cffi.c ${headers}
  DEPENDS emit_cffi.py ${headers})

Python_add_library(_cffi MODULE WITH_SOABI ${CMAKE_CURRENT_BINARY_DIR}/_cffi.c)
target_include_directories(_cffi PRIVATE ${PROJECT_SOURCE_DIR}/csrc/src)
target_link_libraries(_cffi PRIVATE cbic_static)
install(TARGETS _cffi DESTINATION cbic)
