# The hot loops of cbic_analysis. The codec does not use them, and libcbic leaves them out.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(cbic_analysis STATIC ${sources})
target_include_directories(cbic_analysis PUBLIC include)
# These loops are plain C, which the compiler widens.
target_compile_options(cbic_analysis PRIVATE -O3 -fno-trapping-math)
target_link_libraries(cbic_analysis PRIVATE m)
