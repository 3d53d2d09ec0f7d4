foreach(name api exchange)
  add_executable(test_${name} ${name}.c)
  target_link_libraries(test_${name} cbic_static)
endforeach()
