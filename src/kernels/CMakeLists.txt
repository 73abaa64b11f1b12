# gemmscale_own: the kernels that `gemmscale kernels` measures beside the libraries'.
add_library(gemmscale_own STATIC minmax.c minmax_host.c wmma.c)
target_link_libraries(gemmscale_own PUBLIC gemmscale_planner)

if(GS_HAVE_CUDA)
  target_sources(gemmscale_own PRIVATE minmax.cu wmma.cu)
  target_compile_options(gemmscale_own
    PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:-lineinfo;-Xcompiler=-Wall,-Wextra>")
  target_link_libraries(gemmscale_own PUBLIC CUDA::cudart_static)
endif()
