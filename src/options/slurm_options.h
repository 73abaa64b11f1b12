/* The options of sbatch and srun: their names, and their values among the user's words. */
#ifndef GS_OPTIONS_SLURM_OPTIONS_H
#define GS_OPTIONS_SLURM_OPTIONS_H

#include "base/strlist.h"

/* The last value of the option `name`, however Slurm lets it be spelt: "--time 5", "--time=5",
 * "-t5", or cut short. NULL if it is absent; a switch gives some other text. */
const char *gs_slurm_value(const gs_strlist *words, const char *name);

/* The same, or else the value of the variable that sbatch reads for it, such as SBATCH_JOB_NAME. */
const char *gs_sbatch_value(const gs_strlist *words, const char *name);

/* The name of the option that `word`, such as "--part=gpu" or "-p", would be to Slurm; or NULL. */
const char *gs_slurm_option_in(const char *word);

/* Fails, and says how `word` is passed on, if Slurm would know it as an option. */
gs_status gs_slurm_option_refuse(const char *word);

#endif
