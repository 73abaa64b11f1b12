/* Reads the values of the options of `links`, most of which are those of nccl-tests. The table of
 * options points at these. */
#ifndef GS_OPTIONS_LINK_OPTIONS_H
#define GS_OPTIONS_LINK_OPTIONS_H

#include "options/settings.h"

typedef gs_status gs_link_setter(const gs_option_target *to, const char *text);

gs_link_setter gs_links_set_first, gs_links_set_last, gs_links_set_factor, gs_links_set_step,
    gs_links_set_groups, gs_links_set_collectives, gs_links_set_placements, gs_links_set_types,
    gs_links_set_reductions, gs_links_set_root, gs_links_set_iters, gs_links_set_aggregated,
    gs_links_set_warmups, gs_links_set_checks, gs_links_set_cycles, gs_links_set_blocking,
    gs_links_set_average, gs_links_set_graph, gs_links_set_unalign;

/*
 * These set nothing. They accept a value that asks for what `links` does anyway, and refuse any
 * other with a message that says what to do instead.
 */
gs_link_setter gs_links_one_gpu, gs_links_no_effect, gs_links_only_zero, gs_links_no_skip,
    gs_links_no_policy, gs_links_no_cta_count, gs_links_no_json_file;

/* Whether the text starts like a list of reductions. */
bool gs_links_is_reduction(const char *text);

#endif
