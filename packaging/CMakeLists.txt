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
set(CUDAWHY_NOTICES "" CACHE FILEPATH "The licences of the libraries that are linked in, to install")
install(FILES ${CUDAWHY_NOTICES} TYPE DOC)

# Each component below is installed only by the tool that builds its package.

# scikit-build-core gives these folders; pyproject.toml has the rest.
if(SKBUILD)
    install(TARGETS shim DESTINATION cudawhy COMPONENT wheel EXCLUDE_FROM_ALL)
    install(TARGETS cli DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT wheel EXCLUDE_FROM_ALL)
    install(FILES ${CUDAWHY_NOTICES} DESTINATION ${SKBUILD_METADATA_DIR}/licenses COMPONENT wheel EXCLUDE_FROM_ALL)
endif()

# jni.h is the same for both processors.
find_path(JNI_INCLUDE_DIR jni.h HINTS ENV JAVA_HOME /usr/lib/jvm/default-java PATH_SUFFIXES include
          NO_CMAKE_FIND_ROOT_PATH)
if(JNI_INCLUDE_DIR)
    add_library(cudawhy-jni MODULE java/bridge.c)
    target_include_directories(cudawhy-jni SYSTEM PRIVATE ${JNI_INCLUDE_DIR} ${JNI_INCLUDE_DIR}/linux)
    target_link_libraries(cudawhy-jni PRIVATE ${CMAKE_DL_LIBS})
    install(TARGETS shim cudawhy-jni DESTINATION cudawhy/linux-${CMAKE_SYSTEM_PROCESSOR} COMPONENT jar EXCLUDE_FROM_ALL)
    install(FILES ../LICENSE ${CUDAWHY_NOTICES} DESTINATION META-INF COMPONENT jar EXCLUDE_FROM_ALL)
endif()

if(NOT CUDAWHY_SANITIZE)
    add_executable(copy-to-volume image/copy_to_volume.c)
    target_compile_options(copy-to-volume PRIVATE -ffreestanding -fno-stack-protector -mgeneral-regs-only)
    target_link_options(copy-to-volume PRIVATE -static -nostdlib LINKER:--entry=copy_to_volume)
    install(TARGETS copy-to-volume DESTINATION libexec/cudawhy COMPONENT image EXCLUDE_FROM_ALL)
endif()
