/* Converts the settings of a tuning file to and from text. */
#ifndef GS_RUN_TUNING_SETTING_TEXT_H
#define GS_RUN_TUNING_SETTING_TEXT_H

#include "plan/algorithm.h"
#include "record/tuning.h"

enum { GS_MAX_CTAS = 32 };

/* A plan's setting reads "algorithm=summa grid=2x2 panel=4096"; any part may be left out. */
gs_setting gs_setting_of_plan(const gs_plan_params *params);
gs_status gs_setting_plan(const char *setting, gs_plan_params *params);

gs_status gs_setting_ctas(const char *setting, int64_t *ctas);

/* Parses the tile of wmma, minmax or nbody. */
gs_status gs_setting_tile(gs_tunable kernel, const char *setting, int *tile);

gs_status gs_setting_check_any(gs_tunable what, const char *setting);

#endif
