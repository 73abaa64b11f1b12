/* Asks srun what it can do, and reads the user's options for sbatch. */
#ifndef GS_STUDY_SLURM_H
#define GS_STUDY_SLURM_H

#include "study/study.h"

/* Returns false only if srun answers, and lists no PMIx. */
bool gs_slurm_may_have_pmix(void);

/* Fails with srun's own message if srun cannot parse these options. It starts nothing. */
gs_status gs_slurm_check_srun(const gs_strlist *options);

/*
 * Lists the user's sbatch options. With each_node, a later attempt adds the nodes that it needs,
 * since the user's own list would name them all.
 */
gs_status gs_slurm_options(const gs_study *study, const gs_job *job, gs_strlist *options);

/* A job without a time limit counts as this long. */
enum { GS_YEAR_MINUTES = 365 * 24 * 60 };

/* Return the time limit and the node count among the user's sbatch options, or else `ours`. */
int64_t gs_slurm_minutes(const gs_study *study, int64_t ours);
int64_t gs_slurm_nodes(const gs_study *study, int64_t ours);

/* Formats a time as --time takes it, such as "1:05:00". */
gs_short_string gs_slurm_time(int64_t minutes);

/* Runs `program first options... last`. `lines` gets its output, and `*code` its exit status. */
gs_status gs_slurm_run(const char *program, const char *first, const gs_strlist *options,
                       const char *last, gs_strlist *lines, int *code);

#endif
