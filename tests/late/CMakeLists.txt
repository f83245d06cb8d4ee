add_library(latecomer MODULE latecomer.c)
target_link_libraries(latecomer PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(latecomer PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
