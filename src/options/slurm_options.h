/* The options of sbatch and srun: their names, and their values among the user's words. */
#ifndef GS_OPTIONS_SLURM_OPTIONS_H
#define GS_OPTIONS_SLURM_OPTIONS_H

#include "base/strlist.h"

/*
 * Returns the last value of the option `name`, however Slurm lets it be spelt: "--time 5",
 * "--time=5", "-t5", or cut short. NULL if it is absent; for a switch, the text has no meaning.
 */
const char *gs_slurm_value(const gs_strlist *words, const char *name);

/*
 * Like gs_slurm_value, but falls back on the variable that sbatch reads for the option, such as
 * SBATCH_JOB_NAME.
 */
const char *gs_sbatch_value(const gs_strlist *words, const char *name);

/*
 * Returns the name of the option that `word`, such as "--part=gpu" or "-p", would be to Slurm; or
 * NULL.
 */
const char *gs_slurm_option_in(const char *word);

/* Fails if Slurm would know `word` as an option, and says how to pass it on to Slurm. */
gs_status gs_slurm_option_refuse(const char *word);

#endif
