if(GS_HAVE_CUDA)
  add_executable(peer-cublas peer_cublas.c)
  target_link_libraries(peer-cublas PRIVATE gemmscale_core CUDA::cublas CUDA::cudart_static)
endif()
