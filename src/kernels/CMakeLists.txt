add_library(gemmscale_kernels STATIC)
target_link_libraries(gemmscale_kernels PUBLIC gemmscale_planner)
if(GS_HAVE_CUDA)
  gs_add_sources(gemmscale_kernels "")
  target_compile_options(gemmscale_kernels
    PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:-lineinfo;-Xcompiler=-Wall,-Wextra>")
  target_link_libraries(gemmscale_kernels PUBLIC CUDA::cudart_static)
else()
  gs_add_sources(gemmscale_kernels "[.]cu$|^fused/")
endif()

# A square root that may set errno, or meet a subnormal number, is no longer one instruction.
set_source_files_properties(nbody/nbody.c PROPERTIES COMPILE_OPTIONS -fno-math-errno)
set_source_files_properties(nbody/nbody.cu PROPERTIES COMPILE_OPTIONS --ftz=true)
