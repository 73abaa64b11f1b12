gs_add_sources(gemmscale_core "^main[.]c$")
target_sources(gemmscale PRIVATE main.c)
