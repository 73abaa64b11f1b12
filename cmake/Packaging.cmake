# What is installed beside the program, and the archive of it all that `cpack` makes.

set(gs_packaging "${PROJECT_SOURCE_DIR}/packaging")
set(gs_made "${PROJECT_BINARY_DIR}/packaging")

set(gs_program "$<TARGET_FILE:gemmscale>")
if(CMAKE_CROSSCOMPILING_EMULATOR)
  list(PREPEND gs_program ${CMAKE_CROSSCOMPILING_EMULATOR})
endif()
configure_file("${gs_packaging}/gemmscale.1.in" "${gs_made}/frame.1" @ONLY)
add_custom_command(OUTPUT "${gs_made}/gemmscale.1"
  COMMAND sh "${gs_packaging}/manual.sh" "${gs_made}/frame.1" "${gs_made}/gemmscale.1" ${gs_program}
  DEPENDS gemmscale "${gs_made}/frame.1" "${gs_packaging}/manual.sh" "${gs_packaging}/manual.awk"
  VERBATIM)
add_custom_target(gemmscale_manual ALL DEPENDS "${gs_made}/gemmscale.1")

add_custom_target(gemmscale_analysis ALL
  COMMAND "${CMAKE_COMMAND}" "-DSOURCE=${PROJECT_SOURCE_DIR}"
          "-DOUTPUT=${gs_made}/gemmscale-analysis.tar.gz"
          -P "${PROJECT_SOURCE_DIR}/cmake/WriteAnalysis.cmake"
  BYPRODUCTS "${gs_made}/gemmscale-analysis.tar.gz" VERBATIM)

install(FILES "${gs_made}/gemmscale.1" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
install(FILES "${gs_packaging}/completion.sh" RENAME gemmscale
        DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions")
install(FILES "${gs_made}/gemmscale-analysis.tar.gz" DESTINATION "${CMAKE_INSTALL_DATADIR}/gemmscale")
install(DIRECTORY jobs DESTINATION "${CMAKE_INSTALL_DATADIR}/gemmscale" USE_SOURCE_PERMISSIONS)
install(FILES "${gs_packaging}/modulefile" RENAME "${PROJECT_VERSION}"
        DESTINATION share/modulefiles/gemmscale)
install(FILES README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

set(gs_flavour host)
if(GS_HAVE_CUDA)
  set(gs_flavour "cuda${CUDAToolkit_VERSION_MAJOR}")
endif()
set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME "gemmscale-${PROJECT_VERSION}-${CMAKE_SYSTEM_PROCESSOR}-${gs_flavour}")
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
