foreach(name allocations api exchange golden threads)
  add_executable(test_${name} ${name}.c)
  target_link_libraries(test_${name} cbic_static)
endforeach()

target_link_libraries(test_allocations cbic_analysis)
target_link_options(test_allocations PRIVATE
  LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=pthread_create)
