# Writes every library in csrc/builtin as a C array, highest number first.
file(GLOB builtin_files CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/builtin/*.cbl)
list(SORT builtin_files COMPARE NATURAL ORDER DESCENDING)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${builtin_files})

set(arrays "")
set(entries "")
foreach(path IN LISTS builtin_files)
  get_filename_component(name ${path} NAME_WE)
  string(MAKE_C_IDENTIFIER ${name} name)
  file(READ ${path} digits HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${digits}")
  string(APPEND arrays "static _Alignas(64) const uint8_t ${name}[] = {${bytes}};\n")
  string(APPEND entries "{${name}, sizeof ${name}}, ")
endforeach()

set(CBIC_BUILTINS_SOURCE ${CMAKE_CURRENT_BINARY_DIR}/builtins.c)
file(CONFIGURE OUTPUT ${CBIC_BUILTINS_SOURCE} @ONLY CONTENT
  "#include \"library.h\"\n@arrays@const builtin_library cbic_builtin_libraries[] = {@entries@{NULL, 0}};\n")
