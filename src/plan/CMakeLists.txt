gs_add_sources(gemmscale_planner "")
