# cudawhy::api is the header, to link against. cudawhy::shim and cudawhy::cli are for $<TARGET_FILE:...>.
include("${CMAKE_CURRENT_LIST_DIR}/cudawhy-targets.cmake")
