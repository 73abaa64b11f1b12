gs_add_sources(gemmscale_core "")
target_link_libraries(gemmscale_core PRIVATE YAML::yaml)
