# What `cmake --install` installs. docs/installing.md lists it.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

add_library(api INTERFACE)
target_link_libraries(api INTERFACE ${CMAKE_DL_LIBS})
install(TARGETS api shim cli EXPORT cudawhy INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ../include/ TYPE INCLUDE)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/cudawhy)
install(EXPORT cudawhy NAMESPACE cudawhy:: FILE cudawhy-targets.cmake DESTINATION ${package})
write_basic_package_version_file(cudawhy-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cudawhy-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/cudawhy-config-version.cmake DESTINATION ${package})

configure_file(cudawhy.1.in cudawhy.1 @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/cudawhy.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES completion.sh RENAME cudawhy DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)

install(FILES ../LICENSE TYPE DOC)
install(DIRECTORY ../docs/ TYPE DOC)
