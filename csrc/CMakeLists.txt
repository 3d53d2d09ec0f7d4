include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
find_package(Threads REQUIRED)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# Streams depend on exact arithmetic, whatever the caller's CFLAGS ask for.
add_compile_options(-fno-fast-math -ffp-contract=off -fno-math-errno -Wall -Wextra)
if(CBIC_WERROR)
  add_compile_options(-Werror)
endif()
add_compile_definitions(_GNU_SOURCE CBIC_VERSION="${PROJECT_VERSION}")
if(CMAKE_C_FLAGS MATCHES "-fsanitize=[^ ]*address")
  add_compile_definitions(CBIC_ADDRESS_SANITIZER)
endif()
include_directories(include src)

include(cmake/embed_builtins.cmake)
file(GLOB sources CONFIGURE_DEPENDS src/*.c)
add_library(cbic_core OBJECT ${sources} ${CBIC_BUILTINS_SOURCE})
set(objects $<TARGET_OBJECTS:cbic_core>)

macro(add_kernels name)
  string(TOUPPER ${name} upper_name)
  add_library(cbic_${name} OBJECT src/kernels/kernels.c)
  target_compile_definitions(cbic_${name} PRIVATE
    KERNELS_${upper_name} KERNEL_TABLE=cbic_kernels_${name})
  # Lanes that are masked off hold any bits, and may overflow.
  target_compile_options(cbic_${name} PRIVATE -fwrapv ${ARGN})
  list(APPEND objects $<TARGET_OBJECTS:cbic_${name}>)
endmacro()

add_kernels(portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64|AMD64)$")
  set(avx2_flags -mavx2 -mfma -mbmi2 -mpopcnt)
  add_kernels(avx2 ${avx2_flags})
  add_kernels(avx512 ${avx2_flags} -mavx512f -mavx512dq -mavx512bw -mavx512vl)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  add_kernels(neon)
endif()

function(add_cbic_library name kind)
  add_library(${name} ${kind} ${objects})
  set_target_properties(${name} PROPERTIES
    OUTPUT_NAME cbic VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
  target_link_libraries(${name} PRIVATE Threads::Threads m)
  target_include_directories(${name} INTERFACE
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endfunction()

add_cbic_library(cbic_static STATIC)
if(SKBUILD OR CBIC_TESTS)
  add_subdirectory(analysis)
endif()
if(SKBUILD)
  return()
endif()
add_cbic_library(cbic SHARED)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/cbic)
install(TARGETS cbic cbic_static EXPORT cbic-targets)
install(FILES include/cbic.h TYPE INCLUDE)
install(EXPORT cbic-targets NAMESPACE cbic:: DESTINATION ${package_dir})
write_basic_package_version_file(cbic-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/cbic-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/cbic-config-version.cmake
  DESTINATION ${package_dir})
install(FILES ../LICENSE builtin/CREDITS.md TYPE DOC)

# Relative to the file itself, so that `cmake --install --prefix` works.
file(RELATIVE_PATH pc_to_include
  ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/cbic.pc.in cbic.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/cbic.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(CBIC_TESTS)
  add_subdirectory(tests)
  add_subdirectory(../fuzz fuzz)
endif()
